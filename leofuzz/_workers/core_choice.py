"""Keeps a campaign and its program on one core.

They take turns, so a second core adds only the cost of waking it: on a virtual machine, a small
program ran at half the speed without this.

Another container's processes and locks are hidden, but the time that they take on a core is not.
So a campaign that finds its core shared moves to one that is idle.
"""

import os
import random
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from leofuzz._cores import usage_of
from leofuzz._errors import InputError
from leofuzz._locks import locked

_CORE_FOLDERS = Path("/sys/devices/system/cpu")
_TIMES = Path("/proc/stat")
# Guesses. The interval varies, so that two campaigns on one core do not both leave it.
_INTERVAL_S, _GLANCE_S = (0.4, 1.2), 0.1
_SHARED, _IDLE = 0.3, 0.25  # the share of a core's time that others take


def _pinned_cores() -> set[int]:
    """Those that other programs, such as afl-fuzz, have made their own."""
    cores: set[int] = set()
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            allowed = os.sched_getaffinity(int(process.name))
            if len(allowed) == 1 and (process / "cmdline").read_bytes():  # not the kernel's
                cores |= allowed
    return cores


def _busy_s() -> dict[int, float]:
    """By core, since the machine's start."""
    rows = (line.split() for line in _TIMES.read_text().splitlines() if line.startswith("cpu"))
    ticks = {int(row[0][3:]): sum(map(int, row[1:4])) for row in rows if row[0] != "cpu"}
    return {core: count / os.sysconf("SC_CLK_TCK") for core, count in ticks.items()}


def _threads_on(core: int, pid: int) -> Iterator[tuple[int, int]]:
    """With its process, each under `pid` that keeps to the core. Parents come first."""
    with suppress(OSError):
        for task in list(Path(f"/proc/{pid}/task").iterdir()):
            with suppress(OSError):
                if os.sched_getaffinity(int(task.name)) == {core}:
                    yield pid, int(task.name)
                    for child in (task / "children").read_text().split():
                        yield from _threads_on(core, int(child))


def _others_s(core: int) -> float:
    """Grows by the time that others take on our core."""
    usages = map(usage_of, {pid for pid, _ in _threads_on(core, os.getpid())})
    return _busy_s().get(core, 0) - sum(each.cpu_s + each.children_cpu_s for each in usages if each)


class _Claim:
    def __init__(self, allowed: set[int]) -> None:
        self.core: int | None = None
        self.is_over = threading.Event()
        self.lock = ExitStack()
        self._allowed = allowed

    def take_one_of(self, cores: Iterable[int]) -> int | None:
        for core in sorted(set(cores) - _pinned_cores(), reverse=True):
            with suppress(InputError, OSError), ExitStack() as stack:
                # Campaigns that start together tell each other through a lock on the core's folder.
                stack.enter_context(locked(_CORE_FOLDERS / f"cpu{core}", refusal="-"))
                self._move_to(core)
                self.lock.close()
                self.core, self.lock = core, stack.pop_all()
                break
        return self.core

    def _move_to(self, core: int) -> None:
        if self.core is None:
            os.sched_setaffinity(0, {core})
            return
        for _, thread in _threads_on(self.core, os.getpid()):
            with suppress(ProcessLookupError):
                os.sched_setaffinity(thread, {core})

    def _others_share(self, core: int) -> float:
        started_s, before_s = time.monotonic(), _others_s(core)
        self.is_over.wait(random.uniform(*_INTERVAL_S))
        return (_others_s(core) - before_s) / (time.monotonic() - started_s)

    def _idle_cores(self) -> set[int]:
        before = _busy_s()
        time.sleep(_GLANCE_S)
        idle = (n for n, s in _busy_s().items() if s - before.get(n, 0) < _IDLE * _GLANCE_S)
        return self._allowed.intersection(idle)

    def watch(self) -> None:
        with suppress(OSError):  # without /proc/stat, it stays
            while self.core is not None and not self.is_over.is_set():
                is_shared = self._others_share(self.core) > _SHARED and not self.is_over.is_set()
                if is_shared and (idle := self._idle_cores()):
                    self.take_one_of(idle)


@contextmanager
def on_a_free_core() -> Iterator[None]:
    """Where there is none, the kernel goes on choosing."""
    allowed = os.sched_getaffinity(0)
    claim = _Claim(allowed)
    if claim.take_one_of(allowed) is None:
        yield
        return
    watcher = threading.Thread(target=claim.watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        claim.is_over.set()
        watcher.join()
        os.sched_setaffinity(0, allowed)
        claim.lock.close()
