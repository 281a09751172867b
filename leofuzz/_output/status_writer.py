"""Keeps the statistics in the workers' folders up to date: AFL++'s files, and our own logs."""

from dataclasses import replace

from leofuzz._output.clock import CampaignClock
from leofuzz._output.folder import MAIN_WORKER, worker_name
from leofuzz._output.progress_log import sample_of
from leofuzz._output.status import Status
from leofuzz._output.worker_folder import QueueFacts, WorkerFolders
from leofuzz._schedule.cee import CeeStage
from leofuzz._schedule.scheduler import Turn
from leofuzz._search.search import Search

_WORKERS_AT_ONCE = 16  # whose statistics are written, in turn
_CYCLE_LOG_GROWTH = 1.25


class StatusWriter:
    def __init__(self, search: Search, folders: WorkerFolders, clock: CampaignClock) -> None:
        self._engine, self._scheduler = search.engine, search.scheduler
        self._folders, self._main, self._clock = folders, folders.of(MAIN_WORKER), clock
        self._current_seed = self._max_depth = self._cycles_at_last_find = 0
        self._next_logged_cycle = 1.0
        self._turns: list[tuple[int, CeeStage | None]] = []  # since the last sample
        self._last_turn: tuple[int, CeeStage | None] = (0, None)
        self._workers_due: list[int] = []

    def note_turn(self, turn: Turn, cee_switch: str | None) -> None:
        scheduler = self._scheduler
        if cee_switch and scheduler.cee_state:
            sizes = len(scheduler.directed_queue), len(scheduler.coverage_queue)
            self._main.log_stage(self._clock.elapsed_s(), scheduler.cee_state, cee_switch, *sizes)
        self._current_seed, self._last_turn = turn.seed, (turn.runs, scheduler.cee_stage)
        self._turns.append(self._last_turn)
        if scheduler.cycles >= self._next_logged_cycle:
            self.log_cycles()

    def note_seed(self, seed: int) -> None:
        self._max_depth = max(self._max_depth, self._engine.facts(seed).depth)
        self.reset_cycles_without_finds()

    def reset_cycles_without_finds(self) -> None:
        self._cycles_at_last_find = self._scheduler.cycles

    def log_cycles(self) -> None:
        self._next_logged_cycle = self._scheduler.cycles * _CYCLE_LOG_GROWTH
        self._main.log_cycles(self._clock.elapsed_s(), self._clock.execs(), self._scheduler.cycles)

    def write(self, status: Status) -> None:
        """Each worker's folder has its own executions, since afl-whatsup adds them up."""
        facts, execs = self._queue_facts(), {each.name: each.execs for each in status.workers}
        for worker in (MAIN_WORKER, *self._next_workers(is_last=status.stop_reason is not None)):
            own = replace(status, execs=execs[worker_name(worker)])
            self._folders.of(worker).write_statistics(own, facts)
        self._main.log_progress(sample_of(status, self._turns or [self._last_turn]))
        self._turns.clear()

    def _next_workers(self, *, is_last: bool) -> list[int]:
        if not self._workers_due or is_last:
            self._workers_due = list(self._clock.others_execs)
        count = len(self._workers_due) if is_last else _WORKERS_AT_ONCE
        due, self._workers_due = self._workers_due[:count], self._workers_due[count:]
        return due

    def _queue_facts(self) -> QueueFacts:
        favoured, scheduler = self._engine.favoured(), self._scheduler
        return QueueFacts(
            cycles=scheduler.cycles,
            cycles_without_finds=max(0, scheduler.cycles - self._cycles_at_last_find),
            current=self._current_seed,
            favoured=len(favoured),
            pending=self._engine.seed_count - len(scheduler.visited),
            pending_favoured=sum(seed not in scheduler.visited for seed in favoured),
            max_depth=self._max_depth,
        )
