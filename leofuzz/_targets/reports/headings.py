"""The lines with which sanitizers, debuggers and crash logs begin a report or a further stack."""

import re
from enum import Enum, auto

from leofuzz._targets import faults
from leofuzz._targets.faults import Fault
from leofuzz._targets.reports.kinds import first_found, sanitizers_fault, table


class Role(Enum):
    CRASH = auto()
    FREED = auto()
    ALLOCATED = auto()
    OTHER = auto()


_SANITIZER = re.compile(r"(?:ERROR|WARNING): (\w+Sanitizer|libFuzzer): (.*)")
_SIGNAL = re.compile(
    r"(?:received|terminated with|stop reason =) signal (SIG[A-Z]+)"
    r"|default action of signal \d+ \((SIG[A-Z]+)\)"
    r"|(?:stop reason =|Exception Type:) +(EXC_[A-Z_]+|hit program assert)"
)
_NEAR_NULL = re.compile(
    r"Address 0x\w{1,3} is not stack'd|address points to the zero page"
    r"|(code=1, address=|fault address[:=] ?|KERN_INVALID_ADDRESS at )0x0*[0-9a-f]{1,3}\b"
)
_BY_SIGNAL = {
    **dict.fromkeys(("SIGSEGV", "SIGBUS", "EXC_BAD_ACCESS"), faults.BAD_ACCESS),
    **dict.fromkeys(("SIGFPE", "EXC_ARITHMETIC"), faults.DIVISION),
    **dict.fromkeys(("SIGABRT", "EXC_CRASH", "hit program assert"), faults.ABORT),
    **dict.fromkeys(("SIGINT", "SIGALRM", "SIGSTOP"), faults.HANGING),
}
_BY_LINE = table(
    (r"(Direct|Indirect) leak of \d|are (definitely|indirectly) lost in loss rec", faults.LEAKING),
    (r"Invalid (read|write) of size \d", faults.BAD_ACCESS),
    (r"Jump to the invalid address", faults.BAD_ACCESS),
    (r"Invalid free\(\) / delete|Mismatched free\(\) / delete", faults.BAD_FREE),
    (r"Source and destination overlap in", faults.OUT_OF_BOUNDS),
    (r"has a fishy \(possibly negative\) value", faults.EXHAUSTED),
    (r"depends on uninitialised value|Use of uninitialised value of", faults.UNINITIALISED),
    (r"Syscall param .{0,80} uninitialised byte", faults.UNINITIALISED),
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
        (r"in loss record \d|Uninitiali[sz]ed value was", Role.OTHER),
        (r"Previous (atomic )?(read|write) of size|Location is (heap|stack|global)", Role.OTHER),
        (r"\bThread \d+ Crashed:|\* thread #\d+[,:]", Role.CRASH),
        (r"\bThread \d+:(:|$)|\bthread #\d+([,:]|$)", Role.OTHER),
        (r"(Last Exception|Application Specific) Backtrace", Role.OTHER),
    )
)


def fault_announced(line: str) -> Fault | None:
    if match := _SANITIZER.search(line):
        return sanitizers_fault(match[2])
    if match := _SIGNAL.search(line):
        return refined(_BY_SIGNAL.get(match[match.lastindex or 0], faults.ANY_CRASH), line)
    return first_found(_BY_LINE, [line])


def role_announced(line: str) -> Role | None:
    return next((role for pattern, role in _ROLES if pattern.search(line)), None)


def refined(fault: Fault, line: str) -> Fault:
    """What the address was comes only after the heading."""
    if "Stack overflow in thread" in line or "Thread stack size exceeded" in line:
        return faults.RECURSION
    if fault is faults.BAD_ACCESS and _NEAR_NULL.search(line):
        return faults.NULL_USE
    if fault is faults.BAD_FREE and re.search(r" is 0 bytes inside a block .{0,40} free'd$", line):
        return faults.DOUBLE_FREE
    if fault is faults.BAD_ACCESS and re.search(r" bytes inside a block .{0,40} free'd$", line):
        return faults.USE_AFTER_FREE
    return fault
