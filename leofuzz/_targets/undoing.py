"""Takes a file's changes back, last first. Hunks are found by their text, as numbers may be off."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from leofuzz._targets.diffs import ChangedFile, Hunk, Row

_MOST_FUZZ = 2  # rows of context that may differ at each end, as for `patch`
_CONTEXT = 3
_MOST_UNREAD_LINES = 1_000_000
_MOST_COMPARED = 4_000_000  # pairs of lines, since difflib's time grows with their number
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_COMPILERS_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")  # clang also ends one at a lone CR


class _Line(NamedTuple):
    text: str | None  # with its end; None in a source that cannot be read
    origin: int | None = None  # its index in the new file; None if only the old one has it


@dataclass(frozen=True)
class Undone:
    hunks: tuple[Hunk, ...]  # the net change, in the compiler's lines
    old_text: str | None
    found: int
    lost: tuple[Hunk, ...]
    is_unapplied: bool  # the text has the old side of a lost hunk
    doubt: int  # how far the hunks were from their lines, and from their text


def squeezed(line: str) -> str:
    return "".join(line.replace("\ufeff", "").split())


_squeezed_line = lru_cache(1 << 16)(squeezed)  # each commit of a series has much the same lines


def _context_at_ends(hunk: Hunk) -> tuple[int, int]:
    ends = (hunk.rows, reversed(hunk.rows))
    lead, tail = (len(list(takewhile(lambda row: row.mark == " ", rows))) for rows in ends)
    return lead, tail


class _Text:
    def __init__(self, lines: Sequence[_Line]) -> None:
        self._lines = [line.text and _squeezed_line(line.text) for line in lines]
        self._starts: dict[str | None, list[int]] = defaultdict(list)
        for at, line in enumerate(self._lines):
            self._starts[line].append(at)

    def _is_at(self, wanted: Sequence[str], start: int) -> bool:
        if not 1 <= start <= len(self._lines) + 1 - len(wanted):
            return False
        return all(self._lines[at] in (line, None) for at, line in enumerate(wanted, start - 1))

    def _find(self, lines: Sequence[str], near: int) -> int | None:
        wanted = list(map(squeezed, lines))
        if self._is_at(wanted, near):
            return near
        if not any(wanted):
            return None
        rarest = min(range(len(wanted)), key=lambda at: len(self._starts.get(wanted[at], ())))
        starts = (at + 1 - rarest for at in self._starts.get(wanted[rarest], ()))
        nearest = sorted(starts, key=lambda line: abs(line - near))
        return next((start for start in nearest if self._is_at(wanted, start)), None)

    def has_old_side(self, hunk: Hunk) -> bool:
        old = hunk.side("-")
        is_telling = any(map(squeezed, old)) and None not in self._starts
        return is_telling and self._find(old, hunk.old_start) is not None

    def _only_seems_applied(self, hunk: Hunk) -> bool:
        """Lines removed at a file's end or start leave a new side that the old text has too."""
        (lead, tail), old, new = _context_at_ends(hunk), hunk.side("-"), hunk.side("+")
        if len(old) <= len(new) or bool(lead) == bool(tail) or None in self._starts:
            return False
        start = hunk.new_start - (0 if lead else len(old) - len(new))
        return self._is_at(list(map(squeezed, old)), start)

    def place(self, hunk: Hunk, offset: int) -> Hunk | None:
        lead, tail = _context_at_ends(hunk)
        for fuzz in range(_MOST_FUZZ + 1):
            cut = min(fuzz, lead)
            part = replace(hunk, rows=hunk.rows[cut : len(hunk.rows) - min(fuzz, tail)])
            if hunk.side("+") and not part.side("+"):
                break
            if (start := self._find(part.side("+"), hunk.new_start + cut + offset)) is not None:
                part = replace(part, old_start=hunk.old_start + cut, new_start=start)
                return None if self._only_seems_applied(part) else part
            if self.has_old_side(hunk):
                break
        return None


