"""From a diff's rows to the lines that a campaign can aim at."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice

from leofuzz._jobs.labels import Labels
from leofuzz._jobs.placing import PlacedFile
from leofuzz._jobs.record import PatchFacts, Subject
from leofuzz._static.aims import Aim
from leofuzz._static.resolve import Resolution, Resolver, Unresolved
from leofuzz._static.sources import is_system_header
from leofuzz._targets.diffs import Hunk
from leofuzz._targets.statements import code_only

MOST_USES = 20  # of one name
_LONGEST_TABLE = 2000  # lines
_HEADER = re.compile(r"\.h[hpx+]*$", re.IGNORECASE)
_DECLARED = re.compile(r"[\w*&>][\s*&]+(\w++)\s*(?:\[[^\]\n]*+\]\s*)*+[;=:]")
_TABLE = re.compile(r"\b(\w++)\s*(?:\[[^\]\n]*+\]\s*)*+=\s*\{[^;]*+$")
_DEFINE = re.compile(r"\s*#\s*define\s+(\w+)")
_IN_COMMENT = re.compile(r"\s*\*(\s|/|$)")  # a hunk may begin inside one


def _has_code(lines: Sequence[str]) -> bool:
    kept = (line for line in lines if not _IN_COMMENT.match(line) or line.rstrip().endswith(";"))
    return any(map(str.strip, code_only("\n".join(kept))))


def _tokens(lines: Sequence[str]) -> Counter[str]:
    """A change that keeps all of these, by wrapping a value in a check say, loses no code."""
    return Counter(re.findall(r"\w+|[<>=!]=|\S", re.sub(r"//.*|/\*.*", "", "\n".join(lines))))


def _declared(added: Sequence[str], above: Sequence[str]) -> list[str]:
    """The variables and fields that these lines declare, or else the table that they are in."""
    names = _DECLARED.findall("\n".join(code_only("\n".join(added))))
    statement = "\n".join(code_only("\n".join(above))).rpartition(";")[2]
    return names or _TABLE.findall(statement)[:1]


def _changed_macros(hunk: Hunk) -> Iterator[str]:
    for mark in "+-":
        name = None
        for row in (row for row in hunk.rows if row.mark in (mark, " ")):
            name = match[1] if (match := _DEFINE.match(row.text)) else name
            if name and row.mark == mark:
                yield name
            name = name if row.text.rstrip().endswith("\\") else None


@dataclass
class Changes:
    resolver: Resolver
    subjects: list[Subject] = field(default_factory=list)
    aims: list[Aim] = field(default_factory=list)
    _aimed: set[tuple[int, int]] = field(default_factory=set)
    _labels: Labels = field(default_factory=Labels)
    _names: set[str] = field(default_factory=set)  # whose declarations have changed
    _changed: set[str] = field(default_factory=set)
    _reworked: set[str] = field(default_factory=set)

    @property
    def facts(self) -> PatchFacts:
        return PatchFacts(tuple(sorted(self._changed)), tuple(sorted(self._reworked)))

    def add(self, files: Sequence[PlacedFile]) -> None:
        for placed in files:
            name = placed.change.path or placed.change.old_path or "?"
            if placed.file is None:
                why = "the program has no code from it" if placed.change.path else "it is deleted"
                if placed.is_in_tree and _HEADER.search(name):
                    for hunk in placed.change.hunks:
                        added = [row.text for row in hunk.rows if row.mark == "+"]
                        self._names.update(_declared(added, []))
                self.subjects.append(Subject(name, False, remarks=(why,)))
                continue
            for hunk in placed.change.hunks:
                self._add_hunk(name, placed.file, hunk)
            for hunk in placed.lost:
                excuse = "the source does not have this hunk's text"
                self.subjects.append(Subject(f"{name}:{hunk.new_start}", False, excuse=excuse))
        hunks = (hunk for placed in files if placed.is_in_tree for hunk in placed.change.hunks)
        self._add_uses(self._names.union(name for hunk in hunks for name in _changed_macros(hunk)))

    def _add_hunk(self, name: str, file: int, hunk: Hunk) -> None:
        line = hunk.new_start
        for is_context, group in groupby(hunk.rows, key=lambda row: row.mark == " "):
            rows = list(group)
            kept = [row.text for row in rows if row.mark != "-"]
            if not is_context:
                removed = [row.text for row in rows if row.mark == "-"]
                self._add_run(name, file, line, kept, removed if _has_code(removed) else [])
            line += len(kept)

    def _add_run(
        self, name: str, file: int, start: int, added: list[str], removed: list[str]
    ) -> None:
        places = []
        for line, text in enumerate(added, start):
            if _has_code([text]) and (place := self._resolved(file, line)):
                places.append(self._aim(name, line, place))
        if not places and removed:
            for line in self._neighbours(file, start, start + len(added)):
                place = self.resolver.line(file, line)
                places.append(self._aim(name, line, place, "next to removed code"))
        if not places:
            above = self.resolver.sources.lines(file)[max(0, start - _LONGEST_TABLE) : start - 1]
            self._names.update(_declared(added, above) if removed else ())
            span = f"{start}-{start + len(added) - 1}" if len(added) > 1 else start
            why = "comments, declarations, data, or code that is not in this build"
            self.subjects.append(Subject(f"{name}:{span}", False, remarks=(why,)))
        if _tokens(removed) - _tokens(added):
            for function in set(map(self.resolver.function_around, places)):
                self._reworked.update(self._spelled(function))

    def _resolved(self, file: int, line: int) -> Resolution | None:
        try:
            return self.resolver.line(file, line)
        except Unresolved:
            return None

    def _neighbours(self, file: int, start: int, end: int) -> list[int]:
        """The lines with code around a gap, if that is inside a function."""
        resolver, lines = self.resolver, self.resolver.code_lines(file)
        before = max((line for line in lines if line < start), default=None)
        after = min((line for line in lines if line >= end), default=None)
        if after is None:
            return []
        if before and resolver.subprograms_at(file, before) & resolver.subprograms_at(file, after):
            return [before, after]
        between = "\n".join(resolver.sources.lines(file)[end - 1 : after])
        opens_function = re.search(r"(?m)^(\w[^;{]*)?\{", "\n".join(code_only(between)))
        return [] if opens_function else [after]

    def _add_uses(self, names: set[str]) -> None:
        uses: dict[str, list[tuple[int, int]]] = {name: [] for name in sorted(names)}
        for file, path in enumerate(self.resolver.program.files if names else ()):
            source = [] if is_system_header(path) else self.resolver.sources.lines(file)
            for line, text in enumerate(code_only("\n".join(source)), start=1):
                for name in names.intersection(re.findall(r"\w+", text)):
                    uses[name].append((file, line))
        for name, places in uses.items():
            found = (
                (line, place) for file, line in places if (place := self._resolved(file, line))
            )
            for line, place in islice(found, MOST_USES):
                path = self.resolver.program.files[place.file]
                self._aim(path.rpartition("/")[2], line, place, f"uses {name}, which has changed")

    def _spelled(self, place: Resolution) -> Iterator[str]:
        path = self.resolver.program.files[place.file]
        return (f"{posixpath.normpath(path)}:{line}" for line in place.crash_lines)

    def _aim(self, name: str, line: int, place: Resolution, *remarks: str) -> Resolution:
        if (place.file, line) not in self._aimed:
            self._aimed.add((place.file, line))
            label = self._labels.unique(f"{name}:{line}")
            self.subjects.append(Subject(label, remarks=remarks))
            self.aims.append(Aim(label, place))
            self._changed.update(self._spelled(place))
        return place
