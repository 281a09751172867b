"""Shares a campaign's time among its command lines, by the open targets that each is best for."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from leofuzz._output.argument_sets import OWN, ArgumentSet
from leofuzz._program.arguments import Arguments, change_count
from leofuzz._schedule.saved_state import pack_ids, unpack_ids
from leofuzz._schedule.target_sequences import Mask
from leofuzz._search.arguments.progress import STEP, Progress, Scores

# Guesses. An input may yet lead there too, so the user's own arguments keep this much weight for a
# target to which others have come nearer, have passed more steps, or have got.
_IF_NEARER, _IF_FURTHER, _IF_REACHED = 1, 1 / 3, 1 / 8


class Rotation:
    def __init__(self, sets: Sequence[ArgumentSet], progress: Progress, out: Path) -> None:
        """The first is the user's own."""
        self.sets = {each.number: each for each in sets}
        self._progress, self._out = progress, out
        self._scores: dict[str, Scores] = {}
        self._weights: tuple[object, dict[int, float]] = None, {}

    @property
    def usable(self) -> list[ArgumentSet]:
        """The simplest first, since that wins a tie."""
        own = self.sets[OWN].arguments
        usable = (each for each in self.sets.values() if not each.is_unusable)
        return sorted(usable, key=lambda each: change_count(own, each.arguments))

    def add(self, arguments: Arguments, probes: bytes, *, is_hint: bool) -> ArgumentSet:
        same = (each for each in self.sets.values() if each.arguments == arguments)
        fresh = (ArgumentSet(n, arguments) for n in itertools.count(max(self.sets) + 1))
        # An earlier command, with other arguments of the user's, may have left folders.
        found = next(same, None) or next(e for e in fresh if not e.folder(self._out).exists())
        self.sets[found.number] = replace(found, is_hint=is_hint or found.is_hint)
        self.note_probes(found.number, probes)
        return self.sets[found.number]

    def note_probes(self, number: int, probes: bytes) -> None:
        passed = np.flatnonzero(np.frombuffer(probes, np.uint8)).tolist()
        known = unpack_ids(self.sets[number].passed)
        self.sets[number] = replace(self.sets[number], passed=pack_ids(known.union(passed)))

    def probes(self, sets: Sequence[ArgumentSet]) -> bytes:
        """That any of them has passed."""
        passed = np.zeros(len(self._progress.sequences.plan.steps), np.uint8)
        passed[[n for each in sets for n in unpack_ids(each.passed) if n < len(passed)]] = 1
        return passed.tobytes()

    def scores(self, one: ArgumentSet) -> Scores:
        if one.passed not in self._scores:
            self._scores[one.passed] = self._progress.of(self.probes([one]))
        return self._scores[one.passed]

    def leaders(self) -> list[ArgumentSet]:
        """For each sequence."""
        usable = self.usable or [self.sets[OWN]]
        return [usable[at] for at in np.argmax([self.scores(each) for each in usable], axis=0)]

    def has_passed_more(self) -> bool:
        """Whether some other has passed a step of a sequence that the user's own has not."""
        own, *others = self.sets.values()
        return any((self.scores(each) // STEP > self.scores(own) // STEP).any() for each in others)

    def weights(self, is_open: Mask) -> dict[int, float]:
        basis = (
            is_open.tobytes(),
            [(e.passed, e.is_hint, e.is_unusable) for e in self.sets.values()],
        )
        if basis != self._weights[0]:
            self._weights = basis, self._weigh(is_open)
        return self._weights[1]

    def _weigh(self, is_open: Mask) -> dict[int, float]:
        weights = {each.number: float(each.is_hint or not each.passed) for each in self.usable}
        own, leaders = self.scores(self.sets[OWN]), self.leaders()
        for index in np.flatnonzero(is_open).tolist():
            leader, best = leaders[index].number, self.scores(leaders[index])[index]
            weights[leader] = weights.get(leader, 0) + 1
            if leader != OWN and OWN in weights:
                is_further = best // STEP > own[index] // STEP
                is_reached = best == self._progress.complete[index]
                share = _IF_REACHED if is_reached else _IF_FURTHER if is_further else _IF_NEARER
                weights[OWN] += share
        return {number: weight for number, weight in weights.items() if weight}

    def most_owed(self, is_open: Mask) -> ArgumentSet:
        if not (weights := self.weights(is_open)):
            return (self.usable or [self.sets[OWN]])[0]
        return self.sets[min(weights, key=lambda n: (self.sets[n].fuel / weights[n], -weights[n]))]
