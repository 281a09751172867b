"""A run's terms and events. The traced program could write anything, so all of it is checked."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qsym_bridge.layout import HAZARDS, MOST_BITS, OPS, RECORD

_BITWISE = ("SHL", "LSHR", "ASHR", "AND", "OR", "XOR")
ARITHMETIC = ("ADD", "SUB", "MUL", "UDIV", "SDIV", "UREM", "SREM", *_BITWISE)
COMPARISONS = ("EQ", "NE", "ULT", "ULE", "SLT", "SLE")
_PREDICATES = (*COMPARISONS, "UMUL_OVERFLOW", "SMUL_OVERFLOW")
_EVENTS = ("TAKEN", "OPTION", "PIN", "HAZARD")


def codes(*names: str) -> list[int]:
    return [OPS[name] for name in names]


class Event(NamedTuple):
    position: int  # in the trace
    op: int
    condition: int
    site: int
    hit: int  # how often the site had been passed with input in it
    outcome: int  # a side of a branch, or a hazard
    block: int


def _sound_prefix(records: NDArray[Any], input_size: int) -> int:
    """How many records are well formed, with operands that come earlier and have fitting widths."""
    op, bits = records["op"], records["bits"].astype(np.int64)
    position = np.arange(len(records))

    def is_any(*names: str) -> NDArray[np.bool_]:
        return np.isin(op, codes(*names))

    def width(field: str) -> NDArray[np.int64]:
        """0 for an operand that is no earlier term."""
        operand = records[field]
        return np.where(
            (operand < position) & (operand > 0), bits[np.minimum(operand, position)], 0
        )

    a, b, c = width("a"), width("b"), width("c")
    no_a, no_b, no_c = (records[field] == 0 for field in "abc")
    detail = records["detail"].astype(np.int64)
    is_leaf = is_any("CONSTANT") | is_any("INPUT") & (bits == 8) & (detail < input_size)
    is_unary = is_any("ZEXT", "SEXT") & (a < bits) | is_any("EXTRACT") & (detail + bits <= a)
    is_binary = is_any(*ARITHMETIC) & (a == bits) & (b == bits)
    is_binary |= is_any(*_PREDICATES) & (a == b) & (bits == 1) | is_any("CONCAT") & (a + b == bits)
    is_term = is_leaf & no_a & no_b & no_c | is_unary & (a > 0) & no_b & no_c
    is_term |= is_binary & (a > 0) & (b > 0) & no_c
    is_term |= is_any("SELECT") & (a == 1) & (b == bits) & (c == bits)
    is_event = is_any(*_EVENTS) & (a == 1) & (bits == 0)
    is_event &= ~is_any("HAZARD") | np.isin(records["low"], list(HAZARDS.values()))
    is_sound = is_term & (bits > 0) & (bits <= MOST_BITS) | is_event
    return 1 + int(np.argmin(np.append(is_sound[1:], False)))


@dataclass(frozen=True)
class Trace:
    data: bytes
    records: NDArray[Any]  # well formed; the first is blank, so that 0 can mean no term

    @staticmethod
    def read(data: bytes, raw: bytes) -> "Trace":
        """Keeps all that comes before the first damaged record."""
        whole = memoryview(raw)[RECORD.itemsize : len(raw) - len(raw) % RECORD.itemsize]
        records = np.frombuffer(bytes(RECORD.itemsize) + whole, RECORD)
        return Trace(data, records[: _sound_prefix(records, len(data))])

    def events(self, *names: str) -> Iterator[Event]:
        positions = np.flatnonzero(np.isin(self.records["op"], codes(*names)))
        chosen = self.records[positions]
        fields = (chosen[field].tolist() for field in ("op", "a", "b", "c", "low", "detail"))
        return map(Event._make, zip(positions.tolist(), *fields, strict=True))

    def sides(self) -> set[tuple[int, int]]:
        """The (site, outcome) of the branches that were taken."""
        taken = self.records[self.records["op"] == OPS["TAKEN"]]
        return set(zip(taken["b"].tolist(), taken["low"].tolist(), strict=True))

    def position_of(self, option: Event) -> int | None:
        """Where this run takes the side that another run had as an option."""
        records = self.records
        is_match = (records["op"] == OPS["TAKEN"]) & (records["low"] == option.outcome)
        is_match &= (records["b"] == option.site) & (records["c"] == option.hit)
        return int(np.argmax(is_match)) if is_match.any() else None

    def way_back(self, model: "Trace", end: int) -> Event | None:
        """The first option here that `model` took, before its position `end`."""
        took = {(e.site, e.hit, e.outcome) for e in model.events("TAKEN") if e.position < end}
        return next((e for e in self.events("OPTION") if (e.site, e.hit, e.outcome) in took), None)

    def twin_of(self, goal: Event) -> Event | None:
        """Another run's option or hazard in this run: the same pass, or else the last."""
        events = self.events("OPTION", "HAZARD")
        side = goal.op, goal.site, goal.outcome
        twins = [each for each in events if (each.op, each.site, each.outcome) == side]
        return min(reversed(twins), key=lambda each: each.hit != goal.hit, default=None)
