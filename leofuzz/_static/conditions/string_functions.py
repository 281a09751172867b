"""The functions that a condition may call. Comparison feedback and the solver know each."""

from collections.abc import Sequence
from typing import NamedTuple

from leofuzz._static.conditions.c_types import INT, ULONG, CType
from leofuzz._static.conditions.code import Code, Value
from leofuzz._static.conditions.memory import require_bytes


class StringFunction(NamedTuple):
    symbol: str  # in the C library
    result: CType
    pointers: int
    has_length: bool = False
    is_negated: bool = False


FUNCTIONS = {
    "strlen": StringFunction("strlen", ULONG, 1),
    "strcmp": StringFunction("strcmp", INT, 2),
    "strncmp": StringFunction("strncmp", INT, 2, has_length=True),
    "memcmp": StringFunction("memcmp", INT, 2, has_length=True),
    "$_strlen": StringFunction("strlen", ULONG, 1),
    "$_streq": StringFunction("strcmp", INT, 2, is_negated=True),
    "$_memeq": StringFunction("memcmp", INT, 2, has_length=True, is_negated=True),
}


def call(
    code: Code, function: StringFunction, arguments: Sequence[Value], texts: Sequence[str]
) -> Value | None:
    """None if the arguments do not fit."""
    kinds = ["integer" if each.type.is_integer else each.type.kind for each in arguments]
    if kinds != ["pointer"] * function.pointers + ["integer"] * function.has_length:
        return None
    most = code.converted(arguments[-1], ULONG) if function.has_length else code.integer(ULONG, -1)
    pointers, of_string = arguments[: function.pointers], function.symbol != "memcmp"
    for pointer, text in zip(pointers, texts, strict=False):
        if not (of_string and code.instructions[pointer.result][0] == "string"):
            require_bytes(code, pointer.result, most, text, of_string=of_string)
    passed = [each.result for each in (*pointers, *[most] * function.has_length)]
    value = Value(
        function.result, code.add("call", function.result.in_llvm, function.symbol, *passed)
    )
    if function.is_negated:
        return Value(INT, code.add("zext", "i32", code.compare("eq", value, 0)))
    return value
