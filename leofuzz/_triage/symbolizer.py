"""Source lines for addresses, from one llvm-symbolizer that reads the debug information once."""

import json
import os
import posixpath
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from leofuzz._errors import ToolError
from leofuzz._targets.frames import source_name


@dataclass(frozen=True)
class Frame:
    function: str
    file: str  # empty if unknown
    line: int
    column: int


class Symbolizer:
    def __init__(self, tool: Path) -> None:
        self._tool = tool
        self._process: subprocess.Popen[bytes] | None = None
        self.frames = cache(self._look_up)

    def _look_up(self, module: str, offset: int) -> tuple[Frame, ...]:
        """Innermost first, where functions were inlined."""
        if '"' in module and "'" in module:
            return ()
        if self._process is None:
            self._process = subprocess.Popen(
                [self._tool, "--output-style=JSON", "--inlines", "--demangle"],
                env={k: v for k, v in os.environ.items() if k != "DEBUGINFOD_URLS"},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,  # it ends with its input, not with Ctrl-C
            )
        assert self._process.stdin and self._process.stdout
        quote = "'" if '"' in module else '"'
        try:
            self._process.stdin.write(os.fsencode(f"{quote}{module}{quote} {offset:#x}\n"))
            self._process.stdin.flush()
            answer = json.loads(self._process.stdout.readline().decode(errors="replace"))
        except (OSError, ValueError):
            raise ToolError(f"{self._tool} stopped answering. Run `leofuzz doctor`.") from None
        return tuple(
            Frame(
                source_name(entry["FunctionName"]),
                posixpath.normpath(entry["FileName"]) if entry["FileName"] else "",
                entry["Line"],
                entry["Column"],
            )
            for entry in answer.get("Symbol", [])
        )

    def close(self) -> None:
        if self._process:
            self._process.kill()
            self._process.communicate()
