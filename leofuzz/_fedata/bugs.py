"""The kinds of bug. Each has a key line: with that one changed, it is a decoy.

`volatile` keeps a compiler from warning of a bug, or removing it.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class BugKind:
    before: tuple[str, ...]
    key_line: str
    mended_line: str
    crash_line: str
    after: tuple[str, ...] = ()


_BLOCK = "char *volatile block = malloc(16);"
_BUFFER = ("char buffer[16];", "char *volatile block = buffer;")
_FREE = "free(block);"
_AT_END = ("volatile int at = 16;", "volatile int at = 15;", "block[at] = 1;")

KINDS = {
    761: BugKind((_BLOCK,), "block = block + 1;", "block = block + 0;", _FREE),
    122: BugKind((_BLOCK,), *_AT_END, (_FREE,)),
    369: BugKind((), "volatile unsigned n = 0;", "volatile unsigned n = 1;", "state = state / n;"),
    415: BugKind((_BLOCK,), _FREE, "block[0] = 1;", _FREE),
    476: BugKind(_BUFFER, "block = NULL;", "block = buffer;", "block[0] = 1;"),
    416: BugKind(
        (_BLOCK, "char *volatile other = malloc(16);"),
        _FREE,
        "free(other), other = block;",
        "block[0] = 1;",
        ("free(other);",),
    ),
    121: BugKind(_BUFFER, *_AT_END),
}
