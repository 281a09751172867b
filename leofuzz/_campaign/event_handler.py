"""What becomes of each event of the engine: a seed is saved, and a crash goes to triage."""

import math
from dataclasses import dataclass, replace

from leofuzz._campaign.input_filter import InputFilter
from leofuzz._campaign.target_tracker import TargetTracker
from leofuzz._campaign.triage_queue import TriageQueue
from leofuzz._engine.events import IMPORT, Event, EventKind, ExitKind, ImportKind
from leofuzz._files import write_file
from leofuzz._output.clock import CampaignClock
from leofuzz._output.corpus_sync import CorpusSync
from leofuzz._output.folder import MAIN_WORKER
from leofuzz._output.status_writer import StatusWriter
from leofuzz._output.worker_folder import InputDir, WorkerFolders
from leofuzz._search.search import Search
from leofuzz._workers.coordinator import Coordinator
from leofuzz._workers.messages import Find


@dataclass(frozen=True)
class Source:
    """Where an imported input has come from."""

    origin: str = IMPORT
    worker: int = MAIN_WORKER
    seed_name: str | None = None  # if it is the user's
    found_s: float = math.inf  # by another worker, on time.monotonic's clock

    def as_found(self, event: Event) -> Event:
        return replace(event, origin=self.origin, time_s=min(event.time_s, self.found_s))


OWN = Source()


@dataclass
class EventHandler:
    search: Search
    coordinator: Coordinator
    tracker: TargetTracker
    triage_queue: TriageQueue
    folders: WorkerFolders
    status_writer: StatusWriter
    corpus_sync: CorpusSync
    clock: CampaignClock
    input_filter: InputFilter
    has_news: bool = False  # of a target or a finding, which should be stored at once

    def handle_events(self, source: Source = OWN) -> None:
        """Takes all that the engine has. `source` is that of the input just imported."""
        for event in self.search.engine.events():
            is_import = event.origin == IMPORT
            is_users = is_import and source.seed_name is not None
            should_share = self.search.note_event(event, is_users=is_users)
            if should_share and event.kind is EventKind.CRASH:
                self.coordinator.share_crash(event)
            if is_import:
                self._record(source.as_found(event), source)
            else:
                self._record(event, OWN)
        while self.search.rewritten:
            seed = self.search.rewritten.pop()
            data = self.input_filter.filtered(self.search.engine.content(seed))
            write_file(self.queue.paths[seed], data)
        self.search.warn_of_engine_trouble()

    @property
    def queue(self) -> InputDir:
        return self.folders.of(MAIN_WORKER).queue

    def _filtered(self, event: Event, source: Source) -> Event:
        if source.seed_name is not None:
            self.input_filter.allow(event.data)
        return replace(event, data=self.input_filter.filtered(event.data))

    def _record(self, event: Event, source: Source) -> None:
        event = self._filtered(event, source)
        main, time_s = self.folders.of(MAIN_WORKER), self.clock.elapsed_s(event.time_s)
        if event.probes:
            self.has_news |= self.tracker.note_run(event.probes, event.data, time_s)
        if event.kind is EventKind.SEED:
            if event.seed == len(self.queue.paths):  # or else it is being read back
                self._save_seed(event, source)
            self.status_writer.note_seed(event.seed)
            self.corpus_sync.export(event.data)
        elif event.kind is EventKind.HANG and not main.hangs.holds(event.data):
            self._save(main.hangs, event, source)

        is_new_finding = self.triage_queue.submit(event, time_s)
        if is_new_finding:
            self.has_news = True
            if event.kind is EventKind.CRASH:
                if not main.crashes.holds(event.data):
                    self._save(main.crashes, event, source)
                self.coordinator.share_crash(event)
            if source is OWN:
                self.search.finds[event.origin] += 1

    def _save_seed(self, event: Event, source: Source) -> None:
        """The main worker's folder gets every seed, and another's also those that it found."""
        self._save(self.queue, event, source)
        if source.worker != MAIN_WORKER:
            self._save(self.folders.of(source.worker).queue, replace(event, parent=None), source)

    def _save(self, folder: InputDir, event: Event, source: Source) -> None:
        time_s, execs = self.clock.elapsed_s(event.time_s), self.clock.execs(event.execs)
        folder.add(event, time_s, execs, source.seed_name)

    def import_input(
        self, data: bytes, kind: ImportKind, source: Source = OWN, parent: int | None = None
    ) -> ExitKind:
        exit_kind = self.search.engine.import_input(data, kind, parent)
        self.handle_events(source)
        return exit_kind

    def import_find(self, worker: int, find: Find) -> None:
        """Our engine runs another worker's seeds and crashes again, as many may find the same."""
        parent = self.search.seed_ids.find(find.parent)
        event = replace(find.event, execs=self.search.engine.execs, parent=parent)
        source = Source(event.origin, worker, found_s=event.time_s)
        if event.kind is EventKind.SEED:
            self._import_seed(event, source)
        elif event.kind is EventKind.CRASH:
            self._import_crash(event, source)
        else:
            self._record(event, source)

    def _import_seed(self, event: Event, source: Source) -> None:
        if event.data in self.search.seed_ids:
            return
        exit_kind = self.import_input(event.data, ImportKind.SHARED, source, event.parent)
        if exit_kind is ExitKind.NOT_RUN:  # the budget is spent, and a resume will measure it
            self._save_seed(self._filtered(event, source), source)
        # The targets that it passed over there count, whatever it did here.
        self._record(replace(event, kind=EventKind.PROGRESS), source)

    def _import_crash(self, event: Event, source: Source) -> None:
        exit_kind = self.import_input(event.data, ImportKind.SHARED, source, event.parent)
        if exit_kind is not ExitKind.CRASHED:  # a fresh process has the last word
            self._record(event, source)
