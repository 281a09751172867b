"""Unified and git diffs, also inside a mail or Markdown."""

import codecs
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from leofuzz._errors import InputError
from leofuzz._targets.saved_diffs import diff_lines
from leofuzz._user_text import read_user_text

MOST_MIB = 16
_NO_FILE = "/dev/null"
_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_STAMP = re.compile(r"\t.*| \d{4}-\d\d-\d\d \d\d:\d\d.*| \((?:revision|working copy).*")
_ABSENT = re.compile(r"\s(1970-01-01|1969-12-31) \d\d:|\s\(nonexistent\)")  # diff -N, svn
_GIT_HEADER = re.compile(
    r"((?:rename|copy) (?:from|to)|(?:new|deleted) file|(?:old|new) mode|(?:dis)?similarity|index"
    r"|GIT binary|Binary files) (.*)"
)
_BINARY = re.compile(r"Binary files (.{1,4096}?) and (.+) differ")
_COMMIT = re.compile(r"(From|commit) [0-9a-f]{7,64}\b")
_MOST_DROPPED = 3  # empty rows of context at a diff's very end, which editors drop


@dataclass(frozen=True)
class Row:
    mark: str  # +, - or a space
    text: str
    has_newline: bool = True


@dataclass(frozen=True)
class Hunk:
    old_start: int  # the line of its first old row; with none, of the one that follows
    new_start: int
    rows: tuple[Row, ...]

    def side(self, mark: str) -> list[str]:
        """The lines before the change, for `-`, or after it, for `+`."""
        return [row.text for row in self.rows if row.mark in (mark, " ")]


@dataclass(frozen=True)
class ChangedFile:
    old_path: str | None  # None if the file is new, or a copy
    path: str | None  # None if the file is deleted
    hunks: tuple[Hunk, ...]  # none for a binary file, or if only its name or mode changes
    is_renamed: bool = False  # the paths also differ in a diff of two folders
    is_binary: bool = False

    @property
    def name(self) -> str:
        return self.path or self.old_path or "?"


def _unquoted(name: str) -> str:
    if len(name) > 1 and name[0] == name[-1] == '"':  # git's octal escapes
        name = os.fsdecode(codecs.escape_decode(os.fsencode(name[1:-1]))[0])
    return name.replace("\0", "")


def _path(header: str) -> str | None:
    name = _unquoted(_STAMP.sub("", header).strip())
    return None if name == _NO_FILE else re.sub(r"^[abciwo]/", "", name)


def _git_file(names: str, headers: dict[str, str]) -> ChangedFile:
    """Where the names are of one length, as they are unless headers give them, a space is safe."""
    middle = len(names) // 2
    old, new = names[:middle], names[middle + 1 :]
    if names[middle : middle + 1] != " " and (pair := re.fullmatch(r'(.+?) ("?b/.+)', names)):
        old, new = pair.groups()
    change = ChangedFile(
        None if "new file" in headers else _path(old),
        None if "deleted file" in headers else _path(new),
        (),
        is_binary="GIT binary" in headers or "Binary files" in headers,
    )
    if "copy to" in headers:
        return replace(change, old_path=None, path=_unquoted(headers["copy to"]))
    if "rename from" in headers and "rename to" in headers:
        old, new = _unquoted(headers["rename from"]), _unquoted(headers["rename to"])
        return replace(change, old_path=old, path=new, is_renamed=True)
    return change


