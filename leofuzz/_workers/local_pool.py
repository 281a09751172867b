"""The helpers on one machine: a thread starts them, passes their messages on, and replaces them."""

import os
import select
import signal
import threading
import time
from collections import Counter, deque
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import TypeVar

from leofuzz._engine.events import EventKind
from leofuzz._errors import ToolError
from leofuzz._search.worker_config import WorkerConfig
from leofuzz._workers.child import Child
from leofuzz._workers.messages import FromWorker, Gone, Joined, Report, SharedSeed, ToWorker

# Guesses.
_MOST_EARLY_DEATHS, _EARLY_S = 3, 60  # in a row; then a helper is not replaced
_LAST_REPORT_S = 3

Item = TypeVar("Item")


def drained(items: deque[Item]) -> list[Item]:
    """Safe while another thread appends."""
    return [items.popleft() for _ in range(len(items))]


class LocalPool:
    def __init__(
        self,
        config: WorkerConfig,
        workers: Sequence[int],
        cores: Collection[int],
        env: Mapping[str, str] | None = None,
    ) -> None:
        self._config, self._workers, self._env = config, tuple(workers), env
        self._members: dict[int, Child] = {}
        self._lives: Counter[int] = Counter()
        self._early_deaths = dict.fromkeys(workers, 0)
        self._orders: deque[ToWorker] = deque()
        self._news: deque[FromWorker] = deque()
        self._alarm = os.eventfd(0, os.EFD_CLOEXEC | os.EFD_NONBLOCK)
        self._end_s: float | None = None
        self._thread = threading.Thread(target=self._serve, args=[cores], daemon=True)
        self._thread.start()

    def send(self, orders: ToWorker) -> None:
        if self._end_s is None:
            self._orders.append(orders)
            os.eventfd_write(self._alarm, 1)

    def collect(self) -> list[FromWorker]:
        return drained(self._news)

    def close(self) -> None:
        if self._end_s is None:
            self._end_s = time.monotonic() + _LAST_REPORT_S
            os.eventfd_write(self._alarm, 1)
            self._thread.join()
            os.close(self._alarm)

    def _serve(self, cores: Collection[int]) -> None:
        try:
            os.sched_setaffinity(0, cores)  # this thread's, which the helpers inherit
            self._hire(self._workers)
            while self._end_s is None:
                self._pump(None)
            for member in self._members.values():
                member.process.send_signal(signal.SIGTERM)
            while self._members and (left_s := self._end_s - time.monotonic()) > 0:
                self._pump(1000 * left_s)
        except Exception as error:  # the campaign goes on without this crew
            self._news.append(Gone(self._workers, str(error)))
        finally:
            for member in self._members.values():
                member.end()

    def _hire(self, workers: Sequence[int]) -> None:
        for number in workers:
            try:
                life = self._lives[number]
                member = Child("leofuzz._workers.worker", number, life, env=self._env)
            except (OSError, ToolError) as error:
                self._news.append(Gone((number,), f"it cannot be started: {error}"))
                continue
            member.channel.send(self._config)
            self._members[number] = member
            self._lives[number] += 1
        if hired := tuple(number for number in workers if number in self._members):
            self._news.append(Joined(hired))

    def _pump(self, timeout_ms: float | None) -> None:
        events = select.poll()
        events.register(self._alarm, select.POLLIN)
        for channel in (member.channel for member in self._members.values()):
            events.register(channel.socket, select.POLLIN | select.POLLOUT * channel.has_unsent)
        events.poll(timeout_ms)
        with suppress(BlockingIOError):
            os.eventfd_read(self._alarm)
        for orders in drained(self._orders):
            self._deliver(orders, orders.welcomes or self._workers)
        for number, member in list(self._members.items()):
            member.channel.flush()
            while isinstance(report := member.channel.receive(), Report):
                self._pass_on(report)
            if member.channel.is_closed:
                self._replace(number)

    def _deliver(self, orders: ToWorker, workers: Collection[int]) -> None:
        for number in self._members.keys() & workers:
            self._members[number].channel.send(orders)

    def _pass_on(self, report: Report) -> None:
        self._news.append(report)
        kept = (find for find in report.finds if find.event.kind is EventKind.SEED)
        seeds = tuple(SharedSeed(find.event.data, find.parent) for find in kept)
        if seeds or report.claims:
            self._deliver(ToWorker(seeds, report.claims), self._members.keys() - {report.worker})

    def _replace(self, number: int) -> None:
        member = self._members.pop(number)
        member.process.wait(_LAST_REPORT_S)  # its socket closes before it has cleared up
        reason = member.end()
        if self._end_s is not None:
            return
        is_early = time.monotonic() - member.started_s < _EARLY_S
        self._early_deaths[number] = self._early_deaths[number] + 1 if is_early else 0
        if self._early_deaths[number] < _MOST_EARLY_DEATHS:
            self._news.append(Gone((number,), reason))
            self._hire([number])
        else:
            self._news.append(Gone((number,), f"{reason.rstrip('.')}. It is not replaced again"))
