"""How far a file's lines have moved since the reporter's version.

A call is a landmark: the next frame says what it calls, so its line can be found again. A
crashing line is none, and any line that can hold the fault may be it. Each reported line gets a
shift, and each change of shift down the file is an edit. The cheapest edits are believed.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

NEAR_LINES = 3  # how far an optimiser or a small edit puts a line; a guess
_MOST_SHIFTS = 150  # of one line, the smallest
_FEW_EDITS = 2  # as one line that is off makes
_MARGIN_PER_EDIT, WIDEST_MARGIN = 0.5, 2.0  # guesses
Costs = Mapping[int, float]  # by shift


@dataclass(frozen=True)
class Landmark:
    line: int  # as reported
    likely: frozenset[int]  # the lines that name its callee
    possible: frozenset[int]  # those, and any that may lead to it in some other way

    @property
    def costs(self) -> Costs:
        lines = self.likely | (self.possible & {self.line}) if self.likely else self.possible
        return _shifts_to(lines, self.line)


def _shifts_to(lines: Iterable[int], line: int) -> Costs:
    return dict.fromkeys(sorted((each - line for each in lines), key=abs)[:_MOST_SHIFTS], 0.0)


def _edit_cost(lines: int) -> float:
    return 1 + math.log2(abs(lines)) / 2 if lines else 0


def _onward(before: Costs, shifts: Costs) -> Costs:
    return {s: min(cost + _edit_cost(s - last) for last, cost in before.items()) for s in shifts}


def _cheapest(costs: Costs, margin: float = 0) -> set[int]:
    most = min(costs.values()) + margin + 1e-9
    return {shift for shift, cost in costs.items() if cost <= most}


def margin_for(edits: int) -> float:
    """The more a version differs, the less its cheapest explanation says."""
    return 0 if edits <= _FEW_EDITS else min(WIDEST_MARGIN, _MARGIN_PER_EDIT * edits)


class Drift:
    """Of one file."""

    def __init__(self, landmarks: Iterable[Landmark]) -> None:
        marks = sorted({each for each in landmarks if each.possible}, key=lambda each: each.line)
        self._marks = marks
        self.has_landmarks = bool(marks)
        # The cost of all the edits down to each landmark, and from each to the file's end.
        self._down: list[Costs] = [{0: 0}]
        for each in marks:
            self._down.append(_onward(self._down[-1], each.costs))
        self._up: list[Costs] = [each.costs for each in marks[-1:]]
        for each in marks[-2::-1]:
            self._up.insert(0, _onward(self._up[0], each.costs))
        shifts = [min(_cheapest(self._at(each)), key=abs) for each in marks]
        self.edits = sum(before != after for before, after in pairwise([0, *shifts]))

    def _at(self, landmark: Landmark) -> Costs:
        at = self._marks.index(landmark)
        return {shift: cost + self._up[at][shift] for shift, cost in self._down[at + 1].items()}

    def _around(self, line: int) -> Sequence[Costs]:
        at = sum(each.line <= line for each in self._marks)
        return [self._down[at], *self._up[at : at + 1]]

    def calls(self, landmark: Landmark, margin: float) -> set[int]:
        """The lines that may be the landmark's; none if the function has no such call."""
        if not landmark.possible:
            return set()
        lines = {landmark.line + shift for shift in _cheapest(self._at(landmark), margin)}
        if landmark.line in lines - landmark.likely:  # a tail call, or else a line that is off
            lines |= {line for line in landmark.likely if abs(line - landmark.line) <= NEAR_LINES}
        return lines

    def guesses(self, line: int) -> set[int]:
        """Where a line is if it has moved like a landmark next to it."""
        shifts = {shift for costs in self._around(line) for shift in costs}
        return self.among(line, {line + shift for shift in shifts}, 0)

    def among(self, line: int, candidates: set[int], margin: float) -> set[int]:
        shifts = _shifts_to(candidates, line)
        sides = [_onward(costs, shifts) for costs in self._around(line)]
        costs = {shift: sum(side[shift] for side in sides) for shift in shifts}
        return {line + shift for shift in _cheapest(costs, margin)} if costs else set()
