"""A module of ours in a process of its own, with a socket to us as its standard input."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from signal import SIG_SETMASK, pthread_sigmask

from leofuzz._errors import LeoFuzzError
from leofuzz._program.own_locale import without_pythons_locale
from leofuzz._program.supervisor import Restrictions, SupervisedProcess
from qsym_bridge.channel import Channel

# numpy would start a spinning thread on every core. The program must get the user's environment.
_START = (
    "from leofuzz._threads import load_numpy_without_threads as load; load(); import runpy; "
    "runpy.run_module('{}', run_name='__main__')"
)


class Child:
    """It ends with the thread that started it. Its channel never waits."""

    def __init__(self, module: str, *numbers: int, env: Mapping[str, str] | None = None) -> None:
        self.started_s = time.monotonic()
        command = [sys.executable, "-P", "-X", "utf8", "-c", _START.format(module)]
        command += map(str, numbers)
        env = without_pythons_locale(env or os.environ)
        ours, theirs = socket.socketpair()
        with theirs, ExitStack() as stack:
            stack.enter_context(ours)
            self._errors = stack.enter_context(tempfile.TemporaryFile())
            streams = (theirs.fileno(), subprocess.DEVNULL, self._errors)
            self.process = SupervisedProcess(
                Restrictions(), Path(sys.executable), command, streams=streams, env=env
            )
            self._files = stack.pop_all()
        ours.setblocking(False)
        self.channel = Channel(ours)

    def errors(self) -> str:
        self._errors.seek(0)
        return self._errors.read().decode(errors="replace")

    def end(self) -> str:
        """Returns how it ended."""
        status = self.process.end()
        with self._files:
            last_words = self.errors().strip().splitlines()[-1:]
        return last_words[0] if last_words and status > 0 else f"it ended with status {status}"


def serve_parent(serve: Callable[..., None]) -> None:
    """In the child: calls `serve` with the channel, which waits, and the numbers."""
    pthread_sigmask(SIG_SETMASK, [])
    try:
        serve(Channel(socket.socket(fileno=sys.stdin.fileno())), *map(int, sys.argv[1:]))
    except LeoFuzzError as error:
        sys.exit(" ".join(str(error).split()))  # the parent tells the last line
