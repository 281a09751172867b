"""One run's path, and the series of queries that looks for an input which leaves it at a goal."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import or_

import numpy as np

from qsym_bridge.evaluation import Unsupported, Values, evaluate
from qsym_bridge.layout import OPS
from qsym_bridge.preimage import preimages
from qsym_bridge.prover import Verdict
from qsym_bridge.terms import INT_DIGITS, Terms
from qsym_bridge.trace import Event, Trace

# Guesses. A widened query is large and seldom succeeds, so it gets a part of the limit on terms.
_MOST_LOOSE_CONSTRAINTS = 64
_WIDENING_ROUNDS = 3
_WIDE_DIVISOR = 8
_MOST_NUMERALS = 4
_MOST_DIGITS = 20
_FEWEST_SUMMED_BYTES = 3  # z3 is quick with fewer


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
        earlier = self._before(goal)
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

    def shortcut(
        self, goal: Event, ask: Callable[[str], Verdict], most_terms: int
    ) -> Solution | None:
        """Leaves out heavy constraints, if there are any: z3 is slow to see through a checksum."""
        own = self.terms.bytes_of(goal.condition)
        if not self.terms.is_light(goal.condition, own):
            return self.mend(goal, frozenset(), ask, most_terms)
        near = _sharing(self._before(goal), own)[-_MOST_LOOSE_CONSTRAINTS:]
        light = [each for each in near if self.terms.is_light(each.condition, own)]
        if len(light) == len(near):
            return None
        return self._guess(goal, light, own, ask, most_terms)

    def mend(
        self, option: Event, held: frozenset[int], ask: Callable[[str], Verdict], most_terms: int
    ) -> Solution | None:
        """Takes the option by changing only the field that it compares, and none of `held`."""
        field = self.terms.stored_field(option.condition, held)
        if not field or not self.terms.is_light(option.condition, field):
            return None
        near = _sharing(self._before(option), field)[-_MOST_LOOSE_CONSTRAINTS:]
        light = [each for each in near if self.terms.is_light(each.condition, field)]
        return self._guess(option, light, field, ask, most_terms)

    def preimage(self, goal: Event, most_terms: int) -> Solution | None:
        """If a checksum must equal a constant: new values for the last bytes that it covers."""
        earlier = self._before(goal)
        own = self.terms.bytes_of(goal.condition)
        free = self.terms.last_field(own & ~self._fixed(_sharing(earlier, own)))
        offsets = self.terms.offsets_of(free)
        if len(offsets) < _FEWEST_SUMMED_BYTES or not (
            sides := self.terms.equation(goal.condition)
        ):
            return None

        def values(terms: Sequence[int], columns: Values) -> list[Values]:
            if (steps := self.terms.steps(terms, free, most_terms)) is None:
                raise Unsupported
            known = evaluate(steps, dict(zip(offsets, columns, strict=True)))
            return [known[term] for term in terms]

        checksum, wanted = sides
        conditions = [goal.condition, *(each.condition for each in _sharing(earlier, free))]
        try:
            present = [self.trace.data[at] for at in offsets]
            found = preimages(lambda columns: values([checksum], columns)[0], present, wanted)
            holds = np.all(values(conditions, found), axis=0)
        except Unsupported:
            return None
        if not holds.any():
            return None
        chosen = tuple(zip(offsets, found[:, holds.argmax()].tolist(), strict=True))
        return self._solution(Verdict(chosen), is_optimistic=False)

    def with_long_numerals(self, goal: Event) -> bytes | None:
        """If the goal depends only on a few numerals: the input, with leading zeros on those."""
        data, numerals = bytearray(self.trace.data), self._numerals(goal)
        for digits in reversed(numerals):
            data[digits.start : digits.start] = b"0" * (INT_DIGITS - len(digits))
        return bytes(data) if numerals else None

    def solve_numbers(
        self, goal: Event, ask: Callable[[str], Verdict], most_terms: int
    ) -> Solution | None:
        """Asks for the numerals' values and writes them out, since z3 is slow to find digits."""
        numbers = {}
        for digits in self._numerals(goal):
            value = int(self.trace.data[digits.start : digits.stop])
            if term := self.terms.number_in(goal.condition, digits, value, most_terms):
                numbers[term] = digits
        if not numbers:
            return None
        free = self.terms.set_of(at for digits in numbers.values() for at in digits)
        near = (each.condition for each in _sharing(self._before(goal), free) if not each.is_pin)
        formula = self.terms.formula([goal.condition, *near], free, most_terms, numbers)
        if formula is None or not (values := ask(formula).values):
            return None
        places = {digits.start: digits for digits in numbers.values()}
        text: list[tuple[int, int]] = []
        for start, value in values:
            text += enumerate(b"%0*d" % (len(places[start]), value), start)
        return self._solution(Verdict(tuple(text)), is_optimistic=True)

    def _numerals(self, goal: Event) -> list[range]:
        data, offsets = self.trace.data, self.terms.offsets_of(self.terms.bytes_of(goal.condition))
        if self.terms.is_plain(goal.condition) or not bytes(data[at] for at in offsets).isdigit():
            return []
        starts = sorted(set(offsets) - {at + 1 for at in offsets})
        stops = sorted({at + 1 for at in offsets} - set(offsets))
        numerals = list(map(range, starts, stops))
        are_few = len(numerals) <= _MOST_NUMERALS and max(map(len, numerals)) <= _MOST_DIGITS
        return numerals if are_few else []

    def _guess(
        self,
        goal: Event,
        constraints: Sequence[_Constraint],
        free: int,
        ask: Callable[[str], Verdict],
        most_terms: int,
    ) -> Solution | None:
        conditions = [goal.condition, *(each.condition for each in constraints if not each.is_pin)]
        formula = self.terms.formula(conditions, free, most_terms)
        if formula is None or (verdict := ask(formula)).values is None:
            return None
        return self._solution(verdict, is_optimistic=True)

    def _before(self, goal: Event) -> list[_Constraint]:
        end = bisect_left(self._constraints, goal.position, key=lambda each: each.position)
        return self._constraints[:end]

    def _fixed(self, constraints: Sequence[_Constraint]) -> int:
        fixing = (each for each in constraints if self.terms.is_fixing(each.condition))
        return reduce(or_, (each.byte_set for each in fixing), 0)

    def _solution(self, verdict: Verdict, *, is_optimistic: bool) -> Solution:
        data = bytearray(self.trace.data)
        changes = {offset: value for offset, value in verdict.values or () if data[offset] != value}
        for offset, value in changes.items():
            data[offset] = value
        return Solution(bytes(data), frozenset(changes), is_optimistic)
