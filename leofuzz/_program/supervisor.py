"""Starts a process under afl_core/supervisor, which restricts it and lets nothing outlive us."""

import errno
import os
import select
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from leofuzz._errors import ToolError
from leofuzz._resources import native_folder
from qsym_bridge.linux import pidfd_open, pidfd_send_signal

Stream = int | IO[bytes]


@dataclass(frozen=True)
class Restrictions:
    file_bytes: int = 0  # 0: no limit
    landlock: int = 0  # its version; 0: the rest is not enforced
    allows_tcp: bool = True
    writable: tuple[str, ...] = ()  # absolute paths


def supervisor_command(
    restrictions: Restrictions, executable: Path, argv: Sequence[str], pid_fd: int = -1
) -> list[str]:
    """For a child of this process. It ends when the thread that started it does."""
    numbers = (
        os.getpid(),
        pid_fd,
        restrictions.file_bytes,
        restrictions.landlock,
        int(restrictions.allows_tcp),
    )
    words = (
        native_folder() / "supervisor",
        *numbers,
        *restrictions.writable,
        "--",
        executable,
        *argv,
    )
    return list(map(str, words))


class SupervisedProcess:
    """`pid` is the process's own and its group's, and stays valid until `end`."""

    def __init__(
        self,
        restrictions: Restrictions,
        executable: Path,
        argv: Sequence[str],
        *,
        streams: tuple[Stream, Stream, Stream],
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
    ) -> None:
        if not os.access(executable, os.X_OK):
            cause = errno.EACCES if executable.exists() else errno.ENOENT
            raise OSError(cause, os.strerror(cause), str(executable))
        reader, writer = os.pipe()
        with os.fdopen(reader, "rb") as pipe:
            with os.fdopen(writer, "wb"):
                self._supervisor = subprocess.Popen(
                    supervisor_command(restrictions, executable, argv, writer),
                    cwd=cwd,
                    env=env,
                    stdin=streams[0],
                    stdout=streams[1],
                    stderr=streams[2],
                    pass_fds=[writer],
                    start_new_session=True,  # Ctrl-C is for us, and we end it
                )
            self.pid = int.from_bytes(pipe.read(), sys.byteorder)
        if not self.pid:
            self._supervisor.wait()
            raise ToolError(f"cannot start {executable}. Check the limit on processes (ulimit -u).")
        self._handle: int | None = None
        with suppress(ProcessLookupError):  # it has killed its supervisor, and died with it
            self._handle = pidfd_open(self.pid)

    def wait(self, timeout_s: float) -> bool:
        """True once the process has ended."""
        if self._handle is None:
            return True
        events = select.poll()
        events.register(self._handle, select.POLLIN)
        return bool(events.poll(1000 * timeout_s))

    def send_signal(self, number: int) -> None:
        if self._handle is not None:
            with suppress(ProcessLookupError):
                pidfd_send_signal(self._handle, number)

    def end(self) -> int:
        """Ends it and all that it has started. Returns its status, as subprocess does."""
        self._supervisor.send_signal(signal.SIGHUP)
        self._supervisor.send_signal(signal.SIGCONT)
        if self._handle is not None:
            os.close(self._handle)
            self._handle = None
        return self._supervisor.wait()

    def close(self) -> None:
        self.end()


def start_own(
    restrictions: Restrictions, command: Sequence[str], stdin: int, stderr: IO[bytes]
) -> SupervisedProcess:
    """For a process of our own that talks through its standard input."""
    return SupervisedProcess(
        restrictions, Path(command[0]), command, streams=(stdin, subprocess.DEVNULL, stderr)
    )
