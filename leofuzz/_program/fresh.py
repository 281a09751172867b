"""Runs an input in a fresh process of the confirming executable, which has none of our runtime."""

import ctypes
import math
import os
import resource
import select
import signal
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from leofuzz._build.executables import Variant
from leofuzz._program.checks import without_checks
from leofuzz._program.invocation import Invocation, TestCase
from leofuzz._program.launcher import Launcher
from leofuzz._program.run_clock import RunClock
from leofuzz._program.run_mode import PLAIN, RunMode
from leofuzz._program.scratch import emptied, once_there_is_room
from leofuzz._program.supervisor import SupervisedProcess

_libc = ctypes.CDLL(None)
_IN_ACCESS, _IN_OPEN = 0x01, 0x20
_MFD_CLOEXEC = 1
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


def _end_of(file: IO[bytes]) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - _KEPT_BYTES))
    return os.fsdecode(file.read(_KEPT_BYTES))  # a report holds paths


def _file_in_memory() -> IO[bytes]:
    """On no file system, so that a flood of output leaves room for the report."""
    return os.fdopen(_libc.memfd_create(b"output", _MFD_CLOEXEC), "w+b")


def _resident_bytes(pid: int) -> int:
    with suppress(OSError):  # the program has killed its supervisor, and died with it
        return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * resource.getpagesize()
    return 0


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
    executable: Callable[[Variant], Path]  # it may have to wait for the build: see PendingBuilds
    invocation: Invocation
    space: Path  # emptied before and after each run

    def run(self, case: TestCase, mode: RunMode = PLAIN, *, watch_input: bool = False) -> FreshRun:
        """Without `watch_input`, which takes some milliseconds, the input counts as read."""
        decoys = {name: value for name, value in case.decoys if name not in mode.hidden_variables}
        mode = replace(mode, variables={**decoys, **mode.variables})
        launcher = Launcher(
            self.executable(mode.build),
            self.invocation.for_case(case),
            self.space / "work",
            mode.with_asan_options(symbolize="0", log_path=str(self.space / "report")),
            writable=self.space,
            largest_file_mb=self.invocation.memory_limit_mb,
        )
        try:
            once_there_is_room(lambda: self._write_input(launcher, case.data))
            return self._run(launcher, watch_input)
        finally:
            emptied(self.space)

    def _write_input(self, launcher: Launcher, data: bytes) -> None:
        emptied(self.space)
        emptied(launcher.folder)
        launcher.input_path.write_bytes(data)

    def _run(self, launcher: Launcher, watch_input: bool) -> FreshRun:
        source = launcher.input_path if launcher.invocation.reads_stdin else Path(os.devnull)
        with source.open("rb") as stdin, _file_in_memory() as output:
            reading = _InputWatch(launcher.input_path) if watch_input else None
            with closing(launcher.start(stdin, output)) as process:
                has_ended, was_stopped = self._wait(process, launcher.mode)
            read_input = reading is None or reading.finish()
            printed = _end_of(output)
        status = process.end() if has_ended else None
        tolerated = () if launcher.mode.reports_all_checks else self.invocation.tolerated_checks
        report = without_checks(self._reports(), tolerated)
        return FreshRun(status, report, printed, read_input, was_stopped)

    def _reports(self) -> str:
        """The program's children write them too, and the first crash may be the others' cause."""
        self.space.chmod(0o700)
        paths = sorted(self.space.glob("report.*"), key=lambda path: path.lstat().st_mtime_ns)
        texts = []
        for path in [path for path in paths if path.is_file()][:_MOST_REPORTS]:
            with path.open("rb") as file:
                texts.append(_end_of(file))
        return "".join(texts)

    def _wait(self, process: SupervisedProcess, mode: RunMode) -> tuple[bool, bool]:
        """Whether the program ended by itself, and whether it was stopped as a hang."""
        stop_s = self.invocation.hang_s if mode.aborts_hang else math.inf
        was_stopped = False
        deadline_s = _START_S + _SLOWDOWN * self.invocation.time_limit_ms / 1000
        # The fuzzing executable's limit, and room for the sanitizer's quarantine and shadow. The
        # sanitizer's own watch is a thread, which keeps a program alive after pthread_exit.
        most_bytes = (3 * self.invocation.memory_limit_mb + 512) << 20
        clock = RunClock(process.pid, _WATCH_INTERVAL_S)
        while not process.wait(_WATCH_INTERVAL_S):
            if (used_s := clock.read_s()) > deadline_s or _resident_bytes(process.pid) > most_bytes:
                return False, was_stopped
            if used_s > stop_s and not was_stopped:
                was_stopped = True
                process.send_signal(signal.SIGABRT)
        return True, was_stopped
