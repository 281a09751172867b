"""The lines with code that a diff's rows lie on, or between."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from leofuzz._jobs.patch.alignment import Line
from leofuzz._jobs.patch.placing import HEADER, PlacedFile
from leofuzz._static.resolve import Resolver
from leofuzz._targets.statements import code_only

_IN_COMMENT = re.compile(r"\s*\*(\s|/|$)")  # a hunk may begin inside one


@dataclass(frozen=True)
class Edit:
    """A run of added and removed rows."""

    span: str  # its lines in the new file, as in 10-12
    added: frozenset[Line] = frozenset()
    neighbours: frozenset[Line] = frozenset()  # in the function that has lost code
    is_elsewhere: bool = False  # it may bear on other lines, as a macro or a declaration does

    @property
    def touched(self) -> frozenset[Line]:
        return self.added | self.neighbours


def _has_code(lines: Sequence[str]) -> bool:
    kept = (line for line in lines if not _IN_COMMENT.match(line) or line.rstrip().endswith(";"))
    return any(map(str.strip, code_only("\n".join(kept))))


def _has_directive(lines: Sequence[str]) -> bool:
    return any(line.lstrip().startswith("#") or line.rstrip().endswith("\\") for line in lines)


class _File:
    def __init__(self, resolver: Resolver, file: int) -> None:
        self._resolver, self._file = resolver, file
        self._lines = resolver.code_lines(file)
        self._with_code = set(self._lines)

    def _statement(self, number: int) -> list[int]:
        statement = self._resolver.sources.statement(self._file, number)
        return [each for each in statement if each in self._with_code]

    def _neighbours(self, start: int, end: int) -> list[int]:
        """The lines with code around a gap, if that is inside a function."""
        resolver, file = self._resolver, self._file
        before = self._lines[: bisect_left(self._lines, start)][-1:]
        if not (after := self._lines[bisect_left(self._lines, end) :][:1]):
            return []
        if before and resolver.subprograms_at(file, *before) & resolver.subprograms_at(
            file, *after
        ):
            return before + after
        between = "\n".join(resolver.sources.lines(file)[end - 1 : after[0]])
        opens_function = re.search(r"(?m)^(\w[^;{]*)?\{", "\n".join(code_only(between)))
        return [] if opens_function else after

    def edit(self, span: str, start: int, added: list[str], removed: list[str]) -> Edit:
        numbers = (number for number, text in enumerate(added, start) if _has_code([text]))
        own = {each for number in numbers for each in self._statement(number)}
        around = self._neighbours(start, start + len(added)) if _has_code(removed) else []
        is_elsewhere = _has_code(added + removed) and not (own or around)
        is_elsewhere |= _has_directive(added + removed)
        return Edit(span, self._placed(own), self._placed(around), is_elsewhere)

    def _placed(self, numbers: Iterable[int]) -> frozenset[Line]:
        return frozenset(Line(self._file, number) for number in numbers)


def edits_of(placed: PlacedFile, resolver: Resolver) -> Iterator[Edit]:
    file = None if placed.file is None else _File(resolver, placed.file)
    may_be_included = placed.is_compiled or (
        placed.is_in_tree and HEADER.search(placed.change.name)
    )
    for hunk in placed.change.hunks:
        start = hunk.new_start
        for is_context, group in groupby(hunk.rows, key=lambda row: row.mark == " "):
            rows = list(group)
            kept = [row.text for row in rows if row.mark != "-"]
            removed = [row.text for row in rows if row.mark == "-"]
            span = f"{start}-{start + len(kept) - 1}" if len(kept) > 1 else str(start)
            if not is_context and file:
                yield file.edit(span, start, kept, removed)
            elif not is_context and may_be_included:
                yield Edit(
                    span, is_elsewhere=_has_code(kept + removed) or _has_directive(kept + removed)
                )
            start += len(kept)
