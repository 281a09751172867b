"""Where the steps that runs have passed border on the ways to a target that none has taken."""

from collections import deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from leofuzz._schedule.sequence_coverage import SequenceCoverage
from leofuzz._static.plan import Step

_WIDTH = 4  # the most steps in one sequence's frontier; a guess


class _Border(NamedTuple):
    steps: tuple[int, ...]  # passed; the nearest to the goal first
    ahead: frozenset[int]  # not passed, between those and the goal


class Frontier:
    """Steps are named by their probes. Without `steps`, a frontier is the last step passed."""

    def __init__(self, coverage: SequenceCoverage, steps: Sequence[Step] = ()) -> None:
        self.coverage = coverage  # whose records the caller keeps
        self._steps = steps
        self._is_passed = np.zeros(len(steps), bool)
        self._borders: dict[int, _Border] = {}  # by goal
        self._all: dict[int, tuple[int, ...]] = {}
        self._all_basis = b""

    def add(self, probes: bytes) -> list[int]:
        """Returns the steps that this run is the first to pass."""
        is_passed = np.frombuffer(probes, np.uint8)[: len(self._steps)] != 0
        if new := np.flatnonzero(is_passed & ~self._is_passed).tolist():
            self._is_passed |= is_passed
            self._borders = {g: b for g, b in self._borders.items() if b.ahead.isdisjoint(new)}
            self._all_basis = b""
        return list(new)

    def of(self, sequence: int) -> tuple[int, ...]:
        """Where runs turn away from its next step, nearest first; or its target, once reached."""
        probes, passed = self.coverage.sequences[sequence].probes, self.coverage.records[sequence]
        return (self._border(sequence).steps or (probes[passed - 1],)) if passed else ()

    def of_all(self, chosen: NDArray[np.bool_]) -> dict[int, tuple[int, ...]]:
        """By sequence. It is the same object until something changes."""
        if (basis := self.coverage.records.tobytes() + chosen.tobytes()) != self._all_basis:
            self._all = {index: self.of(index) for index in np.flatnonzero(chosen).tolist()}
            self._all_basis = basis
        return self._all

    def guards(self, sequence: int) -> set[int]:
        """The blocks from its frontier to its next step."""
        border = self._border(sequence)
        blocks = (self._steps[probe].block for probe in (*border.steps, *border.ahead))
        return {block for block in blocks if block is not None}

    def distances_to(self, goals: Iterable[int]) -> dict[int, int]:
        """For each step on a way to these, the fewest steps from there."""
        distances = dict.fromkeys(goals if self._steps else (), 0)
        pending = deque(distances)
        while pending:
            for step in self._steps[after := pending.popleft()].deciders:
                if step not in distances:
                    distances[step] = distances[after] + 1
                    pending.append(step)
        return distances

    def _border(self, sequence: int) -> _Border:
        probes, passed = self.coverage.sequences[sequence].probes, self.coverage.records[sequence]
        if not self._steps or not 0 < passed < len(probes):
            return _Border((), frozenset())
        if (goal := probes[passed]) not in self._borders:
            self._borders[goal] = self._search_back(goal)
        return self._borders[goal]

    def _search_back(self, goal: int) -> _Border:
        ahead, pending = {goal}, deque([goal])
        border: dict[int, None] = {}
        while pending and len(border) < _WIDTH:
            for step in self._steps[pending.popleft()].deciders:
                if self._is_passed[step]:
                    border[step] = None
                elif step not in ahead:
                    ahead.add(step)
                    pending.append(step)
        return _Border(tuple(border)[:_WIDTH], frozenset(ahead))
