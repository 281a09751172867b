"""A queue of seeds, gone through in cycles that spend most turns on the favoured ones."""

import random
from collections import deque
from collections.abc import Callable

# AFL's chances that a seed which is not favoured gets its turn.
_CHANCE_IF_NEW = 0.25
_CHANCE_IF_VISITED = 0.05


class SeedQueue:
    def __init__(
        self,
        is_favoured: Callable[[int], bool],
        visited: set[int],
        chance: random.Random,
    ) -> None:
        self._is_favoured = is_favoured
        self._visited = visited
        self._chance = chance
        self._seeds: list[int] = []
        self._newcomers: deque[tuple[int, bool]] = deque()
        self._cursor = 0
        self.cycles = 0

    def __len__(self) -> int:
        return len(self._seeds)

    def add(self, seed: int, *, urgent: bool = False) -> None:
        """An urgent seed is next. Any other goes ahead of the cycle once, if it is favoured."""
        self._seeds.append(seed)
        if urgent:
            self._newcomers.appendleft((seed, True))
        else:
            self._newcomers.append((seed, False))

    def next(self) -> int:
        while self._newcomers:
            seed, urgent = self._newcomers.popleft()
            if seed not in self._visited and (urgent or self._is_favoured(seed)):
                return seed
        while True:
            seed = self._seeds[self._cursor]
            self._cursor = (self._cursor + 1) % len(self._seeds)
            self.cycles += self._cursor == 0
            chance = _CHANCE_IF_VISITED if seed in self._visited else _CHANCE_IF_NEW
            if self._is_favoured(seed) or self._chance.random() < chance:
                return seed
