"""Finds a diff's hunks in the program's sources by their text, since their numbers may be off."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from leofuzz._errors import InputError
from leofuzz._listener import Listener
from leofuzz._static.resolve import Resolver
from leofuzz._static.sources import Sources, is_system_header
from leofuzz._targets.diffs import ChangedFile, Hunk

_CODE = re.compile(r"\.(c|cc|cp|cpp|cxx|c\+\+|h|hh|hpp|hxx|h\+\+|inc|inl|ipp|tcc)$", re.IGNORECASE)
_MOST_FUZZ = 2  # rows of context that may differ at each end, as for `patch`


@dataclass(frozen=True)
class PlacedFile:
    change: ChangedFile  # with the hunks that were found, at their lines in the source
    file: int | None  # None if the program has no code from it
    lost: tuple[Hunk, ...] = ()
    is_in_tree: bool = False
    is_unapplied: bool = False

    def new_line(self, old_line: int) -> int | None:
        """None if the patch has removed it."""
        shift = 0
        for hunk in sorted(self.change.hunks, key=lambda each: each.new_start):
            old = hunk.new_start - shift
            for row in hunk.rows:
                if row.mark != "+" and old >= old_line:
                    return None if (row.mark, old) == ("-", old_line) else old_line + shift
                if old > old_line:
                    return old_line + shift
                old += row.mark != "+"
                shift += (row.mark == "+") - (row.mark == "-")
        return old_line + shift


def _squeezed(lines: Sequence[str]) -> list[str]:
    return ["".join(line.split()) for line in lines]


class _Text:
    def __init__(self, lines: Sequence[str]) -> None:
        self._lines = _squeezed(lines)
        self._starts: dict[str, list[int]] = defaultdict(list)
        for at, line in enumerate(self._lines):
            self._starts[line].append(at)

    def find(self, lines: Sequence[str], near: int) -> int | None:
        wanted = _squeezed(lines)
        if self._lines[near - 1 : near - 1 + len(wanted)] == wanted and near <= len(self._lines):
            return near
        if not any(wanted):
            return None
        rarest = min(range(len(wanted)), key=lambda at: len(self._starts.get(wanted[at], ())))
        starts = (at - rarest for at in self._starts.get(wanted[rarest], ()) if at >= rarest)
        fitting = (at + 1 for at in starts if self._lines[at : at + len(wanted)] == wanted)
        return min(fitting, key=lambda line: abs(line - near), default=None)

    def has_old_side(self, hunk: Hunk) -> bool:
        old = hunk.side("-")
        return any(_squeezed(old)) and self.find(old, hunk.old_start) is not None

    def place(self, hunk: Hunk) -> Hunk | None:
        ends = (hunk.rows, reversed(hunk.rows))
        lead, tail = (len(list(takewhile(lambda row: row.mark == " ", rows))) for rows in ends)
        for fuzz in range(_MOST_FUZZ + 1):
            cut = min(fuzz, lead)
            part = replace(hunk, rows=hunk.rows[cut : len(hunk.rows) - min(fuzz, tail)])
            if (start := self.find(part.side("+"), hunk.new_start + cut)) is not None:
                return replace(part, new_start=start)
            if self.has_old_side(hunk):
                break
        return None


def _in_text(change: ChangedFile, file: int | None, lines: Sequence[str]) -> PlacedFile:
    text = _Text(lines)
    placed = {hunk: text.place(hunk) for hunk in change.hunks}
    found = tuple(filter(None, placed.values()))
    lost = tuple(hunk for hunk in change.hunks if placed[hunk] is None)
    is_unapplied = any(map(text.has_old_side, lost))
    return PlacedFile(replace(change, hunks=found), file, lost, bool(found), is_unapplied)


class Placer:
    def __init__(self, resolver: Resolver, bitcode: Path, listener: Listener) -> None:
        self._resolver = resolver
        self._built_at = bitcode.stat().st_mtime
        self._listener = listener
        self._paths = [Path(path) for path in resolver.program.files]
        self._known_paths = set(self._paths)
        own = (path for path in self._paths if not is_system_header(str(path)))
        self._folders = sorted({folder for path in own for folder in path.parents})

    def place(self, changes: Sequence[ChangedFile], diff: Path) -> list[PlacedFile]:
        placed = [
            max(
                self._candidates(change), key=lambda p: (p.is_in_tree, -len(p.lost), p.is_unapplied)
            )
            for change in changes
        ]
        code = [p for p in placed if p.file is not None or _CODE.search(p.change.path or "")]
        unapplied = [each for each in code if each.is_unapplied]
        if unapplied and sum(len(p.lost) for p in code) >= sum(len(p.change.hunks) for p in code):
            raise InputError(
                f"the program's {unapplied[0].change.path} is as it was before {diff}. Apply the "
                "diff and build again; the old bitcode goes with --before."
            )
        if code and not any(each.is_in_tree for each in code):
            why = "is not in" if code[0].file is None else "has other text in"
            raise InputError(
                f"{diff} is for another tree: {code[0].change.path} {why} the program's. Give the "
                "bitcode of the program that it changes, built with the diff applied."
            )
        return placed

    def _candidates(self, change: ChangedFile) -> Iterator[PlacedFile]:
        if change.path is None:
            yield PlacedFile(change, None)
            return
        for file in self._resolver.files_like(change.path):
            yield self._in_program(change, file)
        parts = Path(change.path.replace("\0", "")).parts
        for folder in self._folders if _CODE.search(change.path) else ():
            for path in (folder.joinpath(*parts), folder.joinpath(*parts[1:])):
                if path not in self._known_paths and (lines := Sources([str(path)]).lines(0)):
                    yield _in_text(change, None, lines)
        yield PlacedFile(replace(change, hunks=()), None, change.hunks)

    def _in_program(self, change: ChangedFile, file: int) -> PlacedFile:
        lines, path = self._resolver.sources.lines(file), self._paths[file]
        as_numbered = PlacedFile(change, file, is_in_tree=True)
        if not lines:
            self._listener.warn(f"cannot read {path}, so the diff's line numbers are trusted.")
            return as_numbered
        placed = _in_text(change, file, lines)
        if path.stat().st_mtime > self._built_at:
            self._listener.warn(f"{path} is newer than the bitcode, which must have the diff.")
            return as_numbered if placed.is_unapplied else placed
        return placed
