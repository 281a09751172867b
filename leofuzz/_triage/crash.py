"""Reads a crash out of a fresh run: its kind, its stack, and a report with source lines."""

import re
import signal
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from leofuzz._triage.fresh import FreshRun
from leofuzz._triage.symbolizer import Frame

LookUp = Callable[[str, int], tuple[Frame, ...]]

_PLACE = r"\((?P<module>.+?)\+(?P<offset>0x[0-9a-f]+)\)(?: \(BuildId: \w+\))?"
_FRAME = re.compile(rf"\s*#(?P<number>\d+) (?P<address>0x[0-9a-f]+) +(?:{_PLACE}|.*)")
_TOOL = r"(?P<tool>(?:Address|UndefinedBehavior)Sanitizer)"
_SUMMARY = re.compile(rf"(?m)^SUMMARY: {_TOOL}: (?P<kind>[A-Za-z][\w-]*)(?: {_PLACE})?")
_CRASH_SIGNALS = ("SIGSEGV", "SIGBUS", "SIGFPE", "SIGILL", "SIGABRT", "SIGTRAP")


@dataclass(frozen=True)
class Crash:
    kind: str
    stack: tuple[Frame, ...]  # innermost first
    report: str


def _frames(match: re.Match[str], look_up: LookUp) -> tuple[Frame, ...]:
    return look_up(match["module"], int(match["offset"], 16)) if match["module"] else ()


def _place(frame: Frame, match: re.Match[str]) -> str:
    if not frame.file:
        return f"({match['module']}+{match['offset']})"
    return f"{frame.file}:{frame.line}" + (f":{frame.column}" if frame.column else "")


def _symbolised(lines: list[str], look_up: LookUp) -> Iterator[str]:
    """The report as the sanitizer writes it when it runs a symbolizer itself."""
    number = 0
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
        else:
            yield line


def _first_stack(lines: list[str], look_up: LookUp) -> Iterator[Frame]:
    """That of the crash itself. Later ones tell where its memory was allocated or freed."""
    has_begun = False
    for line in lines:
        if match := _FRAME.fullmatch(line):
            has_begun = True
            yield from _frames(match, look_up)
        elif has_begun or line.strip() == "<empty stack>":
            return


def read_crash(run: FreshRun, look_up: LookUp) -> Crash | None:
    if summary := _SUMMARY.search(run.report):
        lines = run.report.split("\n")
        report = "\n".join(_symbolised(lines, look_up))
        return Crash(summary["kind"], tuple(_first_stack(lines, look_up)), report)
    for name in _CRASH_SIGNALS:  # the program's own handler has displaced the sanitizer's
        if run.status == -signal.Signals[name]:
            return Crash(name.removeprefix("SIG"), (), f"The program died of {name}.\n")
    return None
