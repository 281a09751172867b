"""A trace's terms: which input bytes each depends on, and how z3 is told of them.

A set of bytes is an integer with one bit for each. In a trace that uses very many bytes several
share a bit, which makes slices larger and never wrong.
"""

from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import takewhile

from qsym_bridge.evaluation import Step
from qsym_bridge.layout import OPS
from qsym_bridge.trace import ARITHMETIC, COMPARISONS, Trace, codes

INT_DIGITS = 10  # of a 32-bit value; one of no more digits is kept from wrapping round in `atoi`
_SET_BITS = 4096
_FIELD_BYTES = 8
_INPUT, _CONSTANT = codes("INPUT", "CONSTANT")
_COPIES = frozenset(codes("INPUT", "CONSTANT", "CONCAT", "EXTRACT", "ZEXT", "SEXT"))
_COMPARISONS = frozenset(codes(*COMPARISONS))
_PRODUCTS = frozenset(codes("MUL", "UMUL_OVERFLOW", "SMUL_OVERFLOW"))
_QUOTIENTS = frozenset(codes("UDIV", "SDIV", "UREM", "SREM"))
_MOST_PLAIN_TERMS = 64
_MOST_LIGHT_TERMS = 256  # one lookup in a CRC's table has more


def _truth(condition: str) -> str:
    return f"(ite {condition} #b1 #b0)"


def _product_overflows(extend: str) -> str:
    wide = f"(_ {extend} {{a_bits}})"
    return _truth(f"(distinct (bvmul ({wide} {{a}}) ({wide} {{b}})) ({wide} (bvmul {{a}} {{b}})))")


# In SMT-LIB, which z3 parses several times as fast as its Python binding builds terms.
_FORMS = {
    **{name: f"(bv{name.lower()} {{a}} {{b}})" for name in ARITHMETIC},
    **{name: _truth(f"(bv{name.lower()} {{a}} {{b}})") for name in ("ULT", "ULE", "SLT", "SLE")},
    "EQ": _truth("(= {a} {b})"),
    "NE": _truth("(distinct {a} {b})"),
    "UMUL_OVERFLOW": _product_overflows("zero_extend"),
    "SMUL_OVERFLOW": _product_overflows("sign_extend"),
    "ZEXT": "((_ zero_extend {added}) {a})",
    "SEXT": "((_ sign_extend {added}) {a})",
    "EXTRACT": "((_ extract {top} {detail}) {a})",
    "CONCAT": "(concat {a} {b})",
    "SELECT": "(ite (= {a} #b1) {b} {c})",
}
_FORM_OF = {OPS[name]: form for name, form in _FORMS.items()}


def byte_name(offset: int) -> str:
    return f"b{offset}"


