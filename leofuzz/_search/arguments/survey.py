"""Tries command lines in the order of their promise, and proposes those that get further."""

import heapq
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from leofuzz._engine.events import ExitKind
from leofuzz._program.arguments import Arguments, change_count, simplest
from leofuzz._schedule.target_sequences import Mask
from leofuzz._search.arguments.experiments import FIRST, LAST, Experiments
from leofuzz._search.arguments.progress import Progress, Scores
from leofuzz._search.arguments.trials import Trial, Trials
from leofuzz._search.arguments.vocabulary import Vocabulary

_MOST_CHANGES = 16  # words added or removed
_CHAIN_BONUS = -3  # in rank, for each option that has already helped; a guess


@dataclass(frozen=True)
class Proposal:
    trial: Trial
    is_hint: bool = False


@dataclass(frozen=True)
class _Start:
    """A command line that others are made from."""

    arguments: Arguments
    inputs: Sequence[bytes]
    goals: Mask  # the sequences that it is for
    bonus: float


class Survey:
    def __init__(
        self, own: Arguments, trials: Trials, vocabulary: Vocabulary, progress: Progress
    ) -> None:
        self._own, self.trials, self.vocabulary, self.progress = own, trials, vocabulary, progress
        self.is_open: Mask = np.ones(len(progress.complete), bool)  # the caller keeps it up to date
        self.proposals: list[Proposal] = []  # whoever takes them empties it
        # The best so far of runs that read their input, and of any.
        self._record: Scores = np.zeros_like(progress.complete)
        self._any_record = self._record
        self._dull: set[bytes] = set()  # probes that beat neither
        self._tried: set[int] = set()
        self._queue: list[tuple[float, int, _Start, Callable[[], object]]] = []
        self._order, self._is_stopped = itertools.count(), False
        self._start = _Start(own, (), self.is_open, 0)  # of the work at hand
        self.has_evidence = False  # that some guard depends on the arguments, and not on the input

    @property
    def wanted(self) -> Mask:
        return np.asarray(self.is_open & (self._record < self.progress.complete))

    @property
    def has_work(self) -> bool:
        return bool(self._queue) and not self._is_stopped and bool(self.wanted.any())

    def note_progress(self, scores: Scores) -> None:
        """Of the campaign."""
        self._record = np.maximum(self._record, scores)
        self._any_record = np.maximum(self._any_record, scores)

    def begin(self, base: Arguments, inputs: Sequence[bytes], goals: Mask) -> None:
        """What is left of an earlier start from there was for other obstacles or inputs."""
        self._queue = [each for each in self._queue if each[2].arguments != base]
        heapq.heapify(self._queue)
        self._tried.clear()
        self._queue_start(_Start(base, inputs, goals, _CHAIN_BONUS * (base != self._own)))

    def _queue_start(self, start: _Start) -> None:
        work = Experiments(self, start.arguments, list(start.inputs), start.goals).start
        heapq.heappush(self._queue, (FIRST, next(self._order), start, work))

    def later(self, rank: float, work: Callable[[], object]) -> None:
        entry = rank + self._start.bonus, next(self._order), self._start, work
        heapq.heappush(self._queue, entry)

    def stop(self) -> None:
        self._is_stopped = True

    def step(self) -> None:
        _, _, self._start, work = heapq.heappop(self._queue)
        if (self._start.goals & self.wanted).any():
            work()

    def _gains(self, trial: Trial) -> Mask:
        record = self._record if trial.read_input else self._any_record
        return np.asarray(self.is_open & (self.progress.of(trial.probes) > record))

    def _merit(self, trial: Trial) -> tuple[bool, int, bool, int]:
        """An argument that has pushed the input out of its place is of no use to a search."""
        worth = int(self.progress.of(trial.probes)[self.is_open].sum())
        changes = change_count(self._own, trial.arguments)
        return trial.read_input, worth, trial.exit_kind is ExitKind.RAN_WELL, -changes

    def attempt(self, spellings: Sequence[Arguments], data: bytes) -> None:
        key = hash((spellings[0], data))
        if key in self._tried or change_count(self._own, spellings[0]) > _MOST_CHANGES:
            return
        self._tried.add(key)
        trial = self.trials.run(spellings[0], data)
        if trial.exit_kind is ExitKind.TOO_LONG and self.trials.may_retry(trial.arguments):
            self._tried.remove(key)
            self.later(LAST, partial(self.attempt, spellings, data))
        if (outcome := trial.probes + bytes([trial.read_input])) in self._dull:
            return
        if not self._gains(trial).any():
            self._dull.add(outcome)
            return
        rivals = [trial, *(self.trials.run(each, data) for each in spellings[1:])]
        self._adopt(max((each for each in rivals if self._gains(each).any()), key=self._merit))

    def _adopt(self, trial: Trial) -> None:
        gains = self._gains(trial)
        scores = self.progress.of(trial.probes)

        trials = {trial.arguments: trial}

        def does_as_well(arguments: Arguments) -> bool:
            other = trials[arguments] = self.trials.run(arguments, trial.data)
            is_as_far = (self.progress.of(other.probes) >= scores)[gains].all()
            return bool(is_as_far) and other.read_input >= trial.read_input

        self._propose(Proposal(trials[simplest(self._own, trial.arguments, does_as_well)]), gains)
        self._any_record = np.maximum(self._any_record, scores * gains)
        self._record = np.maximum(self._record, scores * gains * trial.read_input)

    def _propose(self, proposal: Proposal, gains: Mask) -> None:
        """The next obstacle may be an option too."""
        if (trial := proposal.trial).arguments != self._own:
            self.proposals.append(proposal)
            inputs = list(dict.fromkeys([trial.data, *self._start.inputs]))
            bonus = self._start.bonus + _CHAIN_BONUS
            self._queue_start(_Start(trial.arguments, inputs, gains, bonus))

    def try_hint(self, readings: Sequence[Arguments], inputs: Sequence[bytes]) -> None:
        """It need only do as well as the user's own: an option may matter to the crash alone."""
        self.trials.calibrate(self._own, inputs[-1])
        best = [
            max(map(partial(self.trials.run, arguments), inputs), key=self._merit)
            for arguments in (self._own, *readings)
        ]
        hint = max(best[1:], key=self._merit)
        if (
            hint.arguments != self._own
            and hint.read_input
            and self._merit(hint)[:2] >= self._merit(best[0])[:2]
        ):
            self.proposals.append(Proposal(hint, is_hint=True))
            self.note_progress(self.progress.of(hint.probes))

    def fewest_for(self, arguments: Arguments, data: bytes, probe: int) -> Arguments:
        """With which this input still passes a probe."""

        def passes(other: Arguments) -> bool:
            trial = self.trials.run(other, data)
            return bool(trial.probes[probe]) and trial.read_input

        return simplest(self._own, arguments, passes)
