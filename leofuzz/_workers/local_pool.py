"""The workers on one machine: a thread starts them, passes their messages on, and replaces them."""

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
from leofuzz._program.child import Child
from leofuzz._search.worker_config import WorkerConfig
from leofuzz._workers.messages import FromWorker, Gone, Joined, Report, SharedSeed, ToWorker

# Guesses.
_MOST_EARLY_DEATHS, _EARLY_S = 3, 60  # in a row; then a worker is not replaced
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
        self._children: dict[int, Child] = {}
        self._lives: Counter[int] = Counter()
        self._early_deaths = dict.fromkeys(workers, 0)
        self._outbox: deque[ToWorker] = deque()
        self._inbox: deque[FromWorker] = deque()
        self._alarm, self._bell = os.pipe2(os.O_CLOEXEC | os.O_NONBLOCK)
        self._end_s: float | None = None
        self._thread = threading.Thread(target=self._serve, args=[cores], daemon=True)
        self._thread.start()

    def send(self, message: ToWorker) -> None:
        if self._end_s is None:
            self._outbox.append(message)
            self._wake()

    def collect(self) -> list[FromWorker]:
        return drained(self._inbox)

    def close(self) -> None:
        if self._end_s is None:
            self._end_s = time.monotonic() + _LAST_REPORT_S
            self._wake()
            self._thread.join()
            os.close(self._alarm)
            os.close(self._bell)

    def _wake(self) -> None:
        with suppress(BlockingIOError):  # a full pipe wakes the thread as well
            os.write(self._bell, b"!")

    def _serve(self, cores: Collection[int]) -> None:
        try:
            os.sched_setaffinity(0, cores)  # this thread's, which the workers inherit
            self._start(self._workers)
            while self._end_s is None:
                self._relay(None)
            for child in self._children.values():
                child.process.send_signal(signal.SIGTERM)
            while self._children and (left_s := self._end_s - time.monotonic()) > 0:
                self._relay(1000 * left_s)
        except Exception as error:  # the campaign goes on without this pool
            self._inbox.append(Gone(self._workers, str(error)))
        finally:
            for child in self._children.values():
                child.end()

    def _start(self, workers: Sequence[int]) -> None:
        for number in workers:
            try:
                life = self._lives[number]
                child = Child("leofuzz._workers.worker", number, life, env=self._env)
            except (OSError, ToolError) as error:
                self._inbox.append(Gone((number,), f"it cannot be started: {error}"))
                continue
            child.channel.send(self._config)
            self._children[number] = child
            self._lives[number] += 1
        if started := tuple(number for number in workers if number in self._children):
            self._inbox.append(Joined(started))

    def _relay(self, timeout_ms: float | None) -> None:
        events = select.poll()
        events.register(self._alarm, select.POLLIN)
        for channel in (child.channel for child in self._children.values()):
            events.register(channel.socket, select.POLLIN | select.POLLOUT * channel.has_unsent)
        events.poll(timeout_ms)
        with suppress(BlockingIOError):
            os.read(self._alarm, select.PIPE_BUF)
        for message in drained(self._outbox):
            self._deliver(message, message.welcomes or self._workers)
        for number, child in list(self._children.items()):
            child.channel.flush()
            while isinstance(report := child.channel.receive(), Report):
                self._pass_on(report)
            if child.channel.is_closed:
                self._replace(number)

    def _deliver(self, message: ToWorker, workers: Collection[int]) -> None:
        for number in self._children.keys() & workers:
            self._children[number].channel.send(message)

    def _pass_on(self, report: Report) -> None:
        self._inbox.append(report)
        kept = (find for find in report.finds if find.event.kind is EventKind.SEED)
        seeds = tuple(SharedSeed(find.event.data, find.parent) for find in kept)
        if seeds or report.claims:
            self._deliver(ToWorker(seeds, report.claims), self._children.keys() - {report.worker})

    def _replace(self, number: int) -> None:
        child = self._children.pop(number)
        child.process.wait(_LAST_REPORT_S)  # its socket closes before it has cleared up
        reason = child.end()
        if self._end_s is not None:
            return
        is_early = time.monotonic() - child.started_s < _EARLY_S
        self._early_deaths[number] = self._early_deaths[number] + 1 if is_early else 0
        if self._early_deaths[number] < _MOST_EARLY_DEATHS:
            self._inbox.append(Gone((number,), reason))
            self._start([number])
        else:
            self._inbox.append(Gone((number,), f"{reason.rstrip('.')}. It is not replaced again"))
