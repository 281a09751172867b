"""The half of lowering that finds what a condition names: variables, fields, elements, types."""

from dataclasses import replace

from leofuzz._static.conditions import c_types, literals, memory
from leofuzz._static.conditions.c_types import INT, ULONG, CType, pointer_to
from leofuzz._static.conditions.code import Code, Value
from leofuzz._static.conditions.containers import Container
from leofuzz._static.conditions.memory import Place
from leofuzz._static.conditions.scopes import Scope, Symbol
from leofuzz._static.conditions.syntax import TAGS, Node
from leofuzz._static.conditions.tokens import ConditionError
from leofuzz._static.conditions.unknown_names import UnknownName, choices

_OPAQUE = "whose fields are not in the debug information; compile with -fstandalone-debug"


class Objects:
    """Where a method takes a node and `found`, that is what the node has been lowered to."""

    def __init__(self, condition: str, scope: Scope) -> None:
        self._condition, self._scope = condition, scope
        self.code = Code()

    def _text(self, node: Node) -> str:
        return self._condition[node.start : node.end]

    def _refusal(self, node: Node, kind: CType, problem: str) -> ConditionError:
        return ConditionError(f"`{self._text(node)}` is of type `{kind.name}`, {problem}", node.end)

    def _container(self, node: Node, place: Place) -> Container:
        return Container(self.code, self._scope.types, place, self._text(node))

    def _fields(self, record: CType, wanted: str = "") -> str:
        names = [field.name for field in self._scope.types.fields(record)]
        return choices(wanted, list(dict.fromkeys(names)), "Its fields")

    def _read(self, node: Node, found: Value | Place) -> Value:
        kind = found.type
        if isinstance(found, Value):
            return found
        if kind.is_number or kind.target:
            return memory.read(self.code, found, self._text(node))
        if pointer := self._container(node, found).pointer():
            return pointer
        if kind.kind == "record":
            raise self._refusal(node, kind, f"so name a part of it; {self._fields(kind)}")
        raise self._refusal(node, kind, "which has no value to test; cast a pointer to it")

    def _name(self, node: Node) -> Value | Place:
        scope, name = self._scope, node.text
        local, way = scope.local(name), scope.member(name)
        if way and (name == "this" or not local):
            found = self._symbol(node, scope.local("this"))
            for field in way:
                found = memory.field_of(self.code, self._pointee(node, found), field)
            return found
        symbol = local or scope.global_symbol(name, node.start)
        constant = None if symbol else literals.standard_constant(self.code, name)
        return constant or self._symbol(node, symbol)

    def _symbol(self, node: Node, symbol: Symbol | None) -> Value | Place:
        if symbol is None:
            raise UnknownName(node.text, node.start, self._scope)
        kind = self._scope.types.get(symbol.type)
        if symbol.value is not None and kind.is_integer:
            is_int = symbol.is_enumerator and INT.wrapped(int(symbol.value)) == int(symbol.value)
            return self.code.integer(INT if is_int else kind, int(symbol.value))
        if symbol.value is not None and kind in (c_types.FLOAT, c_types.DOUBLE):
            bits = self.code.add("integer", f"i{kind.bits}", symbol.value)
            return Value(kind, self.code.add("bitcast", kind.in_llvm, bits))
        if symbol.address is None:
            raise ConditionError(
                f"`{node.text}` is nowhere in memory at this line; if it has been optimised away, "
                "build with leofuzz-cc or with -O0",
                node.start,
            )
        if symbol.state == "unset":
            raise ConditionError(
                f"`{node.text}` is declared by this line, and a condition is evaluated before its "
                "line; put the target on the next one",
                node.start,
            )
        return memory.variable(self.code, symbol, kind)

    def _target(self, node: Node, found: Value | Place) -> Place | None:
        """What it points to, if it is a pointer of any kind or an array."""
        if isinstance(found, Place) and found.type.kind == "array":
            return memory.element_of(self.code, found, self.code.integer(INT, 0))
        held = self._container(node, found).pointer() if isinstance(found, Place) else None
        pointer = held or found
        target = pointer.type.target
        return Place(target, self._read(node, pointer).result) if target else None

    def _pointee(self, node: Node, found: Value | Place) -> Place:
        if target := self._target(node, found):
            return target
        raise self._refusal(node, found.type, "which is no pointer or array; check the name")

    def _member(self, node: Node, found: Value | Place, name: str) -> Place:
        """As in gdb, `.` and `->` each serve for both."""
        record = self._target(node, found) or found
        if record.type.kind == "opaque":
            raise self._refusal(node, found.type, _OPAQUE)
        if isinstance(record, Value) or record.type.kind != "record":
            raise self._refusal(node, found.type, "which has no fields; check the name, or cast it")
        for field in self._scope.types.fields(record.type):
            if field.name == name:
                return memory.field_of(self.code, record, field)
        problem = f"which has no field `{name}`; {self._fields(record.type, name)}"
        raise self._refusal(node, found.type, problem)

    def _method(self, node: Node, found: Value | Place, name: str) -> Value | None:
        """Of a container, or of the one that it points to."""
        if isinstance(found, Place) and (value := self._container(node, found).call(name)):
            return value
        target = self._target(node, found)
        return self._container(node, target).call(name) if target else None

    def _element_of(self, node: Node, found: Value | Place, index: Value) -> Place:
        code, kind = self.code, found.type
        if isinstance(found, Place) and (elements := self._container(node, found).elements()):
            found, count = elements
            is_within = code.add("icmp", "ult", code.converted(index, ULONG).result, count.result)
            code.require(is_within, f"the index is within `{self._text(node)}`")
        if not (first := self._target(node, found)) and kind.kind == "record":
            problem = f"whose `operator[]` cannot be called; {self._fields(kind)}"
            raise self._refusal(node, kind, problem)
        if not (first := first or self._pointee(node, found)).type.size:
            raise self._refusal(node, kind, "whose elements have no known size; cast it")
        if isinstance(found, Place) and kind.kind == "array":
            return memory.element_of(code, found, index)
        return replace(first, address=memory.advanced(code, first.address, index, first.type))

    def _type(self, node: Node) -> CType:
        words = node.text.rstrip("* ").split()
        is_tag = len(words) == 2 and words[0] in TAGS
        kind = c_types.basic_type(words)
        if not kind and len(words) == 1 + is_tag:
            kind = self._scope.type_named(words[-1], is_tag=is_tag)
        if not kind:
            raise ConditionError(
                f"the program has no type `{' '.join(words)}`, or several; use one of C's own",
                node.start,
            )
        for _ in range(node.text.count("*")):
            kind = pointer_to(kind)
        return kind
