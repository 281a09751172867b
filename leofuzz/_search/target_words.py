"""Gives the text mutators the words of one open target at a time."""

from collections import defaultdict

from leofuzz._engine.engine import Engine
from leofuzz._schedule.target_sequences import Mask, TargetSequences


class TargetWords:
    def __init__(
        self, engine: Engine, sequences: TargetSequences, is_open: Mask, *, is_enabled: bool
    ) -> None:
        self._engine, self._is_open = engine, is_open
        self._words = [same[0].words if is_enabled else () for same in sequences.owners]
        self._by_probe: dict[int, list[int]] = defaultdict(list)  # sequences
        for index, sequence in enumerate(sequences.all):
            for probe in sequence.probes:
                self._by_probe[probe].append(index)
        self._turns: dict[int | None, int] = defaultdict(int)

    def aim(self, probe: int | None = None) -> None:
        """The open targets take turns: those whose sequences have this step, or else all."""
        behind = [] if probe is None else [n for n in self._by_probe[probe] if self._is_open[n]]
        if choices := behind or self._is_open.nonzero()[0].tolist():
            self._turns[probe] += 1
            self._engine.set_target_words(self._words[choices[self._turns[probe] % len(choices)]])
