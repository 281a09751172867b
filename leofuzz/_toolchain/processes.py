"""Runs LLVM's tools, so that another thread can end those that are no longer needed."""

import os
import signal
import subprocess
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from pathlib import Path


def _end(process: subprocess.Popen[str]) -> None:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGTERM)  # with the linker that it may have started


class ToolProcesses:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running: set[subprocess.Popen[str]] = set()
        self._is_cancelled = False

    def run(
        self,
        command: Sequence[str | Path],
        settings: Mapping[str, str] | None = None,
        cwd: Path | None = None,
    ) -> subprocess.CompletedProcess[str]:
        with self._lock:
            self._raise_if_cancelled()
            process = subprocess.Popen(
                command,
                cwd=cwd,
                env={**os.environ, "LC_ALL": "C", **(settings or {})},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
                errors="replace",
                process_group=0,
            )
            self._running.add(process)
        with process:
            try:
                output, errors = process.communicate()
            except BaseException:
                _end(process)
                raise
            finally:
                with self._lock:
                    self._running.remove(process)
        self._raise_if_cancelled()
        return subprocess.CompletedProcess(command, process.returncode, output, errors)

    def _raise_if_cancelled(self) -> None:
        if self._is_cancelled:
            raise CancelledError

    def cancel(self) -> None:
        """Each `run`, now or later, raises CancelledError."""
        with self._lock:
            self._is_cancelled = True
            for process in self._running:
                _end(process)
