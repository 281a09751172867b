"""The main worker's side of messages.py: who is there, what to tell them, and what they did."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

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

_MOST_NEAR_MISSES = 64  # that a newcomer is told of; a guess


@dataclass
class Coordinator:
    pools: list[WorkerPool]  # none, if the main worker is alone
    search: Search
    workers: set[int] = field(default_factory=lambda: {MAIN_WORKER})  # that are there now
    counts: Counter[str] = field(default_factory=Counter)  # of the other workers, as Search.counts
    execs: Counter[int] = field(default_factory=Counter)  # by worker
    _seeds_told: int = 0
    _crashes_told: int = 0
    _claims: list[bytes] = field(default_factory=list)
    _crashes: list[SharedSeed] = field(default_factory=list)
    _near_misses: deque[bytes] = field(default_factory=lambda: deque(maxlen=_MOST_NEAR_MISSES))
    _untold_near_misses: list[bytes] = field(default_factory=list)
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

    def share_near_misses(self, inputs: Iterable[bytes]) -> None:
        if self.pools:
            self._untold_near_misses += inputs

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
                case Report(
                    worker, finds, claims, counts, warnings, has_lost_solver, pursuit_seeds
                ):
                    if has_lost_solver:
                        self._without_solver.add(worker)
                    self.counts.update(counts)
                    self.execs[worker] += counts["execs"]
                    for warning in warnings:
                        self.search.warn_once(warning)
                    yield from ((worker, f) for f in finds if not self._is_repeat(worker, f.event))
                    self.search.share.note_claims(self.search.seed_ids.find_all(claims))
                    self._claims += claims
                    self.search.pursuit_seeds.receive(pursuit_seeds)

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
        has_listeners = len(self.workers.difference(self._newcomers)) > 1
        news = replace(
            self._take_news(with_seeds=has_listeners), assignment=assignment if is_new else None
        )
        if has_listeners and news != ToWorker():
            self._send(news)
        if self._newcomers:
            self._send(self._welcome(assignment))

    def _take_news(self, *, with_seeds: bool) -> ToWorker:
        news = ToWorker(
            self._seeds(self._seeds_told) if with_seeds else (),
            tuple(self._claims),
            crashes=tuple(self._crashes[self._crashes_told :]),
            near_misses=tuple(self._untold_near_misses),
            pursuit_seeds=self.search.pursuit_seeds.take_unsent(),
        )
        self._seeds_told, self._crashes_told = len(self.search.seed_ids.names), len(self._crashes)
        self._near_misses += self._untold_near_misses
        self._claims, self._untold_near_misses = [], []
        return news

    def _welcome(self, assignment: TargetAssignment) -> ToWorker:
        welcomes, self._newcomers = tuple(self._newcomers), []
        return ToWorker(
            self._seeds(0),
            tuple(self.search.seed_ids.names[seed] for seed in self.search.scheduler.visited),
            assignment,
            welcomes,
            tuple(self._crashes),
            tuple(self._near_misses),
            tuple(self.search.pursuit_seeds.all()),
        )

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
