"""The lines with which the sanitizers, gdb and Valgrind begin a report or a further stack."""

import re
from enum import Enum, auto

from leofuzz._targets import faults
from leofuzz._targets.faults import Fault
from leofuzz._targets.rules import fault_in


class Role(Enum):
    CRASH = auto()
    FREED = auto()
    ALLOCATED = auto()
    OTHER = auto()


_SANITIZER = re.compile(r"(?:ERROR|WARNING): (\w+Sanitizer|libFuzzer): (.*)")
_SIGNAL = re.compile(
    r"(?:received|terminated with) signal (SIG[A-Z]+)|default action of signal \d+ \((SIG[A-Z]+)\)"
)
_NEAR_NULL = re.compile(r"Address 0x\w{1,3} is not stack'd|address points to the zero page")
_BY_SIGNAL = {
    "SIGSEGV": faults.BAD_ACCESS,
    "SIGBUS": faults.BAD_ACCESS,
    "SIGFPE": faults.DIVISION,
    "SIGABRT": faults.ABORT,
    "SIGINT": faults.HANGING,
    "SIGALRM": faults.HANGING,
}
_BY_SANITIZERS_WORDS = (
    ("attempting double-free", faults.DOUBLE_FREE),
    ("attempting free", faults.BAD_FREE),
    ("heap-use-after-free", faults.USE_AFTER_FREE),
    ("stack-overflow", faults.RECURSION),
    ("FPE", faults.DIVISION),
    ("SEGV|BUS|unknown-crash", faults.BAD_ACCESS),  # where a wild access lands is chance
    ("timeout", faults.HANGING),
    (r"requested allocation|(allocator is )?out.of.memory|(c|re)alloc\w* param", faults.EXHAUSTED),
    ("allocation-size-too-big|specified RSS|rss-limit|calloc-overflow", faults.EXHAUSTED),
    ("use-of-uninitialized", faults.UNINITIALISED),
    ("data race|lock-order", faults.RACE),
    ("deadly signal|undefined-behavior", faults.ANY_CRASH),
    (r"detected memory leaks|\d+ byte", faults.LEAKING),
)
_BY_LINE = tuple(
    (re.compile(pattern), fault)
    for pattern, fault in (
        (r"Direct leak of \d|are definitely lost in loss record", faults.LEAKING),
        (r"Invalid (read|write) of size \d", faults.BAD_ACCESS),
        (r"Jump to the invalid address", faults.BAD_ACCESS),
        (r"Invalid free\(\) / delete|Mismatched free\(\) / delete", faults.BAD_FREE),
        (r"Source and destination overlap in", faults.OUT_OF_BOUNDS),
        (r"has a fishy \(possibly negative\) value", faults.EXHAUSTED),
        (r"depends on uninitialised value|Use of uninitialised value of", faults.UNINITIALISED),
        (r"Syscall param .{0,80} uninitialised byte", faults.UNINITIALISED),
    )
)
_ROLES = tuple(
    (re.compile(pattern), role)
    for pattern, role in (
        (r"freed by thread T\d|Address 0x\w+ is .{0,80} free'd$", Role.FREED),
        (
            r"allocated by thread T\d|Block was alloc'd at|Address 0x\w+ .{0,80} alloc'd$",
            Role.ALLOCATED,
        ),
        (r"located in stack of thread|Thread T\d.{0,80} created (by|at)", Role.OTHER),
        (r"Indirect leak of \d|in loss record \d|Uninitiali[sz]ed value was", Role.OTHER),
        (r"Previous (atomic )?(read|write) of size|Location is (heap|stack|global)", Role.OTHER),
    )
)


def sanitizers_fault(words: str) -> Fault:
    for pattern, fault in _BY_SANITIZERS_WORDS:
        if re.match(pattern, words):
            return fault
    kind = re.match(r"[\w-]{1,60}", words)
    return Fault(kind[0], (kind[0],)) if kind else faults.ANY_CRASH


def undefined_fault(message: str) -> Fault:
    return fault_in(message) or faults.UNDEFINED


def fault_announced(line: str) -> Fault | None:
    if match := _SANITIZER.search(line):
        return sanitizers_fault(match[2])
    if match := _SIGNAL.search(line):
        return _BY_SIGNAL.get(match[1] or match[2], faults.ANY_CRASH)
    return next((fault for pattern, fault in _BY_LINE if pattern.search(line)), None)


def role_announced(line: str) -> Role | None:
    return next((role for pattern, role in _ROLES if pattern.search(line)), None)


def refined(fault: Fault, line: str) -> Fault:
    """What the address was comes only after the heading."""
    if "Stack overflow in thread" in line:
        return faults.RECURSION
    if fault is faults.BAD_ACCESS and _NEAR_NULL.search(line):
        return faults.NULL_USE
    if fault is faults.BAD_FREE and re.search(r" is 0 bytes inside a block .{0,40} free'd$", line):
        return faults.DOUBLE_FREE
    if fault is faults.BAD_ACCESS and re.search(r" bytes inside a block .{0,40} free'd$", line):
        return faults.USE_AFTER_FREE
    return fault
