"""The caller's handle on the solver's process. No method but `wait` blocks.

    with Solver(program, launch) as solver:
        solver.start()
        solver.submit(Request(data, guards, target_lines))
        while solver.pending:
            solver.resume()
            solver.wait(slice_s)    # or select on `solver`
            solver.pause()
            news = solver.poll()    # answers; after a failure, warn and `start` again

The protocol, over a socket pair (channel.py):

    caller → process   Program, Limits, then any number of Requests, which are served in order
    process → caller   a Report after each trace and query, with that step's counts and perhaps an
                       answer; a request's last one counts it in `requests`

The process and the traced program share a process group, which `pause` stops and `close` ends.
`launch` sees to it that they do not outlive a killed caller. Limits inside count only time that is
not paused, so the same requests get the same answers however they are sliced. `poll` ends a process
that is silent for too long or grows too large. A failure drops the pending requests and what the
process had learned; `counters` and `cpu_s` go on.
"""

import os
import resource
import select
import signal
import socket
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple, Protocol, Self

from qsym_bridge.channel import Channel
from qsym_bridge.records import Counters, Limits, News, Program, Report, Request

_TICKS_PER_S = os.sysconf("SC_CLK_TCK")


class Child(Protocol):
    pid: int  # also its process group's; valid until `end`

    def end(self) -> int:
        """Ends it and all that it has started. Returns its status, as subprocess does."""


# Given a command, its standard input and its standard error.
Launch = Callable[[Sequence[str], int, IO[bytes]], Child]


class _Usage(NamedTuple):
    own_cpu_s: float
    cpu_s: float  # with that of the finished traced runs
    resident_bytes: int


class _Process:
    """One life of the solver's process."""

    def __init__(self, launch: Launch) -> None:
        ours, theirs = socket.socketpair()
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 (`end` closes it)
        with theirs:
            command = [sys.executable, "-P", "-m", "qsym_bridge.worker"]
            self._child = launch(command, theirs.fileno(), self._errors)
        self.pid = self._child.pid
        ours.setblocking(False)
        self.channel = Channel(ours)

    def signal(self, number: int) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.pid, number)

    def usage(self) -> _Usage:
        try:
            fields = Path(f"/proc/{self.pid}/stat").read_bytes().rpartition(b")")[2].split()
        except OSError:  # it has died with the process that launched it
            return _Usage(0, 0, 0)
        own_s, runs_s = (sum(map(int, fields[at : at + 2])) / _TICKS_PER_S for at in (11, 13))
        return _Usage(own_s, own_s + runs_s, int(fields[21]) * resource.getpagesize())

    def end(self) -> str:
        """Returns how it ended."""
        status = self._child.end()
        self.channel.socket.close()
        with self._errors:
            self._errors.seek(0)
            last_words = self._errors.read().decode(errors="replace").strip().splitlines()[-1:]
        if last_words:
            return f"it failed with {last_words[0]}"
        if status < 0:
            return f"it was ended by signal {-status} ({signal.strsignal(-status)})"
        return f"it ended with status {status}"


class Solver:
    def __init__(self, program: Program, launch: Launch, limits: Limits | None = None) -> None:
        self.counters = Counters()  # as of the last `poll`
        self.pending = 0  # requests that are not finished, as of the last `poll`
        self._program = program
        self._launch = launch
        self._limits = limits or Limits()
        self._process: _Process | None = None
        self._earlier_cpu_s = 0.0
        self._resumed_s: float | None = None  # None while it is paused
        self._silent_s = 0.0  # up to `_resumed_s`
        self._heard_cpu_s = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def pid(self) -> int | None:
        """None before `start`, and after a failure or `close`."""
        return self._process.pid if self._process else None

    @property
    def cpu_s(self) -> float:
        """All that the solver has used, to the kernel's tick."""
        return self._earlier_cpu_s + (self._process.usage().cpu_s if self._process else 0.0)

    def start(self) -> None:
        """Starts the process, not paused, in place of any earlier one."""
        self.close()
        self._process = _Process(self._launch)
        self._resumed_s = time.monotonic()
        self._process.channel.send(self._program)
        self._process.channel.send(self._limits)

    def close(self) -> None:
        self._end()

    def submit(self, request: Request) -> None:
        if not self.pending:
            self._note_life()
        self._live().channel.send(request)
        self.pending += 1

    def fileno(self) -> int:
        """Readable when `poll` has something to do. It changes with each `start`."""
        return self._live().channel.socket.fileno()

    def pause(self) -> None:
        if self._process and self._resumed_s is not None:
            self._process.signal(signal.SIGSTOP)
            self._silent_s += time.monotonic() - self._resumed_s
            self._resumed_s = None

    def resume(self) -> None:
        if self._process and self._resumed_s is None:
            self._process.signal(signal.SIGCONT)
            self._resumed_s = time.monotonic()

    def wait(self, timeout_s: float) -> None:
        """Returns when `poll` has something to do, or after the time-out."""
        channel = self._live().channel
        events = select.poll()
        events.register(channel.socket, select.POLLIN | select.POLLOUT * channel.has_unsent)
        events.poll(1000 * max(timeout_s, 0))

    def poll(self) -> News:
        if self._process is None:
            return News((), None)
        channel, reports = self._process.channel, []
        channel.flush()
        while isinstance(report := channel.receive(), Report):
            reports.append(report)
            self.counters += report.counters
            self.pending -= report.counters.requests
        if reports:
            self._note_life()
        answers = tuple(report.answer for report in reports if report.answer)
        if channel.is_closed:
            return News(answers, self._end())
        if excess := self._excess():
            self._end()
        return News(answers, excess)

    def _live(self) -> _Process:
        if self._process is None:
            raise RuntimeError("the solver is not started")
        return self._process

    def _note_life(self) -> None:
        self._heard_cpu_s, self._silent_s = self._live().usage().own_cpu_s, 0.0
        if self._resumed_s is not None:
            self._resumed_s = time.monotonic()

    def _excess(self) -> str | None:
        if not self.pending:
            return None
        limits, usage = self._limits, self._live().usage()
        if usage.resident_bytes > limits.memory_mb << 20:
            return f"it was ended for using over {limits.memory_mb} MB"
        running_s = 0.0 if self._resumed_s is None else time.monotonic() - self._resumed_s
        run_s = self._program.time_limit_ms / 1000
        if (
            usage.own_cpu_s - self._heard_cpu_s > limits.silence_cpu_s
            or self._silent_s + running_s > limits.silence_s + run_s
        ):
            return "it was ended for overrunning its time limit"
        return None

    def _end(self) -> str | None:
        if self._process is None:
            return None
        self._earlier_cpu_s = self.cpu_s
        process, self._process, self.pending = self._process, None, 0
        return process.end()
