"""The values of terms for many inputs at once."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qsym_bridge.layout import OPS

Values = NDArray[np.uint64]
WORD_BITS = 64


class Step(NamedTuple):
    term: int
    op: int
    bits: int
    detail: int
    operands: tuple[int, ...]
    value: int | None  # if no free byte changes it


class Unsupported(Exception):
    """A term is too wide, or is of a kind that sums and CRCs do not use."""


def _signed(values: Values, bits: int) -> NDArray[np.int64]:
    return (values << np.uint64(WORD_BITS - bits)).astype(np.int64) >> (WORD_BITS - bits)


_UNSIGNED: dict[int, Callable[[Values, Values], NDArray[np.generic]]] = {
    OPS["ADD"]: np.add,
    OPS["SUB"]: np.subtract,
    OPS["MUL"]: np.multiply,
    OPS["UDIV"]: lambda a, b: a // np.maximum(b, 1),
    OPS["UREM"]: lambda a, b: a % np.maximum(b, 1),
    OPS["SHL"]: np.left_shift,
    OPS["LSHR"]: np.right_shift,
    OPS["AND"]: np.bitwise_and,
    OPS["OR"]: np.bitwise_or,
    OPS["XOR"]: np.bitwise_xor,
    OPS["EQ"]: np.equal,
    OPS["NE"]: np.not_equal,
    OPS["ULT"]: np.less,
    OPS["ULE"]: np.less_equal,
}


def _result(step: Step, values: list[Values], widths: list[int]) -> NDArray[np.generic]:
    if operation := _UNSIGNED.get(step.op):
        return operation(*values)
    if step.op in (OPS["SLT"], OPS["SLE"]):
        left, right = map(_signed, values, widths)
        return left < right if step.op == OPS["SLT"] else left <= right
    if step.op == OPS["ASHR"]:
        return _signed(values[0], widths[0]) >> np.minimum(values[1], 63).astype(np.int64)
    if step.op == OPS["SEXT"]:
        return _signed(values[0], widths[0])
    if step.op in (OPS["ZEXT"], OPS["EXTRACT"]):
        return values[0] >> np.uint64(step.detail if step.op == OPS["EXTRACT"] else 0)
    if step.op == OPS["CONCAT"]:
        return values[0] << np.uint64(widths[1]) | values[1]
    if step.op == OPS["SELECT"]:
        return np.where(*values)
    raise Unsupported


def evaluate(steps: Iterable[Step], free: Mapping[int, Values]) -> dict[int, Values]:
    """`free` has the bytes to try, by offset. A term that they don't change has one value."""
    values: dict[int, Values] = {}
    widths: dict[int, int] = {}
    for step in steps:
        if step.bits > WORD_BITS:
            raise Unsupported
        result: NDArray[np.generic]
        if step.value is not None:
            result = np.array([step.value], np.uint64)
        elif step.op == OPS["INPUT"]:
            result = free[step.detail]
        else:
            operands = step.operands
            result = _result(step, [values[x] for x in operands], [widths[x] for x in operands])
        values[step.term] = result.astype(np.uint64) & np.uint64((1 << step.bits) - 1)
        widths[step.term] = step.bits
    return values
