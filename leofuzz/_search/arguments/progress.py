"""How near runs have come to each target, as one number, so that arguments can be compared."""

import numpy as np
from numpy.typing import NDArray

from leofuzz._schedule.frontier import Frontier
from leofuzz._schedule.sequence_coverage import SequenceCoverage
from leofuzz._schedule.target_sequences import Mask, TargetSequences

Scores = NDArray[np.int64]  # for each sequence
STEP = 1 << 16  # what one of a sequence's steps counts; nearness to the next one counts less
_MOST_GUARDS = 4  # of one step; more are a whole part of the program


class Progress:
    def __init__(self, sequences: TargetSequences) -> None:
        self.sequences, self._steps = sequences, sequences.plan.steps
        self._coverage = SequenceCoverage(sequences.all)
        self.complete: Scores = STEP * self._coverage.lengths.astype(np.int64)
        self._frontier = Frontier(self._coverage, self._steps)
        self._ways: dict[int, tuple[NDArray[np.intp], Scores]] = {}

    def of(self, probes: bytes) -> Scores:
        depths, passed = self._coverage.depths(probes), np.frombuffer(probes, np.uint8) != 0
        scores = STEP * depths.astype(np.int64)
        nearness: dict[int, int] = {}
        for index in np.flatnonzero(scores < self.complete).tolist():
            if (goal := self.sequences.all[index].probes[depths[index]]) not in nearness:
                steps, worths = self._way_to(goal)
                nearness[goal] = int(worths[passed[steps]].max(initial=0))
            scores[index] += nearness[goal]
        return scores

    def _way_to(self, goal: int) -> tuple[NDArray[np.intp], Scores]:
        if goal not in self._ways:
            distances = self._frontier.distances_to([goal])
            worths = STEP - 1 - np.fromiter(distances.values(), np.int64)
            self._ways[goal] = np.fromiter(distances, np.intp), worths
        return self._ways[goal]

    def obstacles(self, probes: bytes, wanted: Mask) -> tuple[set[int], set[int]]:
        """The blocks at which this run has turned away, and the steps from there on."""
        coverage = SequenceCoverage(self.sequences.all)
        coverage.record(coverage.depths(probes))
        frontier = Frontier(coverage, self._steps)
        frontier.add(probes)
        blocks: set[int | None] = set()
        steps: set[int] = set()
        for index in np.flatnonzero(wanted & (coverage.records < coverage.lengths)).tolist():
            ahead = self.sequences.all[index].probes[coverage.records[index] :]
            steps.update(border := frontier.of(index), ahead)
            blocks.update(self._steps[probe].block for probe in border)
            if len(guards := self._steps[ahead[0]].guards) <= _MOST_GUARDS:
                blocks.update(guards)
        return {block for block in blocks if block is not None}, steps
