"""Checks a condition's names and types at one site, and makes its code."""

from dataclasses import replace

from leofuzz._static.conditions import c_types, containers, literals, operators, string_functions
from leofuzz._static.conditions.c_types import CHAR, INT, ULONG, CType, pointer_to, promoted
from leofuzz._static.conditions.code import FAILS, HOLDS, Code, Value
from leofuzz._static.conditions.memory import Place
from leofuzz._static.conditions.objects import Objects
from leofuzz._static.conditions.scopes import Scope
from leofuzz._static.conditions.syntax import Node, parse
from leofuzz._static.conditions.tokens import ConditionError, literal_bytes


def lower(condition: str, scope: Scope) -> Code:
    lowering = _Lowering(condition, scope)
    lowering.decide(parse(condition, scope.is_type), HOLDS, FAILS)
    return lowering.code


class _Lowering(Objects):
    def _misfit(self, node: Node, *operands: Value) -> ConditionError:
        kinds = " and ".join(f"`{each.type.name}`" for each in operands)
        problem = f"C has no `{node.text}` for {kinds}"
        return ConditionError(f"in `{self._text(node)}`, {problem}; check the operands", node.end)

    def decide(self, node: Node, yes: int, no: int) -> None:
        """Each operand of `&&` and `||` gets a block of its own."""
        if node.compares_strings:
            self.decide(self._by_characters(node), yes, no)
        elif (node.kind, node.text) == ("unary", "!"):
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

    def _by_characters(self, node: Node) -> Node:
        """`s == "ab"` is `s.size() == 2 && $_memeq(s.data(), "ab", 2)`, if `s` has a size."""
        other, literal = sorted(node.operands, key=lambda each: each.kind == "string")
        if any(each.compares_strings for each in other.parts()):  # each level triples the code
            problem = "has one comparison of strings inside another; write the inner with `$_streq`"
            raise ConditionError(f"`{self._text(node)}` {problem}", node.end)
        if node.text not in ("==", "!=") or self._type_of(other).kind not in ("record", "opaque"):
            raise ConditionError(
                f"`{self._text(node)}` would compare addresses; to compare strings, write "
                '`$_streq(s, "text")`',
                node.end,
            )

        def made(kind: str, text: str, *operands: Node) -> Node:
            return replace(node, kind=kind, text=text, operands=operands)

        def method(name: str) -> Node:
            return made("call", f"{self._text(other)}.{name}", made("member", name, other))

        count = made("number", str(len(literal_bytes(literal.text, literal.start))))
        has_size = made("binary", "==", method("size"), count)
        is_alike = made("call", "$_memeq", made("name", "$_memeq"), method("data"), literal, count)
        is_equal = made("binary", "&&", has_size, is_alike)
        return is_equal if node.text == "==" else made("unary", "!", is_equal)

    def _type_of(self, node: Node) -> CType:
        return _Lowering(self._condition, self._scope)._operand(node).type

    def _comparison(self, node: Node) -> int:
        left, right = map(self._value, node.operands)
        if (test := operators.comparison(self.code, node.text, left, right)) is None:
            raise self._misfit(node, left, right)
        return test

    def _value(self, node: Node) -> Value:
        return self._read(node, self._operand(node))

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
                return self._member(node.operands[0], self._operand(node.operands[0]), node.text)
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

    def _element(self, node: Node) -> Place:
        owner, position = node.operands
        found = self._operand(owner)
        if not (index := self._value(position)).type.is_integer:
            raise self._refusal(position, index.type, "and an index is an integer; cast it")
        return self._element_of(owner, found, index)

    def _call(self, node: Node) -> Value:
        callee, *passed = node.operands
        if callee.kind == "member" and callee.text in containers.METHODS and not passed:
            [owner] = callee.operands
            if value := self._method(owner, self._operand(owner), callee.text):
                return value
        if not (function := string_functions.FUNCTIONS.get(node.text.removeprefix("std::"))):
            raise ConditionError(
                f"`{node.text}` cannot be called, since that might change the program; write out "
                f"what it computes. These can: {', '.join(string_functions.FUNCTIONS)}",
                node.start,
            )
        if function.symbol in self._scope.program.functions:
            problem = f"the program has a `{function.symbol}` of its own, which is not called"
            raise ConditionError(f"{problem}; compare the characters one by one", node.start)
        arguments, texts = list(map(self._value, passed)), list(map(self._text, passed))
        if value := string_functions.call(self.code, function, arguments, texts):
            return value
        wanted = ["pointer"] * function.pointers + ["length"] * function.has_length
        raise ConditionError(
            f"the arguments of `{self._text(node)}` do not fit {node.text}({', '.join(wanted)}); "
            "mend them",
            node.end,
        )

    def _cast(self, node: Node) -> Value:
        kind, value = self._type(node.operands[0]), self._value(node.operands[1])
        is_scalar = kind.is_number or kind.kind == "pointer"
        if not is_scalar or {kind.kind, value.type.kind} == {"pointer", "real"}:
            problem = f"which cannot be cast to `{kind.name}`; cast its address instead"
            raise self._refusal(node.operands[1], value.type, problem)
        return self.code.converted(value, kind)

    def _size(self, node: Node) -> Value:
        kind = self._type(node) if node.kind == "type" else self._type_of(node)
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
        if node.compares_strings:
            return self._truth(node)
        if node.text in operators.COMPARISONS:
            return Value(INT, self.code.add("zext", "i32", self._comparison(node)))
        left, right = map(self._value, node.operands)
        if value := operators.arithmetic(self.code, node.text, left, right, self._text(node)):
            return value
        raise self._misfit(node, left, right)
