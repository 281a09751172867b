"""Names places and quotes their lines, as they were when the program was built."""

from collections import defaultdict
from contextlib import suppress
from functools import cache
from pathlib import Path

from leofuzz._explain.stored import quoted
from leofuzz._static.plan import Plan
from leofuzz._static.sources import Sources


class Quotes:
    def __init__(self, plan: Plan, built_s: float) -> None:
        self._files, self._built_s = plan.files, built_s
        self._sources = Sources(plan.files)
        self._is_unchanged = cache(self._check)
        namesakes = defaultdict(list)
        for file, path in enumerate(plan.files):
            namesakes[path.rpartition("/")[2]].append(file)
        self._stored: dict[int, dict[int, str]] = defaultdict(dict)
        for step in plan.steps:
            for place, text in ((step.location, step.source), (step.branch, step.branch_source)):
                name, _, line = place.rpartition(":")
                if text and line.isdecimal() and len(namesakes[name]) == 1:
                    self._stored[namesakes[name][0]][int(line)] = text

    def place(self, file: int, line: int) -> str:
        return f"{self._files[file].rpartition('/')[2]}:{line}"

    def source(self, file: int, line: int) -> str:
        """Empty if the file is gone or has changed, and the plan does not quote the line."""
        if stored := self._stored[file].get(line):
            return stored
        return self._sources.quote(file, line) if line and self._is_unchanged(file) else ""

    def quoted(self, file: int, line: int) -> str:
        return quoted(self.place(file, line), self.source(file, line))

    def _check(self, file: int) -> bool:
        if stored := self._stored[file]:
            return all(self._sources.quote(file, line) == text for line, text in stored.items())
        with suppress(OSError):
            return Path(self._files[file]).stat().st_mtime <= self._built_s
        return False
