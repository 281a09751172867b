"""One run's path, and the series of queries that looks for an input which leaves it at a goal."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import or_

from qsym_bridge.layout import OPS
from qsym_bridge.prover import Verdict
from qsym_bridge.terms import Terms
from qsym_bridge.trace import Event, Trace

# Guesses. A widened query is large and seldom succeeds, so it gets a part of the limit on terms.
_MOST_LOOSE_CONSTRAINTS = 64
_WIDENING_ROUNDS = 3
_WIDE_DIVISOR = 8


@dataclass(frozen=True)
class Solution:
    data: bytes
    changed: frozenset[int]  # offsets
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
    def __init__(self, trace: Trace) -> None:
        self.trace = trace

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

    def solve(self, goal: Event, ask: Callable[[str], Verdict], most_terms: int) -> Solution | None:
        """A full query has every earlier constraint on the bytes that it may change."""

        def query(constraints: Sequence[_Constraint], free: int, divisor: int = 1) -> Verdict:
            conditions = [goal.condition, *(constraint.condition for constraint in constraints)]
            formula = self.terms.formula(conditions, free, most_terms // divisor)
            return Verdict(None, is_unknown=True) if formula is None else ask(formula)

        own = self.terms.bytes_of(goal.condition)
        end = bisect_left(self._constraints, goal.position, key=lambda each: each.position)
        earlier = self._constraints[:end]
        # A field that the path has compared equal seldom can change, and z3 is slow to see that.
        unfixed = own & ~self._fixed(_sharing(earlier, own))
        if unfixed not in (0, own):
            full = query(_sharing(earlier, unfixed), unfixed)
            if full.values is not None:
                return self._solution(full, is_optimistic=False)
        # Alone it is cheap, often impossible, and the same question in many traces.
        alone = query([], own)
        if alone.is_unknown:  # often a product of several fields, which is linear in each
            own = self.terms.last_field(own)
            alone = query([], own)
        if alone.values is None:
            return None
        near = _sharing(earlier, own)
        full = query(near, own) if near else alone
        if full.is_unknown and (field := self.terms.last_field(own)) != own:
            full = query(_sharing(earlier, field), field)
        elif full.values is None and (wide := _widened(earlier, own)) != own:
            full = query(_sharing(earlier, wide), wide, _WIDE_DIVISOR)
        if full.values is not None:
            return self._solution(full, is_optimistic=False)
        # An address or a length may well change without changing the path.
        branches = [each for each in near if not each.is_pin][-_MOST_LOOSE_CONSTRAINTS:]
        loose = query(branches, own) if 0 < len(branches) < len(near) else alone
        return self._solution(alone if loose.values is None else loose, is_optimistic=True)

    def _fixed(self, constraints: Sequence[_Constraint]) -> int:
        fixing = (each for each in constraints if self.terms.is_fixing(each.condition))
        return reduce(or_, (each.byte_set for each in fixing), 0)

    def _solution(self, verdict: Verdict, *, is_optimistic: bool) -> Solution:
        data = bytearray(self.trace.data)
        changes = {offset: value for offset, value in verdict.values or () if data[offset] != value}
        for offset, value in changes.items():
            data[offset] = value
        return Solution(bytes(data), frozenset(changes), is_optimistic)
