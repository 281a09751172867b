"""The helpers on one machine: a thread starts them, passes their messages on, and replaces them."""

import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from leofuzz._campaign.engine import EventKind
from leofuzz._campaign.kit import Kit
from leofuzz._campaign.messages import Gone, Joined, News, Orders, Report, SharedSeed
from leofuzz._triage.warden import Bounds, Ward
from qsym_bridge.channel import Channel

# Guesses.
_MOST_EARLY_DEATHS, _EARLY_S = 3, 60  # in a row; then a helper is not replaced
_LAST_REPORT_S = 3

# numpy would start a spinning thread on every core. The program must get the user's environment.
_START = (
    "from leofuzz._threads import load_numpy_without_threads as load; load(); import runpy; "
    "runpy.run_module('leofuzz._campaign.helper', run_name='__main__')"
)

Item = TypeVar("Item")


def drained(items: deque[Item]) -> list[Item]:
    """Safe while another thread appends."""
    return [items.popleft() for _ in range(len(items))]


class _Member:
    """One life of a helper's process."""

    def __init__(self, kit: Kit, number: int, life: int, env: Mapping[str, str] | None) -> None:
        self.life, self.started_s = life, time.monotonic()
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 (`end` closes it)
        ours, theirs = socket.socketpair()
        command = [sys.executable, "-P", "-X", "utf8", "-c", _START, str(number), str(life)]
        with theirs:
            streams = (theirs.fileno(), subprocess.DEVNULL, self._errors)
            self.ward = Ward(Bounds(), Path(sys.executable), command, streams=streams, env=env)
        ours.setblocking(False)
        self.channel = Channel(ours)
        self.channel.send(kit)

    def end(self) -> str:
        """Returns how it ended."""
        status = self.ward.end()
        self.channel.socket.close()
        with self._errors:
            self._errors.seek(0)
            last_words = self._errors.read().decode(errors="replace").strip().splitlines()[-1:]
        return last_words[0] if last_words and status > 0 else f"it ended with status {status}"


class LocalCrew:
    def __init__(
        self,
        kit: Kit,
        workers: Sequence[int],
        cores: Collection[int],
        env: Mapping[str, str] | None = None,
    ) -> None:
        self._kit, self._workers, self._env = kit, tuple(workers), env
        self._members: dict[int, _Member] = {}
        self._early_deaths = dict.fromkeys(workers, 0)
        self._orders: deque[Orders] = deque()
        self._news: deque[News] = deque()
        self._alarm = os.eventfd(0, os.EFD_CLOEXEC | os.EFD_NONBLOCK)
        self._end_s: float | None = None
        self._thread = threading.Thread(target=self._serve, args=[cores], daemon=True)
        self._thread.start()

    def send(self, orders: Orders) -> None:
        if self._end_s is None:
            self._orders.append(orders)
            os.eventfd_write(self._alarm, 1)

    def collect(self) -> list[News]:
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
            for number in self._workers:
                self._members[number] = _Member(self._kit, number, 0, self._env)
            self._news.append(Joined(self._workers))
            while self._end_s is None:
                self._pump(None)
            for member in self._members.values():
                member.ward.send_signal(signal.SIGTERM)
            while self._members and (left_s := self._end_s - time.monotonic()) > 0:
                self._pump(1000 * left_s)
        except Exception as error:  # the campaign goes on without this crew
            self._news.append(Gone(self._workers, str(error)))
        finally:
            for member in self._members.values():
                member.end()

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

    def _deliver(self, orders: Orders, workers: Collection[int]) -> None:
        for number in self._members.keys() & workers:
            self._members[number].channel.send(orders)

    def _pass_on(self, report: Report) -> None:
        self._news.append(report)
        kept = (find for find in report.finds if find.event.kind is EventKind.SEED)
        seeds = tuple(SharedSeed(find.event.data, find.parent) for find in kept)
        if seeds or report.claims:
            self._deliver(Orders(seeds, report.claims), self._members.keys() - {report.worker})

    def _replace(self, number: int) -> None:
        member = self._members.pop(number)
        member.ward.wait(_LAST_REPORT_S)  # its socket closes before it has cleared up
        reason = member.end()
        if self._end_s is not None:
            return
        self._news.append(Gone((number,), reason))
        is_early = time.monotonic() - member.started_s < _EARLY_S
        self._early_deaths[number] = self._early_deaths[number] + 1 if is_early else 0
        if self._early_deaths[number] < _MOST_EARLY_DEATHS:
            self._members[number] = _Member(self._kit, number, member.life + 1, self._env)
            self._news.append(Joined((number,)))
