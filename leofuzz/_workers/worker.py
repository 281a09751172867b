"""A helper's process. Its standard input is a socket to its crew; see messages.py."""

import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

from leofuzz._engine.events import IMPORT, EventKind, ImportKind
from leofuzz._listener import Silence
from leofuzz._program.scratch import scratch_space
from leofuzz._schedule.cee import CeeStage
from leofuzz._schedule.target_sequences import OpenTargets, TargetSequences
from leofuzz._search.interrupts import Interrupts, catching_interrupts
from leofuzz._search.search import Search
from leofuzz._search.seed_ids import name_of
from leofuzz._search.worker_config import WorkerConfig, engine_settings, open_search, strategy_of
from leofuzz._workers.child import serve_parent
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


@dataclass
class _Helper:
    number: int
    search: Search
    needs: OpenTargets
    channel: Channel
    interrupts: Interrupts
    warnings: _Warnings
    _is_welcomed: bool = False
    _finds: list[Find] = field(default_factory=list)
    _claims: list[bytes] = field(default_factory=list)
    _counted: Counter[str] = field(default_factory=Counter)
    _report_due_s: float = 0.0

    def run(self) -> None:
        search, scheduler = self.search, self.search.scheduler
        while not self.must_stop():
            if not search.seed_ids.names or scheduler.has_exploded:
                self.channel.wait(_IDLE_S)
                self.catch_up()
                continue
            scheduler.switch_stage(search.engine.execs)
            turn = search.next_turn(search.engine.execs)
            if turn.is_first:
                self._claims.append(search.seed_ids.names[turn.seed])
                self._report()
            search.take(turn, self)
        self.act_on_events()
        self._report()
        self.channel.socket.setblocking(True)
        self.channel.flush()

    def must_stop(self) -> bool:
        return bool(self.interrupts.signal_number or self.channel.is_closed)

    def note_trim(self, seed: int, data: bytes) -> None:
        pass

    def act_on_events(self, shared: SharedSeed | None = None) -> None:
        search = self.search
        for event in search.engine.events():
            is_shared = shared is not None and event.origin == IMPORT
            if event.kind is EventKind.SEED:
                is_users = bool(shared and is_shared and shared.is_users)
                name = shared.name if shared and is_shared else None
                search.add_seed(event, search.engine.execs, is_users=is_users, name=name)
            search.offer(event)
            if not is_shared:
                self._finds.append(Find(event, search.seed_ids.name(event.parent)))
        if self._finds or time.monotonic() >= self._report_due_s:
            self._report()

    def catch_up(self) -> None:
        self.channel.flush()
        while isinstance(orders := self.channel.receive(), ToWorker):
            if orders.welcomes or self._is_welcomed:
                self._obey(orders)

    def _obey(self, orders: ToWorker) -> None:
        search, seed_ids = self.search, self.search.seed_ids
        if division := orders.division:
            self.needs.unpack(division.needs)
            if self.number in division.workers:
                search.divide(self.needs.is_open, self.number, division)
        door = ImportKind.SHARED if self._is_welcomed else ImportKind.READ_BACK
        for seed in orders.seeds:
            is_known = seed_ids.find(seed.name or name_of(seed.data)) is not None
            if not is_known and not self.must_stop():
                search.engine.import_input(seed.data, door, seed_ids.find(seed.parent))
                self.act_on_events(seed)
        for crash in orders.crashes:
            search.engine.import_input(crash.data, ImportKind.SHARED, seed_ids.find(crash.parent))
            self.act_on_events(crash)
        search.note_claims(orders.claims, are_fresh=not orders.welcomes)
        if not self._is_welcomed:
            self._is_welcomed = True
            search.engine.check_executor()

    def _report(self) -> None:
        counts = self.search.counts()
        warnings = (*self.warnings.unsent, *self.search.new_warnings())
        finds, claims = tuple(self._finds), tuple(self._claims)
        news = finds, claims, counts - self._counted, warnings
        self.channel.send(Report(self.number, *news, self.search.has_lost_solver))
        self._finds, self._claims, self.warnings.unsent, self._counted = [], [], [], counts
        self._report_due_s = time.monotonic() + _REPORT_INTERVAL_S


def serve(channel: Channel, number: int, life: int) -> None:
    if not isinstance(config := channel.receive(), WorkerConfig):
        return
    channel.socket.setblocking(False)
    config = replace(config, random_seed=hash((config.random_seed, number, life)))
    strategy, warnings = strategy_of(config.strategy_name, config.options), _Warnings()
    course = TargetSequences(config.plan, config.plan.form or strategy.form)
    with ExitStack() as stack:
        stack.enter_context(on_a_free_core())
        interrupts = stack.enter_context(catching_interrupts())
        settings = engine_settings(
            config, strategy, stack.enter_context(scratch_space()), interrupts.fd
        )
        needs = course.first_needs()
        search = open_search(config, strategy, course, needs, settings, warnings, stack)
        if number % 2 == 0:  # the leader begins by exploring, and a young queue is soon explored
            search.scheduler.begin_with(CeeStage.EXPLOITATION)
        _Helper(number, search, needs, channel, interrupts, warnings).run()


if __name__ == "__main__":
    serve_parent(serve)
