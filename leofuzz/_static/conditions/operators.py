"""C's binary operators on values. Signed overflow wraps, and what else is undefined is false."""

from leofuzz._static.conditions.c_types import LONG, ULONG, VOID, CType, common_type, promoted
from leofuzz._static.conditions.code import Code, Value
from leofuzz._static.conditions.memory import advanced

COMPARISONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_OF_INTEGERS = {"+": "add", "-": "sub", "*": "mul", "&": "and", "|": "or", "^": "xor"}
_OF_REALS = {"+": "fadd", "-": "fsub", "*": "fmul", "/": "fdiv"}


def unified_type(left: CType, right: CType) -> CType | None:
    """Of two operands that are compared, or chosen from. As in gdb, a number may be an address."""
    pointers = [each for each in (left, right) if each.target]
    if not pointers:
        return common_type(left, right)
    return None if "real" in (left.kind, right.kind) else max(pointers, key=_is_typed)


def _is_typed(pointer: CType) -> bool:
    return pointer.target != VOID


def comparison(code: Code, symbol: str, left: Value, right: Value) -> int | None:
    """Its result has one bit. None if the types do not fit."""
    if not (kind := unified_type(left.type, right.type)):
        return None
    left, right = code.converted(left, kind), code.converted(right, kind)
    predicate = COMPARISONS[symbol]
    if left.type.kind == "real":
        code.show_distance(left, right)
        predicate = "une" if symbol == "!=" else f"o{predicate}"
        return code.add("fcmp", predicate, left.result, right.result)
    if symbol not in ("==", "!="):
        predicate = ("s" if left.type.is_signed else "u") + predicate
    return code.add("icmp", predicate, left.result, right.result)


def arithmetic(code: Code, symbol: str, left: Value, right: Value, text: str) -> Value | None:
    """None if the types do not fit. `text` is the whole operation's."""
    if not (left.type.is_number and right.type.is_number):
        return _with_pointer(code, symbol, left, right)
    kind = common_type(left.type, right.type)
    if kind.kind == "real" and symbol not in _OF_REALS:
        return None
    if symbol in ("<<", ">>"):
        return _shift(code, symbol, code.converted(left, promoted(left.type)), right, text)
    left, right = code.converted(left, kind), code.converted(right, kind)
    if kind.kind != "real" and symbol in ("/", "%"):
        _require_divisor(code, left, right, text)
        operation = ("s" if kind.is_signed else "u") + ("div" if symbol == "/" else "rem")
    else:
        operation = (_OF_REALS if kind.kind == "real" else _OF_INTEGERS)[symbol]
    return Value(kind, code.add(operation, left.result, right.result))


def _require_divisor(code: Code, left: Value, right: Value, text: str) -> None:
    if right.constant not in (None, 0, -1):
        return
    is_fine = code.compare("ne", right, 0)
    if left.type.is_signed:
        least = -(1 << (left.type.bits - 1))
        fits = code.add("or", code.compare("ne", left, least), code.compare("ne", right, -1))
        is_fine = code.add("and", is_fine, fits)
    code.require(is_fine, f"`{text}` is defined")


def _shift(code: Code, symbol: str, left: Value, count: Value, text: str) -> Value:
    kind = left.type
    if count.constant is None or not 0 <= count.constant < kind.bits:
        wide = code.converted(count, common_type(count.type, ULONG))
        code.require(code.compare("ult", wide, kind.bits), f"`{text}` is defined")
    operation = "shl" if symbol == "<<" else "ashr" if kind.is_signed else "lshr"
    return Value(kind, code.add(operation, left.result, code.converted(count, kind).result))


def _with_pointer(code: Code, symbol: str, left: Value, right: Value) -> Value | None:
    if symbol == "+" and left.type.is_integer:
        left, right = right, left
    element = left.type.target
    if symbol not in ("+", "-") or not element or not (element.size or element.kind == "void"):
        return None
    if right.type.is_integer:
        steps = code.converted(right, LONG)
        if symbol == "-":
            steps = Value(LONG, code.add("sub", code.integer(LONG, 0).result, steps.result))
        return Value(left.type, advanced(code, left.result, steps, element))
    if symbol == "+" or not right.type.target or right.type.target.size != element.size:
        return None
    gap = code.add("sub", *(code.converted(each, LONG).result for each in (left, right)))
    return Value(LONG, code.add("sdiv", gap, code.integer(LONG, element.size or 1).result))
