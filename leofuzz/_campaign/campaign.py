"""The leader's main loop: search, and keep what any worker or neighbour finds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile

from leofuzz._campaign.health import dies_on_every_seed
from leofuzz._campaign.ledger import Ledger
from leofuzz._campaign.seeds import SeedFile
from leofuzz._campaign.target_tracker import TargetTracker
from leofuzz._campaign.triage_queue import TriageQueue
from leofuzz._engine.events import IMPORT, Event, EventKind, ExitKind, ImportKind
from leofuzz._files import write_file
from leofuzz._listener import Listener
from leofuzz._output.corpus_sync import CorpusSync
from leofuzz._output.status import BLAMED, DISK_FULL
from leofuzz._output.worker_folder import WorkerFolders, parent_of
from leofuzz._search.interrupts import Interrupts
from leofuzz._search.search import Search
from leofuzz._workers.coordinator import Coordinator
from leofuzz._workers.messages import LEADER, Find

_SEED_TROUBLE = {
    ExitKind.CRASHED: "crashes the program",
    ExitKind.TOO_LONG: "runs into the time limit (-t)",
    ExitKind.TOO_LARGE: "runs into the memory limit (-m)",
}


@dataclass(frozen=True)
class _Source:
    """Of an input that came through the engine's door."""

    origin: str = IMPORT
    worker: int = LEADER
    seed_name: str | None = None  # if it is the user's
    found_s: float = math.inf  # by a helper, on time.monotonic's clock

    def as_found(self, event: Event) -> Event:
        return replace(event, origin=self.origin, time_s=min(event.time_s, self.found_s))


_OWN, _NEIGHBOUR = _Source(), _Source("sync")


