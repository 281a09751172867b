"""The main worker's side of messages.py: who is there, what to tell them, and what they did."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from leofuzz._engine.events import Event, EventKind
from leofuzz._output.folder import MAIN_WORKER
from leofuzz._search.search import Search
from leofuzz._search.work_share import TargetAssignment
from leofuzz._workers.messages import (
    Find,
    Gone,
    Joined,
    Report,
    SharedSeed,
    ToWorker,
    Trouble,
    WorkerPool,
)


@dataclass
class Coordinator:
    pools: Sequence[WorkerPool]  # none, if the main worker is alone
    search: Search
    workers: set[int] = field(default_factory=lambda: {MAIN_WORKER})  # that are there now
    counts: Counter[str] = field(default_factory=Counter)  # of the other workers, as Search.counts
    execs: Counter[int] = field(default_factory=Counter)  # by worker
    _seeds_told: int = 0
    _crashes_told: int = 0
    _claims: list[bytes] = field(default_factory=list)
    _crashes: list[SharedSeed] = field(default_factory=list)
    _assignment: TargetAssignment | None = None
    _without_solver: set[int] = field(default_factory=set)  # workers
    _newcomers: list[int] = field(default_factory=list)
    _first_finders: dict[int, int] = field(default_factory=dict)  # of each kind of hang or excess

    def claim(self, seed: int) -> None:
        """The main worker is about to take this seed's first turn."""
        if self.pools:
            self._claims.append(self.search.seed_ids.names[seed])
            self.inform()

    def share_crash(self, event: Event) -> None:
        crash = SharedSeed(event.data, self.search.seed_ids.name(event.parent))
        if self.pools and crash not in self._crashes:
            self._crashes.append(crash)

    def finds(self) -> Iterator[tuple[int, Find]]:
        """Each with its worker's number."""
        for news in (news for pool in self.pools for news in pool.collect()):
            match news:
                case Joined(workers):
                    self.workers.update(workers)
                    self._newcomers += workers
                case Gone(workers, reason):
                    self.workers.difference_update(workers)
                    self._without_solver.difference_update(workers)
                    names = ", ".join(map(str, workers))
                    self.search.listener.warn(
                        f"lost worker {names}: {reason.rstrip('.')}. The others go on."
                    )
                case Trouble(warning):
                    self.search.listener.warn(warning)
                case Report(worker, finds, claims, counts, warnings, has_lost_solver):
                    if has_lost_solver:
                        self._without_solver.add(worker)
                    self.counts.update(counts)
                    self.execs[worker] += counts["execs"]
                    for warning in warnings:
                        self.search.warn_once(warning)
                    yield from ((worker, f) for f in finds if not self._is_repeat(worker, f.event))
                    self.search.share.note_claims(self.search.seed_ids.find_all(claims))
                    self._claims += claims

    def _is_repeat(self, worker: int, event: Event) -> bool:
        """Every worker meets the same hangs and greedy runs, and each costs a fresh process."""
        if event.kind not in (EventKind.HANG, EventKind.EXCESS, EventKind.EXIT):
            return False
        kind = hash((event.kind, event.signature, event.probes))
        return self._first_finders.setdefault(kind, worker) != worker

    def inform(self) -> None:
        """Tells the workers what has changed, and the newcomers everything."""
        if not self.pools:
            return
        lacks_a_solver = bool(self._without_solver) or self.search.share.has_lost_solver
        assignment = TargetAssignment(
            self.search.open_targets.packed(), tuple(sorted(self.workers)), lacks_a_solver
        )
        if is_new := assignment != self._assignment:
            self._assignment = assignment
            self.search.share.assign(self.search.open_targets.is_open, MAIN_WORKER, assignment)
        names = self.search.seed_ids.names
        has_listeners = len(self.workers.difference(self._newcomers)) > 1
        crashes = tuple(self._crashes[self._crashes_told :])
        if has_listeners and (is_new or crashes or self._claims or self._seeds_told < len(names)):
            seeds, news = self._seeds(self._seeds_told), assignment if is_new else None
            self._send(ToWorker(seeds, tuple(self._claims), news, crashes=crashes))
        self._seeds_told, self._crashes_told, self._claims = len(names), len(self._crashes), []
        if self._newcomers:
            claims = tuple(names[seed] for seed in self.search.scheduler.visited)
            welcomes, self._newcomers = tuple(self._newcomers), []
            self._send(ToWorker(self._seeds(0), claims, assignment, welcomes, tuple(self._crashes)))

    def _seeds(self, first: int) -> tuple[SharedSeed, ...]:
        seed_ids, content = self.search.seed_ids, self.search.engine.content
        return tuple(
            SharedSeed(content(n), seed_ids.parents[n], seed_ids.names[n], n in seed_ids.users)
            for n in range(first, len(seed_ids.names))
        )

    def _send(self, message: ToWorker) -> None:
        for pool in self.pools:
            pool.send(message)

    def stop_workers(self) -> None:
        for pool in self.pools:
            pool.close()
