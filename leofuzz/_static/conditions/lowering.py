"""Checks a condition's names and types at one site, and makes its code."""

from dataclasses import replace

from leofuzz._static.conditions import c_types, literals, memory, operators, string_functions
from leofuzz._static.conditions.c_types import CHAR, INT, ULONG, CType, pointer_to, promoted
from leofuzz._static.conditions.code import FAILS, HOLDS, Code, Value
from leofuzz._static.conditions.memory import Place
from leofuzz._static.conditions.scopes import Scope, Symbol
from leofuzz._static.conditions.syntax import TAGS, Node, parse
from leofuzz._static.conditions.tokens import ConditionError, literal_bytes
from leofuzz._static.conditions.unknown_names import UnknownName, choices


def lower(condition: str, scope: Scope) -> Code:
    lowering = _Lowering(condition, scope)
    lowering.decide(parse(condition, scope.is_type), HOLDS, FAILS)
    return lowering.code


class _Lowering:
    def __init__(self, condition: str, scope: Scope) -> None:
        self._condition, self._scope = condition, scope
        self.code = Code()

    def _text(self, node: Node) -> str:
        return self._condition[node.start : node.end]

    def _refusal(self, node: Node, kind: CType, problem: str) -> ConditionError:
        return ConditionError(f"`{self._text(node)}` is of type `{kind.name}`, {problem}", node.end)

    def _misfit(self, node: Node, *operands: Value) -> ConditionError:
        kinds = " and ".join(f"`{each.type.name}`" for each in operands)
        problem = f"C has no `{node.text or 'cast'}` for {kinds}"
        return ConditionError(f"in `{self._text(node)}`, {problem}; check the operands", node.end)

    def decide(self, node: Node, yes: int, no: int) -> None:
        """Each operand of `&&` and `||` gets a block of its own."""
        if (node.kind, node.text) == ("unary", "!"):
            self.decide(node.operands[0], no, yes)
        elif node.kind == "binary" and node.text in ("&&", "||"):
            second = self.code.new_label()
            self.decide(node.operands[0], *((second, no) if node.text == "&&" else (yes, second)))
            self.code.begin(second)
            self.decide(node.operands[1], yes, no)
        elif node.kind == "binary" and node.text in operators.COMPARISONS:
            self.code.branch(self._comparison(node), yes, no, self._text(node))
        else:
            self.code.branch(self.code.is_true(self._value(node)), yes, no, self._text(node))

    def _comparison(self, node: Node) -> int:
        if any(each.kind == "string" for each in node.operands):
            raise ConditionError(
                f"`{self._text(node)}` would compare addresses; to compare strings, write "
                '`$_streq(s, "text")`',
                node.end,
            )
        left, right = map(self._value, node.operands)
        if (test := operators.comparison(self.code, node.text, left, right)) is None:
            raise self._misfit(node, left, right)
        return test

    def _value(self, node: Node) -> Value:
        return self._read(node, self._operand(node))

    def _read(self, node: Node, found: Value | Place) -> Value:
        if isinstance(found, Value):
            return found
        if found.type.kind == "record":
            raise self._refusal(
                node, found.type, f"so name a part of it; {self._fields(found, '')}"
            )
        if not found.type.is_number and found.type.kind not in ("pointer", "array"):
            raise self._refusal(
                node, found.type, "which has no value to test; cast a pointer to it"
            )
        return memory.read(self.code, found, self._text(node))

    def _operand(self, node: Node) -> Value | Place:
        match node.kind, node.text:
            case "number", _:
                return literals.number(self.code, node)
            case "character", _:
                return literals.character(self.code, node)
            case "string", _:
                data = literal_bytes(node.text, node.start)
                kind = c_types.array_of(CHAR, len(data) + 1)
                return Place(kind, self.code.add("string", data.hex()), is_variable=True)
            case "name", _:
                return self._name(node)
            case "member", _:
                return self._member(node)
            case "index", _:
                return self._element(node)
            case "call", _:
                return self._call(node)
            case "cast", _:
                return self._cast(node)
            case "sizeof", _:
                return self._size(node.operands[0])
            case "choice", _:
                return self._choice(node)
            case ("unary", "!") | ("binary", "&&" | "||"):
                return self._truth(node)
            case "unary", _:
                return self._unary(node)
        return self._binary(node)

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

    def _pointee(self, node: Node, found: Value | Place) -> Place:
        if not found.type.target:
            raise self._refusal(node, found.type, "which is no pointer or array; check the name")
        if isinstance(found, Place) and found.type.kind == "array":
            return memory.element_of(self.code, found, self.code.integer(INT, 0))
        return Place(found.type.target, self._read(node, found).result)

    def _fields(self, record: Place, wanted: str) -> str:
        names = [field.name for field in self._scope.types.fields(record.type)]
        return choices(wanted, list(dict.fromkeys(names)), "Its fields")

    def _member(self, node: Node) -> Place:
        """As in gdb, `.` and `->` each serve for both."""
        [owner] = node.operands
        found = self._operand(owner)
        record = self._pointee(owner, found) if found.type.target else found
        if record.type.kind == "opaque":
            problem = (
                "whose fields are not in the debug information; compile with -fstandalone-debug"
            )
            raise self._refusal(owner, found.type, problem)
        if isinstance(record, Value) or record.type.kind != "record":
            raise self._refusal(
                owner, found.type, "which has no fields; check the name, or cast it"
            )
        for field in self._scope.types.fields(record.type):
            if field.name == node.text:
                return memory.field_of(self.code, record, field)
        problem = f"which has no field `{node.text}`; {self._fields(record, node.text)}"
        raise self._refusal(owner, found.type, problem)

    def _element(self, node: Node) -> Place:
        owner, position = node.operands
        found = self._operand(owner)
        if isinstance(found, Place) and found.type.kind == "record":
            problem = f"and no `operator[]` can be called; {self._fields(found, '')}"
            raise self._refusal(owner, found.type, problem)
        is_array = isinstance(found, Place) and found.type.kind == "array"
        first = found if isinstance(found, Place) and is_array else self._pointee(owner, found)
        if not found.type.target or not found.type.target.size:
            raise self._refusal(owner, found.type, "whose elements have no known size; cast it")
        if not (index := self._value(position)).type.is_integer:
            raise self._refusal(position, index.type, "and an index is an integer; cast it")
        if is_array:
            return memory.element_of(self.code, first, index)
        return replace(first, address=memory.advanced(self.code, first.address, index, first.type))

    def _call(self, node: Node) -> Value:
        if not (function := string_functions.FUNCTIONS.get(node.text.removeprefix("std::"))):
            raise ConditionError(
                f"`{node.text}` cannot be called, since that might change the program; write out "
                f"what it computes. These can: {', '.join(string_functions.FUNCTIONS)}",
                node.start,
            )
        if function.symbol in self._scope.program.functions:
            problem = f"the program has a `{function.symbol}` of its own, which is not called"
            raise ConditionError(f"{problem}; compare the characters one by one", node.start)
        arguments, texts = (
            list(map(self._value, node.operands)),
            list(map(self._text, node.operands)),
        )
        if value := string_functions.call(self.code, function, arguments, texts):
            return value
        wanted = ["pointer"] * function.pointers + ["length"] * function.has_length
        raise ConditionError(
            f"the arguments of `{self._text(node)}` do not fit {node.text}({', '.join(wanted)}); "
            "mend them",
            node.end,
        )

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

    def _cast(self, node: Node) -> Value:
        kind, value = self._type(node.operands[0]), self._value(node.operands[1])
        is_scalar = kind.is_number or kind.kind == "pointer"
        if not is_scalar or {kind.kind, value.type.kind} == {"pointer", "real"}:
            problem = f"which cannot be cast to `{kind.name}`; cast its address instead"
            raise self._refusal(node.operands[1], value.type, problem)
        return self.code.converted(value, kind)

    def _size(self, node: Node) -> Value:
        unused = _Lowering(self._condition, self._scope)
        kind = self._type(node) if node.kind == "type" else unused._operand(node).type
        if not kind.size:
            raise self._refusal(node, kind, "whose size is not known; write it as a number")
        return self.code.integer(ULONG, kind.size)

    def _truth(self, node: Node) -> Value:
        code = self.code
        yes, no, after = code.new_label(), code.new_label(), code.new_label()
        one, zero = code.integer(INT, 1), code.integer(INT, 0)
        self.decide(node, yes, no)
        code.begin(yes)
        code.add("jump", after)
        code.begin(no)
        code.continue_in(after)
        return Value(INT, code.add("phi", one.result, yes, zero.result, no))

    def _choice(self, node: Node) -> Value:
        code = self.code
        yes, no, converting, after = (code.new_label() for _ in range(4))
        self.decide(node.operands[0], yes, no)
        code.begin(yes)
        first = self._value(node.operands[1])
        code.add("jump", converting)  # their common type is not known yet
        code.begin(no)
        second = self._value(node.operands[2])
        if not (kind := operators.unified_type(first.type, second.type)):
            raise self._misfit(node, first, second)
        arms = [code.converted(second, kind).result, code.label]
        code.add("jump", after)
        code.begin(converting)
        arms += [code.converted(first, kind).result, code.label]
        code.continue_in(after)
        return Value(kind, code.add("phi", *arms))

    def _unary(self, node: Node) -> Value | Place:
        [inner], code = node.operands, self.code
        found = self._operand(inner)
        if node.text == "*":
            return self._pointee(inner, found)
        if node.text == "&":
            if isinstance(found, Value) or found.width_bits:
                raise ConditionError(f"`{self._text(inner)}` has no address; drop `&`", node.end)
            return Value(pointer_to(found.type), found.address)
        value = self._read(inner, found)
        if not (value.type.is_integer if node.text == "~" else value.type.is_number):
            raise self._misfit(node, value)
        value = code.converted(value, kind := promoted(value.type))
        if node.text == "+":
            return value
        if kind.kind == "real":
            return Value(kind, code.add("fsub", code.real(kind, "-0.0").result, value.result))
        start = -1 if node.text == "~" else 0
        if value.constant is not None:
            return code.integer(kind, start - value.constant)
        return Value(kind, code.add("sub", code.integer(kind, start).result, value.result))

    def _binary(self, node: Node) -> Value:
        if node.text in operators.COMPARISONS:
            return Value(INT, self.code.add("zext", "i32", self._comparison(node)))
        left, right = map(self._value, node.operands)
        if value := operators.arithmetic(self.code, node.text, left, right, self._text(node)):
            return value
        raise self._misfit(node, left, right)
