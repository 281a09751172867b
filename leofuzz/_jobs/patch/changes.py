"""From what has changed to a campaign's targets. The diff names and orders them."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest

from leofuzz._jobs.labels import Labels
from leofuzz._jobs.patch.alignment import Change, Line
from leofuzz._jobs.patch.differences import ChangedFunction, Differences
from leofuzz._jobs.patch.edits import Edit, edits_of
from leofuzz._jobs.patch.facts import PatchFacts
from leofuzz._jobs.patch.placing import SOURCE, PlacedFile
from leofuzz._jobs.record import Subject
from leofuzz._static import names
from leofuzz._static.expected_crash import Spot
from leofuzz._static.resolve import Resolver
from leofuzz._static.resolved_targets import ResolvedTarget

MOST_OUTSIDE = 200  # targets that are not in the diff, such as a macro's uses
_NEAR_LINES = 30  # a guess
WHOLE_PROGRAM = "the whole program"
_REMARKS = {
    Change.CODE: "",
    Change.GAP: "next to removed code",
    Change.LAYOUT: "uses a struct that has changed",
}


@dataclass(frozen=True)
class _Target:
    line: Line
    remark: str


class Changes:
    def __init__(
        self,
        resolver: Resolver,
        placed: Sequence[PlacedFile],
        differences: Differences | None,
        gaps: Sequence[str] = (),
    ) -> None:
        """Where the old program is missing, or has gaps, the diff is believed."""
        self._resolver, self._labels = resolver, Labels()
        self.subjects: list[Subject] = []
        self.resolved: list[ResolvedTarget] = []
        self._changed: set[str] = set()
        self._reworked: set[str] = set()
        self._foreign: list[str] = []
        self._over_limit = 0
        self._near: dict[int, set[int]] = defaultdict(set)
        edits = [list(edits_of(each, resolver)) for each in placed]
        self._touched = {line for edit in chain(*edits) for line in edit.touched}
        targets = self._found(differences) if differences else {}
        for each, own in zip(placed, edits, strict=True):
            doubts = [gap for gap in gaps if posixpath.basename(each.change.name) in gap]
            if is_guess := differences is None or bool(doubts):
                targets = self._guessed(own) | targets
            self._add_file(each, own, targets, is_guess=is_guess)
            if doubts and not each.is_compiled:
                self._target_whole_program(doubts[0])
        for line, remark in sorted(targets.items()):
            self._add_target(posixpath.basename(resolver.program.files[line.file]), line, remark)
        if self._over_limit:
            excuse = f"at most {MOST_OUTSIDE} lines outside the diff are targets"
            self.subjects.append(Subject(f"{self._over_limit:,} more lines", False, excuse=excuse))
        if differences and differences.has_unplaced and not self.resolved:
            self._target_whole_program(
                "a library, an object or the list of constructors has changed"
            )
        if differences and gaps and not self.resolved:
            self._target_whole_program(gaps[0])

    @property
    def facts(self) -> PatchFacts:
        changed, reworked = tuple(sorted(self._changed)), tuple(sorted(self._reworked))
        return PatchFacts(changed, reworked, foreign=tuple(self._foreign))

    @property
    def surroundings(self) -> tuple[Spot, ...]:
        """The lines near each target in its function, where its fault is likeliest to show."""
        return tuple(Spot(file, tuple(sorted(lines))) for file, lines in self._near.items())

    def _target_whole_program(self, why: str) -> None:
        """For a change that has no line."""
        if not any(target.text == WHOLE_PROGRAM for target in self.resolved):
            entry = self._resolver.function(
                self._resolver.named(self._resolver.program.entry_symbol)
            )
            self.subjects.append(Subject(WHOLE_PROGRAM, remarks=(why,)))
            self.resolved.append(
                ResolvedTarget(WHOLE_PROGRAM, self._resolver.line(entry.file, entry.line))
            )

    def _guessed(self, edits: Sequence[Edit]) -> dict[Line, str]:
        return {
            line: "" if edit.added else _REMARKS[Change.GAP]
            for edit in sorted(edits, key=lambda each: bool(each.added))
            for line in edit.added or edit.neighbours
        }

    def _found(self, differences: Differences) -> dict[Line, str]:
        found = [list(self._in_function(each)) for each in differences.functions]
        if not any(found):  # a struct that is laid over the input may be all that has changed
            found = [
                [_Target(line, _REMARKS[Change.LAYOUT]) for line in each.lines]
                for each in differences.functions
            ]
        inside = {t.line: t.remark for t in chain(*found) if t.line in self._touched}
        turns = zip_longest(*([t for t in each if t.line not in inside] for each in found))
        outside = {target.line: target.remark for target in chain(*turns) if target}
        self._over_limit = max(len(outside) - MOST_OUTSIDE, 0)
        return inside | dict(islice(outside.items(), MOST_OUTSIDE))

    def _in_function(self, function: ChangedFunction) -> Iterator[_Target]:
        """An edit, such as a first early return, also changes the glue on other lines."""
        is_edited = not self._touched.isdisjoint(function.lines)
        for line, change in function.lines.items():
            if line in self._touched:
                yield _Target(line, _REMARKS[Change.CODE if change is Change.LAYOUT else change])
            elif change is not Change.LAYOUT and (line in function.essential or not is_edited):
                yield _Target(line, _REMARKS[change] or "compiles to other code now")
        for line, name in function.data.items():
            if line not in self._touched or line not in function.lines:
                yield _Target(line, f"uses {name}, which has changed")

    def _add_file(
        self, placed: PlacedFile, edits: Sequence[Edit], targets: dict[Line, str], *, is_guess: bool
    ) -> None:
        """Takes its lines out of `targets`."""
        name = placed.change.name
        if placed.file is None:
            if placed.change.path and SOURCE.search(name) and not placed.is_compiled:
                self._foreign.append(name)
            why = "it has no code of its own" if placed.change.path else "it is deleted"
            self.subjects.append(Subject(name, False, remarks=(why,)))
        for edit in edits:
            lines = sorted(edit.touched.intersection(targets))
            for line in lines:
                self._add_target(name, line, targets.pop(line))
            if is_guess and edit.is_elsewhere:
                self._target_whole_program(f"{name}:{edit.span} may change code anywhere")
            if placed.file is not None and not lines and not self._has_target(edit):
                why = "these lines have no code, or the same as before"
                self.subjects.append(Subject(f"{name}:{edit.span}", False, remarks=(why,)))
        for hunk in placed.lost if is_guess and placed.file is not None else ():
            excuse = "the source does not have this hunk's text"
            self.subjects.append(Subject(f"{name}:{hunk.new_start}", False, excuse=excuse))
            self._target_whole_program(f"a hunk of {name} was not found")

    def _has_target(self, edit: Edit) -> bool:
        return any(self._spelled(*line) in self._changed for line in edit.touched)

    def _spelled(self, file: int, number: int) -> str:
        return f"{posixpath.normpath(self._resolver.program.files[file])}:{number}"

    def _add_target(self, name: str, line: Line, remark: str) -> None:
        resolver = self._resolver
        place, label = resolver.line(*line), self._labels.unique(f"{name}:{line.number}")
        function = resolver.program.subprograms[min(resolver.subprograms_at(*line))]
        remarks = (f"in {names.qualified(function)}", *filter(None, [remark]))
        self.subjects.append(Subject(label, remarks=remarks, place=self._spelled(*line)))
        self.resolved.append(ResolvedTarget(label, place))
        self._changed.update(self._spelled(line.file, each) for each in place.crash_lines)
        around = resolver.function_around(place)
        self._reworked.update(self._spelled(around.file, each) for each in around.crash_lines)
        near = (each for each in around.crash_lines if abs(each - line.number) <= _NEAR_LINES)
        self._near[around.file].update(near)
