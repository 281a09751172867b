"""Unified and git diffs, also inside a mail or Markdown."""

import codecs
import os
import re
from dataclasses import dataclass
from pathlib import Path

from unidiff.errors import UnidiffParseError
from unidiff.patch import Hunk as ParsedHunk
from unidiff.patch import PatchSet

from leofuzz._errors import InputError
from leofuzz._targets.pasted import read_tool_output, without_colours

MOST_MIB = 16
_NO_FILE = "/dev/null"
_HUNK = re.compile(r"@@ -\d{1,9}(?:,(\d{1,9}))? \+\d{1,9}(?:,(\d{1,9}))? @@")
_WITHOUT_HUNKS = re.compile(r"(?m)^(?:diff --git |Binary files .* differ$|Only in .*: )")
_STAMP = re.compile(r"\t.*| +\d{4}-\d\d-\d\d \d\d:\d\d.*| +\((?:revision|working copy).*")


@dataclass(frozen=True)
class Row:
    mark: str  # +, - or a space
    text: str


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
    old_path: str | None
    path: str | None  # None if the file is deleted
    hunks: tuple[Hunk, ...]


def _path(header: str) -> str | None:
    name = _STAMP.sub("", header[4:]).strip()
    if len(name) > 1 and name[0] == name[-1] == '"':  # git's octal escapes
        name = os.fsdecode(codecs.escape_decode(os.fsencode(name[1:-1]))[0])
    return None if name == _NO_FILE else re.sub(r"^[abciwo]/", "", name)


def _hunk(parsed: ParsedHunk) -> Hunk:
    rows = (Row(line.line_type, line.value.removesuffix("\n")) for line in parsed)
    return Hunk(
        parsed.source_start + (parsed.source_length == 0),
        parsed.target_start + (parsed.target_length == 0),
        tuple(row for row in rows if row.mark in ("+", "-", " ")),
    )


def _sections(lines: list[str]) -> list[tuple[str, str, list[str]]]:
    """Each file's two names and its hunks. unidiff trips over some of what lies around those."""
    sections: list[tuple[str, str, list[str]]] = []
    for at, line in enumerate(lines):
        is_header = line.startswith("@@ ") and at >= 2 and lines[at - 1].startswith("+++ ")
        if is_header and lines[at - 2].startswith("--- "):
            if sections:
                del sections[-1][2][-2:]
            sections.append((lines[at - 2], lines[at - 1], []))
        if sections:
            sections[-1][2].append(line)
    return sections


def _changed_file(old: str, new: str, body: list[str]) -> ChangedFile:
    starts = [at for at, line in enumerate(body) if _HUNK.match(line)]
    if not starts or starts[0] != 0:
        raise UnidiffParseError(f"{body[0][:80]!r} is no hunk's heading")
    hunks = []
    for start, end in zip(starts, [*starts[1:], len(body)], strict=True):
        rows = [row for row in body[start:end] if not row.startswith("\\ ")]
        counts = _HUNK.match(rows[0])
        assert counts
        # Editors strip the space from an empty row of context, and drop those at the very end.
        rows += [""] * 3
        old_left, new_left, length = int(counts[1] or 1), int(counts[2] or 1), 1
        while (old_left > 0 or new_left > 0) and length < len(rows):
            old_left -= not rows[length].startswith("+")
            new_left -= not rows[length].startswith("-")
            length += 1
        text = [f"{row or ' '}\n" for row in ("--- a", "+++ b", *rows[:length])]
        hunks.append(_hunk(PatchSet(text)[0][0]))
    return ChangedFile(_path(old), _path(new), tuple(hunks))


def parse_diff(text: str) -> list[ChangedFile]:
    """Raises ValueError with what is wrong. Files with no changed line are left out."""
    text = without_colours(text).replace("\xa0", " ")
    if re.search(r"(?m)^@@@ -\d", text):
        raise ValueError("it is the combined diff of a merge; give `git diff BASE HEAD`")
    lines = text.split("\n")
    # As in an indented block of Markdown, or a quoted mail.
    margin = re.search(r"(?m)^([ \t>]{1,16})--- .*\n\1\+\+\+ .*\n\1@@ ", text)
    if margin and not re.search(r"(?m)^\+\+\+ .*\n@@ ", text):
        lines = [line[len(margin[1]) :] for line in lines]
    if not (sections := _sections(lines)) and not _WITHOUT_HUNKS.search(text):
        raise ValueError("it has no `---`, `+++` and `@@` lines; make it with `diff -u` or git")
    if not sections and any(map(_HUNK.match, lines)):
        raise ValueError("its hunks have no `---` and `+++` lines before them")
    files = []
    for old, new, body in sections:
        try:
            files.append(_changed_file(old, new, body))
        except UnidiffParseError as error:
            raise ValueError(
                f"a hunk of {new[4:][:200]} is damaged ({str(error).strip()[:200]}); save the "
                "diff again, without wrapping its lines"
            ) from None
    return files


def read_diff(path: Path) -> list[ChangedFile]:
    try:
        return parse_diff(read_tool_output(path, "the diff", MOST_MIB))
    except ValueError as error:
        raise InputError(f"{path} cannot be read as a diff: {error}.") from None
