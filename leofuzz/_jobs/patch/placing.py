"""Finds the files that a diff names in the program's tree, and their net change."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from leofuzz._build.plugins import NO_PLUGINS, Plugins
from leofuzz._errors import InputError
from leofuzz._listener import Listener
from leofuzz._static.resolve import Resolver, likeness
from leofuzz._static.sources import is_system_header
from leofuzz._targets.diffs import MOST_MIB, ChangedFile, Hunk
from leofuzz._targets.series import History, contradictions, histories
from leofuzz._targets.undoing import undo
from leofuzz._wrapper.compilation import checksum

SOURCE = re.compile(r"\.(c|cc|cp|cpp|cxx|c\+\+)$", re.IGNORECASE)
HEADER = re.compile(r"\.(h|hh|hpp|hxx|h\+\+|def|inc|inl|ipp|tcc|tpp)$", re.IGNORECASE)


@dataclass(frozen=True)
class PlacedFile:
    change: ChangedFile  # the net change of the hunks that were found, at the compiler's lines
    file: int | None  # None if the program has no code from it
    lost: tuple[Hunk, ...] = ()
    is_in_tree: bool = False
    is_unapplied: bool = False
    is_compiled: bool = False  # the program has code from it, or one of its compiles read it
    is_stale: bool = False  # it has the diff, and the program was compiled from another text
    source: Path | None = None  # where it is, or was until it was deleted
    old_source: Path | None = None  # where it was, if it is renamed
    old_text: bytes | None = None  # with the hunks that were found undone


class _Attempt(NamedTuple):
    placed: PlacedFile
    history: History
    found: int  # hunks
    doubt: int


def source_text(path: Path) -> str | None:
    """With its own line ends. None if it cannot be read."""
    try:
        is_fit = path.is_file() and path.stat().st_size <= 4 * MOST_MIB << 20
        return os.fsdecode(path.read_bytes()) if is_fit else None
    except (OSError, ValueError):
        return None


def _shared_parts(path: Path, name: str) -> int:
    parts = list(Path(name).parts)
    return min(likeness(list(path.parts), parts), len(parts))


def _root(path: Path, name: str) -> Path:
    return path.parents[min(max(_shared_parts(path, name), 1), len(path.parents)) - 1]


def _attempt(history: History, path: Path | None, text: str | None) -> _Attempt:
    undone = undo(history.steps, text)
    placed = PlacedFile(
        replace(history.outline, hunks=undone.hunks),
        None,
        undone.lost,
        is_in_tree=path is not None and bool(undone.found or not undone.lost),
        is_unapplied=undone.is_unapplied,
        source=path,
        old_text=None if undone.old_text is None else os.fsencode(undone.old_text),
    )
    if path and placed.change.is_renamed:
        placed = replace(placed, old_source=_root(path, history.name) / history.old_name)
    return _Attempt(placed, history, undone.found, undone.doubt)


class Placer:
    def __init__(
        self, resolver: Resolver, bitcode: Path, listener: Listener, plugins: Plugins = NO_PLUGINS
    ) -> None:
        self._resolver = resolver
        self._built_at = bitcode.stat().st_mtime
        self._listener = listener
        self._text = cache(source_text)
        self._files = {Path(path): file for file, path in enumerate(resolver.program.files)}
        made = plugins.provenance_with(bitcode)
        compilations = made.compilations if made else []
        self._checksums = made.files_read(lambda path: Path(os.path.normpath(path))) if made else {}
        self._compiled = {*self._files, *self._checksums}
        self._by_name = defaultdict[str, list[Path]](list)
        for path in sorted(self._compiled):
            self._by_name[path.name].append(path)
        own = [path for path in self._compiled if not is_system_header(str(path))]
        own += [Path(each.folder, "file") for each in compilations]
        self._folders = sorted({folder for path in own for folder in path.parents}, reverse=True)

    def place(self, changes: Sequence[ChangedFile], diff: Path) -> list[PlacedFile]:
        """One for each file. `git log` has the newest commit first, so both orders are tried."""
        orders = [histories(changes)]
        if any(len(each.steps) > 1 for each in histories(changes[::-1]) + orders[0]):
            orders.append(histories(changes[::-1]))
        tried = ([self._best(history) for history in order] for order in orders)
        attempts = min(tried, key=self._misfit)
        self._check(attempts, diff)
        for placed in (each.placed for each in attempts if each.placed.is_compiled):
            if placed.old_text is None and self._text(placed.source) is None:
                self._listener.warn(
                    f"cannot read {placed.source}, so the diff's line numbers are trusted."
                )
            elif self._is_newer(placed.source) and not placed.is_stale:
                self._listener.warn(
                    f"{placed.source} is newer than the bitcode, which must have the diff."
                )
        roots = [_root(p.source, h.name) for p, h, *_ in attempts if p.source and p.is_compiled]
        return [
            placed if placed.change.path else replace(placed, source=self._former(history, roots))
            for placed, history, *_ in attempts
            if placed.change.path or placed.change.old_path
        ]

    def _misfit(self, attempts: Sequence[_Attempt]) -> tuple[int, ...]:
        return (
            contradictions([each.history for each in attempts]),
            -sum(each.found for each in attempts),
            len(attempts),
            sum(each.doubt for each in attempts),
        )

    def _is_newer(self, path: Path | None) -> bool:
        if path is None or self._text(path) is None:
            return False
        if path in self._checksums:
            return checksum(path) != self._checksums[path]
        return path.stat().st_mtime > self._built_at

    def _may_be_compiled(self, placed: PlacedFile) -> bool:
        """Debug information does not name a header that has only macros."""
        is_header = HEADER.search(placed.change.name)
        return placed.is_compiled or bool(is_header and not self._checksums)

    def _check(self, attempts: Sequence[_Attempt], diff: Path) -> None:
        own = [each for each in attempts if self._may_be_compiled(each.placed)]
        unapplied = [each.placed for each in own if each.placed.is_unapplied]
        if unapplied and sum(len(each.placed.lost) - each.found for each in own) >= 0:
            raise InputError(
                f"the program's {unapplied[0].change.path} is as it was before {diff}. Apply the "
                "diff and build again; the old bitcode goes with --before."
            )
        code = [
            placed
            for placed, *_ in attempts
            if (path := placed.change.path)
            and (placed.is_compiled or SOURCE.search(path) or HEADER.search(path))
        ]
        is_here = any(p.is_in_tree or (p.source and not p.is_compiled) for p in code)
        has_tree = any(path.is_file() for path in self._compiled if not is_system_header(str(path)))
        if code and has_tree and not is_here:
            why = "has other text in" if code[0].is_compiled else "is not in"
            raise InputError(
                f"{diff} is for another tree: {code[0].change.path} {why} the program's. Give the "
                "bitcode of the program that it changes, built with the diff applied."
            )

    def _best(self, history: History) -> _Attempt:
        if history.outline.path is None:
            return _attempt(history, None, "")
        own = [self._in_program(history, path) for path in self._namesakes(history)]
        others = [_attempt(history, path, self._text(path)) for path in self._in_tree(history)]
        if own or others:
            return max(own + others, key=lambda each: self._fit(each, others))
        attempt = _attempt(history, None, None)
        change, lost = attempt.placed.change, attempt.placed.change.hunks + attempt.placed.lost
        return attempt._replace(placed=PlacedFile(replace(change, hunks=()), None, lost))

    def _fit(self, attempt: _Attempt, others: Sequence[_Attempt]) -> tuple[int, ...]:
        placed, history = attempt.placed, attempt.history
        assert placed.source
        text, shared = self._text(placed.source), _shared_parts(placed.source, history.name)
        is_whole_name = shared == len(Path(history.name).parts)
        # The build may have compiled a copy of the file.
        is_copy = any(self._text(each.placed.source) == text for each in others)
        # In a diff of two folders, the program may be from the old one.
        is_old = is_whole_name and placed.is_unapplied and history.name != history.outline.path
        is_meant = placed.is_compiled and (is_whole_name or is_copy)
        return (
            is_meant and is_old,
            placed.is_in_tree and text is not None,
            -len(placed.lost) if placed.is_in_tree and text is not None else 0,
            is_meant,
            shared,
            placed.is_compiled,
            placed.is_unapplied,
        )

    def _namesakes(self, history: History) -> list[Path]:
        files = self._resolver.files_like(history.outline.name)
        paths = [Path(self._resolver.program.files[file]) for file in files]
        return list(dict.fromkeys(paths + self._by_name.get(Path(history.name).name, [])))

    def _in_tree(self, history: History) -> Iterator[Path]:
        parts = Path(history.outline.name).parts
        paths = (f.joinpath(*each) for each in (parts, parts[1:]) for f in self._folders if each)
        for path in dict.fromkeys(paths):
            if path not in self._compiled and os.path.isfile(path):  # noqa: PTH113, never raises
                yield path

    def _former(self, history: History, roots: Sequence[Path]) -> Path | None:
        """A deleted file's path. `roots` are the folders in which the diff's other files are."""
        source_folders = {path.parent for path in self._compiled if SOURCE.search(path.name)}
        paths = (folder / history.old_name for folder in reversed(self._folders))
        guesses = (path for path in paths if path.parent in source_folders)
        return roots[0] / history.old_name if roots else next(guesses, None)

    def _in_program(self, history: History, path: Path) -> _Attempt:
        attempt = _attempt(history, path, self._text(path))
        if attempt.placed.is_unapplied and self._is_newer(path):  # as after `git stash`
            attempt = _attempt(history, path, None)
        placed = replace(attempt.placed, file=self._files.get(path), is_compiled=True)
        is_stale = path in self._checksums and placed.old_text is not None and self._is_newer(path)
        return attempt._replace(placed=replace(placed, is_stale=is_stale))
