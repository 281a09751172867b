"""Pursuit's seeds on their way out of the engine and into it: for other workers and for a resume.

They travel as plain inputs. The pursuit that is offered one runs it, and keeps it if it adds
something there.
"""

from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

from leofuzz._engine.engine import Engine
from leofuzz._engine.events import PursuedInput
from leofuzz._search.seed_ids import SeedIds, name_of

_MOST_WAITING = 256  # for one pursuit; a guess


@dataclass(frozen=True)
class PursuitSeed:
    probe: int
    data: bytes
    parent: bytes | None  # the name of its nearest ancestor in the queue


class PursuitSeeds:
    def __init__(self, engine: Engine, seed_ids: SeedIds, *, is_shared: bool) -> None:
        self._engine, self._seed_ids, self._is_shared = engine, seed_ids, is_shared
        self._known: dict[int, set[bytes]] = defaultdict(set)  # by probe, names that others have
        self._waiting: dict[int, deque[PursuitSeed]] = defaultdict(
            lambda: deque(maxlen=_MOST_WAITING)
        )
        self._unsent: list[PursuitSeed] = []

    def receive(self, seeds: Iterable[PursuitSeed], *, are_known: bool = False) -> None:
        """`are_known`: to all that this worker would send them to."""
        for seed in seeds:
            if (name := name_of(seed.data)) not in self._known[seed.probe]:
                self._waiting[seed.probe].append(seed)
                if are_known:
                    self._known[seed.probe].add(name)

    def take_waiting(self, probe: int, most: int) -> list[tuple[bytes, int]]:
        """The newest, each with a seed of the queue to count as its parent."""
        waiting = self._waiting[probe]  # from now on, `all` knows of this pursuit
        taken = (waiting.pop() for _ in range(min(most, len(waiting))))
        return [(seed.data, self._seed_ids.find(seed.parent) or 0) for seed in taken]

    def note_held(self, probe: int, held: Mapping[bytes, PursuedInput]) -> None:
        """A pursuit's seeds, by name. Others have those of the queue already."""
        if not self._is_shared:
            return
        for name, each in held.items():
            if name not in self._known[probe] and self._seed_ids.find(name) is None:
                self._unsent.append(self._seed(probe, each))
        self._known[probe] = {*held, *(name_of(each.data) for each in self._waiting[probe])}

    @property
    def has_unsent(self) -> bool:
        return bool(self._unsent)

    def take_unsent(self) -> tuple[PursuitSeed, ...]:
        unsent, self._unsent = tuple(self._unsent), []
        return unsent

    def keep_only(self, probes: Collection[int]) -> None:
        for probe in {*self._known, *self._waiting}.difference(probes):
            self._known.pop(probe, None)
            self._waiting.pop(probe, None)

    def all(self) -> Iterator[PursuitSeed]:
        """Those of every pursuit that has had a turn or is waited for, the record holders last."""
        for probe, waiting in self._waiting.items():
            yield from waiting
            held = sorted(self._engine.pursued_inputs(probe), key=lambda each: each.holds_record)
            yield from (self._seed(probe, each) for each in held)

    def _seed(self, probe: int, pursued: PursuedInput) -> PursuitSeed:
        return PursuitSeed(probe, pursued.data, self._seed_ids.name(pursued.seed))
