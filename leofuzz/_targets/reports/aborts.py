"""Why a program aborted: what the C library printed first, and the frames that it did so in."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from leofuzz._targets import faults
from leofuzz._targets.faults import Fault
from leofuzz._targets.frames import Place, plain_place
from leofuzz._targets.reports.kinds import first_found, table

_FILE, _LINE = r"(?P<path>[^\s:,\"'`(]+\.[\w+]{1,4})", r"(?P<line>\d{1,9})"
_ASSERTIONS = tuple(
    map(
        re.compile,
        (
            # glibc, libstdc++ and Android
            rf"(?<![^\s:\"'`(]){_FILE}:{_LINE}: (?:(?P<function>.+?): )?"
            r"[Aa]ssertion [`'\"\u2018]*(?P<test>.*?)['`\"\u2019]? failed",
            # macOS and FreeBSD
            r"Assertion failed: \((?P<test>.*)\), function (?P<function>.+), "
            rf"file (?P<path>.+), line {_LINE}",
            # Windows
            rf"Assertion failed: (?P<test>.*), file (?P<path>.+), line {_LINE}",
            # musl
            rf"Assertion failed: (?P<test>.*) \((?P<path>[^():]+): (?P<function>[^:]+): {_LINE}\)",
            # NetBSD, OpenBSD and newlib
            rf'assertion "(?P<test>.*)" failed: file "(?P<path>.+)", line {_LINE}'
            r'(?:, function:? "?(?P<function>[^"]+))?',
            # systemd
            rf"Assertion '(?P<test>.*)' failed at {_FILE}:{_LINE}, "
            r"function (?P<function>.+?)\(\)\.",
            # GLib
            rf"ERROR:{_FILE}:{_LINE}:(?P<function>.+?): "
            r"assertion failed:? \((?P<test>.*?)\)(?::|$)",
        ),
    )
)
_MOST_MENTIONS = 4  # in one message; the patterns are slow on a line of many
_TEMPLATE_ARGUMENTS = re.compile(r" \[(with )?\w[^\]]* = .*")
_LIBRARY_HEADER = re.compile(r"include/c\+\+/|libstdc\+\+|libcxx/")
_ASSERT_ARGUMENTS = re.compile(
    r'assert_fail \(assertion=\S+ "(?P<test>(?:[^"\\]|\\.)*)", file=\S+ "(?P<path>[^"]+)", '
    rf'line=(?:line@entry=)?{_LINE}, function=\S+ (?:<.*> )?"(?P<function>[^"]*)"'
)
_DEBUGGERS_STRING = re.compile(r'= ?0x[0-9a-f]+ "')
_BY_MESSAGE = table(
    (
        r"stack smashing detected|^\[\d+\] stack overflow|^stack buffer overflow$",
        faults.SMASHED_STACK,
    ),
    (r"\* buffer overflow detected|detected buffer overflow", faults.FORTIFIED),
    (r"free\(\): double free detected|Double free of object", faults.DOUBLE_FREE),
    (
        r"\b(free|[mc]alloc|realloc|munmap_chunk|malloc_consolidate|mremap_chunk)\(\): "
        r"(invalid|corrupt|unaligned|memory corr|mismatching|\w+ double linked|too many chunks)"
        r"|double free or corruption|corrupted (size vs\. prev_size|double-linked list)"
        r"|\bmalloc\.c:\d+: \w+: Assertion|malloc assertion failure|Fatal glibc error: malloc"
        r"|malloc: (\*\*\* error for object|Heap corruption|Incorrect checksum)",
        faults.CORRUPT_HEAP,
    ),
    (r"(throwing an instance|exception) of (type )?'?std::bad_alloc", faults.EXHAUSTED),
    (r"terminate called |terminating (with|due to) uncaught exception", faults.EXCEPTION),
)
_BY_FUNCTION = table(
    (r"^_+(GI_+)?stack_chk_fail", faults.SMASHED_STACK),
    (r"^_+(GI_+)?chk_fail", faults.FORTIFIED),
    (
        r"^(malloc_(printerr|consolidate|v?report|zone_error)|_int_(free|malloc|realloc)|sysmalloc"
        r"|unlink_chunk|_*(GI_+)?libc_(free|[mc]alloc|realloc)|(free|malloc)_(tiny|small))",
        faults.CORRUPT_HEAP,
    ),
    (r"__glibcxx_assert_fail|__libcpp_verbose_abort", faults.CONTAINER_CHECK),
    (r"^_+(GI_+)?assert(_fail|_rtn)?$", faults.ASSERTION),
)
_ALLOCATOR = re.compile(r"c?free|[mc]alloc|realloc")
_C_LIBRARY = re.compile(r"\blibc[.-]|libsystem_malloc")


@dataclass(frozen=True)
class Abort:
    fault: Fault
    place: Place | None = None
    assertion: str = ""


def _assertion(parts: dict[str, str]) -> Abort:
    function = _TEMPLATE_ARGUMENTS.sub("", parts.get("function") or "")
    place = plain_place(function, parts["path"], parts["line"])
    if _LIBRARY_HEADER.search(place.path):
        return Abort(faults.CONTAINER_CHECK, place)
    return Abort(faults.ASSERTION, place, parts["test"])


def abort_told(line: str) -> Abort | None:
    if _DEBUGGERS_STRING.search(line):
        return None
    if fault := first_found(_BY_MESSAGE, [line]):
        return Abort(fault)
    if not 0 < line.count("ssertion") <= _MOST_MENTIONS:
        return None
    matches = (pattern.search(line) for pattern in _ASSERTIONS)
    return next((_assertion(match.groupdict()) for match in matches if match), None)


def assertion_passed(line: str) -> Abort | None:
    """gdb shows the message's parts in the frame of the C library's function."""
    return _assertion(match.groupdict()) if (match := _ASSERT_ARGUMENTS.search(line)) else None


def abort_shown(stack: Sequence[Place]) -> Fault | None:
    """A crash inside the allocator has the same causes as its abort."""
    if fault := first_found(_BY_FUNCTION, (place.function for place in stack)):
        return fault
    if any(_ALLOCATOR.fullmatch(p.function) and _C_LIBRARY.search(p.module) for p in stack):
        return faults.CORRUPT_HEAP
    return None
