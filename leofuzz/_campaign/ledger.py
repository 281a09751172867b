"""Keeps a campaign's totals across resumes, and publishes its state to disk and display."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from leofuzz._campaign.casework import Casework
from leofuzz._campaign.engine import Engine
from leofuzz._campaign.folder import CampaignRecord, pack_ids, unpack_ids, write_campaign
from leofuzz._campaign.options import Executor
from leofuzz._campaign.progress_log import sample_of
from leofuzz._campaign.scheduler import Scheduler, Turn
from leofuzz._campaign.scoreboard import Scoreboard
from leofuzz._campaign.solving import Solving
from leofuzz._campaign.stages import Stage
from leofuzz._campaign.status import FindingStatus, RunCounts, SolverStatus, Status
from leofuzz._campaign.worker_folder import QueueFacts, WorkerFolder

_INTERVAL_S = 1.0
_CYCLE_LOG_GROWTH = 1.25


@dataclass
class Ledger:
    out: Path
    opening: CampaignRecord  # as this command found the campaign
    started_s: float  # when this command did, on time.monotonic's clock
    engine: Engine
    scheduler: Scheduler
    scoreboard: Scoreboard
    casework: Casework
    worker: WorkerFolder
    solving: Solving | None
    show: Callable[[Status], None]
    _current_seed: int = 0
    _next_logged_cycle: float = 1
    _is_read_back: bool = False
    _due_s: float = 0.0
    _max_depth: int = 0
    _cycles_at_last_find: int = 0
    _turns: list[tuple[int, Stage | None]] = field(default_factory=list)  # since the last sample
    _last_turn: tuple[int, Stage | None] = (0, None)
    _pending: set[int] = field(default_factory=set)

    @property
    def execs(self) -> int:
        return self.total(self.engine.execs)

    @property
    def _stage(self) -> Stage | None:
        return self.scheduler.state.stage if self.scheduler.state else None

    def total(self, engine_execs: int) -> int:
        return self.opening.status.execs + engine_execs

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
        self._pending.add(seed)
        self._max_depth = max(self._max_depth, self.engine.facts(seed).depth)
        self._cycles_at_last_find = self._cycles()

    def unreached_inputs(self) -> Iterator[bytes]:
        """The inputs that once reached a target which nothing has reached again so far."""
        for text, reach in self.opening.reaches.items():
            if text not in self.scoreboard.reaches and (self.out / reach.input).is_file():
                yield (self.out / reach.input).read_bytes()

    def finish_reading_back(self) -> None:
        """Until now, the stored state has said more than this command knew."""
        self._is_read_back = True
        known = range(len(self.worker.queue.paths))
        self.scheduler.visited.update(unpack_ids(self.opening.visited).intersection(known))
        if self.scheduler.state and self.opening.stage:
            self.scheduler.state = self.opening.stage

    def publish(self, *, at_once: bool) -> None:
        if self._is_read_back and (at_once or time.monotonic() >= self._due_s):
            self._write(self._status(None))

    def close(self, stop_reason: str) -> Status:
        if self._is_read_back:
            self.worker.log_cycles(self.elapsed_s(), self.execs, self._cycles())
            return self._write(self._status(stop_reason))
        earlier = {target.target: target for target in self.opening.status.targets}
        targets = tuple(earlier.get(target.target, target) for target in self.scoreboard.statuses())
        status = replace(
            self.opening.status,
            stop_reason=stop_reason,
            targets=targets,
            findings=tuple(self._findings()),
        )
        write_campaign(self.out, replace(self.opening, status=status))
        return status

    def _write(self, status: Status) -> Status:
        self._due_s = time.monotonic() + _INTERVAL_S
        record = replace(
            self.opening,
            status=status,
            reaches=self.scoreboard.reaches,
            stage=self.scheduler.state,
            visited=pack_ids(self.scheduler.visited),
        )
        write_campaign(self.out, record)
        self.worker.write_statistics(status, self._queue_facts())
        self.worker.log_progress(sample_of(status, self._turns or [self._last_turn]))
        self._turns.clear()
        self.show(status)
        return status

    def _cycles(self) -> int:
        queues = (self.scheduler.coverage_queue, self.scheduler.directed_queue)
        return min((queue.cycles for queue in queues if queue), default=0)

    def _queue_facts(self) -> QueueFacts:
        self._pending -= self.scheduler.visited
        return QueueFacts(
            cycles=self._cycles(),
            cycles_without_finds=max(0, self._cycles() - self._cycles_at_last_find),
            current=self._current_seed,
            favoured=self.engine.counters().favoured_count,
            pending=len(self._pending),
            pending_favoured=sum(map(self.engine.is_favoured, self._pending)),
            max_depth=self._max_depth,
        )

    def _status(self, stop_reason: str | None) -> Status:
        before, counters = self.opening.status, self.engine.counters()
        return replace(
            before,
            elapsed_s=self.elapsed_s(),
            execs=self.execs,
            executor=Executor.IN_PROCESS if counters.in_process else Executor.FORK,
            executor_reason=self.engine.objection,
            stop_reason=stop_reason,
            stage=self._stage,
            python_s=round(before.python_s + time.process_time() - self.engine.core_cpu_s, 3),
            directed_seeds=len(self.scheduler.directed_queue),
            coverage_seeds=len(self.scheduler.coverage_queue),
            edges_found=counters.edges_found,
            edges_unstable=counters.edges_unstable,
            edges=counters.edge_count,
            runs=RunCounts(
                before.runs.crashed + counters.crashes,
                before.runs.cut_short + counters.cut_short,
                before.runs.hung + counters.hangs,
                before.runs.out_of_memory + counters.out_of_memory,
            ),
            solver=self.solving.status(before.solver or SolverStatus())
            if self.solving
            else before.solver,
            targets=self.scoreboard.statuses(),
            findings=tuple(self._findings()),
        )

    def _findings(self) -> Iterator[FindingStatus]:
        earlier = {each.id: each.targets_passed for each in self.opening.status.findings}
        counted = self.casework.targets_passed
        for finding, attribution in self.casework.triage.findings.items():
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
                stale=finding in self.casework.triage.stale,
                callers=attribution.callers,
                targets_passed=counted.get(finding, earlier.get(finding.number)),
            )
