"""Splits a condition into C's tokens, and reads its literals."""

import os
import re
from typing import NamedTuple

LONGEST_CONDITION = 1000  # in characters

# What word processors and web pages make of code.
_TYPESET = {"\u2212": "-", "\u2013": "-", "\u2265": ">=", "\u2264": "<=", "\u2260": "!="}
_TYPESET |= {"\u2192": "->", "and": "&&", "or": "||", "not": "!"}
_TOKEN = re.compile(
    r"""\s*(?:
      (?P<number>\.?[0-9](?:[eEpP][+-]|'(?=\w)|[\w.])*)
    | (?P<name>(?:::\s*)?(?:[^\W\d]|\$)[\w$]*(?:\s*::\s*[^\W\d][\w$]*)*)
    | "(?P<string>(?:\\.|[^\\"])*)" | \u201c(?P<string_>(?:\\.|[^\\\u201d])*)\u201d
    | '(?P<character>(?:\\.|[^\\'])*)' | \u2018(?P<character_>(?:\\.|[^\\\u2019])*)\u2019
    | (?P<comment>/\*.*?\*/)
    | (?P<symbol><<=|>>=|[-+*/%&|^=!<>]=|->|<<|>>|&&|\|\||\+\+|--|\S)
    )""",
    re.VERBOSE,
)
_ESCAPE = re.compile(rb"\\(x[0-9a-fA-F]+|[0-7]{1,3}|.)")
_ESCAPED = dict(zip(b"abefnrtv\\'\"?", b"\a\b\x1b\f\n\r\t\v\\'\"?", strict=True))


class ConditionError(Exception):
    """Its message has the cause and the next step."""

    def __init__(self, message: str, at: int = 0) -> None:
        super().__init__(message)
        self.at = at  # how far into the condition all was well


class Token(NamedTuple):
    kind: str  # number, name, string, character, symbol or end
    text: str  # of a literal, without its quotes
    start: int
    end: int


def tokenise(condition: str) -> list[Token]:
    """The last is of the kind `end`."""
    if len(condition) > LONGEST_CONDITION:
        raise ConditionError(
            f"it has {len(condition):,} characters, and the limit is {LONGEST_CONDITION:,}; "
            "shorten it, or give each alternative as a target of its own"
        )
    tokens = []
    for match in _TOKEN.finditer(condition):
        group = match.lastgroup or ""
        kind, text = group.rstrip("_"), match[group]
        if kind in ("name", "symbol"):
            kind = "symbol" if text in _TYPESET else kind
            text = _TYPESET.get(text, "".join(text.split()))
        if kind != "comment":
            tokens.append(Token(kind, text, match.end() - len(match[0].lstrip()), match.end()))
    return [*tokens, Token("end", "", len(condition), len(condition))]


def literal_bytes(text: str, at: int) -> bytes:
    """Of what stands between a literal's quotes."""

    def unescaped(match: re.Match[bytes]) -> bytes:
        code = match[1]
        if code[:1] == b"x" and code[1:]:
            value = int(code[1:], 16)
        else:
            value = int(code, 8) if code[0] in b"01234567" else _ESCAPED.get(code[0], -1)
        if not 0 <= value <= 0xFF:
            escape = os.fsdecode(match[0])
            raise ConditionError(f"`{escape}` stands for no byte; write one as in `\\x7f`", at)
        return bytes([value])

    return _ESCAPE.sub(unescaped, text.encode(errors="surrogateescape"))
