"""A suite's raw results: one JSON Lines file, with a `{"name": ..., "value": ...}` on each line.

Lines are only appended, under a lock, so several trials or commands can share a file. A line that a
kill cut short is ignored, and the next writer removes it.
"""

import fcntl
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.errors import BenchmarkError

PUBLISHED = Path(__file__).resolve().with_name("results")


@dataclass(frozen=True)
class ResultFile:
    folder: Path
    suite: str

    @property
    def path(self) -> Path:
        return self.folder / f"{self.suite}.jsonl"

    def report_folder(self) -> Path:
        """For the tables and plots that follow from it."""
        (folder := self.folder / self.suite).mkdir(parents=True, exist_ok=True)
        return folder

    def read(self) -> dict[str, Any]:
        """By name. Where two commands made the same measurement, the first counts."""
        if not self.path.exists():
            return {}
        with self.path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH)
            lines = _without_cut_line(file.read()).splitlines()
        values: dict[str, Any] = {}
        for number, line in enumerate(lines, 1):
            if line.strip():
                values.setdefault(*self._parse(number, line))
        return values

    def add(self, name: str, value: object) -> None:
        line = json.dumps({"name": name, "value": value}).encode() + b"\n"
        self.folder.mkdir(parents=True, exist_ok=True)
        with self.path.open("a+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.seek(0)
            whole = _without_cut_line(file.read())
            file.truncate(len(whole))
            file.write(b"\n" + line if whole and not whole.endswith(b"\n") else line)

    def kept(self, name: str, measure: Callable[[], object]) -> Any:
        """A measurement is made once, so the command resumes."""
        if name not in self.read():
            print(f"measuring {name}", flush=True)
            self.add(name, measure())
        return self.read()[name]

    def _parse(self, number: int, line: bytes) -> tuple[str, Any]:
        try:
            record = json.loads(line)
            return str(record["name"]), record["value"]
        except (ValueError, KeyError, TypeError) as error:
            raise BenchmarkError(
                f"{self.path}:{number} is not a result ({error!r}). "
                "Delete that line and repeat the command."
            ) from error


def _without_cut_line(content: bytes) -> bytes:
    """A last line that lacks only its line break, as an editor may leave it, is whole."""
    last = content.rpartition(b"\n")[2]
    try:
        json.loads(last)
    except ValueError:
        return content.removesuffix(last)
    return content
