"""Runs the tracing executable on one input, within its limits."""

import ctypes
import os
import select
import shutil
import signal
import subprocess
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from qsym_bridge.layout import HEADER, LINE, RECORD
from qsym_bridge.linux import memfd_create, pidfd_open
from qsym_bridge.records import Limits, Program
from qsym_bridge.trace import Trace

_TICK_MS = 10
_PR_SET_CHILD_SUBREAPER = 36


@dataclass(frozen=True)
class Run:
    trace: Trace
    status: int | None  # as subprocess gives it; None if it ran out of time
    is_cut: bool  # by the limit on time or length
    unmodelled: int
    stale: int
    cpu_s: float


def adopt_orphans() -> None:
    """What a traced program leaves running becomes this process's child, for `end_children`."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def end_children() -> None:
    with suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
            for path in Path("/proc").glob("[0-9]*"):
                with suppress(OSError):
                    parent = int((path / "stat").read_bytes().rpartition(b")")[2].split()[1])
                    if parent == os.getpid():
                        os.kill(int(path.name), signal.SIGKILL)
            os.wait()


def _remove(folder: Path) -> None:
    """Whatever modes the program gave to what is in it, and however deep that goes."""
    with suppress(RecursionError):
        shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
            subprocess.run([*command, "--", folder], stderr=subprocess.DEVNULL, check=False)


@dataclass(frozen=True)
class Tracer:
    """An executable without tracing runs too, and leaves an empty trace."""

    program: Program
    limits: Limits
    after_run: Callable[[], None] = lambda: None

    def run(self, data: bytes, target_lines: Sequence[tuple[int, int]] = ()) -> Run:
        _remove(self.program.scratch)
        self.program.scratch.mkdir(parents=True, exist_ok=True)
        path = self.program.scratch / self.program.input_name
        path.write_bytes(data)
        capacity = self.limits.trace_records
        with os.fdopen(memfd_create("trace"), "r+b", buffering=0) as file:
            region = file.fileno()
            os.pwrite(region, self._header(path, len(target_lines)), 0)
            # One byte more, so that the file has its whole length even if the rest is empty.
            rest = np.array(list(target_lines), LINE).tobytes() + data + b"\0"
            os.pwrite(region, rest, HEADER.itemsize + capacity * RECORD.itemsize)
            status, cpu_s = self._execute(path, region)
            self.after_run()
            _remove(self.program.scratch)
            raw = os.pread(region, HEADER.itemsize, 0).ljust(HEADER.itemsize, b"\0")
            header = np.frombuffer(raw, HEADER)[0]
            used = min(int(header["used"]), capacity)
            trace = Trace.read(data, os.pread(region, used * RECORD.itemsize, HEADER.itemsize))
        unmodelled = min(int(header["unmodelled"]), self.limits.trace_unmodelled)
        is_cut = status is None or used == capacity or unmodelled == self.limits.trace_unmodelled
        return Run(trace, status, is_cut, unmodelled, int(header["stale"]), cpu_s)

    def _header(self, input_path: Path, line_count: int) -> bytes:
        header, about = np.zeros(1, HEADER), input_path.stat()
        header["input_device"], header["input_inode"] = about.st_dev, about.st_ino
        header["input_size"], header["line_count"] = about.st_size, line_count
        header["memory_limit"] = self.program.memory_limit_mb << 20
        header["capacity"], header["used"] = self.limits.trace_records, 1
        header["most_unmodelled"] = self.limits.trace_unmodelled
        return header.tobytes()

    def _execute(self, input_path: Path, region: int) -> tuple[int | None, float]:
        program, folder = self.program, self.program.working_folder
        with (input_path if program.reads_stdin else Path(os.devnull)).open("rb") as stdin:
            process = subprocess.Popen(
                program.argv,
                executable=program.executable,
                cwd=folder if folder and folder.is_dir() else program.scratch,
                env={**(program.environment or os.environ), "LEOFUZZ_TRACE_FD": str(region)},
                stdin=stdin,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[region],
            )
        handle = pidfd_open(process.pid)
        # Time is counted in ticks, so that a pause of any length takes one at most.
        ticks = range(0, program.time_limit_ms, _TICK_MS)
        has_ended = any(select.select([handle], [], [], _TICK_MS / 1000)[0] for _ in ticks)
        os.close(handle)
        os.kill(process.pid, signal.SIGKILL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        return process.returncode if has_ended else None, usage.ru_utime + usage.ru_stime
