"""How far runs get along the target sequences: seqCov and gMaxCov."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from leofuzz._static.plan import TargetSequence

Depths = NDArray[np.uint16]  # for each sequence, how many of its steps a run passed
Shares = NDArray[np.float64]


class SequenceCoverage:
    def __init__(self, sequences: Sequence[TargetSequence]) -> None:
        self.sequences = sequences
        self.lengths = np.array([len(sequence.probes) for sequence in sequences])
        self.priorities = np.array([sequence.priority for sequence in sequences])
        self._probes = np.concatenate([sequence.probes for sequence in sequences])
        self._positions = np.concatenate([np.arange(1, length + 1) for length in self.lengths])
        self._starts = np.cumsum(self.lengths) - self.lengths
        self.records: Depths = np.zeros(len(sequences), np.uint16)

    def depths(self, probes: bytes) -> Depths:
        """The sequences are necessary: a run that passed a step passed all before it, in order."""
        passed = np.frombuffer(probes, np.uint8)[self._probes] != 0
        return np.maximum.reduceat(passed * self._positions, self._starts).astype(np.uint16)

    def record(self, depths: Depths) -> NDArray[np.bool_]:
        """Which sequences these depths set a record for."""
        raised = depths > self.records
        self.records = np.maximum(self.records, depths)
        return raised

    def shares(self, depths: Depths) -> Shares:
        return np.asarray(depths / self.lengths, np.float64)
