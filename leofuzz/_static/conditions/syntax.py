"""Parses a condition: an expression of C that changes nothing."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from leofuzz._static.conditions.tokens import ConditionError, Token, tokenise

DEEPEST_NESTING = 64  # of operators and brackets
TAGS = ("struct", "union", "enum", "class")
BASIC_WORDS = ("void", "char", "short", "int", "long", "float", "double", "signed", "unsigned")
_QUALIFIERS = ("const", "volatile")

_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %")
_PRECEDENCE = {symbol: rank for rank, level in enumerate(_LEVELS) for symbol in level.split()}
_CHANGING = ("++", "--", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=")


@dataclass(frozen=True)
class Node:
    # A token's kind, or: type, unary, binary, member, index, call, cast, sizeof or choice.
    kind: str
    # The token's text, the operator, the member's or function's name, or the type's words.
    text: str
    operands: tuple["Node", ...]  # a call's start with what is called
    start: int
    end: int
    depth: int = 1

    @property
    def compares_strings(self) -> bool:
        is_comparison = self.kind == "binary" and self.text in ("==", "!=", "<", ">", "<=", ">=")
        return is_comparison and any(each.kind == "string" for each in self.operands)

    def parts(self) -> Iterator["Node"]:
        yield self
        for operand in self.operands:
            yield from operand.parts()


class _Parser:
    def __init__(self, condition: str, is_type: Callable[[str], bool]) -> None:
        self._condition, self._is_type = condition, is_type
        self._tokens, self._at, self._depth = tokenise(condition), 0, 0

    def whole(self) -> Node:
        if self._next.kind == "end":
            raise ConditionError("nothing follows `if`; add an expression, as in `if len > 64`")
        node = self._expression()
        if self._next.kind != "end":
            raise self._unexpected("an operator such as `&&`")
        return node

    @property
    def _next(self) -> Token:
        return self._tokens[self._at]

    def _advance(self) -> Token:
        self._at += 1
        return self._tokens[self._at - 1]

    def _take(self, *symbols: str) -> Token | None:
        return (
            self._advance() if self._next.kind == "symbol" and self._next.text in symbols else None
        )

    def _expect(self, symbol: str) -> None:
        if not self._take(symbol):
            raise self._unexpected(f"`{symbol}`")

    def _unexpected(self, wanted: str) -> ConditionError:
        token = self._next
        found, before = self._condition[token.start : token.end], self._condition[: token.start]
        if found == "=":
            message = "`=` assigns, and a condition may change nothing; to compare, write `==`"
        elif found in _CHANGING:
            message = f"`{found}` changes a value, and a condition may not; write out the result"
        elif token.kind == "symbol" and found in "\"'\u201c\u2018":
            message = f"the quote in `{self._condition[token.start :]}` is not closed; close it"
        else:
            place = f"after `{before.strip()[-30:]}`" if before.strip() else "at its start"
            instead = f", not `{found}`" if found else ", but it ends there"
            message = f"expected {wanted} {place}{instead}; write it as an expression of C"
        return ConditionError(message, token.start)

    def _check_depth(self, depth: int) -> None:
        if depth > DEEPEST_NESTING:
            raise ConditionError(
                f"its operators and brackets are nested more than {DEEPEST_NESTING} deep, which is "
                "the limit; simplify it, or give each alternative as a target of its own"
            )

    def _node(self, kind: str, text: str, start: int, *operands: Node) -> Node:
        """It ends with the last token taken."""
        depth = 1 + max((each.depth for each in operands), default=0)
        self._check_depth(depth)
        return Node(kind, text, operands, start, self._tokens[self._at - 1].end, depth)

    def _nested(self, parse_part: Callable[[], Node]) -> Node:
        self._depth += 1
        self._check_depth(self._depth)
        node = parse_part()
        self._depth -= 1
        return node

    def _expression(self) -> Node:
        test = self._binary(0)
        if not self._take("?"):
            return test
        first = self._nested(self._expression)
        self._expect(":")
        return self._node("choice", "?", test.start, test, first, self._nested(self._expression))

    def _binary(self, least: int) -> Node:
        left = self._unary()
        while self._next.kind == "symbol" and _PRECEDENCE.get(self._next.text, -1) >= least:
            symbol = self._advance().text
            right = self._nested(lambda: self._binary(_PRECEDENCE[symbol] + 1))  # noqa: B023
            left = self._node("binary", symbol, left.start, left, right)
        return left

    def _unary(self) -> Node:
        start = self._next.start
        if token := self._take("!", "~", "-", "+", "*", "&"):
            return self._node("unary", token.text, start, self._nested(self._unary))
        if self._next[:2] == ("name", "sizeof"):
            self._advance()
            return self._node("sizeof", "", start, self._type() or self._nested(self._unary))
        if named := self._type():
            return self._node("cast", "", start, named, self._nested(self._unary))
        return self._postfix(self._primary())

    def _type(self) -> Node | None:
        """In its brackets, if one comes next."""
        if self._next[:2] != ("symbol", "("):
            return None
        first = self._tokens[self._at + 1]
        is_keyword = first.text in (*TAGS, *BASIC_WORDS, *_QUALIFIERS)
        if first.kind != "name" or not (is_keyword or self._is_type(first.text)):
            return None
        start, words = self._advance().start, []
        while self._next.kind == "name" or self._next[:2] == ("symbol", "*"):
            words.append(self._advance().text)
        self._expect(")")
        return self._node("type", " ".join(w for w in words if w not in _QUALIFIERS), start)

    def _primary(self) -> Node:
        start = self._next.start
        if self._take("("):
            inner = self._nested(self._expression)
            end = self._next.end
            self._expect(")")
            return replace(inner, start=start, end=end)
        if self._next.kind in ("symbol", "end"):
            raise self._unexpected("a value")
        token = self._advance()
        return self._node(token.kind, token.text, start)

    def _postfix(self, node: Node) -> Node:
        while token := self._take(".", "->", "[", "("):
            if token.text == "[":
                index = self._nested(self._expression)
                self._expect("]")
                node = self._node("index", "", node.start, node, index)
            elif token.text == "(":
                name = self._condition[node.start : node.end]
                node = self._node("call", name, node.start, node, *self._arguments())
            elif self._next.kind == "name":
                node = self._node("member", self._advance().text, node.start, node)
            else:
                raise self._unexpected("a field's name")
        return node

    def _arguments(self) -> list[Node]:
        arguments: list[Node] = []
        while not self._take(")"):
            if arguments and not self._take(","):
                raise self._unexpected("`,` or `)`")
            arguments.append(self._nested(self._expression))
        return arguments


def parse(condition: str, is_type: Callable[[str], bool] = lambda _: False) -> Node:
    """As in C, `(name)` starts a cast only if that is a type's name."""
    return _Parser(condition, is_type).whole()
