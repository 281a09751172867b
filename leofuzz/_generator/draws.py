"""A random.Random that records its draws, and can repeat those of an earlier call.

As in Zest, an input is mutated by mutating the draws behind it. Each place in the generator's code
has a stream of its own, so that one more item in a list does not shift all that follows.
"""

import random
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

MOST_DRAWS = 1 << 14  # of one call; later ones are plainly random
_FLOATS = 1 << 53
_PLUMBING = (random.__file__, __file__)


class Draw(NamedTuple):
    site: int
    bound: int  # the value is below it
    value: int


Draws = list[Draw]


@dataclass(frozen=True)
class Parent:
    """With no draws, its children are plainly random."""

    draws: Draws = field(default_factory=list)
    before: Draws = field(default_factory=list)  # its own parent's


def _site() -> int:
    frame = sys._getframe(3)
    while frame.f_back and frame.f_code.co_filename in _PLUMBING:
        frame = frame.f_back
    return frame.f_code.co_firstlineno << 20 | frame.f_lasti


class SteeredRandom(random.Random):
    """All of Random's methods draw through the three here."""

    def __init__(self, wanted: Draws, chance: random.Random) -> None:
        super().__init__(0)
        self.draws: Draws = []
        self._chance = chance
        self._streams: defaultdict[int, list[int]] = defaultdict(list)
        for site, _, value in reversed(wanted):
            self._streams[site].append(value)

    def _draw(self, bound: int) -> int:
        if len(self.draws) == MOST_DRAWS:
            return self._chance.randrange(bound)
        stream = self._streams[site := _site()]
        value = stream.pop() % bound if stream else self._chance.randrange(bound)
        self.draws.append(Draw(site, bound, value))
        return value

    def random(self) -> float:
        return self._draw(_FLOATS) / _FLOATS

    def getrandbits(self, k: int, /) -> int:
        return self._draw(1 << k)

    def _randbelow(self, n: int) -> int:
        return self._draw(n)
