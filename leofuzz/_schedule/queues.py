"""A queue of seeds, gone through in cycles that spend most turns on the favoured ones."""

import random
from collections import deque
from collections.abc import Callable
from enum import IntEnum

from leofuzz._schedule.saved_state import QueuePosition

# AFL's chances that a seed which is not favoured gets its turn.
_CHANCE_IF_NEW = 0.25
_CHANCE_IF_VISITED = 0.05


class Level(IntEnum):
    """How a new seed gets its first turn ahead of the cycle."""

    FIRST = 0  # the newest first
    SECOND = 1
    LAST = 2  # only if it is favoured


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
        self._members: set[int] = set()
        self._newcomers: dict[Level, deque[int]] = {level: deque() for level in Level}
        self._cursor = 0
        self.cycles = 0

    def __len__(self) -> int:
        return len(self._seeds)

    def __contains__(self, seed: int) -> bool:
        return seed in self._members

    @property
    def position(self) -> QueuePosition:
        return QueuePosition(self._cursor, self.cycles)

    def go_to(self, position: QueuePosition) -> None:
        self._cursor, self.cycles = position.cursor % max(len(self._seeds), 1), position.cycles

    def add(self, seed: int, level: Level) -> None:
        self._seeds.append(seed)
        self._members.add(seed)
        self._newcomers[level].append(seed)

    def remove(self, seed: int) -> None:
        del self._seeds[at := self._seeds.index(seed)]
        self._members.remove(seed)
        self._cursor = (self._cursor - (at < self._cursor)) % max(len(self._seeds), 1)

    def next(self) -> int:
        for level, waiting in self._newcomers.items():
            while waiting:
                seed = waiting.pop() if level is Level.FIRST else waiting.popleft()
                is_new = seed in self._members and seed not in self._visited
                if is_new and (level < Level.LAST or self._is_favoured(seed)):
                    return seed
        while True:
            seed = self._seeds[self._cursor]
            self._cursor = (self._cursor + 1) % len(self._seeds)
            self.cycles += self._cursor == 0
            chance = _CHANCE_IF_VISITED if seed in self._visited else _CHANCE_IF_NEW
            if self._is_favoured(seed) or self._chance.random() < chance:
                return seed
