"""Runs clang for the user, and LLVM's tools for the wrapper."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from leofuzz._errors import ToolError
from leofuzz._wrapper.command import Command


def warn(message: str) -> None:
    print(f"leofuzz-cc: warning: {message}", file=sys.stderr)


class Tools:
    def __init__(
        self,
        command: Command,
        folder: Path | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self._command, self._folder, self._environment = command, folder, environment
        self.bin_folder = command.compiler.parent
        reads_stdin = any(source.is_stdin for source in command.sources)
        self._stdin = sys.stdin.buffer.read() if reads_stdin else None  # it may be compiled twice

    def run_as_asked(self, extra: Sequence[str] = ()) -> int:
        """The user's own command, with the user's streams and make's job server."""
        words = [str(self._command.compiler), *self._command.extended(extra)]
        status = subprocess.run(words, input=self._stdin, close_fds=False, check=False).returncode
        return status if status >= 0 else 128 - status

    def compile(self, arguments: Sequence[str]) -> bytes:
        return self.run(self._command.compiler.name, [*arguments, "-o", "-"], self._stdin or b"")

    def run(
        self,
        name: str,
        arguments: Sequence[str | Path],
        stdin: bytes = b"",
        settings: Mapping[str, str] | None = None,
    ) -> bytes:
        tool = self.bin_folder / name
        try:
            done = subprocess.run(
                [tool, *arguments],
                input=stdin,
                capture_output=True,
                cwd=self._folder,
                env={**(self._environment or os.environ), **(settings or {})},
                close_fds=False,
                check=False,
            )
        except OSError as error:
            raise ToolError(f"cannot run {tool}: {error.strerror}") from None
        if done.returncode != 0:
            reason = done.stderr.decode(errors="replace").strip()[:1000]
            raise ToolError(f"{name} failed: {reason or f'status {done.returncode}'}")
        return done.stdout
