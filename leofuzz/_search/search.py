"""One worker's search: it gives seeds their turns. What becomes of its finds is for its host."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

from leofuzz._engine.engine import Engine
from leofuzz._engine.events import Event
from leofuzz._options import ExecutorKind, FuzzOptions
from leofuzz._program.containment import landlock_version
from leofuzz._schedule.scheduler import Scheduler, Turn
from leofuzz._schedule.target_sequences import Mask, TargetSequences
from leofuzz._search.seed_ids import SeedIds, name_of
from leofuzz._search.stages.pursuit import Pursuits
from leofuzz._search.stages.solver import Solving
from leofuzz._workers.messages import TargetAssignment

# Guesses. A long turn is taken in slices of about 30 ms, so that finds are acted on soon.
_COMPARE_RUNS = 1024
_SLICE_FUEL = 100_000_000
_FEWEST_SLICE_RUNS = 8
_LONGEST_SHARED_SLICE_S = 0.25


class Host(Protocol):
    def must_stop(self) -> bool: ...

    def act_on_events(self) -> None: ...

    def catch_up(self) -> None:
        """Called between slices, for work other than searching."""

    def note_trim(self, seed: int, data: bytes) -> None: ...


@dataclass
class Search:
    options: FuzzOptions
    course: TargetSequences
    engine: Engine
    scheduler: Scheduler
    solving: Solving | None
    pursuits: Pursuits | None
    seed_ids: SeedIds = field(default_factory=SeedIds)
    _left_to_others: set[int] = field(default_factory=set)  # seeds, to their solvers
    _lacks_a_solver: bool = False  # the team
    _workers: frozenset[int] = frozenset()
    _open: frozenset[int] = frozenset()  # sequences
    _warnings_told: set[str] = field(default_factory=set)
    _started_s: float = field(default_factory=time.monotonic)

    def add_seed(
        self, event: Event, execs: int, *, is_users: bool, name: bytes | None = None
    ) -> None:
        self.seed_ids.add(name or name_of(event.data), event.parent, is_users=is_users)
        self.scheduler.add(event.seed, event.probes, execs, is_users=is_users)
        self.credit(event)

    def offer(self, event: Event) -> bool:
        """True if the run got further along an open sequence than any that was offered before."""
        return self.pursuits is not None and self.pursuits.note(event)

    def credit(self, event: Event) -> None:
        if self.solving:
            self.solving.note_find(event)

    def note_claims(self, names: Iterable[bytes], *, are_fresh: bool = True) -> None:
        """Who takes a seed's first turn also solves it, but an old claim's maker may be gone."""
        for name in names:
            if (seed := self.seed_ids.find(name)) is not None:
                self.scheduler.note_claim(seed)
                if are_fresh:
                    self._left_to_others.add(seed)

    @property
    def has_lost_solver(self) -> bool:
        return self.solving is not None and self.solving.has_given_up

    def divide(self, is_open: Mask, worker: int, division: TargetAssignment) -> None:
        workers, self._lacks_a_solver = division.workers, division.lacks_a_solver
        self.scheduler.aim_at(self.course.share(is_open, workers.index(worker), len(workers)))
        self.scheduler.divide_patience(len(workers))
        now_open = frozenset(is_open.nonzero()[0].tolist())
        if self._workers.difference(workers) or now_open - self._open:
            self._left_to_others.clear()
        self._workers, self._open = frozenset(workers), now_open

    def next_turn(self, execs: int) -> Turn:
        self.engine.choose_favoured()
        return self.scheduler.next_turn(execs)

    def take(self, turn: Turn, host: Host) -> None:
        engine, seed = self.engine, turn.seed
        if turn.is_first_here and turn.share == 1 and (trimmed := engine.trim(seed)) is not None:
            host.note_trim(seed, trimmed)
        if turn.is_first:
            if self.options.compare:
                guards = self.course.guards(self.scheduler.frontier(seed))
                edits = engine.find_edits(seed, int(turn.share * _COMPARE_RUNS), guards)
                self._in_slices(seed, edits, engine.try_edits, host)
            if self.options.deterministic:
                self._sweep(seed, host)
        is_left = seed in self._left_to_others and not self._lacks_a_solver
        if self.solving and (turn.is_first or not is_left):
            self.solving.offer(seed)
        self._in_slices(seed, turn.runs, partial(engine.havoc, seed), host)

    def _slice_runs(self, seed: int) -> int:
        """Waiting burns no fuel. The clock is not asked where a campaign must be repeatable."""
        runs = _SLICE_FUEL // self.engine.facts(seed).cost
        if self.options.jobs > 1 or self.options.ray:
            execs_per_s = self.engine.execs / (time.monotonic() - self._started_s)
            runs = min(runs, int(_LONGEST_SHARED_SLICE_S * execs_per_s))
        return max(_FEWEST_SLICE_RUNS, runs)

    def _sweep(self, seed: int, host: Host) -> None:
        self.engine.start_deterministic(seed)
        has_more = True
        while has_more and not host.must_stop():
            has_more = self.engine.deterministic(self._slice_runs(seed))
            self._end_slice(host)

    def _in_slices(self, seed: int, runs: int, work: Callable[[int], None], host: Host) -> None:
        slice_runs = self._slice_runs(seed)
        for done in range(0, runs, slice_runs):
            if host.must_stop():
                return
            work(min(slice_runs, runs - done))
            self._end_slice(host)

    def _end_slice(self, host: Host) -> None:
        host.act_on_events()
        while self.pursuits and not host.must_stop() and self.pursuits.take_slice():
            host.act_on_events()
        host.catch_up()
        if self.solving and not host.must_stop():
            self.solving.take_slice(host.act_on_events)

    def counts(self) -> Counter[str]:
        """By the names of the fields of RunCounts and SolverStatus, and `execs`."""
        runs = self.engine.counters()
        counts = Counter(execs=runs.execs, crashed=runs.crashes, cut_short=runs.cut_short)
        counts.update(hung=runs.hangs, out_of_memory=runs.out_of_memory)
        if self.solving:
            counts.update(vars(self.solving.status()))
        return counts

    def new_warnings(self) -> list[str]:
        return self.untold(self._warnings())

    def untold(self, warnings: Iterable[str]) -> list[str]:
        """They count as told from now on."""
        news = [warning for warning in warnings if warning not in self._warnings_told]
        self._warnings_told.update(news)
        return news

    def _warnings(self) -> Iterator[str]:
        if self.solving:
            yield from self.solving.warnings()
        if objection := self.engine.fallback_reason:
            if self.options.executor is ExecutorKind.AUTO:
                yield f"falling back on the slower fork server: {objection}."
            else:
                yield f"{objection}; `--executor fork` would suit it better."
        if self.engine.has_failing_mutator:
            yield (
                "the harness's own mutator crashes or hangs; where it makes nothing, LeoFuzz's "
                "mutators stand in. To see why, run the harness under libFuzzer."
            )
        if (path := self.engine.refused_path) and landlock_version():
            yield (
                f"the program was not allowed to write {path}. If it needs to, give "
                "--allow-write with that file's folder."
            )
