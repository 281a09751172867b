"""A comparison's operands in words."""

import operator
from collections.abc import Callable

from leofuzz._explain.layout import Relation, Trait
from leofuzz._explain.observer import Observation
from leofuzz._explain.sites import Site
from leofuzz._program.secret_values import secrets

_RELATIONS: dict[int, tuple[str, Callable[[int, int], bool], Relation]] = {  # and its opposite
    Relation.EQ: ("", operator.eq, Relation.NE),
    Relation.NE: ("anything but ", operator.ne, Relation.EQ),
    Relation.LT: ("less than ", operator.lt, Relation.GE),
    Relation.LE: ("at most ", operator.le, Relation.GT),
    Relation.GT: ("more than ", operator.gt, Relation.LE),
    Relation.GE: ("at least ", operator.ge, Relation.LT),
}
_SECRET_PIECE = 6


def as_compared(site: Site, value: int) -> int:
    return value if site.has(Trait.SIGNED) else value % (1 << 64)


def number_text(value: int, *, is_character: bool = False) -> str:
    if is_character and ord(" ") <= value <= ord("~"):
        return f"{value} ({chr(value)!r})"
    if abs(value) < 1 << 16:
        return str(value)
    return f"{value} ({value % (1 << (32 if -1 << 31 <= value < 0 else 64)):#x})"


def bytes_text(data: bytes) -> str:
    """As a dictionary file spells a token. A piece of a secret is withheld."""
    pieces = [data[at : at + _SECRET_PIECE] for at in range(len(data) - _SECRET_PIECE + 1)]
    hidden = [value.encode(errors="surrogateescape") for value in secrets().values()]
    if any(piece in value for value in hidden for piece in pieces):
        return '"***"'
    plain = set(range(ord(" "), ord("~") + 1)) - set(b'"\\')
    return '"' + "".join(chr(each) if each in plain else f"\\x{each:02x}" for each in data) + '"'


def wanted_relation(site: Site, seen: Observation) -> int:
    return _RELATIONS[site.relation][2] if seen.was_true else site.relation


def would_pass(site: Site, seen: Observation, value: int) -> bool:
    """As the first operand."""
    holds = _RELATIONS[wanted_relation(site, seen)][1]
    return holds(as_compared(site, value), as_compared(site, seen.values[1]))


def wanted_and_seen(site: Site, seen: Observation, *, is_character: bool) -> tuple[str, str]:
    """Of the first operand, at a comparison that has had one outcome."""
    relation = wanted_relation(site, seen)
    words, (left, right) = _RELATIONS[relation][0], (as_compared(site, v) for v in seen.values)
    if site.has(Trait.POINTERS) and site.has(Trait.CONSTANT) and not right:
        return f"{words}null", "a pointer that is not null" if left else "null"
    if site.has(Trait.POINTERS):
        side = "above" if left > right else "below"
        gap = (
            f"{abs(left - right):,} byte{'s' * (abs(left - right) > 1)} {side} it"
            if left != right
            else "equal to it"
        )
        return f"{words}the second pointer", gap if left else "null"
    if site.relation == Relation.NE and not site.has(Trait.SIGNED):  # a truth value
        return ("false", "true") if left else ("true", "false")
    shown = [number_text(each, is_character=is_character) for each in (right, left)]
    return words + shown[0], shown[1]
