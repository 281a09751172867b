"""The process of a worker other than the main one. Its standard input is a socket to its pool."""

import time
from collections import Counter
from contextlib import closing
from dataclasses import replace

from leofuzz._engine.events import IMPORT, ImportKind
from leofuzz._engine.interrupts import Interrupts, catching_interrupts
from leofuzz._listener import Silence
from leofuzz._program.child import serve_parent
from leofuzz._program.scratch import scratch_space
from leofuzz._schedule.cee import CeeStage
from leofuzz._schedule.scheduler import Turn
from leofuzz._schedule.strategies import find_strategy
from leofuzz._search import loop
from leofuzz._search.search import Search
from leofuzz._search.seed_ids import name_of
from leofuzz._search.worker_config import WorkerConfig
from leofuzz._workers.core_choice import on_a_free_core
from leofuzz._workers.messages import Find, Report, SharedSeed, ToWorker
from qsym_bridge.channel import Channel

_REPORT_INTERVAL_S = 0.1  # of one that has only counts
_IDLE_S = 0.1


class _Warnings(Silence):
    def __init__(self) -> None:
        self.unsent: list[str] = []

    def warn(self, message: str) -> None:
        self.unsent.append(message)


class _Worker:
    """The loop's host: it reports what the search finds, and imports what the others have found."""

    def __init__(
        self,
        number: int,
        search: Search,
        channel: Channel,
        interrupts: Interrupts,
        warnings: _Warnings,
    ) -> None:
        self._number, self._search, self._channel = number, search, channel
        self._interrupts, self._warnings = interrupts, warnings
        self._has_queue = False
        self._finds: list[Find] = []
        self._claims: list[bytes] = []
        self._counted = Counter[str]()
        self._report_due_s = 0.0

    def run(self) -> None:
        stages = loop.open_stages(self._search)
        while not self._is_told_to_end():
            if self.must_stop():
                self._channel.wait(_IDLE_S)
                self.sync()
            else:
                loop.fuzz(self._search, stages, self)
        self._report()
        self._channel.socket.setblocking(True)
        self._channel.flush()

    def _is_told_to_end(self) -> bool:
        return bool(self._interrupts.signal_number or self._channel.is_closed)

    def must_stop(self) -> bool:
        has_work = self._search.seed_ids.names and not self._search.scheduler.has_exploded
        return not has_work or self._is_told_to_end()

    def note_turn(self, turn: Turn, cee_switch: str | None) -> None:
        if turn.is_first:
            self._claims.append(self._search.seed_ids.names[turn.seed])
            self._report()

    def handle_events(self, imported: SharedSeed | None = None) -> None:
        for event in self._search.engine.events():
            if imported and event.origin == IMPORT:
                self._search.note_event(event, is_users=imported.is_users, name=imported.name)
            else:
                self._search.note_event(event, is_users=False)
                self._finds.append(Find(event, self._search.seed_ids.name(event.parent)))
        if (
            self._finds
            or self._search.pursuit_seeds.has_unsent
            or time.monotonic() >= self._report_due_s
        ):
            self._report()

    def sync(self) -> None:
        self._channel.flush()
        while isinstance(message := self._channel.receive(), ToWorker):
            if message.welcomes or self._has_queue:
                self._apply(message)

    def _apply(self, message: ToWorker) -> None:
        search, seed_ids = self._search, self._search.seed_ids
        if assignment := message.assignment:
            search.open_targets.unpack(assignment.open_targets)
            if self._number in assignment.workers:
                search.share.assign(search.open_targets.is_open, self._number, assignment)
        for seed in message.seeds:
            is_known = seed_ids.find(seed.name or name_of(seed.data)) is not None
            if not is_known and not self._is_told_to_end():
                self._import(seed, ImportKind.SHARED if self._has_queue else ImportKind.READ_BACK)
        for crash in message.crashes:
            self._import(crash, ImportKind.SHARED)
        search.near_misses += message.near_misses
        search.pursuit_seeds.receive(message.pursuit_seeds, are_known=True)
        search.share.note_claims(seed_ids.find_all(message.claims), are_fresh=not message.welcomes)
        if not self._has_queue:
            self._has_queue = True
            search.engine.check_executor()

    def _import(self, seed: SharedSeed, kind: ImportKind) -> None:
        self._search.engine.import_input(seed.data, kind, self._search.seed_ids.find(seed.parent))
        self.handle_events(seed)

    def _report(self) -> None:
        self._search.warn_of_engine_trouble()
        counts = self._search.counts()
        report = Report(
            worker=self._number,
            finds=tuple(self._finds),
            claims=tuple(self._claims),
            counts=counts - self._counted,
            warnings=tuple(self._warnings.unsent),
            has_lost_solver=self._search.share.has_lost_solver,
            pursuit_seeds=self._search.pursuit_seeds.take_unsent(),
        )
        self._channel.send(report)
        self._finds, self._claims, self._warnings.unsent, self._counted = [], [], [], counts
        self._report_due_s = time.monotonic() + _REPORT_INTERVAL_S


def serve(channel: Channel, number: int, life: int) -> None:
    """`life` counts how often this worker has been replaced."""
    if not isinstance(config := channel.receive(), WorkerConfig):
        return
    channel.socket.setblocking(False)
    config = replace(config, random_seed=hash((config.random_seed, number, life)))
    strategy, warnings = find_strategy(config.strategy_name, config.options), _Warnings()
    with (
        on_a_free_core(),
        catching_interrupts() as interrupts,
        scratch_space() as space,
        closing(Search(config, strategy, space, interrupts.fd, warnings)) as search,
    ):
        if number % 2 == 0:  # the main worker begins by exploring, and that is soon done
            search.scheduler.begin_with(CeeStage.EXPLOITATION)
        _Worker(number, search, channel, interrupts, warnings).run()


if __name__ == "__main__":
    serve_parent(serve)
