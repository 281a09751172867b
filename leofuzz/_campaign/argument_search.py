"""Decides when other arguments are looked for, and when the campaign goes on with them.

It lasts for a whole command, through the turns of all command lines. Work is counted in fuel, so a
campaign stays repeatable.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from leofuzz._campaign.config import CampaignConfig
from leofuzz._campaign.health import trial_settings
from leofuzz._campaign.rotation import Rotation
from leofuzz._campaign.target_tracker import TargetTracker
from leofuzz._engine.events import FUEL_PER_S, ExitKind
from leofuzz._errors import ToolError
from leofuzz._listener import Listener
from leofuzz._output.argument_sets import OWN, ArgumentSet
from leofuzz._output.status import TargetState, TargetStatus
from leofuzz._program.arguments import Arguments, shown
from leofuzz._program.containment import can_confine
from leofuzz._program.secret_values import decoys
from leofuzz._schedule.target_sequences import TargetSequences
from leofuzz._search.arguments.names import named_options
from leofuzz._search.arguments.progress import Progress
from leofuzz._search.arguments.survey import Survey
from leofuzz._search.arguments.trials import FORK_FUEL, Trials
from leofuzz._search.arguments.vocabulary import Vocabulary
from leofuzz._search.search import Search
from leofuzz._text import listed

# Guesses. Runs are stuck after so many executions or so much fuel without a new step.
_STUCK_EXECS, _STUCK_FUEL = 1000, FUEL_PER_S // 4
# Trials get this much, or this share of the campaign if that is more. Once a guard has been seen
# to depend on an option, the share is the larger, and each option that helps earns more at once.
_FREE_FUEL, _SHARE, _PROVEN_SHARE, _EARNED_FUEL = FUEL_PER_S // 8, 0.02, 0.05, FUEL_PER_S // 4
_OPENING_FUEL = 3 * FUEL_PER_S  # for a program that does not read its input at all
_INTERVAL_FUEL, _BURST_FUEL = FUEL_PER_S // 100, FUEL_PER_S // 8  # between bursts, and in one
_SURVEY_GROWTH = 4  # of a command line's fuel, before it is surveyed again with newer inputs
_SHORTEST_TURN_FUEL, _WITH_WORKERS, _WITH_CLUSTER = FUEL_PER_S // 4, 8, 120  # the others: factors
_FUEL_PER_LOADED = 20  # a turn is so many times as long as running its queue
_MOST_SEEDS, _MOST_LEADERS, _MOST_HANDED_OVER, _MOST_NAMED, _MOST_HINTS = 12, 4, 256, 12, 8


def _spread(count: int, most: int) -> list[int]:
    return sorted({at * count // most for at in range(most)}) if count else []


class ArgumentSearch:
    def __init__(
        self,
        config: CampaignConfig,
        comparing: Callable[[], Path],
        space: Path,
        listener: Listener,
    ) -> None:
        worker, self._config, self._listener = config.worker, config, listener
        self.own, self._options, plan = worker.invocation.arguments, worker.options, worker.plan
        self._is_enabled = not self._options.fixed_args and not plan.is_harness
        self._may_try = self._is_enabled and can_confine()
        settings = replace(trial_settings(worker, space), variables=decoys(worker.needed_secrets))
        self._trials = Trials(settings, comparing, are_confined=self._may_try)
        self._progress = Progress(TargetSequences(plan, plan.form or config.strategy.form))
        self._survey = Survey(self.own, self._trials, Vocabulary(plan, comparing), self._progress)
        stored = config.opening.argument_sets or (ArgumentSet(OWN, self.own),)
        self._kept = () if self._may_try else stored  # for a later command
        sets = stored if self._may_try else [ArgumentSet(OWN, self.own)]
        self._rotation = Rotation(sets, self._progress, self._options.out)
        self._number = OWN  # of the one whose turn it is
        self.update(replace(self.current, is_unusable=False))  # each command checks it anew
        self._hints = list(config.hints[:_MOST_HINTS])
        self._first_inputs: dict[int, list[bytes]] = {}
        self._surveyed: dict[int, tuple[bytes, int]] = {}  # at which scores, and with what fuel
        self._untried: dict[str, tuple[str, ...]] | None = None
        self._earned_fuel = self._all_fuel = 0
        self._start_turn()

    def close(self) -> None:
        self._trials.close()

    def _start_turn(self) -> None:
        self._turn_fuel = self._passed_count = self._due_at = 0
        self._is_busy = False
        self._advanced_at = (0, 0)  # executions and fuel

    @property
    def current(self) -> ArgumentSet:
        return self._rotation.sets[self._number]

    def update(self, changed: ArgumentSet) -> None:
        self._rotation.sets[changed.number] = changed

    def stored(self) -> tuple[ArgumentSet, ...]:
        """None while there is only the user's own. One that has had no turn has no inputs yet."""
        sets = self._rotation.sets.values()
        begun = tuple(each for each in sets if each.fuel or each.number in (OWN, self._number))
        return next((each for each in (self._kept, begun) if len(each) > 1), ())

    def others_probes(self) -> bytes:
        others = [each for each in self._rotation.sets.values() if each.number != self._number]
        return self._rotation.probes(others)

    def first_inputs(self) -> list[bytes]:
        """For the first turn of the current arguments."""
        return self._first_inputs.pop(self._number, [])

    @cached_property
    def _seeds(self) -> list[bytes]:
        """Some of the user's, as they were before trimming."""
        seeds = self._config.seeds.or_built_in()
        chosen = [seeds.listed[at] for at in _spread(len(seeds), _MOST_SEEDS)]
        return [seed.data for seed in replace(seeds, listed=chosen)] or [b""]

    def find_opening(self) -> bool:
        """For a program that does not read its input with the user's arguments."""
        if not self._may_try:
            return False
        own = self._rotation.sets[OWN]
        self.update(replace(own, is_unusable=True))
        with suppress(ToolError), self._listener.busy("Looking for options that take the input"):
            if not self._rotation.usable:
                self._survey.note_progress(
                    self._progress.of(self._trials.run(self.own, self._seeds[0]).probes)
                )
                self._try_hints()
                self._survey.begin(self.own, self._seeds, self._survey.is_open)
            self._take_proposals(None)
            while self._survey.has_work and not self._rotation.usable:
                if self._trials.spent_fuel > _OPENING_FUEL:
                    break
                self._survey.step()
                self._take_proposals(None)
        self._trials.close()
        self._earned_fuel += self._trials.spent_fuel
        self._number = self._rotation.most_owed(self._survey.is_open).number
        return bool(self._rotation.usable)

    def work(self, search: Search, tracker: TargetTracker, time_s: float) -> bool:
        """Between a campaign's steps. True if it is time for another command line."""
        if not self._is_enabled or not (self._is_busy or search.engine.execs >= self._due_at):
            return False
        self._note_turn(search, tracker)
        try:
            if self._may_try:
                self._try_hints()
            if self._is_stuck(search):
                self._begin_survey(search)
            self._is_busy = self._do_trials()
        except ToolError as error:
            self._listener.warn(f"going on without trying other arguments: {error}")
            self._survey.stop()
            self._is_busy = False
        self._take_proposals(tracker, time_s)
        return not self._is_busy and len(self._rotation.sets) > 1 and self._is_turn_over(search)

    def _note_turn(self, search: Search, tracker: TargetTracker) -> None:
        engine = search.engine
        self._trials.forks = not engine.is_in_process
        fuel = engine.fuel + FORK_FUEL * engine.execs * self._trials.forks
        gained, self._turn_fuel = fuel - self._turn_fuel, fuel
        self._all_fuel += gained
        self._due_at = engine.execs + engine.execs * _INTERVAL_FUEL // max(fuel, _INTERVAL_FUEL)
        self.update(replace(self.current, fuel=self.current.fuel + gained))
        self._survey.is_open = search.open_targets.is_open
        if tracker.passed_count != self._passed_count:
            self._passed_count, self._advanced_at = tracker.passed_count, (engine.execs, fuel)
            self._rotation.note_probes(self._number, tracker.passed.tobytes())

    def _is_stuck(self, search: Search) -> bool:
        execs, fuel = self._advanced_at
        return search.engine.execs - execs >= _STUCK_EXECS or self._turn_fuel - fuel >= _STUCK_FUEL

    def _begin_survey(self, search: Search) -> None:
        """Unless it has been done for these obstacles, not long ago."""
        for each in self._rotation.usable:
            self._survey.note_progress(self._rotation.scores(each))
        current, wanted = self.current, self._survey.wanted
        if current.number != OWN and not current.is_hint:
            wanted = wanted & [each.number == current.number for each in self._rotation.leaders()]
        if not wanted.any():
            return
        obstacles = self._rotation.scores(current).tobytes()
        before, fuel = self._surveyed.get(self._number, (b"", 0))
        is_old = not self._survey.has_work and current.fuel > _SURVEY_GROWTH * max(fuel, FUEL_PER_S)
        if obstacles == before and not is_old:
            return
        self._surveyed[self._number] = obstacles, current.fuel
        if self._may_try:
            self._survey.begin(current.arguments, [*self._seeds, *self._leaders(search)], wanted)
        elif self._untried is None:
            self._name_options(search)

    def _leaders(self, search: Search) -> list[bytes]:
        """The newest seeds that have got furthest towards some target."""
        wanted, records = self._survey.wanted.copy(), search.stats.coverage.records
        leaders: list[bytes] = []
        for seed in reversed(range(search.engine.seed_count)):
            if (held := wanted & (search.stats.depths[seed] == records)).any():
                wanted &= ~held
                leaders.append(search.engine.content(seed))
                if len(leaders) == _MOST_LEADERS or not wanted.any():
                    break
        return [data for data in leaders if data not in self._seeds]

    def _try_hints(self) -> None:
        while self._hints:
            self._survey.try_hint(self._hints.pop(0), self._seeds)

    def _do_trials(self) -> bool:
        """True if more are due at once."""
        is_proven = self._survey.has_evidence or self._rotation.has_passed_more()
        allowed = max(_FREE_FUEL, (_PROVEN_SHARE if is_proven else _SHARE) * self._all_fuel)
        allowed += (self._earned_fuel + _EARNED_FUEL) * is_proven
        pause_at = self._trials.spent_fuel + _BURST_FUEL
        while self._trials.spent_fuel < allowed and self._survey.has_work:
            if self._trials.spent_fuel > pause_at or self._survey.proposals:
                return is_proven or bool(self._survey.proposals)
            self._survey.step()
        return bool(self._survey.proposals)

    def _take_proposals(self, tracker: TargetTracker | None, time_s: float = 0) -> None:
        while self._survey.proposals:
            proposal = self._survey.proposals.pop(0)
            trial = proposal.trial
            self._earned_fuel += _EARNED_FUEL
            if trial.read_input:
                new = self._rotation.add(trial.arguments, trial.probes, is_hint=proposal.is_hint)
                self._first_inputs.setdefault(new.number, []).append(trial.data)
            elif tracker:
                is_new = tracker.note_trial(trial.probes, trial.data, trial.arguments, time_s)
                if is_new and trial.exit_kind is ExitKind.CRASHED:
                    self._listener.warn(
                        f"the program crashes with the arguments {shown(trial.arguments)} before "
                        "it reads its input. That is no finding."
                    )

    def _is_turn_over(self, search: Search) -> bool:
        is_open = search.open_targets.is_open
        if (owed := self._rotation.most_owed(is_open)).number == self._number:
            return False
        if self._number not in self._rotation.weights(is_open):
            return True
        factor = _WITH_CLUSTER if self._options.ray else _WITH_WORKERS ** (self._options.jobs > 1)
        loading = _FUEL_PER_LOADED * search.engine.seed_count * search.stats.usual_cost()
        grown = min(owed.fuel, self.current.fuel) / 2
        is_done = self._turn_fuel >= max(factor * _SHORTEST_TURN_FUEL, loading, grown)
        return is_done or (not owed.fuel and self._number == OWN)

    def give_up_current(self) -> bool:
        """The program survives no input with it. False if it is the last."""
        self.update(replace(self.current, is_unusable=True, fuel=self.current.fuel or 1))
        return bool(self._rotation.usable)

    def turn_to_next(self, search: Search) -> None:
        """A new one starts from the user's seeds, and from the best of this turn's."""
        self._number = self._rotation.most_owed(search.open_targets.is_open).number
        self._start_turn()
        if not self.current.fuel:
            search.engine.choose_favoured()
            favoured = search.engine.favoured()
            chosen = (favoured[at] for at in _spread(len(favoured), _MOST_HANDED_OVER))
            self._first_inputs.setdefault(self._number, []).extend(
                map(search.engine.content, chosen)
            )

    def fewest_for(self, data: bytes, probe: int) -> Arguments:
        """Of the current arguments, those that this input needs to pass a probe."""
        with suppress(ToolError):
            return self._survey.fewest_for(self.current.arguments, data, probe)
        return self.current.arguments

    def _name_options(self, search: Search) -> None:
        """Without trials, all that tells is names, and a run with the user's own arguments."""
        plan, vocabulary = self._config.worker.plan, self._survey.vocabulary
        declared = list(self._trials.log(self.own, self._seeds[0]).declared)
        self._untried = {}
        for index in np.flatnonzero(self._survey.wanted).tolist():
            for target in search.sequences.owners[index]:
                named = named_options(plan, target, [*declared, *vocabulary.in_texts])
                others = (each for each in named or declared if each not in self.own)
                self._untried[target.text] = tuple(others)[:_MOST_NAMED]
        if names := list(dict.fromkeys(n for each in self._untried.values() for n in each)):
            self._listener.warn(
                "other arguments are not tried, since this kernel has no seccomp filters to "
                f"confine them. If it is safe to, add one of these to ARGS: {listed(names)}."
            )

    def annotated(self, targets: Sequence[TargetStatus]) -> tuple[TargetStatus, ...]:
        """One that is not reached has the arguments that have come nearest."""
        index, untried = self._progress.sequences.index, self._untried or {}
        leaders = self._rotation.leaders() if len(self._rotation.sets) > 1 else None
        return tuple(
            replace(
                each,
                args=leaders[index[each.target]].arguments if leaders else self.own,
                untried_options=untried.get(each.target, ()),
            )
            if each.state is TargetState.PENDING
            else each
            for each in targets
        )
