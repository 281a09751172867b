"""Runs an input in a fresh process of the confirming executable, which has none of our runtime."""

import ctypes
import math
import os
import resource
import select
import signal
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from leofuzz._program.checks import without_checks
from leofuzz._program.containment import restrictions_of
from leofuzz._program.invocation import Invocation, Oracle
from leofuzz._program.scratch import emptied, once_there_is_room
from leofuzz._program.supervisor import SupervisedProcess

_libc = ctypes.CDLL(None)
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


def _end_of(file: IO[bytes]) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - _KEPT_BYTES))
    return os.fsdecode(file.read(_KEPT_BYTES))  # a report holds paths


def _resident_bytes(pid: int) -> int:
    with suppress(OSError):  # the program has killed its warden, and died with it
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
    executable: Path
    invocation: Invocation
    space: Path  # emptied before and after each run

    def run(
        self,
        data: bytes,
        watch: Oracle = Oracle.CRASH,
        *,
        watch_input: bool = False,
        redzone: str = "",
    ) -> FreshRun:
        """Without `watch_input`, which takes some milliseconds, the input counts as read."""
        try:
            return self._run(
                once_there_is_room(lambda: self._lay_out(data)), watch, watch_input, redzone
            )
        finally:
            emptied(self.space)

    def _lay_out(self, data: bytes) -> Path:
        input_path = emptied(emptied(self.space) / "work") / self.invocation.input_name
        input_path.write_bytes(data)
        return input_path

    def _run(self, input_path: Path, watch: Oracle, watch_input: bool, redzone: str) -> FreshRun:
        scratch, output_path = input_path.parent, self.space / "output"
        options = {"symbolize": "0", "log_path": str(self.space / "report")}
        options |= self.invocation.watching(watch) | ({"redzone": redzone} if redzone else {})
        variables = self.invocation.variables(watch) | {"TMPDIR": str(scratch)}
        source = input_path if self.invocation.reads_stdin else Path(os.devnull)
        with source.open("rb") as stdin, output_path.open("w+b") as output:
            reading = _InputWatch(input_path) if watch_input else None
            process = SupervisedProcess(
                restrictions_of(self.invocation, self.space, self.invocation.memory_limit_mb << 20),
                self.executable,
                self.invocation.argv(scratch),
                cwd=scratch,
                env=self.invocation.environment(**options) | variables,
                streams=(stdin, output, output),
            )
            with closing(process):
                has_ended, was_stopped = self._wait(process, watch)
            read_input = reading is None or reading.finish()
            printed = _end_of(output)
        status = process.end() if has_ended else None
        tolerated = () if watch is Oracle.CHECK else self.invocation.tolerated_checks
        return FreshRun(
            status, without_checks(self._reports(), tolerated), printed, read_input, was_stopped
        )

    def _reports(self) -> str:
        """The program's children write them too, and the first crash may be the others' cause."""
        self.space.chmod(0o700)
        paths = sorted(self.space.glob("report.*"), key=lambda path: path.lstat().st_mtime_ns)
        texts = []
        for path in [path for path in paths if path.is_file()][:_MOST_REPORTS]:
            with path.open("rb") as file:
                texts.append(_end_of(file))
        return "".join(texts)

    def _wait(self, process: SupervisedProcess, watch: Oracle) -> tuple[bool, bool]:
        """Whether the program ended by itself, and whether it was stopped as a hang."""
        stop_s = time.monotonic() + self.invocation.hang_s if watch is Oracle.HANG else math.inf
        was_stopped = False
        deadline_s = time.monotonic() + _START_S + _SLOWDOWN * self.invocation.time_limit_ms / 1000
        # The fuzzing executable's limit, and room for the sanitizer's quarantine and shadow. The
        # sanitizer's own watch is a thread, which keeps a program alive after pthread_exit.
        most_bytes = (3 * self.invocation.memory_limit_mb + 512) << 20
        while not process.wait(_WATCH_INTERVAL_S):
            if time.monotonic() > deadline_s or _resident_bytes(process.pid) > most_bytes:
                return False, was_stopped
            if time.monotonic() > stop_s and not was_stopped:
                was_stopped = True
                process.send_signal(signal.SIGABRT)
        return True, was_stopped
