"""C's types on x86-64 Linux, and its rules for converting numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import msgspec

_REALS = {4: "float", 8: "double", 16: "x86_fp80"}


class Member(NamedTuple):
    name: str  # empty for an anonymous member or a base class
    type: int  # in the program's table
    offset_bits: int
    width_bits: int  # of a bit-field; else 0


class TypeRecord(msgspec.Struct, frozen=True):
    """As llvm_pass/type_table.cpp writes it."""

    kind: str
    name: str
    size: int = 0
    target: int = -1
    counts: tuple[int, ...] = ()  # -1 where only a run can tell
    members: tuple[Member, ...] = ()


@dataclass(frozen=True)
class CType:
    # signed, unsigned, bool, real, pointer, reference, array, record, opaque, void or other
    kind: str
    name: str
    size: int  # in bytes; 0 if it is unknown
    target: "CType | None" = None  # of a pointer, a reference or an array
    count: int = 0  # of an array; 0 if it is unknown
    members: tuple[Member, ...] = ()

    @property
    def is_integer(self) -> bool:
        return self.kind in ("signed", "unsigned", "bool")

    @property
    def is_signed(self) -> bool:
        return self.kind == "signed"

    @property
    def is_number(self) -> bool:
        return self.is_integer or self.kind == "real"

    @property
    def bits(self) -> int:
        return 8 * self.size

    @property
    def in_llvm(self) -> str:
        if self.kind == "real":
            return _REALS[self.size]
        return f"i{self.bits}" if self.is_integer else "ptr"

    def wrapped(self, value: int) -> int:
        half = 1 << (self.bits - 1) if self.is_signed else 0
        return (value + half) % (1 << self.bits) - half


VOID, BOOL = CType("void", "void", 0), CType("bool", "bool", 1)
CHAR, UCHAR = CType("signed", "char", 1), CType("unsigned", "unsigned char", 1)
SHORT, USHORT = CType("signed", "short", 2), CType("unsigned", "unsigned short", 2)
INT, UINT = CType("signed", "int", 4), CType("unsigned", "unsigned int", 4)
LONG, ULONG = CType("signed", "long", 8), CType("unsigned", "unsigned long", 8)
FLOAT, DOUBLE = CType("real", "float", 4), CType("real", "double", 8)
LONG_DOUBLE = CType("real", "long double", 16)

_INTEGERS = (CHAR, UCHAR, SHORT, USHORT, INT, UINT, LONG, ULONG)
# A program has a record only of the types that it uses.
STANDARD_TYPES = {f"{'' if each.is_signed else 'u'}int{each.bits}_t": each for each in _INTEGERS}
STANDARD_TYPES |= {"size_t": ULONG, "uintptr_t": ULONG, "bool": BOOL, "_Bool": BOOL}
STANDARD_TYPES |= dict.fromkeys(("ssize_t", "ptrdiff_t", "intptr_t"), LONG)


def pointer_to(target: CType) -> CType:
    return CType("pointer", f"{target.name} *".replace("* *", "**"), 8, target)


def array_of(element: CType, count: int) -> CType:
    base, bracket, inner = element.name.partition("[")
    name = f"{base}[{count or ''}]{bracket}{inner}"
    return CType("array", name, element.size * count, element, count)


def basic_type(words: Sequence[str]) -> CType | None:
    """The one that keywords such as `unsigned long` name."""
    rest = " ".join(sorted(word for word in words if word not in ("signed", "unsigned")))
    if len(rest.split()) < len(words) - 1 or not words:
        return None
    others = {"void": VOID, "float": FLOAT, "double": DOUBLE, "double long": LONG_DOUBLE}
    if rest in others:
        return others[rest] if len(rest.split()) == len(words) else None
    sizes = {"": 4, "int": 4, "char": 1, "short": 2, "long": 8, "long long": 8}
    size, is_signed = sizes.get(rest.removeprefix("int ")), "unsigned" not in words
    return next((t for t in _INTEGERS if (t.size, t.is_signed) == (size, is_signed)), None)


def promoted(number: CType) -> CType:
    return INT if number.is_integer and number.size < INT.size else number


def common_type(left: CType, right: CType) -> CType:
    """By the usual arithmetic conversions."""
    pair = promoted(left), promoted(right)
    return max(pair, key=lambda each: (each.kind == "real", each.size, not each.is_signed))


class Field(NamedTuple):
    name: str
    type: CType
    path: tuple[tuple[CType, Member], ...]  # through anonymous members and base classes


class TypeTable:
    def __init__(self, records: Sequence[TypeRecord]) -> None:
        self._records = records
        self.get = cache(self._make)

    def _make(self, number: int) -> CType:
        record = self._records[number]
        if record.target < 0:
            name = record.name or "unnamed type"
            is_declared = record.kind == "unsigned" and not record.size  # as by `enum later;`
            kind = "opaque" if is_declared else record.kind
            return CType(kind, name, record.size, members=record.members)
        made = self.get(record.target)
        if record.kind == "enum":
            return replace(made, name=record.name or made.name)
        if record.kind == "array":
            for count in reversed(record.counts):
                made = array_of(made, max(count, 0))
            return made
        return replace(pointer_to(made), kind=record.kind)

    def fields(self, record: CType) -> Iterator[Field]:
        """Its own come first, since they hide those of its base classes."""
        for member in sorted(record.members, key=lambda each: not each.name):
            step, inner = (record, member), self.get(member.type)
            if member.name:
                yield Field(member.name, inner, (step,))
            else:
                yield from (each._replace(path=(step, *each.path)) for each in self.fields(inner))
