"""Takes the campaign's state from its parts, and stores it as OUT/campaign.json for a resume."""

import time
from collections import Counter
from dataclasses import dataclass, replace
from typing import TypeVar

from leofuzz._campaign.argument_search import ArgumentSearch
from leofuzz._campaign.pursuit_store import PursuitStore
from leofuzz._campaign.target_tracker import TargetTracker
from leofuzz._campaign.triage_queue import TriageQueue
from leofuzz._options import ExecutorKind
from leofuzz._output.argument_sets import OWN
from leofuzz._output.clock import CampaignClock
from leofuzz._output.folder import MAIN_WORKER, CampaignRecord, worker_name, write_campaign
from leofuzz._output.status import (
    OTHER_ARGUMENTS,
    FindingStatus,
    Status,
    TargetStatus,
    WorkerStatus,
)
from leofuzz._schedule.saved_state import pack_ids, unpack_ids
from leofuzz._search.counts import RunCounts, SolverStatus
from leofuzz._search.search import Search
from leofuzz._workers.coordinator import Coordinator

Counts = TypeVar("Counts", RunCounts, SolverStatus)


def _plus(before: Counts, counts: Counter[str]) -> Counts:
    return replace(before, **{key: round(n + counts[key], 3) for key, n in vars(before).items()})


def _achievement(target: TargetStatus) -> tuple[bool, bool]:
    return target.triggered_s is not None, target.reached_s is not None


@dataclass
class Checkpoint:
    opening: CampaignRecord  # as this command found the campaign
    clock: CampaignClock
    search: Search
    coordinator: Coordinator
    tracker: TargetTracker
    triage_queue: TriageQueue
    pursuit_store: PursuitStore
    arguments: ArgumentSearch
    is_restored: bool = False  # until then, `opening` says more than this command knows
    record: CampaignRecord | None = None  # as it was last saved

    def restore(self) -> None:
        """Once the queue and the findings have been read back."""
        current = self.arguments.current
        saved = self.opening if current.number == OWN else current
        self.search.scheduler.restore(saved.stage, unpack_ids(saved.visited), saved.rounds)
        self.tracker.note_others_steps(self.arguments.others_probes())
        self.tracker.keep_earlier_reaches()
        self.is_restored = True

    def save(self, stop_reason: str | None) -> Status:
        is_last = stop_reason is not None
        stop_reason = None if stop_reason == OTHER_ARGUMENTS else stop_reason
        self.record = record = (
            self._current(stop_reason) if self.is_restored else self._kept(stop_reason)
        )
        write_campaign(self.search.options.out, record)
        if self.is_restored:
            self.pursuit_store.save(is_last=is_last)
        return record.status

    def note_checked_secrets(self, names: tuple[str, ...]) -> None:
        """Seeds take other paths with those, so all get a first turn again, as in a new plan."""
        checked = self.opening.checked_secrets + names
        self.opening = replace(self.opening, checked_secrets=checked, plan_digest="")

    def _kept(self, stop_reason: str | None) -> CampaignRecord:
        """For a command that is stopped while it reads back."""
        kept = {None, *(finding.number for finding in self.triage_queue.triage.findings)}
        earlier = {
            target.target: target
            for target in self.opening.status.targets
            if kept.issuperset([target.match, *(link.finding for link in target.findings)])
        }
        targets = tuple(
            max(earlier.get(target.target, target), target, key=_achievement)
            for target in self.tracker.statuses()
        )
        status = replace(
            self.opening.status,
            stop_reason=stop_reason,
            running=stop_reason is None,
            targets=targets,
            findings=self._findings(),
        )
        reaches = self.tracker.reaches | self.opening.reaches
        return replace(self.opening, status=status, reaches=reaches)

    def _current(self, stop_reason: str | None) -> CampaignRecord:
        scheduler = self.search.scheduler
        stage, visited = scheduler.cee_state, pack_ids(scheduler.visited)
        record, rounds = self.opening, scheduler.positions()
        if (current := self.arguments.current).number == OWN:
            record = replace(record, stage=stage, visited=visited, rounds=rounds)
        else:
            self.arguments.update(replace(current, stage=stage, visited=visited, rounds=rounds))
        return replace(
            record,
            status=self._status(stop_reason),
            reaches=self.tracker.reaches,
            argument_sets=self.arguments.stored(),
        )

    def _status(self, stop_reason: str | None) -> Status:
        engine, scheduler = self.search.engine, self.search.scheduler
        before, counters = self.opening.status, engine.counters()
        counts = self.search.counts() + self.coordinator.counts
        solver = before.solver or (SolverStatus() if self.search.solver_status else None)
        return replace(
            before,
            elapsed_s=self.clock.elapsed_s(),
            execs=self.clock.execs(),
            executor=ExecutorKind.IN_PROCESS if counters.in_process else ExecutorKind.FORK,
            executor_reason=engine.fallback_reason,
            stop_reason=stop_reason,
            running=stop_reason is None,
            stage=scheduler.cee_stage,
            python_s=round(before.python_s + time.process_time() - engine.core_cpu_s, 3),
            directed_seeds=len(scheduler.directed_queue),
            coverage_seeds=len(scheduler.coverage_queue),
            edges_found=counters.edges_found,
            edges_unstable=counters.edges_unstable,
            edges=counters.edge_count,
            runs=_plus(before.runs, counts),
            solver=solver and _plus(solver, counts),
            targets=self.arguments.annotated(self.tracker.statuses()),
            findings=self._findings(),
            workers=self._workers(),
            leaks_unchecked=self.triage_queue.triage.leaks_unchecked,
            not_rechecked=len(self.triage_queue.rechecks.waiting),
        )

    def _workers(self) -> tuple[WorkerStatus, ...]:
        execs = Counter({each.name: each.execs for each in self.opening.status.workers[1:]})
        execs.update({worker_name(worker): n for worker, n in self.coordinator.execs.items()})
        active = set(map(worker_name, self.coordinator.workers))
        others = (WorkerStatus(name, count, name in active) for name, count in execs.items())
        own_execs = self.clock.execs() - execs.total()
        return WorkerStatus(worker_name(MAIN_WORKER), own_execs, active=True), *others

    def _findings(self) -> tuple[FindingStatus, ...]:
        earlier = {each.id: each.targets_passed for each in self.opening.status.findings}
        triage, counted = self.triage_queue.triage, self.triage_queue.targets_passed
        return tuple(
            FindingStatus(
                id=finding.number,
                location=attribution.location,
                function=attribution.function,
                kind=finding.kind,
                confirmed=finding.confirmed,
                found_s=finding.found_s,
                input=finding.input,
                targets=tuple(link.target for link in attribution.links if link.depth == 0),
                origin=finding.origin,
                stale=finding in triage.stale,
                callers=attribution.callers,
                targets_passed=counted.get(finding, earlier.get(finding.number)),
                args=self.arguments.own if finding.arguments is None else finding.arguments,
            )
            for finding, attribution in triage.findings.items()
        )
