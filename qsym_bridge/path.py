"""One run's path, and the series of queries that looks for an input which leaves it at a goal."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from qsym_bridge.layout import OPS
from qsym_bridge.prover import Verdict
from qsym_bridge.terms import Terms
from qsym_bridge.trace import Event, Trace

_MOST_LOOSE_CONSTRAINTS = 64  # a guess
_WIDENING_ROUNDS = 3  # a guess


@dataclass(frozen=True)
class Solution:
    data: bytes
    is_optimistic: bool


@dataclass(frozen=True)
class _Constraint:
    position: int
    condition: int
    byte_set: int
    is_pin: bool


def _sharing(constraints: Sequence[_Constraint], byte_set: int) -> list[_Constraint]:
    return [constraint for constraint in constraints if constraint.byte_set & byte_set]


def _widened(constraints: Sequence[_Constraint], byte_set: int) -> int:
    for _ in range(_WIDENING_ROUNDS):
        for constraint in _sharing(constraints, byte_set):
            byte_set |= constraint.byte_set
    return byte_set


class Path:
    def __init__(self, trace: Trace, most_terms: int) -> None:
        self.trace = trace
        self._most_terms = most_terms

    @cached_property
    def terms(self) -> Terms:
        return Terms(self.trace)

    @cached_property
    def _constraints(self) -> list[_Constraint]:
        firsts: dict[tuple[int, int], Event] = {}
        for event in self.trace.events("TAKEN", "PIN"):
            firsts.setdefault((event.op, event.condition), event)
        return [
            _Constraint(event.position, term, self.terms.bytes_of(term), op == OPS["PIN"])
            for (op, term), event in firsts.items()
        ]

    def solve(self, goal: Event, ask: Callable[[str], Verdict]) -> Solution | None:
        """A full query has every earlier constraint on the bytes that it may change."""

        def query(constraints: Sequence[_Constraint], free: int) -> Verdict:
            conditions = [goal.condition, *(constraint.condition for constraint in constraints)]
            formula = self.terms.formula(conditions, free, self._most_terms)
            return Verdict(None, is_unknown=True) if formula is None else ask(formula)

        end = bisect_left(self._constraints, goal.position, key=lambda each: each.position)
        earlier, own = self._constraints[:end], self.terms.bytes_of(goal.condition)
        near = _sharing(earlier, own)
        full = query(near, own)
        if full.values is not None:
            return self._solution(full, is_optimistic=False)
        if not near or (alone := query([], own)).values is None:
            return None
        if not full.is_unknown and (wide := _widened(earlier, own)) != own:
            full = query(_sharing(earlier, wide), wide)
            if full.values is not None:
                return self._solution(full, is_optimistic=False)
        # An address or a length may well change without changing the path.
        branches = [each for each in near if not each.is_pin][-_MOST_LOOSE_CONSTRAINTS:]
        loose = query(branches, own) if 0 < len(branches) < len(near) else alone
        return self._solution(alone if loose.values is None else loose, is_optimistic=True)

    def _solution(self, verdict: Verdict, *, is_optimistic: bool) -> Solution:
        data = bytearray(self.trace.data)
        for offset, value in verdict.values or ():
            data[offset] = value
        return Solution(bytes(data), is_optimistic)
