"""Which seed the solver takes next.

A seed is offered only after its comparison feedback, and taken at most once. Each open sequence
has a line of the seeds that got furthest along it, and coverage has one of all seeds. The line that
has had the fewest turns since it last advanced is next, so an impossible guard starves no other.
"""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

Frontier = Sequence[tuple[int, int]]  # (sequence, steps passed)

_SEEDS_PER_SEQUENCE = 16  # the newest; a guess


@dataclass
class _Line:
    seeds: deque[int] = field(default_factory=deque)
    turns: int = 0


class SolverAgenda:
    def __init__(self, frontier_of: Callable[[int], Frontier]) -> None:
        self._frontier_of = frontier_of
        self._offered: set[int] = set()
        self._taken: set[int] = set()
        self._directed: dict[tuple[int, int], _Line] = {}
        self._coverage = _Line()

    def offer(self, seed: int) -> None:
        if seed in self._offered:
            return
        self._offered.add(seed)
        self._coverage.seeds.append(seed)
        for place in self._frontier_of(seed):
            line = self._directed.setdefault(place, _Line(deque(maxlen=_SEEDS_PER_SEQUENCE)))
            line.seeds.append(seed)

    def take_back(self, seed: int) -> None:
        self._offered.remove(seed)
        self._taken.remove(seed)
        self.offer(seed)

    def take(self) -> int | None:
        lines = sorted(self._directed.items(), key=lambda entry: entry[1].turns)
        for place, line in lines:
            if line.turns > self._coverage.turns and self._has_seed(self._coverage):
                break
            if not self._has_seed(line):
                continue
            if place in self._frontier_of(line.seeds[-1]):
                return self._turn_of(line)
            del self._directed[place]  # passed, or triggered
        return self._turn_of(self._coverage) if self._has_seed(self._coverage) else None

    def _has_seed(self, line: _Line) -> bool:
        while line.seeds and line.seeds[-1] in self._taken:
            line.seeds.pop()
        return bool(line.seeds)

    def _turn_of(self, line: _Line) -> int:
        line.turns += 1
        self._taken.add(line.seeds[-1])
        return line.seeds.pop()
