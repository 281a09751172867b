"""Which seed the solver takes next.

A seed is offered only after its comparison feedback. Each open sequence has a backlog of the seeds
that got furthest along it, and the one that has had the least time since it last advanced is next.
Coverage has a backlog of all seeds, and gets as much time as those together. So neither an
impossible guard nor a harmless target, whose queries are the slowest, starves anything else.
"""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

Frontier = Sequence[tuple[int, int]]  # (sequence, steps passed)

_SEEDS_PER_SEQUENCE = 16  # the newest; a guess


class Task(NamedTuple):
    seed: int
    is_directed: bool


@dataclass
class _Backlog:
    seeds: deque[int] = field(default_factory=deque)
    time_s: float = 0.0


class SolverAgenda:
    def __init__(self, frontier_of: Callable[[int], Frontier]) -> None:
        self._frontier_of = frontier_of
        self._offered: set[int] = set()
        self._taken: set[int] = set()  # as directed, which includes coverage
        self._directed: dict[tuple[int, int], _Backlog] = {}
        self._coverage = _Backlog()
        self._serving: list[_Backlog] = []  # the directed backlogs that the last task works for
        self._owed_s = 0.0  # to coverage

    def offer(self, seed: int) -> None:
        if seed not in self._offered:
            self._offered.add(seed)
            self._coverage.seeds.append(seed)
            self._add_directed(seed)

    def _add_directed(self, seed: int) -> None:
        for place in self._frontier_of(seed):
            backlog = self._directed.setdefault(place, _Backlog(deque(maxlen=_SEEDS_PER_SEQUENCE)))
            backlog.seeds.append(seed)

    def take_back(self, task: Task) -> None:
        if task.is_directed:
            self._taken.remove(task.seed)
            self._add_directed(task.seed)
        else:
            self._coverage.seeds.append(task.seed)

    def charge(self, time_s: float) -> None:
        """For work on the last task."""
        for backlog in self._serving:
            backlog.time_s += time_s
        self._owed_s = max(self._owed_s + (time_s if self._serving else -time_s), 0)

    def take(self) -> Task | None:
        for place, backlog in sorted(self._directed.items(), key=lambda entry: entry[1].time_s):
            if backlog.time_s and self._owed_s and self._has_seed(self._coverage):
                break
            if not self._has_seed(backlog):
                continue
            if place in (frontier := self._frontier_of(backlog.seeds[-1])):
                self._serving = [self._directed[at] for at in frontier if at in self._directed]
                self._taken.add(backlog.seeds[-1])
                return Task(backlog.seeds.pop(), is_directed=True)
            del self._directed[place]  # passed, or triggered
        if not self._has_seed(self._coverage):
            return None
        self._serving = []
        return Task(self._coverage.seeds.pop(), is_directed=False)

    def _has_seed(self, backlog: _Backlog) -> bool:
        while backlog.seeds and backlog.seeds[-1] in self._taken:
            backlog.seeds.pop()
        return bool(backlog.seeds)
