"""The inputs outside the queue that wait for comparison feedback."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from leofuzz._engine.events import PursuedInput

_MOST_WAITING = 8  # of one pursuit, and of the crashes; a guess


class UnqueuedInput(NamedTuple):
    data: bytes
    seed: int  # that it was made from
    probe: int | None = None  # of the pursuit that holds it


class Uncompared:
    """Crashes go first. The pursuits take turns, each with its record holders first."""

    def __init__(self) -> None:
        self._crashes: list[UnqueuedInput] = []
        self._waiting: dict[int, list[tuple[bytes, PursuedInput]]] = {}  # by probe, the best last
        self._compared: dict[int, set[bytes]] = defaultdict(set)  # by probe, the seeds' names

    def __bool__(self) -> bool:
        return bool(self._crashes or self._waiting)

    def add_crash(self, data: bytes, seed: int) -> None:
        self._crashes = [*self._crashes, UnqueuedInput(data, seed)][-_MOST_WAITING:]

    def note_held(self, probe: int, held: Mapping[bytes, PursuedInput]) -> None:
        """A pursuit's seeds, by name, in place of its earlier ones."""
        self._compared[probe].intersection_update(held)
        left = (pair for pair in held.items() if pair[0] not in self._compared[probe])
        if best := sorted(left, key=lambda pair: pair[1].holds_record)[-_MOST_WAITING:]:
            self._waiting[probe] = best
        else:
            self._waiting.pop(probe, None)

    def take(self) -> UnqueuedInput:
        if self._crashes:
            return self._crashes.pop()
        *rest, (name, taken) = self._waiting.pop(probe := next(iter(self._waiting)))
        if rest:
            self._waiting[probe] = rest
        self._compared[probe].add(name)
        return UnqueuedInput(taken.data, taken.seed, probe)
