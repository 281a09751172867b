"""Lines up two versions of one function, and tells which of the new one's lines differ."""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from enum import IntEnum
from itertools import groupby, takewhile
from typing import NamedTuple

from leofuzz._static.outline import Instruction

_LONGEST_CALL_LINES = 16  # __LINE__ may be that of a macro's last argument; a guess


class Line(NamedTuple):
    file: int
    number: int


class Change(IntEnum):
    """Of two on one line, the greater counts."""

    LAYOUT = 1  # it uses the same field, which has moved in its struct
    GAP = 2  # code before or after it is gone
    CODE = 3


@dataclass(frozen=True)
class Side:
    body: Sequence[Instruction]
    lines: Sequence[Line | None]  # of each instruction; None if it is all in system headers
    name_of: Callable[[str], str]  # for a symbol, what both versions call it


def lines_of(body: Sequence[Instruction], is_own: Callable[[int], bool]) -> list[Line | None]:
    """An instruction with no line goes with the one before it, or in a prologue, after it."""
    own = [next((Line(*at) for at in each.lines if is_own(at[0])), None) for each in body]
    last = next(filter(None, own), None)
    return [last := line or last for line in own]


def _is_near(number: int, line: Line | None) -> bool:
    return line is not None and abs(number - line.number) <= _LONGEST_CALL_LINES


def _shared_length(old: list[object], new: list[object]) -> int:
    return sum(takewhile(bool, map(operator.eq, old, new)))


def _opcodes(old: list[object], new: list[object]) -> Iterator[tuple[str, int, int, int, int]]:
    """difflib's, which takes quadratic time and so is spared the ends that are alike."""
    start = _shared_length(old, new)
    end = _shared_length(old[start:][::-1], new[start:][::-1])
    was, now = old[start : len(old) - end], new[start : len(new) - end]
    yield "equal", 0, start, 0, start
    for tag, a, b, c, d in SequenceMatcher(None, was, now, autojunk=False).get_opcodes():
        yield tag, start + a, start + b, start + c, start + d
    yield "equal", len(old) - end, len(old), len(new) - end, len(new)


class Alignment:
    def __init__(
        self, old: Side, new: Side, spells: Callable[[Line, int], bool], *, with_glue: bool = True
    ) -> None:
        """`spells` says whether a line of the new source has a number in it."""
        self._old, self._new, self._spells, self._with_glue = old, new, spells, with_glue
        self.changes: dict[Line, Change] = {}
        self.links: set[tuple[Line, Line]] = set()  # an old line, and one that has taken its place
        self.removed: set[Line] = set()
        if [each.shape for each in old.body] == [each.shape for each in new.body]:
            self._check({at: at for at in range(len(new.body))})
            if Change.CODE not in self.changes.values():
                return
            self.changes, self.links = {}, set()
        self._check(dict(self._match()))

    def _note(self, at: int, change: Change) -> None:
        if line := self._new.lines[at]:
            self.changes[line] = max(change, self.changes.get(line, change))

    def _link(self, was: int, now: int) -> None:
        if (old := self._old.lines[was]) and (new := self._new.lines[now]):
            self.links.add((old, new))

    def _groups(self, side: Side) -> list[list[int]]:
        kept = (at for at, each in enumerate(side.body) if self._with_glue or not each.is_glue)
        return [list(group) for _, group in groupby(kept, key=side.lines.__getitem__)]

    def _tokens(self, side: Side, groups: list[list[int]]) -> Iterator[object]:
        """What may be a renamed variable, or __LINE__, is left out here and checked later."""
        sides = (self._old, self._new)
        was, now = ({name for each in s.body for _, name in each.variables} for s in sides)
        doubtful = {
            number
            for s in sides
            for each, line in zip(s.body, s.lines, strict=True)
            for number in each.numbers
            if _is_near(number, line)
        }
        for group in groups:
            yield tuple(
                (
                    each.shape,
                    *map(side.name_of, each.symbols),
                    *(name if name in was and name in now else "" for _, name in each.variables),
                    *(None if number in doubtful else number for number in each.numbers),
                )
                for each in map(side.body.__getitem__, group)
            )

    def _match(self) -> Iterator[tuple[int, int]]:
        """The instructions of the lines that are alike. It notes all others as it goes."""
        old, new = self._groups(self._old), self._groups(self._new)
        tokens = (list(self._tokens(self._old, old)), list(self._tokens(self._new, new)))
        for tag, *ends in _opcodes(*tokens):
            was, now = old[ends[0] : ends[1]], new[ends[2] : ends[3]]
            if tag == "equal":
                for pair in zip(was, now, strict=True):
                    yield from zip(*pair, strict=True)
                continue
            self.removed.update(filter(None, (self._old.lines[group[0]] for group in was)))
            for group in now or new[max(ends[2] - 1, 0) : ends[2] + 1]:
                self._note(group[0], Change.CODE if now else Change.GAP)
            for before in was or old[ends[0] : ends[0] + 1]:
                for after in now or new[ends[2] : ends[2] + 1]:
                    self._link(before[0], after[0])

    def _check(self, pairs: dict[int, int]) -> None:
        """Instructions that look alike may yet use other values, or jump elsewhere."""
        matched = set(pairs.values())
        forward: dict[int, int] = {}
        backward: dict[int, int] = {}
        for was, now in pairs.items():
            self._link(was, now)
            old, new = self._old.body[was], self._new.body[now]
            operands = zip(old.operands, new.operands, strict=False)
            variables = zip(old.variables, new.variables, strict=False)
            if (
                list(map(self._old.name_of, old.symbols))
                != list(map(self._new.name_of, new.symbols))
                or any(a in pairs and b in matched and pairs[a] != b for a, b in operands)
                or any(
                    (forward.setdefault(a, b), backward.setdefault(b, a)) != (b, a)
                    for (a, _), (b, _) in variables
                )
                or not self._has_same_numbers(was, now)
            ):
                self._note(now, Change.CODE)
            elif old.offsets != new.offsets:
                self._note(now, Change.CODE if old.layouts == new.layouts else Change.LAYOUT)

    def _has_same_numbers(self, was: int, now: int) -> bool:
        """Or such as have moved with their line."""
        old, new = self._old.lines[was], self._new.lines[now]
        for a, b in zip(self._old.body[was].numbers, self._new.body[now].numbers, strict=False):
            has_moved = old and new and a - old.number == b - new.number and _is_near(b, new)
            if a != b and not (has_moved and new and not self._spells(new, b)):
                return False
        return True
