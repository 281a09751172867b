"""The program's source files, where they are still in their place."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from leofuzz._errors import InputError
from leofuzz._targets.statements import statement_extents
from leofuzz._user_text import read_user_text

_SYSTEM_HEADER = re.compile(r"/usr/(local/)?include/|.*/include/c\+\+/|.*/(clang|gcc)/.*/include/")
_LINE_END = re.compile(r"\r\n?|\n")  # as compilers have it
_LONGEST_QUOTE = 200


def is_system_header(path: str) -> bool:
    return _SYSTEM_HEADER.match(path) is not None


class Sources:
    def __init__(self, paths: Sequence[str]) -> None:
        self._paths = paths
        self.lines = cache(lambda file: _LINE_END.split(text) if (text := self._read(file)) else [])
        self._shifts = cache(self._find_shifts)
        self._extents = cache(lambda file: statement_extents("\n".join(self.lines(file))))

    def _read(self, file: int) -> str:
        """Empty if it cannot be read."""
        path = Path(self._paths[file])
        try:
            return read_user_text(path, "source", keeps_line_ends=True) if path.is_file() else ""
        except (InputError, OSError):
            return ""

    def _find_shifts(self, file: int) -> dict[int, int]:
        ends = enumerate(_LINE_END.findall(self._read(file)), start=2)
        starts = enumerate((after for after, end in ends if end != "\r"), start=2)
        return {line: start for line, start in starts if line != start}

    def compilers_line(self, file: int, line: int) -> int:
        """Of a line as grep and git count them, for which a lone carriage return ends none."""
        return self._shifts(file).get(line, line)

    def statement(self, file: int, line: int) -> Sequence[int]:
        return self._extents(file).get(line, [line])

    def quote(self, file: int, line: int) -> str:
        return "".join(self.lines(file)[line - 1 : line]).strip()[:_LONGEST_QUOTE]
