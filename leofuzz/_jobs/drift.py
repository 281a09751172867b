"""How far a file's lines have moved since the reporter's version.

A call is a landmark: the next frame says what it calls, so its line can be found again. A
crashing line is none, and is taken to have moved like the landmarks around it.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

NEAR_LINES = 3  # a call as near as this is the reported one, whatever others there are; a guess


@dataclass(frozen=True)
class Landmark:
    line: int  # as reported
    likely: frozenset[int]  # the lines that name its callee
    possible: frozenset[int]  # those, and any that may lead to it in some other way

    @property
    def has_moved(self) -> bool:
        return bool(self.possible) and self.line not in self.possible

    @property
    def shifts(self) -> set[int]:
        return {line - self.line for line in self.likely or self.possible}


class Drift:
    """Of one file."""

    def __init__(self, landmarks: Sequence[Landmark]) -> None:
        moved = {each for each in landmarks if each.has_moved}
        self._votes = Counter(shift for each in moved for shift in each.shifts)
        self._known = {each.line: self._best_shifts(each) for each in moved}
        self._is_reworked = bool(moved) and not set.intersection(*self._known.values())
        shifts = set().union(*self._known.values())
        for each in landmarks:
            if each.line in each.likely and shifts.isdisjoint(each.shifts):
                self._known.setdefault(each.line, {0})
        self.has_moved = bool(moved)
        self.has_landmarks = any(each.possible for each in landmarks)

    def _best_shifts(self, landmark: Landmark) -> set[int]:
        most = max(self._votes[shift] for shift in landmark.shifts)
        best = {shift for shift in landmark.shifts if self._votes[shift] == most}
        nearest = min(map(abs, best))
        return {shift for shift in best if abs(shift) == nearest or nearest > NEAR_LINES}

    def _around(self, line: int) -> tuple[set[int], set[int]]:
        """The shifts of the nearest landmarks. The file's start is one that never moves."""
        above = max((each for each in self._known if each <= line), default=None)
        below = min((each for each in self._known if each >= line), default=None)
        before = {0} if above is None else self._known[above]
        return before, before if below is None else self._known[below]

    def guesses(self, line: int) -> set[int]:
        before, after = self._around(line)
        return {line + shift for shift in before & after or before | after}

    def is_sure_of(self, line: int) -> bool:
        """In a file that was edited in several places, only between landmarks that agree."""
        before, after = self._around(line)
        is_between = any(each >= line for each in self._known) and not before.isdisjoint(after)
        return is_between or not self._is_reworked

    def calls(self, landmark: Landmark) -> set[int]:
        """The lines that may be the landmark's; none if the function has no such call."""
        lines = self.guesses(landmark.line) & landmark.possible
        if landmark.line in landmark.possible - landmark.likely:  # a tail call, or a line off
            near = (line for line in landmark.likely if abs(line - landmark.line) <= NEAR_LINES)
            lines |= {landmark.line, *near}
        return lines or {landmark.line} & landmark.possible