class Terms:
    def __init__(self, trace: Trace) -> None:
        self._records = records = trace.records
        # Views: lists would take several times the trace's memory, and Python gives little back.
        self._ops, self._bits, self._details, self._a, self._b, self._c = (
            records[field].data for field in ("op", "bits", "detail", "a", "b", "c")
        )
        self._byte_sets = [0]  # of the terms so far
        self._distinct_sets: dict[int, int] = {}
        self._ranks: dict[int, int] = {}  # of the offsets, by first use

    def bytes_of(self, term: int) -> int:
        sets, ranks = self._byte_sets, self._ranks
        for index in range(len(sets), term + 1):
            a, b, c = self._a[index], self._b[index], self._c[index]
            if self._ops[index] == _INPUT:
                sets.append(1 << ranks.setdefault(self._details[index], len(ranks)) % _SET_BITS)
            elif not self._bits[index] or not a:  # an event or a constant
                sets.append(0)
            elif sets[b] or c:
                union = sets[a] | sets[b] | sets[c]
                sets.append(self._distinct_sets.setdefault(union, union))
            else:
                sets.append(sets[a])
        return sets[term]

    def offsets_of(self, byte_set: int) -> list[int]:
        return [at for at, rank in self._ranks.items() if byte_set >> rank % _SET_BITS & 1]

    def set_of(self, offsets: Iterable[int]) -> int:
        return sum({1 << self._ranks[at] % _SET_BITS for at in offsets if at in self._ranks})

    def stored_field(self, condition: int, held: Iterable[int]) -> int:
        """Where a comparison reads its checksum: on its simpler side, and not in `held`."""
        self.bytes_of(condition)
        sets, taboo = self._byte_sets, self.set_of(held)

        def effort(side: int) -> tuple[bool, bool, int]:
            is_heavy = not self.is_light(side, sets[side])
            return bool(sets[side] & taboo), is_heavy, sets[side].bit_count()

        best = min(
            (side for side in self._operands(condition) if sets[side]), key=effort, default=0
        )
        return self.last_field(sets[best] & ~taboo)

    def is_light(self, condition: int, free: int) -> bool:
        return self._needed([condition], free, _MOST_LIGHT_TERMS) is not None

    def last_field(self, byte_set: int) -> int:
        """Those of the bytes that end the set, lie side by side in the input, and fit a word."""
        bits = {at: 1 << rank % _SET_BITS for at, rank in self._ranks.items()}
        offsets = {at for at, bit in bits.items() if bit & byte_set}
        last = max(offsets, default=0)
        run = takewhile(offsets.__contains__, range(last, last - _FIELD_BYTES, -1))
        return sum({bits[at] for at in run})

    def is_fixing(self, condition: int) -> bool:
        """Whether it says that a term equals a constant."""
        _, right, _ = self._operands(condition)
        return self._ops[condition] == OPS["EQ"] and self._ops[right] == _CONSTANT

    def is_plain(self, condition: int) -> bool:
        """Whether it compares a constant with input bytes that were only copied."""
        left, right, _ = self._operands(condition)
        if self._ops[condition] not in _COMPARISONS:
            return False
        if _CONSTANT not in (self._ops[left], self._ops[right]):
            return False
        parts = [left, right]
        for part in parts:  # grows
            if self._ops[part] not in _COPIES or len(parts) > _MOST_PLAIN_TERMS:
                return False
            parts += filter(None, self._operands(part))
        return True

    def number_in(self, condition: int, offsets: range, value: int, most_terms: int) -> int | None:
        """The condition's first term that is made of just these bytes and has this value."""
        byte_set = self.set_of(offsets)
        needed = sorted(self._needed([condition], byte_set, most_terms) or ())
        made = (term for term in needed if self._byte_sets[term] == byte_set)
        return next((term for term in made if self._value(term) == value), None)

    def formula(
        self,
        conditions: Sequence[int],
        free: int,
        most_terms: int,
        numbers: Mapping[int, range] | None = None,
    ) -> str | None:
        """Says that all conditions hold. Bytes outside `free` keep their values.

        `numbers` has terms with the offsets of their digits. They are then the only unknowns, each
        named as its first digit.

        Terms are named by their order here, so the same question from another trace reads the
        same. None if it has too many terms.
        """
        numbers = numbers or {}
        if (needed := self._needed(conditions, free, most_terms, numbers)) is None:
            return None
        names, widths, bounds = {0: ""}, {}, ""
        bindings: list[str] = []
        for term in sorted(needed):
            if digits := numbers.get(term):
                names[term] = byte_name(digits.start)
                widths[digits.start] = bits = self._bits[term]
                most = min(
                    10 ** len(digits), 2**bits, 2**32 if len(digits) <= INT_DIGITS else 2**64
                )
                bounds += f" (bvule {names[term]} (_ bv{most - 1} {bits}))"
            elif not self._byte_sets[term] & free or (numbers and self._ops[term] == _INPUT):
                names[term] = self._literal(term)
            elif self._ops[term] == _INPUT:
                names[term] = byte_name(self._details[term])
                widths[self._details[term]] = 8
            else:
                names[term] = f"t{len(bindings)}"
                bindings.append(f"(let (({names[term]} {self._expression(term, names)}))")
        declarations = (
            f"(declare-const {byte_name(at)} (_ BitVec {widths[at]}))" for at in sorted(widths)
        )
        claims = " ".join(f"(= {names[condition]} #b1)" for condition in conditions)
        body = f"{''.join(bindings)}(and true {claims}{bounds}){')' * len(bindings)}"
        return f"{''.join(declarations)}(assert {body})"

    def equation(self, condition: int) -> tuple[int, int] | None:
        """The term and the constant, if it says that a computed term equals one."""
        left, right, _ = self._operands(condition)
        is_equation = self.is_fixing(condition) and not self.is_plain(condition)
        return (left, self._value(right)) if is_equation else None

    def steps(self, terms: Sequence[int], free: int, most_terms: int) -> list[Step] | None:
        """How the terms are computed from the free bytes. None if that takes too many."""
        if (needed := self._needed(terms, free, most_terms)) is None:
            return None
        return [
            Step(
                *(term, self._ops[term], self._bits[term], self._details[term]),
                operands=tuple(filter(None, self._operands(term))),
                value=None if self._byte_sets[term] & free else self._value(term),
            )
            for term in sorted(needed)
        ]

    def _operands(self, term: int) -> tuple[int, int, int]:
        return self._a[term], self._b[term], self._c[term]

    def _needed(
        self, conditions: Sequence[int], free: int, most_terms: int, leaves: Container[int] = ()
    ) -> set[int] | None:
        self.bytes_of(max(conditions))
        needed, pending, size = set(conditions), list(conditions), 0
        while pending:
            if self._byte_sets[term := pending.pop()] & free and term not in leaves:
                size += self._weight(term, free)
                for operand in self._operands(term):
                    if operand and operand not in needed:
                        needed.add(operand)
                        pending.append(operand)
            if size > most_terms:
                return None
        return needed

    def _weight(self, term: int, free: int) -> int:
        """z3 builds a product from an adder for each bit, which its own count underrates."""
        op, (a, b, _), bits = self._ops[term], self._operands(term), self._bits[term]
        if op in _QUOTIENTS and self._byte_sets[b] & free:
            return 8 * bits
        if op in _PRODUCTS and self._byte_sets[a] & free and self._byte_sets[b] & free:
            return 2 * self._bits[a]
        return 1 + bits // 4 if op in _PRODUCTS or op in _QUOTIENTS else 1

    def _value(self, term: int) -> int:
        record = self._records[term]
        return (int(record["high"]) << 64 | int(record["low"])) % (1 << self._bits[term])

    def _literal(self, term: int) -> str:
        return f"(_ bv{self._value(term)} {self._bits[term]})"

    def _expression(self, term: int, names: dict[int, str]) -> str:
        (a, b, c), bits, detail = self._operands(term), self._bits[term], self._details[term]
        return _FORM_OF[self._ops[term]].format(
            a=names[a],
            b=names[b],
            c=names[c],
            a_bits=self._bits[a],
            added=bits - self._bits[a],
            detail=detail,
            top=detail + bits - 1,
        )
