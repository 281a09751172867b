"""A campaign, as its main worker runs it: `load` once, `run` for any budgets, and `finish`."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, takewhile

from leofuzz._campaign.checkpoint import Checkpoint
from leofuzz._campaign.event_handler import EventHandler, Source
from leofuzz._campaign.health import HealthCheck
from leofuzz._campaign.needed_secrets import DecoyCheck
from leofuzz._campaign.pending_builds import PendingBuilds
from leofuzz._campaign.seeds import SeedFile, Seeds
from leofuzz._engine.events import IMPORT, ExitKind, ImportKind
from leofuzz._engine.interrupts import Interrupts
from leofuzz._listener import HeldNotes
from leofuzz._output.folder import MAIN_WORKER
from leofuzz._output.status import (
    BLAMED,
    DISK_FULL,
    INTERRUPTED,
    NEEDS_SECRET,
    OTHER_ARGUMENTS,
    Status,
)
from leofuzz._output.worker_folder import parent_of
from leofuzz._program.checks import MOST_SEEDS_CHECKED
from leofuzz._schedule.scheduler import Turn
from leofuzz._search import loop

_PUBLISH_INTERVAL_S = 1.0
_LOADING_SHARE = 0.5  # of the time, above which the user is told
_SEED_TROUBLE = {
    ExitKind.CRASHED: "crashes the program",
    ExitKind.TOO_LONG: "runs into the time limit (-t)",
    ExitKind.TOO_LARGE: "runs into the memory limit (-m)",
}


@dataclass(frozen=True)
class Budget:
    """Where to stop. None is no limit."""

    execs: int | None = None  # by all workers, since the campaign was opened
    deadline_s: float | None = None  # on time.monotonic's clock; waits for builds come on top


@dataclass
class Campaign:
    """The loop's host in the main worker."""

    known_crashes: Seeds
    seeds: Seeds
    health: HealthCheck
    handler: EventHandler
    checkpoint: Checkpoint
    interrupts: Interrupts
    is_disk_full: Callable[[], bool]
    notes: HeldNotes
    show: Callable[[Status], None]
    pending: PendingBuilds
    start_workers: Callable[[], None]  # the others on this machine, unless they run already
    decoy_check: DecoyCheck
    is_sequel: bool  # this command has had a turn with other arguments

    def __post_init__(self) -> None:
        self._search, self._engine = self.handler.search, self.handler.search.engine
        self._tracker, self._triage_queue = self.handler.tracker, self.handler.triage_queue
        self._coordinator, self._status_writer = (
            self.handler.coordinator,
            self.handler.status_writer,
        )
        self._stages = loop.open_stages(self._search)
        self._budget, self._publish_due_s = Budget(), 0.0
        self._is_loaded = self._has_no_seed = self._has_builds = self._needs_secret = False
        self._arguments, self._is_turn_over = self.checkpoint.arguments, False
        self._is_searched = self._search.config.invocation.is_confined
        self.pending.builds.after_wait = self._put_off_deadline

    def load(self, budget: Budget) -> None:
        """Runs what OUT holds from earlier commands, and then the seeds.

        If the budget ends first, `run` does nothing. A resume loads the rest.
        """
        self._set_budget(budget)
        started_s = self.handler.clock.elapsed_s()
        self._read_back()
        seeds_run = self._import_seeds()
        self._is_loaded = not self._engine.stopped
        if not self.is_sequel:
            self._warn_of_slow_loading(seeds_run, self.handler.clock.elapsed_s() - started_s)

    def run(self, budget: Budget) -> str:
        """Returns the reason for stopping. With a larger budget, it goes on from there."""
        if self._is_loaded:
            self._set_budget(budget)
        self._wait_for_builds()
        self.sync()
        loop.fuzz(self._search, self._stages, self)
        reason = self._stop_reason()
        assert reason
        return reason

    def finish(self, reason: str) -> Status:
        self._coordinator.stop_workers()
        self._import_workers_finds()
        self._triage_queue.finish(lambda: self._publish(at_once=True))
        if self.checkpoint.is_restored:
            self._status_writer.log_cycles()
        return self._save(self._stop_reason() or reason)

    def _set_budget(self, budget: Budget) -> None:
        self._budget = budget
        deadline_s = budget.deadline_s and budget.deadline_s + self.handler.clock.waited_s()
        self._engine.set_budget(budget.execs, deadline_s)

    def _put_off_deadline(self) -> None:
        if not self._engine.stopped:
            self._set_budget(self._budget)

    def _wait_for_builds(self) -> None:
        if self._has_builds or self.must_stop():
            return
        self._publish(at_once=True)
        if self.pending.wait_for_search(lambda: bool(self.interrupts.signal_number)):
            self._has_builds = True
            self._search.share.has_lost_solver |= self.pending.has_lost_solver
            self.start_workers()

    def _stop_reason(self) -> str | None:
        until, most_execs = self._search.options.until, self._budget.execs
        if self._tracker.is_done(until):
            return f"all targets {until}"
        if self._triage_queue.has_failed_gate(is_stuck=self._has_no_seed):
            return BLAMED
        if self.interrupts.signal_number:
            return INTERRUPTED
        if self.is_disk_full():
            return DISK_FULL
        if most_execs is not None and self.handler.clock.new_execs >= most_execs:
            return "execution limit"
        if self._engine.stopped:
            return "time limit"
        if self._needs_secret:
            return NEEDS_SECRET
        if self._is_turn_over:
            return OTHER_ARGUMENTS
        return "cycle explosion" if self._search.scheduler.has_exploded else None

    # What the loop asks of its host.

    def must_stop(self) -> bool:
        return self._stop_reason() is not None

    def note_turn(self, turn: Turn, cee_switch: str | None) -> None:
        self._status_writer.note_turn(turn, cee_switch)
        if turn.is_first:
            self._coordinator.claim(turn.seed)
        if names := self.decoy_check.checked_secrets():
            self.checkpoint.note_checked_secrets(names)
            self._needs_secret = True

    def handle_events(self) -> None:
        self.handler.handle_events()
        self._publish()

    def sync(self) -> None:
        if not self.must_stop():
            self._import_workers_finds()
            self._import_other_fuzzers_finds()
            self._hand_out_near_misses()
            self._coordinator.inform()
            time_s = self.handler.clock.elapsed_s()
            self._triage_queue.rechecks.add_pursued(self.handler.input_filter.filtered, time_s)
            self._is_turn_over = self._arguments.work(self._search, self._tracker, time_s)
        self._publish(at_once=self._triage_queue.do_due_work())

    # Inputs from outside the search.

    def _read_back(self) -> None:
        """Measures a resumed campaign's inputs afresh, since the build may have changed."""
        for path in takewhile(lambda _: not self._engine.stopped, list(self.handler.queue.paths)):
            source = Source(seed_name=path.name if ",orig:" in path.name else None)
            self.handler.import_input(
                path.read_bytes(), ImportKind.READ_BACK, source, parent_of(path)
            )
        self._triage_queue.read_back(is_sequel=self.is_sequel)
        crashes = self.handler.folders.of(MAIN_WORKER).crashes.paths
        lost = () if self.is_sequel else self._triage_queue.inputs_of_damaged_findings(crashes)
        for data in chain(lost, self._tracker.inputs_of_lost_reaches()):
            self.handler.import_input(data, ImportKind.SEED)
        for data in self.checkpoint.pursuit_store.restore():
            self.handler.import_input(data, ImportKind.SHARED)
        if not self._engine.stopped:
            self.checkpoint.restore()
            self._status_writer.reset_cycles_without_finds()

    def _import_seeds(self) -> int:
        """Returns how many have run."""
        troubles, count = [], 0
        sound: list[SeedFile] = []
        for seed in chain(self.known_crashes, self.seeds):
            if self._engine.stopped or self._triage_queue.has_failed_gate():
                break
            source = Source("generator" if seed.is_generated else IMPORT, seed_name=seed.name)
            exit_kind = self.handler.import_input(seed.data, ImportKind.SEED, source)
            count += exit_kind is not ExitKind.NOT_RUN
            if exit_kind in _SEED_TROUBLE:
                troubles.append(f"{seed.name} {_SEED_TROUBLE[exit_kind]}")
                if not self._is_searched and not seed.is_generated:
                    self.notes.warn(f"the seed {troubles[-1]}; going on without it.")
            elif exit_kind is ExitKind.RAN_WELL and len(sound) < MOST_SEEDS_CHECKED:
                sound.append(seed)
            self._publish()
        self._triage_queue.add_seeds(sound, self.handler.clock.elapsed_s())
        for data in takewhile(lambda _: not self._engine.stopped, self._arguments.first_inputs()):
            self.handler.import_input(data, ImportKind.SHARED, Source("arguments"))
        if not self.handler.queue.paths and self._is_searched and not self.must_stop():
            self._is_turn_over = self._arguments.give_up_current()
        self._has_no_seed = not self.handler.queue.paths and not self._is_turn_over
        if self._has_no_seed and not self.must_stop():
            raise self.health.dies_on_every_seed(troubles, self.seeds)
        self._engine.check_executor()
        self.handle_events()
        return count

    def _warn_of_slow_loading(self, seeds_run: int, took_s: float) -> None:
        total, deadline_s = len(self.known_crashes) + len(self.seeds), self._budget.deadline_s
        limit_s = deadline_s and round(deadline_s - self.handler.clock.started_s, 1)
        what = f"{seeds_run:,} of {total:,} seeds" if seeds_run else "the queue and the seeds"
        if (reason := self._stop_reason()) in ("time limit", "execution limit"):
            self.notes.warn(
                f"the {reason} came while loading {what}, so nothing was fuzzed. Raise the limit, "
                "or give fewer or smaller seeds."
            )
        elif not reason and limit_s and took_s > _LOADING_SHARE * limit_s:
            self.notes.warn(
                f"loading {what} took {took_s:.1f} s of the {limit_s:g} s. Raise -V, or give "
                "fewer or smaller seeds."
            )

    def _import_workers_finds(self) -> None:
        for worker, find in self._coordinator.finds():
            self.handler.import_find(worker, find)
            self._publish()

    def _hand_out_near_misses(self) -> None:
        found, self._triage_queue.near_misses = self._triage_queue.near_misses, []
        self._search.near_misses += found
        self._coordinator.share_near_misses(found)

    def _import_other_fuzzers_finds(self) -> None:
        for data in takewhile(lambda _: not self.must_stop(), self.handler.corpus_sync.inputs()):
            if data not in self._search.seed_ids:
                self.handler.import_input(data, ImportKind.SHARED, Source("sync"))
                self._publish()

    # Output.

    def _publish(self, *, at_once: bool = False) -> None:
        is_due = at_once or self.handler.has_news or time.monotonic() >= self._publish_due_s
        if is_due and self.checkpoint.is_restored:
            self._save(None)

    def _save(self, stop_reason: str | None) -> Status:
        self._publish_due_s, self.handler.has_news = time.monotonic() + _PUBLISH_INTERVAL_S, False
        with suppress(OSError):  # a full disk must not stop the record from being saved
            self.pending.keep_program_if_built()
        status = self.checkpoint.save(stop_reason)
        self.notes.release()
        if self.checkpoint.is_restored:
            self._status_writer.write(status)
            self.show(status)
        return status
