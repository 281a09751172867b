"""One frame of a stack, as the sanitizers, gdb and Valgrind print it, after any prefix."""

import re
from dataclasses import dataclass
from itertools import islice


@dataclass(frozen=True)
class Place:
    """Any of its parts may be missing."""

    function: str = ""
    path: str = ""
    line: int | None = None

    def __str__(self) -> str:
        name = re.split(r"[/\\]", self.path)[-1]
        return f"{name}:{self.line}" if name and self.line else self.function or name or "?"


@dataclass(frozen=True)
class FrameLine:
    number: int | None  # Valgrind's have none, but for the first
    place: Place


_NUMBERED = re.compile(r"(?<![\w&])#(\d{1,7}) +(?:(0x[0-9a-fA-F]+) +)?(in +)?(?=\S)")
_VALGRIND = re.compile(r"\b(at|by) 0x[0-9A-Fa-f]+: (.+\)|\?\?\?)")
_NAME_START = re.compile(r"[A-Za-z_~(<?]")
_MODULE = re.compile(r" ?\((?:BuildId: \w+|[^()]*\+0x[0-9a-f]+|<unknown module>)\)")
_GDB_PLACE = re.compile(r"\) +at +(?P<path>\S(?:(?!\) at ).)*?):(?P<line>\d{1,9})\W*$")
_GDB_ARGUMENTS = re.compile(r" \((?:\)|[\w$]+(?:@entry)?=|\.\.\.|$)")
_LINE_AT_END = re.compile(r":(\d{1,9})(?::\d+)?\W*$")
_PATH_START = re.compile(r" (?=\.{0,2}/[^ (=]|[A-Za-z]:[\\/])")
_SOURCE = re.compile(r"\.(c|cc|cpp|cxx|c\+\+|h|hh|hpp|hxx|inc|inl|tcc|ipp|y|l|S)$", re.IGNORECASE)
_CLONE = re.compile(r" \[clone [^\]]*\]|\.(?:isra|part|constprop|cold|lto_priv|llvm)\b[.\w]*")


def _place(function: str, path: str = "", line: str | None = None) -> Place:
    function = _CLONE.sub("", function.replace("\\_", "_")).strip(" `*")
    is_unknown = function.strip("?") == "" or function == "<null>"
    path = path.replace("\\_", "_").strip("`") if line or _SOURCE.search(path) else ""
    return Place("" if is_unknown else function, path, int(line or 0) or None)


def sanitizer_place(text: str) -> Place:
    """`ns::f(int) const /src/a.c:12:3`, where the path may have spaces, or be a module."""
    text = _MODULE.sub("", text)
    line = _LINE_AT_END.search(text)
    text = " " + (text[: line.start()] if line else text.rstrip('`|" '))
    if start := _PATH_START.search(text):
        return _place(text[: start.start()], text[start.end() :], line[1] if line else None)
    function, _, path = text.rpartition(" ")
    if line or _SOURCE.search(path):
        return _place(function, path, line[1] if line else None)
    return _place(text)


def gdb_place(text: str) -> Place | None:
    """`f (a=1, b=0x10 "text") at a.c:12`, or `f () from /lib/libc.so.6`."""
    if not (arguments := _GDB_ARGUMENTS.search(text)):
        return None
    source = _GDB_PLACE.search(text)
    return _place(text[: arguments.start()], *(source.group("path", "line") if source else ()))


def _valgrind_place(text: str) -> Place:
    function, separator, rest = text.rpartition(" (")
    if not separator:
        return _place(text)
    source = re.match(r"(.+):(\d{1,9})\)", rest)
    return _place(function, *(source.groups() if source else ()))


def frame_in(line: str) -> FrameLine | None:
    if match := _VALGRIND.search(line):
        return FrameLine(0 if match[1] == "at" else None, _valgrind_place(match[2]))
    for match in islice(_NUMBERED.finditer(line), 4):  # a log's prefix may have its own numbers
        rest = line[match.end() :]
        if not match[2] and (_NUMBERED.search(rest[:80]) or not _NAME_START.match(rest)):
            continue
        gdbs, place = gdb_place(rest), sanitizer_place(rest)
        if gdbs and (gdbs.line or not place.line):  # a C++ name may hold ` ()` too
            place = gdbs
        if match[2] or gdbs or _SOURCE.search(place.path) or _MODULE.search(rest):
            return FrameLine(int(match[1]), place)
        if rest.startswith("<signal handler"):
            return FrameLine(int(match[1]), Place())
    return None


def is_unfinished(line: str) -> bool:
    """Whether gdb may have wrapped this frame's line."""
    return bool(_GDB_ARGUMENTS.search(line)) and not re.search(r"\) +(at .*:\d+\W*$|from )", line)
