"""A command's campaign as a series of turns, each with one command line and a search of its own.

Mostly there is one turn, with the user's arguments. Each later one starts as a resume would.
"""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

from leofuzz._campaign.argument_search import ArgumentSearch
from leofuzz._campaign.campaign import Campaign
from leofuzz._campaign.checkpoint import Checkpoint
from leofuzz._campaign.config import CampaignConfig, random_seed_after
from leofuzz._campaign.event_handler import EventHandler
from leofuzz._campaign.health import HealthCheck
from leofuzz._campaign.input_filter import InputFilter
from leofuzz._campaign.needed_secrets import DecoyCheck
from leofuzz._campaign.pending_builds import PendingBuilds
from leofuzz._campaign.pursuit_store import PursuitStore
from leofuzz._campaign.target_tracker import TargetTracker
from leofuzz._campaign.triage_queue import TriageQueue
from leofuzz._engine.interrupts import Interrupts
from leofuzz._listener import HeldNotes, Listener
from leofuzz._output.argument_sets import OWN, ArgumentSet
from leofuzz._output.clock import CampaignClock
from leofuzz._output.corpus_sync import CorpusSync
from leofuzz._output.folder import MAIN_WORKER, CampaignRecord
from leofuzz._output.status import Status
from leofuzz._output.status_writer import StatusWriter
from leofuzz._output.worker_folder import WorkerFolders
from leofuzz._program.arguments import shown
from leofuzz._program.scratch import emptied
from leofuzz._program.secret_values import decoys
from leofuzz._search.search import Search
from leofuzz._search.worker_config import WorkerConfig
from leofuzz._triage.findings import input_of
from leofuzz._triage.triage import Triage
from leofuzz._workers.coordinator import Coordinator
from leofuzz._workers.local_pool import LocalPool
from leofuzz._workers.messages import WorkerPool
from leofuzz._workers.ray.proxy import RayProxy


def worker_for(config: CampaignConfig, chosen: ArgumentSet) -> WorkerConfig:
    own = config.worker.invocation
    invocation = own if chosen.number == OWN else own.searched(chosen.arguments)
    random_seed = random_seed_after(config.opening.status)
    return replace(config.worker, invocation=invocation, random_seed=random_seed)


def join_cluster(
    worker: WorkerConfig, pending: PendingBuilds, listener: Listener, stack: ExitStack
) -> list[WorkerPool]:
    if not worker.options.ray:
        return []
    proxy = RayProxy(pending.worker_config(worker), MAIN_WORKER + worker.options.jobs)
    stack.enter_context(closing(proxy))
    with listener.busy("Shipping the build"):
        proxy.wait_until_shipped()
    return [proxy]


@dataclass
class Turns:
    """What lasts from one to the next."""

    config: CampaignConfig  # as the command has found the campaign
    arguments: ArgumentSearch
    health: HealthCheck
    triage: Triage
    pending: PendingBuilds
    first_pools: list[WorkerPool]
    cores: set[int]
    space: Path
    interrupts: Interrupts
    is_disk_full: Callable[[], bool]
    listener: Listener
    show: Callable[[Status], None]
    started_s: float  # of the next turn
    _record: CampaignRecord | None = None  # as the last turn has left it
    _begun: set[int] = field(default_factory=set)  # argument sets
    _warnings: set[str] = field(default_factory=set)

    @contextmanager
    def next(self) -> Iterator[Campaign]:
        chosen, is_sequel = self.arguments.current, self._record is not None
        config = replace(self.config, opening=self._record or self.config.opening)
        config = replace(config, worker=worker_for(config, chosen))
        if chosen.number != OWN and chosen.number not in self._begun:
            source = "the report's arguments" if chosen.is_hint else "the arguments"
            self.listener.note(f"Trying {source} {shown(chosen.arguments)}")
        with ExitStack() as stack:
            campaign = self._open(config, stack, is_sequel=is_sequel)
            yield campaign
            self._record, self.started_s = campaign.checkpoint.record, time.monotonic()
            self._begun.add(chosen.number)
            if self._record and self._record.status.stop_reason is None:
                self.arguments.turn_to_next(campaign.handler.search)

    def _open(self, config: CampaignConfig, stack: ExitStack, *, is_sequel: bool) -> Campaign:
        worker, arguments, pending = config.worker, self.arguments, self.pending
        pools = (
            join_cluster(worker, pending, self.listener, stack) if is_sequel else self.first_pools
        )
        start_workers = cache(partial(self._start_workers, worker, pools, stack))
        if not config.is_job:
            start_workers()
        space = emptied(self.space / "turn") if is_sequel else self.space
        search = Search(worker, config.strategy, space, self.interrupts.fd, self.listener)
        stack.enter_context(closing(search)).warnings = self._warnings

        notes, triage = HeldNotes(self.listener), self.triage
        damaged = set(map(input_of, triage.damaged))
        reaches = {t: r for t, r in config.opening.reaches.items() if r.input not in damaged}
        tracker = TargetTracker(
            search,
            reaches,
            notes,
            arguments.own,
            arguments.fewest_for,
            crashes_settle=triage.gate is None,
        )
        triage_queue = TriageQueue(search, triage, tracker, self.interrupts, notes)
        handler = self._event_handler(config, triage_queue, Coordinator(pools, search))
        checkpoint = Checkpoint(
            config.opening,
            handler.clock,
            search,
            handler.coordinator,
            tracker,
            triage_queue,
            PursuitStore(
                search, handler.input_filter, arguments.current.folder(worker.options.out)
            ),
            arguments,
        )
        none = replace(config.seeds, listed=())
        is_first = arguments.current.number not in self._begun
        is_own = arguments.current.number == OWN
        seeds = config.seeds if handler.queue.paths else config.seeds.or_built_in()
        return Campaign(
            config.known_crashes if is_first and is_own else none,
            seeds if is_first else none,
            self.health,
            handler,
            checkpoint,
            self.interrupts,
            self.is_disk_full,
            notes,
            self.show,
            pending,
            start_workers,
            DecoyCheck(config, search),
            is_sequel,
        )

    def _start_workers(
        self, worker: WorkerConfig, pools: list[WorkerPool], stack: ExitStack
    ) -> None:
        config = self.pending.worker_config(worker)
        if others := range(MAIN_WORKER + 1, MAIN_WORKER + config.options.jobs):
            pools.append(stack.enter_context(closing(LocalPool(config, others, self.cores))))

    def _event_handler(
        self, config: CampaignConfig, triage_queue: TriageQueue, coordinator: Coordinator
    ) -> EventHandler:
        search, before = triage_queue.search, config.opening.status
        search.earlier_execs = before.execs - sum(each.execs for each in before.workers[1:])
        clock = CampaignClock(
            before, self.started_s, search.engine, coordinator.execs, config.builds.waits
        )
        folders = WorkerFolders(
            search.options.out, config.worker.invocation, self.arguments.current
        )
        harmless = [*config.worker.tokens, *map(os.fsencode, decoys().values())]
        return EventHandler(
            search=search,
            coordinator=coordinator,
            tracker=triage_queue.tracker,
            triage_queue=triage_queue,
            folders=folders,
            status_writer=StatusWriter(search, folders, clock),
            corpus_sync=CorpusSync(search.options, search.listener),
            clock=clock,
            input_filter=InputFilter(config.worker.executables.fuzz, harmless, search.warn_once),
        )
