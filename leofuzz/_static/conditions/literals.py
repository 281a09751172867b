"""The values of a condition's numbers, characters and standard constants."""

import re

from leofuzz._static.conditions import c_types
from leofuzz._static.conditions.c_types import BOOL, CHAR, INT, LONG, UINT, ULONG, CType, promoted
from leofuzz._static.conditions.code import Code, Value
from leofuzz._static.conditions.syntax import Node
from leofuzz._static.conditions.tokens import ConditionError, literal_bytes

_INTEGER = re.compile(r"(0x[0-9a-f]+|0b[01]+|0[0-7]*|[1-9][0-9]*)(u?l{0,2}|l{1,2}u)")
_REAL = re.compile(
    r"((?:[0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=e))(?:e[+-]?[0-9]{1,4})?"
    r"|0x[0-9a-f]+\.?[0-9a-f]*p[+-]?[0-9]{1,4})([fl]?)"
)
_REAL_TYPES = {"": c_types.DOUBLE, "f": c_types.FLOAT, "l": c_types.LONG_DOUBLE}


def _standard_constants() -> dict[str, tuple[CType, int]]:
    """The macros of <limits.h> and <stdint.h>, and a few more."""
    ranges = {name[:-2].upper(): kind for name, kind in c_types.STANDARD_TYPES.items()}
    ranges = {name: kind for name, kind in ranges.items() if kind is not BOOL}
    ranges |= {"CHAR": CHAR, "SCHAR": CHAR, "UCHAR": c_types.UCHAR, "INT": INT, "UINT": UINT}
    ranges |= {"SHRT": c_types.SHORT, "USHRT": c_types.USHORT}
    ranges |= {"LONG": LONG, "ULONG": ULONG, "LLONG": LONG, "ULLONG": ULONG}
    constants = {"true": (BOOL, 1), "false": (BOOL, 0), "EOF": (INT, -1)}
    for name, kind in ranges.items():
        end = 1 << (kind.bits - kind.is_signed)
        constants[f"{name}_MAX"] = promoted(kind), end - 1
        if kind.is_signed:
            constants[f"{name}_MIN"] = promoted(kind), -end
    return constants


_CONSTANTS = _standard_constants()


def standard_constant(code: Code, name: str) -> Value | None:
    if name in ("NULL", "nullptr"):
        return code.converted(code.integer(LONG, 0), c_types.pointer_to(c_types.VOID))
    return code.integer(*_CONSTANTS[name]) if name in _CONSTANTS else None


def number(code: Code, node: Node) -> Value:
    text = node.text.lower().replace("'", "")
    if match := _REAL.fullmatch(text):
        return code.real(_REAL_TYPES[match[2]], match[1])
    if not (match := _INTEGER.fullmatch(text)):
        raise ConditionError(
            f"`{node.text}` is no number of C; write one as in 64, 0x40 or 6.4", node.start
        )
    digits, suffix = match.groups()
    value = int(digits, 8 if digits.isdigit() and digits[0] == "0" else 0)
    kinds = [INT, LONG, ULONG] if digits[0] != "0" else [INT, UINT, LONG, ULONG]
    for kind in [UINT, ULONG] if "u" in suffix else kinds:
        if kind.wrapped(value) == value and (kind.size == LONG.size or "l" not in suffix):
            return code.integer(kind, value)
    raise ConditionError(f"`{node.text}` does not fit in 64 bits; write a smaller one", node.start)


def character(code: Code, node: Node) -> Value:
    data = literal_bytes(node.text, node.start)
    if len(data) != 1:
        raise ConditionError(
            f"'{node.text}' is not one byte; a string is compared as in `$_streq(s, \"text\")`",
            node.start,
        )
    return code.integer(INT, CHAR.wrapped(data[0]))