@dataclass
class Campaign:
    search: Search
    coordinator: Coordinator
    tracker: TargetTracker
    triage_queue: TriageQueue
    folders: WorkerFolders
    corpus_sync: CorpusSync
    ledger: Ledger
    interrupts: Interrupts
    listener: Listener

    def __post_init__(self) -> None:
        self._engine, self._queue = self.search.engine, self.folders.of(LEADER).queue
        self._has_no_seed = False

    def run(self, seeds: Sequence[SeedFile]) -> str:
        """Returns the reason for stopping."""
        self._read_back()
        self._import(seeds)
        self.catch_up()
        while not (reason := self._stop_reason()):
            self._switch_stage()
            turn = self.search.next_turn(self.ledger.own_execs)
            self.ledger.note_turn(turn)
            if turn.is_first:
                self.coordinator.claim(turn.seed)
            self.search.take(turn, self)
        self.act_on_events()  # of a turn that ended before its first slice
        self.coordinator.dismiss()
        self._hear_helpers()
        self.triage_queue.finish(partial(self.ledger.publish, at_once=True))
        return self._stop_reason() or reason

    def must_stop(self) -> bool:
        return self._stop_reason() is not None

    def _stop_reason(self) -> str | None:
        options = self.search.options
        if self.tracker.is_done(options.until):
            return f"all targets {options.until}"
        if self.triage_queue.has_failed_gate(is_stuck=self._has_no_seed):
            return BLAMED
        if self.interrupts.signal_number:
            return "interrupted"
        if self.ledger.is_disk_full:
            return DISK_FULL
        if options.execs is not None and self.ledger.new_execs >= options.execs:
            return "execution limit"
        if self._engine.stopped:
            return "time limit"
        return "cycle explosion" if self.search.scheduler.has_exploded else None

    def _read_back(self) -> None:
        """Measures a resumed campaign's inputs afresh, since the build may have changed."""
        for path in list(self._queue.paths):
            if self._engine.stopped:
                break
            self._engine.import_input(path.read_bytes(), ImportKind.READ_BACK, parent_of(path))
            self.act_on_events(_Source(seed_name=path.name if ",orig:" in path.name else None))
        self.triage_queue.read_back()
        for data in self.ledger.unreached_inputs():
            self._engine.import_input(data)
            self.act_on_events()
        if not self._engine.stopped:
            self.ledger.finish_reading_back()

    def _import(self, seeds: Sequence[SeedFile]) -> None:
        troubles, sound = [], []
        for seed in takewhile(lambda _: not self.triage_queue.has_failed_gate(), seeds):
            if trouble := _SEED_TROUBLE.get(verdict := self._engine.import_input(seed.data)):
                troubles.append(f"{seed.name} {trouble}")
                self.listener.warn(f"the seed {troubles[-1]}; going on without it.")
            sound += [seed] * (verdict is ExitKind.RAN_WELL)
            self.act_on_events(_Source(seed_name=seed.name))
        self.triage_queue.examine_seeds(sound, self.ledger.elapsed_s())
        self._has_no_seed = not self._queue.paths
        if self._has_no_seed and not self.must_stop():
            raise dies_on_every_seed(troubles)
        self._engine.check_executor()
        self.act_on_events()

    def _switch_stage(self) -> None:
        scheduler = self.search.scheduler
        if (reason := scheduler.switch_stage(self.ledger.own_execs)) and scheduler.state:
            sizes = len(scheduler.directed_queue), len(scheduler.coverage_queue)
            log_stage = self.folders.of(LEADER).log_stage
            log_stage(self.ledger.elapsed_s(), scheduler.state, reason, *sizes)

    def note_trim(self, seed: int, data: bytes) -> None:
        write_file(self._queue.paths[seed], data)

    def catch_up(self) -> None:
        if not self.must_stop():
            self._hear_helpers()
            self._hear_neighbours()
            self.coordinator.inform()
        if self.triage_queue.catch_up():
            self.ledger.publish(at_once=True)

    def _hear_neighbours(self) -> None:
        for data in self.corpus_sync.inputs():
            if self.must_stop():
                return
            if data not in self.search.seed_ids:
                self._engine.import_input(data, ImportKind.SHARED)
                self.act_on_events(_NEIGHBOUR)

    def _hear_helpers(self) -> None:
        for worker, find in self.coordinator.finds():
            self._adopt(find, _Source(find.event.origin, worker, found_s=find.event.time_s))

    def _adopt(self, find: Find, source: _Source) -> None:
        """Our engine judges seeds and crashes again, since many workers may find the same."""
        seed_ids, kind, data = self.search.seed_ids, find.event.kind, find.event.data
        event = replace(find.event, execs=self._engine.execs, parent=seed_ids.find(find.parent))
        verdict = ExitKind.NOT_RUN
        if kind is EventKind.SEED and data in seed_ids:
            return
        if kind in (EventKind.SEED, EventKind.CRASH):
            verdict = self._engine.import_input(data, ImportKind.SHARED, event.parent)
            self.act_on_events(source)
        if kind is EventKind.SEED:
            if verdict is ExitKind.NOT_RUN:  # the campaign is over, and a resume will measure it
                self._shelve("queue", event, source)
            event = replace(event, kind=EventKind.PROGRESS)
        if kind is not EventKind.CRASH or verdict is not ExitKind.CRASHED:
            self.ledger.publish(at_once=self._act_on(event, source))

    def act_on_events(self, source: _Source = _OWN) -> None:
        has_news = False
        for event in self._engine.events():
            if event.kind is EventKind.SEED:
                is_users = event.origin == IMPORT and source.seed_name is not None
                self.search.add_seed(event, self.ledger.own(event.execs), is_users=is_users)
            if self.search.offer(event) and event.kind is EventKind.CRASH:
                self.coordinator.share_crash(event)
            if event.origin == IMPORT:
                has_news |= self._act_on(source.as_found(event), source)
            else:
                has_news |= self._act_on(event, _OWN)
        for warning in self.search.new_warnings():
            self.listener.warn(warning)
        self.ledger.publish(at_once=has_news)

    def _act_on(self, event: Event, source: _Source) -> bool:
        """True if a target or a finding has news."""
        time_s, hangs = self.ledger.elapsed_s(event.time_s), self.folders.of(LEADER).hangs
        has_news = bool(event.probes and self.tracker.note_run(event.probes, event.data, time_s))
        if event.kind is EventKind.SEED:
            if event.seed == len(self._queue.paths):
                self._shelve("queue", event, source)
            self.ledger.note_seed(event.seed)
            self.corpus_sync.export(event.data)
        elif event.kind is EventKind.HANG and not hangs.holds(event.data):
            self._shelve("hangs", event, source)
        if not self.triage_queue.take(event, time_s):
            return has_news
        if event.kind is EventKind.CRASH:
            self._shelve("crashes", event, source)
            self.coordinator.share_crash(event)
        if source is _OWN:
            self.search.credit(event)
        return True

    def _shelve(self, shelf: str, event: Event, source: _Source) -> None:
        """The leader's folder gets everything, and a helper's also the seeds that it found."""
        time_s, execs = self.ledger.elapsed_s(event.time_s), self.ledger.total(event.execs)
        for worker in sorted({LEADER, source.worker}) if shelf == "queue" else [LEADER]:
            own = event if worker == LEADER else replace(event, parent=None)
            self.folders.of(worker).shelves[shelf].add(own, time_s, execs, source.seed_name)
