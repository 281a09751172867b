"""The program's objects, and code that reads them only where that is safe."""

from dataclasses import dataclass, replace

from leofuzz._static.conditions.c_types import (
    INT,
    LONG,
    UINT,
    ULONG,
    VOID,
    CType,
    Field,
    pointer_to,
)
from leofuzz._static.conditions.code import Code, Value
from leofuzz._static.conditions.scopes import Symbol


@dataclass(frozen=True)
class Place:
    """An object that has not been read yet."""

    type: CType
    address: int  # a result in the code
    is_variable: bool = False  # or within one, so it is there if the bounds are kept
    bounds: tuple[tuple[Value, int], ...] = ()  # the indexes that led to it, and arrays' counts
    shift_bits: int = 0  # of a bit-field, like the next
    width_bits: int = 0


def variable(code: Code, symbol: Symbol, kind: CType) -> Place:
    assert symbol.address
    place = Place(kind, code.add(*symbol.address[:3]), is_variable=True)
    for step in symbol.address[3:]:
        if isinstance(step, int):
            place = replace(place, address=code.add("member", place.address, step, "", 0))
        else:
            pointer = read(code, replace(place, type=pointer_to(VOID)), symbol.name)
            place = Place(kind, pointer.result)
    return referent(code, place, symbol.name)


def referent(code: Code, place: Place, name: str) -> Place:
    """What it refers to, if it is a reference."""
    if place.type.kind != "reference" or not place.type.target:
        return place
    return Place(place.type.target, read(code, place, name).result)


def field_of(code: Code, place: Place, field: Field) -> Place:
    address, kind = place.address, field.type
    for record, member in field.path:
        address = code.add("member", address, member.offset_bits // 8, record.name, record.size)
    record, member = field.path[-1]
    is_last = member.offset_bits == max(each.offset_bits for each in record.members)
    if kind.count == 1 and is_last:  # `char data[1]`, with more allocated after it
        kind = replace(kind, count=0)
    bits = member.offset_bits % 8, member.width_bits
    return referent(code, Place(kind, address, place.is_variable, place.bounds, *bits), field.name)


def advanced(code: Code, address: int, index: Value, element: CType) -> int:
    return code.add("element", address, code.converted(index, LONG).result, element.size or 1)


def element_of(code: Code, array: Place, index: Value) -> Place:
    element, count = array.type.target, array.type.count
    assert element
    address = advanced(code, array.address, index, element)
    if not count:
        return Place(element, address, bounds=array.bounds)
    is_within = index.constant is not None and 0 <= index.constant < count
    bounds = array.bounds if is_within else (*array.bounds, (index, count))
    return Place(element, address, array.is_variable, bounds)


def require_bytes(
    code: Code, address: int, size: Value, name: str, *, of_string: bool = False
) -> None:
    """A string may end sooner. afl_core/conditions/reading.c has the functions."""
    function = "leofuzz_condition_can_read" + "_string" * of_string
    code.require(code.add("call", "i1", function, address, size.result), f"`{name}` can be read")


def read(code: Code, place: Place, name: str) -> Value:
    """An array gives the address of its start."""
    kind = place.type
    for index, count in place.bounds:
        is_within = code.compare("ult", code.converted(index, ULONG), count)
        code.require(is_within, f"`{name}` is within its array")
    if kind.kind == "array" and kind.target:
        return Value(pointer_to(kind.target), place.address)
    size = (place.shift_bits + place.width_bits + 7) // 8 if place.width_bits else kind.size
    if not place.is_variable:
        require_bytes(code, place.address, code.integer(ULONG, size), name)
    if place.width_bits:
        return _bit_field(code, place, size)
    return Value(kind, code.add("load", kind.in_llvm, place.address))


def _bit_field(code: Code, place: Place, size: int) -> Value:
    kind, width = place.type, place.width_bits
    unit = CType("signed" if kind.is_signed else "unsigned", kind.name, size)
    bits = code.add("load", unit.in_llvm, place.address)
    bits = code.add("shl", bits, code.integer(unit, unit.bits - width - place.shift_bits).result)
    shift = code.integer(unit, unit.bits - width).result
    value = Value(unit, code.add("ashr" if kind.is_signed else "lshr", bits, shift))
    if width <= INT.bits:
        kind = INT if width < INT.bits or kind.is_signed else UINT
    return code.converted(value, kind)
