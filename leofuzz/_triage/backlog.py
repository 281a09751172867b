"""Inputs that wait for a fresh run, of which there may be time for only a few."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from leofuzz._triage.candidate import Candidate
from leofuzz._triage.symbolizer import Frame

_Way = tuple[Frame, ...]  # the targets that a run passes


@dataclass
class Backlog:
    """The ways take turns, so that a rare one need not wait. In each, the newest input is first."""

    _waiting: dict[_Way, list[Candidate]] = field(default_factory=dict)
    _taken: Counter[_Way] = field(default_factory=Counter)

    def __len__(self) -> int:
        return sum(map(len, self._waiting.values()))

    def add(self, candidate: Candidate) -> None:
        self._waiting.setdefault(tuple(candidate.passed), []).append(candidate)

    def _next_way(self) -> _Way:
        return min(reversed(self._waiting), key=self._taken.__getitem__)

    def peek(self) -> Candidate | None:
        return self._waiting[self._next_way()][-1] if self._waiting else None

    def take(self) -> Candidate:
        candidate = self._waiting[way := self._next_way()].pop()
        self._taken[way] += 1
        if not self._waiting[way]:
            del self._waiting[way]
        return candidate

    def drain(self) -> Iterator[Candidate]:
        while self._waiting:
            yield self.take()