class _Undoing:
    def __init__(self, lines: list[_Line]) -> None:
        self.new, self.lines = list(lines), lines
        self.lost: list[Hunk] = []
        self.found, self.doubt, self.is_unapplied = 0, 0, False
        self._end = "\r\n" if lines and (lines[0].text or "").endswith("\r\n") else "\n"

    def undo(self, step: ChangedFile) -> None:
        text, offset = _Text(self.lines), 0
        added: set[int] = set()
        removed: dict[int, list[_Line]] = defaultdict(list)
        for hunk in step.hunks:
            placed = text.place(hunk, offset)
            rows = list(_at_lines(placed)) if placed else []
            if not placed or any(at in added for at, row in rows if row.mark == "+"):
                self.lost.append(hunk)
                self.is_unapplied |= text.has_old_side(hunk)
                continue
            offset = placed.new_start - hunk.new_start - (placed.old_start - hunk.old_start)
            self.found += 1
            self.doubt += abs(offset) + len(hunk.rows) - len(placed.rows)
            added.update(at for at, row in rows if row.mark == "+")
            for at, row in rows:
                line = row.text + self._end * row.has_newline
                if row.mark == "-":
                    removed[at].append(_Line(line))
                else:
                    self._learn(at, line)
        kept = [[] if at in added else [line] for at, line in enumerate(self.lines)]
        lines = (
            line for at, own in enumerate([*kept, []]) for line in (*removed.get(at, ()), *own)
        )
        self.lines = list(lines)

    def _learn(self, at: int, text: str) -> None:
        if (line := self.lines[at]).text is None and line.origin is not None:
            self.lines[at] = self.new[line.origin] = _Line(text, line.origin)

    def rows(self) -> Iterator[Row | None]:
        """The whole file. None is a line that is unchanged and unknown."""
        passed = 0
        for line in [*self.lines, _Line("", len(self.new))]:
            if line.origin is None:
                yield from _rows("-", line)
                continue
            for each in self.new[passed : line.origin]:
                yield from _rows("+", each)
            passed = line.origin + 1
            yield from [None] if line.text is None else _rows(" ", line)


def _at_lines(hunk: Hunk) -> Iterator[tuple[int, Row]]:
    """Each row with its index in the new file; a removed one with that of the line after it."""
    at = hunk.new_start - 1
    for row in hunk.rows:
        yield at, row
        at += row.mark != "-"


def _rows(mark: str, line: _Line) -> Iterator[Row]:
    for text in _COMPILERS_LINE.findall(line.text or ""):
        yield Row(mark, text.rstrip("\r\n"), text.endswith(("\r", "\n")))


def _least(rows: Sequence[Row]) -> Iterator[Row]:
    """Without the lines that one commit removed and another put back."""
    old, new = ([replace(r, mark=" ") for r in rows if r.mark != other] for other in "+-")
    if old == new or len(old) * len(new) > _MOST_COMPARED:
        yield from new if old == new else rows
        return
    for tag, i, j, k, m in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if tag == "equal":
            yield from new[k:m]
        else:
            yield from (replace(row, mark="-") for row in old[i:j])
            yield from (replace(row, mark="+") for row in new[k:m])


def _spans(rows: Sequence[Row | None]) -> list[range]:
    """Of the changed rows, with their context."""
    spans: list[range] = []
    for at in (at for at, row in enumerate(rows) if row and row.mark != " "):
        before = list(takewhile(bool, reversed(rows[max(at - _CONTEXT, 0) : at])))
        start, end = at - len(before), at + len(list(takewhile(bool, rows[at : at + _CONTEXT + 1])))
        if spans and start <= spans[-1].stop:
            start = spans.pop().start
        spans.append(range(start, end))
    return spans


def _hunks(rows: Sequence[Row | None]) -> Iterator[Hunk]:
    added = removed = 0
    for span in _spans(rows):
        own = tuple(filter(None, rows[span.start : span.stop]))
        yield Hunk(span.start + 1 - added, span.start + 1 - removed, own)
        added += sum(row.mark == "+" for row in own)
        removed += sum(row.mark == "-" for row in own)


def _unread(steps: Sequence[ChangedFile]) -> list[_Line]:
    hunks = [hunk for step in steps for hunk in step.hunks]
    last = max((hunk.new_start for hunk in hunks), default=0)
    count = min(last + sum(len(hunk.rows) for hunk in hunks), _MOST_UNREAD_LINES)
    return [_Line(None, index) for index in range(count)]


def undo(steps: Sequence[ChangedFile], text: str | None) -> Undone:
    """`steps` are oldest first. Without the file's text, their line numbers are trusted."""
    lines = [_Line(line, index) for index, line in enumerate(_LINE.findall(text or ""))]
    state = _Undoing(_unread(steps) if text is None else lines)
    for step in reversed(steps):
        state.undo(step)
    rows = list(state.rows())
    for span in reversed(_spans(rows)) if len(steps) > 1 else ():
        rows[span.start : span.stop] = _least(list(filter(None, rows[span.start : span.stop])))
    ended = [line.text or "" for line in state.lines]
    ended[:-1] = (line if line.endswith("\n") else f"{line}\n" for line in ended[:-1])
    old_text = None if text is None else "".join(ended)
    hunks = () if old_text is not None and old_text == text and state.found else tuple(_hunks(rows))
    return Undone(hunks, old_text, state.found, tuple(state.lost), state.is_unapplied, state.doubt)
