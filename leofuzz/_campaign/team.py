"""The leader's side of messages.py: who is there, what they must be told, and what they did."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from leofuzz._campaign.course import Needs
from leofuzz._campaign.engine import Event, EventKind
from leofuzz._campaign.messages import (
    LEADER,
    Crew,
    Division,
    Find,
    Gone,
    Joined,
    Orders,
    Report,
    SharedSeed,
    Trouble,
)
from leofuzz._campaign.search import Search
from leofuzz._listener import Listener


@dataclass
class Team:
    crews: Sequence[Crew]  # none, if the leader works alone
    search: Search
    needs: Needs
    listener: Listener
    workers: set[int] = field(default_factory=lambda: {LEADER})  # that are there now
    counts: Counter[str] = field(default_factory=Counter)  # of all helpers, as Search.counts
    execs: Counter[int] = field(default_factory=Counter)  # by helper
    _seeds_told: int = 0
    _crashes_told: int = 0
    _claims: list[bytes] = field(default_factory=list)
    _crashes: list[SharedSeed] = field(default_factory=list)
    _division: Division | None = None
    _without_solver: set[int] = field(default_factory=set)  # helpers
    _newcomers: list[int] = field(default_factory=list)
    _first_finders: dict[int, int] = field(default_factory=dict)  # of each kind of hang or excess

    def claim(self, seed: int) -> None:
        """The leader is about to take this seed's first turn."""
        if self.crews:
            self._claims.append(self.search.catalogue.names[seed])
            self.inform()

    def share_crash(self, event: Event) -> None:
        crash = SharedSeed(event.data, self.search.catalogue.name(event.parent))
        if self.crews and crash not in self._crashes:
            self._crashes.append(crash)

    def finds(self) -> Iterator[tuple[int, Find]]:
        """Each with its helper's number."""
        for news in (news for crew in self.crews for news in crew.collect()):
            match news:
                case Joined(workers):
                    self.workers.update(workers)
                    self._newcomers += workers
                case Gone(workers, reason):
                    self.workers.difference_update(workers)
                    self._without_solver.difference_update(workers)
                    names = ", ".join(map(str, workers))
                    self._warn([f"lost worker {names}: {reason.rstrip('.')}. The others go on."])
                case Trouble(warning):
                    self._warn([warning])
                case Report(worker, finds, claims, counts, warnings, has_lost_solver):
                    if has_lost_solver:
                        self._without_solver.add(worker)
                    self.counts.update(counts)
                    self.execs[worker] += counts["execs"]
                    self._warn(self.search.untold(warnings))
                    yield from ((worker, f) for f in finds if not self._is_repeat(worker, f.event))
                    self.search.note_claims(claims)
                    self._claims += claims

    def _is_repeat(self, worker: int, event: Event) -> bool:
        """Every helper meets the same hangs and greedy runs, and each costs a fresh process."""
        if event.kind not in (EventKind.HANG, EventKind.EXCESS, EventKind.EXIT):
            return False
        kind = hash((event.kind, event.signature, event.probes))
        return self._first_finders.setdefault(kind, worker) != worker

    def _warn(self, warnings: Iterable[str]) -> None:
        for warning in warnings:
            self.listener.warn(warning)

    def inform(self) -> None:
        """Tells the helpers what has changed, and the newcomers everything."""
        if not self.crews:
            return
        lacks_a_solver = bool(self._without_solver) or self.search.has_lost_solver
        division = Division(self.needs.packed(), tuple(sorted(self.workers)), lacks_a_solver)
        if is_new := division != self._division:
            self._division = division
            self.search.divide(self.needs.is_open, LEADER, division)
        names = self.search.catalogue.names
        has_hearers = len(self.workers.difference(self._newcomers)) > 1
        crashes = tuple(self._crashes[self._crashes_told :])
        if has_hearers and (is_new or crashes or self._claims or self._seeds_told < len(names)):
            seeds, news = self._seeds(self._seeds_told), division if is_new else None
            self._send(Orders(seeds, tuple(self._claims), news, crashes=crashes))
        self._seeds_told, self._crashes_told, self._claims = len(names), len(self._crashes), []
        if self._newcomers:
            claims = tuple(names[seed] for seed in self.search.scheduler.visited)
            welcomes, self._newcomers = tuple(self._newcomers), []
            self._send(Orders(self._seeds(0), claims, division, welcomes, tuple(self._crashes)))

    def _seeds(self, first: int) -> tuple[SharedSeed, ...]:
        catalogue, content = self.search.catalogue, self.search.engine.content
        return tuple(
            SharedSeed(content(n), catalogue.parents[n], catalogue.names[n], n in catalogue.users)
            for n in range(first, len(catalogue.names))
        )

    def _send(self, orders: Orders) -> None:
        for crew in self.crews:
            crew.send(orders)

    def dismiss(self) -> None:
        for crew in self.crews:
            crew.close()
