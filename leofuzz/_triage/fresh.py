"""Runs an input in a fresh process of the confirming executable, which has none of our runtime."""

import ctypes
import math
import os
import resource
import select
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from leofuzz._triage.invocation import Invocation, Watch
from leofuzz._triage.scratch import emptied

_libc = ctypes.CDLL(None)
_PR_SET_PDEATHSIG = 1
_IN_ACCESS, _IN_OPEN = 0x01, 0x20
_KEPT_BYTES = 256 << 10
# Unoptimised code with the sanitizer's own allocator, against the fuzzing executable. A guess.
_SLOWDOWN = 5
_START_S = 2.0
_WATCH_INTERVAL_S = 0.05
_MOST_REPORTS = 4


@dataclass(frozen=True)
class FreshRun:
    status: int | None  # as subprocess gives it; None if it ran out of time or memory
    report: str  # the sanitizer's, with raw addresses
    output: str  # the end of what the program printed
    read_input: bool
    was_stopped: bool = False  # as a hang, to see its stack


def _end_of(path: Path) -> str:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _KEPT_BYTES))
        return os.fsdecode(file.read(_KEPT_BYTES))  # a report holds paths


def _resident_bytes(pid: int) -> int:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * resource.getpagesize()


@contextmanager
def _warden(group: int) -> Iterator[None]:
    """Ends a process group should we be killed. The kernel ends only our own child."""
    command = ["/bin/sh", "-c", f"read -r _; kill -s KILL -- -{group}"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True
    ) as warden:
        try:
            yield
        finally:
            warden.kill()


class _InputWatch:
    """Tells whether a file is opened or read from now on. In doubt it was."""

    def __init__(self, path: Path) -> None:
        self._path = path
        os.utime(path, (0, path.stat().st_mtime))  # mapping a file raises no event, but sets this
        self._events: int = _libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        mask = _IN_ACCESS | _IN_OPEN
        self._works = _libc.inotify_add_watch(self._events, os.fsencode(path), mask) >= 0

    def finish(self) -> bool:
        used = not self._works or bool(select.select([self._events], [], [], 0)[0])
        if self._events >= 0:
            os.close(self._events)
        return used or not self._path.exists() or self._path.stat().st_atime > 0


@dataclass(frozen=True)
class FreshRunner:
    executable: Path
    invocation: Invocation
    space: Path  # emptied before each run

    def run(
        self,
        data: bytes,
        watch: Watch = Watch.CRASH,
        *,
        watch_input: bool = False,
        redzone: str = "",
    ) -> FreshRun:
        """Without `watch_input`, which takes some milliseconds, the input counts as read."""
        scratch = emptied(emptied(self.space) / "work")
        input_path, output_path = scratch / self.invocation.input_name, self.space / "output"
        input_path.write_bytes(data)
        options = {"symbolize": "0", "log_path": str(self.space / "report")}
        options |= self.invocation.watching(watch) | ({"redzone": redzone} if redzone else {})
        source = input_path if self.invocation.reads_stdin else Path(os.devnull)
        with source.open("rb") as stdin, output_path.open("wb") as output:
            reading = _InputWatch(input_path) if watch_input else None
            process = subprocess.Popen(
                self.invocation.argv(scratch),
                executable=self.executable,
                cwd=scratch,
                env=self.invocation.environment(**options),
                stdin=stdin,
                stdout=output,
                stderr=output,
                start_new_session=True,
                preexec_fn=self._confine,
            )
            status, was_stopped = self._wait(process, watch)
            read_input = reading is None or reading.finish()
        # The program's children write reports too, and the first crash may be the others' cause.
        reports = sorted(self.space.glob("report.*"), key=lambda path: path.stat().st_mtime_ns)
        text = "".join(map(_end_of, reports[:_MOST_REPORTS]))
        return FreshRun(status, text, _end_of(output_path), read_input, was_stopped)

    def _confine(self) -> None:
        _libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        for limit, value in (
            (resource.RLIMIT_CORE, 0),
            (resource.RLIMIT_FSIZE, self.invocation.memory_limit_mb << 20),
        ):
            with suppress(ValueError):  # the user's own limit is lower
                resource.setrlimit(limit, (value, value))

    def _wait(self, process: subprocess.Popen[bytes], watch: Watch) -> tuple[int | None, bool]:
        stop_s = time.monotonic() + self.invocation.hang_s if watch is Watch.HANG else math.inf
        was_stopped = False
        deadline_s = time.monotonic() + _START_S + _SLOWDOWN * self.invocation.time_limit_ms / 1000
        # The fuzzing executable's limit, and room for the sanitizer's quarantine and shadow. The
        # sanitizer's own watch is a thread, which keeps a program alive after pthread_exit.
        most_bytes = (3 * self.invocation.memory_limit_mb + 512) << 20
        handle = os.pidfd_open(process.pid)
        try:
            with _warden(process.pid):
                while not (ended := select.select([handle], [], [], _WATCH_INTERVAL_S)[0]):
                    if time.monotonic() > deadline_s or _resident_bytes(process.pid) > most_bytes:
                        break
                    if time.monotonic() > stop_s and not was_stopped:
                        was_stopped = True
                        process.send_signal(signal.SIGABRT)
        finally:
            os.close(handle)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        return (process.returncode if ended else None), was_stopped
