"""The places where conditions are evaluated, and what a name means at each."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import msgspec

from leofuzz._static.conditions.c_types import STANDARD_TYPES, CType, Field, TypeRecord, TypeTable
from leofuzz._static.conditions.tokens import ConditionError


class Symbol(msgspec.Struct, frozen=True):
    """A variable, a constant or a type, as llvm_pass/scopes.cpp writes it."""

    name: str  # with its scopes
    type: int  # -1 for one that no condition names
    # An instruction of code.py with two operands, and then offsets to add and `load`s.
    address: tuple[str | int, ...] | None = None
    value: str | None = None  # of a constant, in decimal
    line: int = 0
    state: str = "set"  # of a local: `unset` in its own declaration, and `later` before that
    unit: int = -1  # the translation unit of a global
    is_external: bool = False
    is_enumerator: bool = False
    is_tag: bool = False  # of a type: it may follow `struct` and the like


class Site(msgspec.Struct, frozen=True):
    block: int
    point: int  # the instruction that it comes before
    file: int
    line: int
    function: str  # as the source has it
    owner: int  # the function in the bitcode
    unit: int
    prefixes: tuple[str, ...]  # the function's classes and namespaces, the innermost first
    locals: tuple[Symbol, ...]  # likewise


class Answer(msgspec.Struct, frozen=True):
    sites: tuple[tuple[Site, ...], ...]  # for each condition
    globals: tuple[Symbol, ...]  # all that the sites can see, and any that a condition names
    type_names: tuple[Symbol, ...]  # that a condition has, like the next
    functions: tuple[str, ...]
    types: tuple[TypeRecord, ...]


def _by_last_name(symbols: Sequence[Symbol]) -> dict[str, list[Symbol]]:
    found = defaultdict(list)
    for symbol in symbols:
        found[symbol.name.rpartition("::")[2]].append(symbol)
    return found


class Globals:
    def __init__(self, answer: Answer) -> None:
        self.types, self.functions = TypeTable(answer.types), answer.functions
        self.symbols = _by_last_name(answer.globals)
        self.type_names = _by_last_name(answer.type_names)


class Scope:
    def __init__(self, program: Globals, site: Site) -> None:
        self.program, self.site, self.types = program, site, program.types

    def local(self, name: str) -> Symbol | None:
        visible = (each for each in self.site.locals if each.state != "later")
        return next((each for each in visible if each.name == name), None)

    def _objects(self) -> Iterator[tuple[CType, tuple[Field, ...]]]:
        """`*this`. In a lambda that holds the captures, and one of them may be the outer `this`."""
        this = self.local("this")
        if this and (own := self.types.get(this.type).target):
            yield own, ()
            for field in self.types.fields(own):
                if field.name in ("this", "__this") and field.type.target:
                    yield field.type.target, (field,)

    def member(self, name: str) -> tuple[Field, ...]:
        """The fields that lead from `this` to it; none if it is no member."""
        for record, way in self._objects():
            for field in self.types.fields(record):
                if field.name in ((name, "__this") if name == "this" else (name,)):
                    return (*way, field)
        return ()

    def _nearest(self, name: str, symbols: dict[str, list[Symbol]]) -> list[Symbol]:
        """Failing the enclosing scopes, any will do: `using` has left no trace."""
        alike = symbols.get(name.rpartition("::")[2], [])
        for prefix in (*self.site.prefixes, ""):
            whole = name[2:] if name.startswith("::") else prefix + name
            if found := [each for each in alike if each.name == whole]:
                return found
        return [each for each in alike if each.name.endswith(f"::{name}")]

    def global_symbol(self, name: str, at: int = 0) -> Symbol | None:
        """As in gdb, another file's static variable will do if nothing nearer has the name."""
        found = self._nearest(name, self.program.symbols)
        own = [each for each in found if each.unit == self.site.unit]
        found = own or [each for each in found if each.is_external] or found
        if len({(each.address, each.value) for each in found}) > 1:
            names = sorted({each.name for each in found})
            raise ConditionError(
                f"`{name}` may be {' or '.join(names[:8])}; write one of those"
                if len(names) > 1
                else f"several other files have a `{name}` of their own, and this one has none; "
                "put the target in one of them",
                at,
            )
        return found[0] if found else None

    def type_named(self, name: str, *, is_tag: bool = False) -> CType | None:
        """None also if files differ on it."""
        found = self._nearest(name, self.program.type_names)
        found = [each for each in found if each.is_tag == is_tag] or found
        types = [self.types.get(each.type) for each in found]
        types = [each for each in types if each.kind != "opaque"] or types
        if len({(each.kind, each.size, len(each.members)) for each in types}) == 1:
            return types[0]
        return STANDARD_TYPES.get(name)

    def is_type(self, name: str) -> bool:
        if self.local(name) or self.member(name) or self._nearest(name, self.program.symbols):
            return False
        return self.type_named(name) is not None

    def names(self) -> list[str]:
        """Those of values: the locals, the members, the globals, and last the enumerators."""
        names = [each.name for each in self.site.locals if each.state == "set"]
        names += [f.name for record, _ in self._objects() for f in self.types.fields(record)]
        symbols = [each for alike in self.program.symbols.values() for each in alike]
        symbols.sort(key=lambda each: (each.is_enumerator, each.unit != self.site.unit))
        plain = {each.name for each in symbols}
        for each in symbols:
            _, scopes, last = each.name.rpartition("::")
            is_twin = each.is_enumerator and scopes and last in plain  # `kind::A` beside `A`
            if not is_twin and not each.name.startswith(("std::", "__")):
                names.append(each.name)
        return list(dict.fromkeys(names))
