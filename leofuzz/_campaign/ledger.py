"""Keeps a campaign's totals across resumes, and publishes its state to disk and display."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from leofuzz._campaign.target_tracker import TargetTracker
from leofuzz._campaign.triage_queue import TriageQueue
from leofuzz._listener import HeldNotes
from leofuzz._options import ExecutorKind
from leofuzz._output.folder import CampaignRecord, worker_name, write_campaign
from leofuzz._output.progress_log import sample_of
from leofuzz._output.status import (
    FindingStatus,
    RunCounts,
    SolverStatus,
    Status,
    TargetStatus,
    WorkerStatus,
)
from leofuzz._output.worker_folder import QueueFacts, WorkerFolders
from leofuzz._schedule.cee import CeeStage
from leofuzz._schedule.id_sets import pack_ids, unpack_ids
from leofuzz._schedule.scheduler import Turn
from leofuzz._search.search import Search
from leofuzz._workers.coordinator import Coordinator
from leofuzz._workers.messages import LEADER

_INTERVAL_S = 1.0
_HELPERS_AT_ONCE = 16  # whose statistics are written, in turn
_CYCLE_LOG_GROWTH = 1.25

Counts = TypeVar("Counts", RunCounts, SolverStatus)


def _plus(before: Counts, counts: Counter[str]) -> Counts:
    return replace(before, **{key: round(n + counts[key], 3) for key, n in vars(before).items()})


def _deeds(target: TargetStatus) -> tuple[bool, bool]:
    return target.triggered_s is not None, target.reached_s is not None


@dataclass
class Ledger:
    out: Path
    opening: CampaignRecord  # as this command found the campaign
    started_s: float  # when this command did, on time.monotonic's clock
    search: Search
    coordinator: Coordinator
    tracker: TargetTracker
    triage_queue: TriageQueue
    folders: WorkerFolders
    notes: HeldNotes
    has_spent_reserve: Callable[[], bool]
    show: Callable[[Status], None]
    _current_seed: int = 0
    _next_logged_cycle: float = 1
    _is_read_back: bool = False
    _due_s: float = 0.0
    _max_depth: int = 0
    _cycles_at_last_find: int = 0
    _turns: list[tuple[int, CeeStage | None]] = field(default_factory=list)  # since the last sample
    _last_turn: tuple[int, CeeStage | None] = (0, None)
    _helpers_due: list[int] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.engine, self.scheduler = self.search.engine, self.search.scheduler
        self.worker = self.folders.of(LEADER)
        before = self.opening.status
        self._own_execs_before = before.execs - sum(each.execs for each in before.workers[1:])

    @property
    def is_disk_full(self) -> bool:
        return self.has_spent_reserve()

    @property
    def new_execs(self) -> int:
        """Of this command, by all workers."""
        return self.engine.execs + self.coordinator.counts["execs"]

    @property
    def execs(self) -> int:
        return self.opening.status.execs + self.new_execs

    @property
    def own_execs(self) -> int:
        return self.own(self.engine.execs)

    @property
    def _stage(self) -> CeeStage | None:
        return self.scheduler.state.stage if self.scheduler.state else None

    def own(self, engine_execs: int) -> int:
        """The scheduler's clock, which other workers' runs do not advance."""
        return self._own_execs_before + engine_execs

    def total(self, engine_execs: int) -> int:
        return self.opening.status.execs + engine_execs + self.coordinator.counts["execs"]

    def elapsed_s(self, at_s: float | None = None) -> float:
        return round(self.opening.status.elapsed_s + (at_s or time.monotonic()) - self.started_s, 3)

    def note_turn(self, turn: Turn) -> None:
        self._current_seed = turn.seed
        self._turns.append((turn.runs, self._stage))
        self._last_turn = self._turns[-1]
        if (cycles := self._cycles()) >= self._next_logged_cycle:
            self._next_logged_cycle = cycles * _CYCLE_LOG_GROWTH
            self.worker.log_cycles(self.elapsed_s(), self.execs, cycles)

    def note_seed(self, seed: int) -> None:
        self._max_depth = max(self._max_depth, self.engine.facts(seed).depth)
        self._cycles_at_last_find = self._cycles()

    def unreached_inputs(self) -> Iterator[bytes]:
        """The inputs that once reached a target which nothing has reached again so far."""
        for text, reach in self.opening.reaches.items():
            if text not in self.tracker.reaches and (self.out / reach.input).is_file():
                yield (self.out / reach.input).read_bytes()

    def finish_reading_back(self) -> None:
        """Until now, the stored state has said more than this command knew."""
        self._is_read_back = True
        known = range(len(self.worker.queue.paths))
        self.scheduler.visited.update(unpack_ids(self.opening.visited).intersection(known))
        if self.scheduler.state and self.opening.stage:
            self.scheduler.state = self.opening.stage
        if self.opening.rounds:
            self.scheduler.go_on_from(self.opening.rounds)
        self._cycles_at_last_find = self._cycles()
        self.tracker.keep_earlier_reaches()

    def publish(self, *, at_once: bool) -> None:
        if self._is_read_back and (at_once or time.monotonic() >= self._due_s):
            self._write(self._status(None))

    def close(self, stop_reason: str) -> Status:
        if self._is_read_back:
            self.worker.log_cycles(self.elapsed_s(), self.execs, self._cycles())
            return self._write(self._status(stop_reason))
        earlier = {target.target: target for target in self.opening.status.targets}
        targets = tuple(
            max(earlier.get(target.target, target), target, key=_deeds)
            for target in self.tracker.statuses()
        )
        status = replace(
            self.opening.status,
            stop_reason=stop_reason,
            targets=targets,
            findings=tuple(self._findings()),
        )
        reaches = self.tracker.reaches | self.opening.reaches
        write_campaign(self.out, replace(self.opening, status=status, reaches=reaches))
        self.notes.release()
        return status

    def _write(self, status: Status) -> Status:
        self._due_s = time.monotonic() + _INTERVAL_S
        record = replace(
            self.opening,
            status=status,
            reaches=self.tracker.reaches,
            stage=self.scheduler.state,
            visited=pack_ids(self.scheduler.visited),
            rounds=self.scheduler.rounds(),
        )
        write_campaign(self.out, record)
        self.notes.release()
        self._write_statistics(status)
        self.worker.log_progress(sample_of(status, self._turns or [self._last_turn]))
        self._turns.clear()
        self.show(status)
        return status

    def _cycles(self) -> int:
        queues = (self.scheduler.coverage_queue, self.scheduler.directed_queue)
        return min((queue.cycles for queue in queues if queue), default=0)

    def _write_statistics(self, status: Status) -> None:
        """Each worker's folder has its own executions, since afl-whatsup adds them up."""
        facts, execs = self._queue_facts(), {each.name: each.execs for each in status.workers}
        if not self._helpers_due or status.stop_reason:
            self._helpers_due = list(self.coordinator.execs)
        count = len(self._helpers_due) if status.stop_reason else _HELPERS_AT_ONCE
        due, self._helpers_due = self._helpers_due[:count], self._helpers_due[count:]
        for worker in (LEADER, *due):
            own = replace(status, execs=execs[worker_name(worker)])
            self.folders.of(worker).write_statistics(own, facts)

    def _queue_facts(self) -> QueueFacts:
        favoured, visited = self.engine.favoured(), self.scheduler.visited
        return QueueFacts(
            cycles=self._cycles(),
            cycles_without_finds=max(0, self._cycles() - self._cycles_at_last_find),
            current=self._current_seed,
            favoured=len(favoured),
            pending=self.engine.seed_count - len(visited),
            pending_favoured=sum(seed not in visited for seed in favoured),
            max_depth=self._max_depth,
        )

    def _workers(self) -> tuple[WorkerStatus, ...]:
        execs = Counter({each.name: each.execs for each in self.opening.status.workers[1:]})
        execs.update(
            {worker_name(worker): count for worker, count in self.coordinator.execs.items()}
        )
        active = set(map(worker_name, self.coordinator.workers))
        helpers = (WorkerStatus(name, count, name in active) for name, count in execs.items())
        return WorkerStatus(worker_name(LEADER), self.execs - execs.total(), True), *helpers

    def _status(self, stop_reason: str | None) -> Status:
        before, counters = self.opening.status, self.engine.counters()
        counts = self.search.counts() + self.coordinator.counts
        solver = before.solver or (SolverStatus() if self.search.solving else None)
        return replace(
            before,
            elapsed_s=self.elapsed_s(),
            execs=self.execs,
            executor=ExecutorKind.IN_PROCESS if counters.in_process else ExecutorKind.FORK,
            executor_reason=self.engine.fallback_reason,
            stop_reason=stop_reason,
            stage=self._stage,
            python_s=round(before.python_s + time.process_time() - self.engine.core_cpu_s, 3),
            directed_seeds=len(self.scheduler.directed_queue),
            coverage_seeds=len(self.scheduler.coverage_queue),
            edges_found=counters.edges_found,
            edges_unstable=counters.edges_unstable,
            edges=counters.edge_count,
            runs=_plus(before.runs, counts),
            solver=solver and _plus(solver, counts),
            targets=self.tracker.statuses(),
            findings=tuple(self._findings()),
            workers=self._workers(),
        )

    def _findings(self) -> Iterator[FindingStatus]:
        earlier = {each.id: each.targets_passed for each in self.opening.status.findings}
        counted = self.triage_queue.targets_passed
        for finding, attribution in self.triage_queue.triage.findings.items():
            yield FindingStatus(
                id=finding.number,
                location=attribution.location,
                function=attribution.function,
                kind=finding.kind,
                confirmed=finding.confirmed,
                found_s=finding.found_s,
                input=finding.input,
                targets=tuple(link.target for link in attribution.links if link.depth == 0),
                origin=finding.origin,
                stale=finding in self.triage_queue.triage.stale,
                callers=attribution.callers,
                targets_passed=counted.get(finding, earlier.get(finding.number)),
            )
