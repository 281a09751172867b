"""Reads a crash out of a fresh run: its kind, its stack, and a report with source lines."""

import re
import signal
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from leofuzz._program.fresh import FreshRun
from leofuzz._program.secret_values import secrets, starred
from leofuzz._targets.faults import HANG, LEAK
from leofuzz._triage.held_conditions import held_conditions
from leofuzz._triage.symbolizer import Frame

LookUp = Callable[[str, int], tuple[Frame, ...]]

_PLACE = r"\((?P<module>.+?)\+(?P<offset>0x[0-9a-f]+)\)(?: \(BuildId: \w+\))?"
_FRAME = re.compile(rf"\s*#(?P<number>\d+) (?P<address>0x[0-9a-f]+) +(?:{_PLACE}|.*)")
EXIT = "exit"  # the kind that afl_core/harness/harness.c reports

_TOOL = r"(?P<tool>(?:Address|Memory|UndefinedBehavior)Sanitizer|LeoFuzz)"
_SUMMARY = re.compile(rf"(?m)^SUMMARY: {_TOOL}: (?P<kind>[A-Za-z][\w-]*)(?: {_PLACE})?")
_CRASH_SIGNALS = ("SIGSEGV", "SIGBUS", "SIGFPE", "SIGILL", "SIGABRT", "SIGTRAP")
_ACCESS = re.compile(r"(?m)^(READ|WRITE) of size |is caused by a (READ|WRITE) memory")
_ALLOCATED = re.compile(
    r"^(previously )?allocated by thread|is located in stack of thread|value was created by"
)
_FREED = re.compile(r"^freed by thread")
_LEAK = re.compile(r"(?m)^(?:Direct|Indirect) leak of .*\n(?: +#.*\n)*")


@dataclass(frozen=True)
class CrashContext:
    """What is known of a crash beyond its stack."""

    access: str = ""  # READ or WRITE
    allocated: tuple[Frame, ...] = ()  # the object's stack; of a local one, its function
    freed: tuple[Frame, ...] = ()
    is_global: bool = False
    is_near_null: bool = False
    is_wild: bool = False  # it is chance that the access has hit this freed block
    passed: tuple[Frame, ...] = ()  # targets' lines: in a hang's loop, or anywhere in a leaking run
    direction: str = ""  # as `access`, but also in a library's call
    access_bytes: int = 0
    variable: str = ""  # the local or global one that the access is next to
    held: tuple[int, ...] = ()  # the numbers of the targets' conditions that held


NO_CONTEXT = CrashContext()


@dataclass(frozen=True)
class Crash:
    kind: str
    stack: tuple[Frame, ...]  # innermost first
    report: str
    context: CrashContext = NO_CONTEXT


def _frames(match: re.Match[str], look_up: LookUp) -> tuple[Frame, ...]:
    return look_up(match["module"], int(match["offset"], 16)) if match["module"] else ()


def _place(frame: Frame, match: re.Match[str]) -> str:
    if not frame.file:
        return f"({match['module']}+{match['offset']})"
    return f"{frame.file}:{frame.line}" + (f":{frame.column}" if frame.column else "")


def _symbolised(lines: list[str], look_up: LookUp) -> Iterator[str]:
    """The report as the sanitizer writes it when it runs a symbolizer itself."""
    number, hidden = 0, secrets().values()
    for line in lines:
        if match := _FRAME.fullmatch(line):
            number = 0 if match["number"] == "0" else number
            named = [frame for frame in _frames(match, look_up) if frame.function]
            texts = [f"in {frame.function} {_place(frame, match)}" for frame in named]
            for text in texts or [line.partition(match["address"])[2].strip()]:
                yield f"    #{number} {match['address']} {text}"
                number += 1
        elif (match := _SUMMARY.match(line)) and (frames := _frames(match, look_up)):
            place = f"{_place(frames[0], match)} in {frames[0].function}"
            yield f"SUMMARY: {match['tool']}: {match['kind']} {place}"
        else:  # it may quote a string from the program's memory
            yield starred(line, hidden)


def _first_stack(lines: list[str], look_up: LookUp) -> Iterator[Frame]:
    has_begun = False
    for line in lines:
        if match := _FRAME.fullmatch(line):
            has_begun = True
            yield from _frames(match, look_up)
        elif has_begun or line.strip() == "<empty stack>":
            return


def _context(lines: list[str], look_up: LookUp) -> CrashContext:
    def stack_after(heading: re.Pattern[str]) -> tuple[Frame, ...]:
        start = next((at for at, line in enumerate(lines) if heading.search(line)), len(lines))
        return tuple(_first_stack(lines[start:], look_up))

    text = "\n".join(lines)
    # A call such as memcpy reads and writes, and one bad length may fail in either.
    is_direct = any(frame.file for frame in islice(_first_stack(lines, look_up), 1))
    direction = access[access.lastindex or 0] if (access := _ACCESS.search(text)) else ""
    size = re.search(r"(?m)^(?:READ|WRITE) of size (\d+)", text)
    variable = re.search(r"(\w+)'(?: \(line \d+\))? (?:<== Memory access|defined in)", text)
    return CrashContext(
        access=direction if is_direct else "",
        allocated=stack_after(_ALLOCATED),
        freed=stack_after(_FREED),
        is_global=" global variable " in text,
        is_near_null="address points to the zero page" in text,
        direction=direction,
        access_bytes=int(size[1]) if size else 0,
        variable=variable[1] if variable else "",
        held=held_conditions(text),
    )


def read_crash(run: FreshRun, look_up: LookUp) -> Crash | None:
    if summary := _SUMMARY.search(run.report):
        lines = run.report[: summary.end()].split("\n")
        report = "\n".join(_symbolised(run.report.split("\n"), look_up))
        stack = tuple(_first_stack(lines, look_up))
        if run.was_stopped:
            report = f"The run outlasted its time, and was stopped.\n{report}"
            return Crash(HANG, stack, report, CrashContext(held=held_conditions(report)))
        return Crash(summary["kind"], stack, report, _context(lines, look_up))
    for name in _CRASH_SIGNALS:  # the program's own handler has displaced the sanitizer's
        if run.status == -signal.Signals[name] and not run.was_stopped:
            return Crash(name.removeprefix("SIG"), (), f"The program died of {name}.\n")
    return None


def has_failed_leak_check(run: FreshRun) -> bool:
    return "LeakSanitizer has encountered a fatal error" in run.report


def read_leaks(run: FreshRun, look_up: LookUp) -> list[Crash]:
    """Each with the stack of its allocation."""
    leaks = (match[0].split("\n") for match in _LEAK.finditer(run.report))
    return [
        Crash(
            LEAK,
            tuple(_first_stack(lines, look_up)),
            "\n".join(
                ["ERROR: LeakSanitizer: detected memory leaks\n", *_symbolised(lines, look_up)]
            ),
        )
        for lines in leaks
    ]
