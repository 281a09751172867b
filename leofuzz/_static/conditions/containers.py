"""The C++ library's strings, arrays and smart pointers, read by their layouts and with no call."""

from collections.abc import Iterator
from dataclasses import replace

from leofuzz._static.conditions import memory
from leofuzz._static.conditions.c_types import CHAR, INT, ULONG, CType, Field, TypeTable, pointer_to
from leofuzz._static.conditions.code import Code, Value
from leofuzz._static.conditions.memory import Place
from leofuzz._static.conditions.operators import arithmetic

METHODS = ("size", "length", "empty", "data", "c_str", "get")

# By template: the fields with the start, and with the end or the length. libstdc++'s come first.
_SEQUENCES = {
    "vector": (("_M_start", "_M_finish"), ("__begin_", "__end_")),
    "basic_string_view": (("_M_str", "_M_len"), ("__data_", "__size_"), ("__data", "__size")),
}
_SMART_POINTERS = {
    "unique_ptr": ("_M_head_impl", "__value_", "__ptr_"),
    "shared_ptr": ("_M_ptr", "__ptr_"),
}
_STRING = "basic_string<char, std::char_traits"  # libc++ has another namespace
_STRING_BYTES = 32  # its start, its length, and room for a short one


class Container:
    """Any object. What it is not gives None."""

    def __init__(self, code: Code, types: TypeTable, place: Place, text: str) -> None:
        self._code, self._types, self._place, self._text = code, types, place, text
        self._template = place.type.name.partition("<")[0]

    def _leaves(self, record: CType) -> Iterator[Field]:
        for field in self._types.fields(record):
            if field.type.kind != "record":
                yield field
            for inner in self._leaves(field.type):
                yield inner._replace(path=(*field.path, *inner.path))

    def _field(self, name: str) -> Field | None:
        return next((each for each in self._leaves(self._place.type) if each.name == name), None)

    def _read(self, field: Field) -> Value:
        return memory.read(self._code, memory.field_of(self._code, self._place, field), self._text)

    def _word(self, kind: CType, offset: int) -> Value:
        address = self._code.add("member", self._place.address, offset, "", 0)
        return memory.read(self._code, replace(self._place, type=kind, address=address), self._text)

    def pointer(self) -> Value | None:
        """That a smart pointer holds."""
        names = _SMART_POINTERS.get(self._template, ())
        for field in self._leaves(self._place.type) if names else ():
            target = field.type.target  # a deleter may be a pointer too, to a function
            if field.name in names and target and target.kind != "other":
                return self._read(field)
        return None

    def elements(self) -> tuple[Value, Value] | None:
        """Their address and their number."""
        code, kind = self._code, self._place.type
        # A string's fields are seldom in the debug information.
        if kind.name.startswith(_STRING) and kind.size == _STRING_BYTES and not kind.target:
            return self._word(pointer_to(CHAR), 0), self._word(ULONG, 8)
        if self._template == "array" and (
            held := self._field("_M_elems") or self._field("__elems_")
        ):
            return self._read(held), code.integer(ULONG, held.type.count)
        for names in _SEQUENCES.get(self._template, ()):
            first, second = map(self._field, names)
            if first and second and first.type.target and not kind.name.startswith("vector<bool,"):
                start, end = self._read(first), self._read(second)
                count = arithmetic(code, "-", end, start, self._text) if end.type.target else end
                return (start, code.converted(count, ULONG)) if count else None
        return None

    def call(self, method: str) -> Value | None:
        """One of METHODS."""
        if method == "get":
            return self.pointer()
        if not (found := self.elements()):
            return None
        start, count = found
        if method == "empty":
            return Value(INT, self._code.add("zext", "i32", self._code.compare("eq", count, 0)))
        return count if method in ("size", "length") else start
