"""One frame of a stack, as sanitizers, debuggers and crash logs print it, after any prefix."""

import re
from dataclasses import dataclass, field, replace
from itertools import islice


@dataclass(frozen=True)
class Place:
    """Any of its parts may be missing."""

    function: str = ""
    path: str = ""
    line: int | None = None
    column: int = field(default=0, compare=False)
    module: str = field(default="", compare=False)  # the executable or the shared library

    def __str__(self) -> str:
        name = re.split(r"[/\\]", self.path)[-1]
        return f"{name}:{self.line}" if name and self.line else self.function or name or "?"


@dataclass(frozen=True)
class FrameLine:
    number: int | None  # Valgrind's have none, but for the first
    place: Place


_NUMBERED = re.compile(r"(?<![\w&])#(\d{1,7}) +(?:(0x[0-9a-fA-F]+) +)?(in +)?(?=\S)")
_VALGRIND = re.compile(r"\b(at|by) 0x[0-9A-Fa-f]+: (.+\)|\?\?\?)")
_LLDB = re.compile(r"\bframe #(\d{1,7}): (?:0x[0-9a-f]+ *)?(?:([^`]{1,200})`(.*))?")
_LLDB_PLACE = re.compile(r" at ((?:(?! at ).)+?):(\d{1,9})(?::(\d{1,9}))?(?: \[\w+\])*\W*$")
_LLDB_AFTER_NAME = re.compile(r"\((?:[\w$]+|\(null\))?=| \+ \d| \[\w+\]")
_APPLE = re.compile(
    r"(?<!\S)(\d{1,3}) +([^\s#].{0,80}?) +0x[0-9a-f]{8,16} (.+?) \+ \d+(?: \((.+):(\d{1,9})\))?"
)
_NAME_START = re.compile(r"[A-Za-z_~(<?]")
_MODULE = re.compile(r" ?\((?:BuildId: \w+|([^()]*)\+ ?0x[0-9a-f]+|<unknown module>)\)")
_GDB_PLACE = re.compile(r"\) +at +(?P<path>\S(?:(?!\) at ).)*?):(?P<line>\d{1,9})\W*$")
_GDB_ARGUMENTS = re.compile(r" \((?:\)|[\w$]+(?:@entry)?=|\.\.\.|$)")
_LINE_AT_END = re.compile(r":(\d{1,9})(?::(\d{1,9}))?\W*$")
_PATH_START = re.compile(r" (?=\.{0,2}/[^ (=]|[A-Za-z]:[\\/])")
_SOURCE = re.compile(r"\.(c|cc|cpp|cxx|c\+\+|h|hh|hpp|hxx|inc|inl|tcc|ipp|y|l|S)$", re.IGNORECASE)
_SUFFIX = re.compile(
    r" \[clone [^\]]*\]| \(\.\w[.\w]*\)|\.(?:isra|part|constprop|cold|lto_priv|llvm|\d+)\b[.\w]*"
)


def source_name(symbol: str) -> str:
    """Without the suffix of an optimiser's copy, or of a static function that has a namesake."""
    return _SUFFIX.sub("", symbol)


def plain_place(
    function: str, path: str | None = "", line: str | None = None, column: str | None = None
) -> Place:
    """Without Markdown's marks."""
    function = source_name(function.replace("\\_", "_")).strip(" `*")
    is_unknown = function.strip("?") == "" or function.startswith(("<null>", "0x"))
    path = path.replace("\\_", "_").strip("`") if path and (line or _SOURCE.search(path)) else ""
    return Place("" if is_unknown else function, path, int(line or 0) or None, int(column or 0))


def _without_module(text: str) -> Place:
    line = _LINE_AT_END.search(text)
    numbers = line.groups() if line else ()
    text = " " + (text[: line.start()] if line else text.rstrip('`|" '))
    if start := _PATH_START.search(text):
        return plain_place(text[: start.start()], text[start.end() :], *numbers)
    function, _, path = text.rpartition(" ")
    if line or _SOURCE.search(path):
        return plain_place(function, path, *numbers)
    return plain_place(text)


def sanitizer_place(text: str) -> Place:
    """`ns::f(int) const /src/a.c:12:3`, where the path may have spaces, or be a module."""
    module = "".join(_MODULE.findall(text)).strip()
    return replace(_without_module(_MODULE.sub("", text)), module=module)


def gdb_place(text: str) -> Place | None:
    """`f (a=1, b=0x10 "text") at a.c:12`, or `f () from /lib/libc.so.6`."""
    if not (arguments := _GDB_ARGUMENTS.search(text)):
        return None
    if source := _GDB_PLACE.search(text):
        return plain_place(text[: arguments.start()], *source.group("path", "line"))
    return replace(plain_place(text[: arguments.start()]), module=text.partition(") from ")[2])


def _valgrind_place(text: str) -> Place:
    function, separator, rest = text.rpartition(" (")
    if not separator:
        return plain_place(text)
    if source := re.match(r"(.+):(\d{1,9})\)", rest):
        return plain_place(function, *source.groups())
    return replace(plain_place(function), module=rest.removeprefix("in ").rstrip(")"))


def _lldb_place(text: str) -> Place:
    """`f(a=1) at a.c:12:3 [opt]`, `f + 12`, or `caller [inlined] f(a=1) at a.c:12`."""
    source = _LLDB_PLACE.search(text)
    name = (text[: source.start()] if source else text).rpartition(" [inlined] ")[2]
    return plain_place(_LLDB_AFTER_NAME.split(name)[0], *(source.groups() if source else ()))


def frame_in(line: str) -> FrameLine | None:
    if match := _VALGRIND.search(line):
        return FrameLine(0 if match[1] == "at" else None, _valgrind_place(match[2]))
    if match := _LLDB.search(line):
        return FrameLine(int(match[1]), replace(_lldb_place(match[3] or ""), module=match[2] or ""))
    if " + " in line and (match := _APPLE.search(line)):
        return FrameLine(
            int(match[1]), replace(plain_place(*match.group(3, 4, 5)), module=match[2])
        )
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