class _Reader:
    def __init__(self, lines: Sequence[str]) -> None:
        self._lines = [*lines, *[""] * _MOST_DROPPED]
        self._at = 0

    def _line(self, ahead: int = 0) -> str:
        return "".join(self._lines[self._at + ahead : self._at + ahead + 1])

    def _is_at_names(self) -> bool:
        starts = ("--- ", "+++ ", "@@ ")
        return all(self._line(ahead).startswith(start) for ahead, start in enumerate(starts))

    def _is_at_file(self) -> bool:
        line = self._line()
        return bool(
            line.startswith("diff --git ") or _BINARY.fullmatch(line) or self._is_at_names()
        )

    def files(self) -> Iterator[ChangedFile]:
        while self._at < len(self._lines):
            if self._is_at_names():
                yield self._with_hunks()
                continue
            line = self._line()
            self._at += 1
            if line.startswith("diff --git "):
                yield from filter(None, [self._after_git_line(line.removeprefix("diff --git "))])
            elif names := _BINARY.fullmatch(line):
                yield ChangedFile(_path(names[1]), _path(names[2]), (), is_binary=True)

    def _after_git_line(self, names: str) -> ChangedFile | None:
        """None for a header with no change, as `git diff -w` and `quilt refresh` leave."""
        headers = {}
        while header := _GIT_HEADER.fullmatch(self._line()):
            headers[header[1]] = header[2]
            self._at += 1
        change = _git_file(names, headers)
        if self._is_at_names():
            told = self._with_hunks()
            is_named = change.is_renamed or "copy to" in headers
            return replace(change, hunks=told.hunks) if is_named else told
        if _HUNK.match(self._line()):
            raise ValueError("its hunks have no `---` and `+++` lines before them")
        if self._line().startswith("--- ") and self._line(1).startswith("+++ "):
            raise _damage(change.name, "it is missing")
        return change if headers.keys() - {"index"} else None

    def _with_hunks(self) -> ChangedFile:
        old, new = self._line()[4:], self._line(1)[4:]
        self._at += 2
        hunks = [self._hunk(new)]
        while not (
            self._at >= len(self._lines) or self._is_at_file() or _COMMIT.match(self._line())
        ):
            if _HUNK.match(self._line()):
                hunks.append(self._hunk(new))
            else:
                self._at += 1
        is_new = _ABSENT.search(old) and not any(hunk.side("-") for hunk in hunks)
        is_gone = _ABSENT.search(new) and not any(hunk.side("+") for hunk in hunks)
        return ChangedFile(
            None if is_new else _path(old), None if is_gone else _path(new), (*hunks,)
        )

    def _hunk(self, name: str) -> Hunk:
        if not (heading := _HUNK.match(self._line())):
            raise _damage(name, f"{self._line()[:80]!r} is no hunk's heading")
        old_start, old_left, new_start, new_left = map(int, heading.groups("1"))
        starts = old_start + (old_left == 0), new_start + (new_left == 0)
        rows: list[Row] = []
        self._at += 1
        while old_left or new_left:
            line = self._line() or " "  # editors strip the space from an empty row of context
            old_left -= line[0] != "+"
            new_left -= line[0] != "-"
            if line[0] not in "+- " or min(old_left, new_left) < 0 or self._at >= len(self._lines):
                raise _damage(
                    name,
                    f"its heading has no room for {line[:80]!r}"
                    if line != " "
                    else "it ends too soon",
                )
            has_newline = not self._line(1).startswith("\\ ")
            rows.append(Row(line[0], line[1:], has_newline))
            self._at += 1 if has_newline else 2
        return Hunk(*starts, tuple(rows))


def _damage(name: str, how: str) -> ValueError:
    return ValueError(
        f"a hunk of {name[:200]} is damaged ({how}); save the diff again, without "
        "wrapping its lines"
    )


def _parse(text: str) -> list[ChangedFile]:
    lines = diff_lines(text)
    if any(line.startswith(("@@@ -", "diff --cc ")) for line in lines):
        raise ValueError("it is the combined diff of a merge; give `git diff BASE HEAD`")
    if files := list(_Reader(lines).files()):
        return files
    if any(map(_HUNK.match, lines)):
        raise ValueError("its hunks have no `---` and `+++` lines before them")
    if not any(re.match(r"Only in .*: |diff --git ", line) for line in lines):
        raise ValueError("it has no `---`, `+++` and `@@` lines; make it with `diff -u` or git")
    return []


def parse_diff(text: str) -> list[ChangedFile]:
    """One entry for each time that it names a file. Raises ValueError with what is wrong."""
    try:
        return _parse(text)
    except ValueError:
        if "\xa0" not in text:
            raise
    return _parse(text.replace("\xa0", " "))  # as copied from a web page


def read_diff(path: Path) -> list[ChangedFile]:
    text = read_user_text(path, "the diff", MOST_MIB, keeps_line_ends=True)
    if not text.strip():
        raise InputError(f"the diff {path} is empty. Check the command that wrote it.")
    try:
        return parse_diff(text)
    except ValueError as error:
        raise InputError(f"{path} cannot be read as a diff: {error}.") from None
