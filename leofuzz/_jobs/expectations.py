"""The crashes of this build that would be a report's."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from leofuzz._jobs import symptoms
from leofuzz._jobs.own_frames import Found
from leofuzz._jobs.stacks import StackFinder
from leofuzz._static.resolve import Resolution
from leofuzz._static.wanted import Slack, Spot, Wanted
from leofuzz._targets import faults
from leofuzz._targets.frames import Place
from leofuzz._targets.reports.report import CrashReport

_SCALAR_BYTES = (1, 2, 4, 8)  # a wider access is a library's, or a vectorised loop's
_JOINS_BYTES = re.compile(r"<<|\* *0\b|\]\s*[|+].*\[")  # a literal reads 0
_BLOCK_FRAMES = 2  # of an allocation: the call, and the caller of a wrapper
_LIBRARY_CALL = re.compile(r"(?:mem|str)[a-z]+|free|[mc]alloc|realloc|printf")
_ENDS_FUNCTION = re.compile(r"[\s};]*((return|break)\s*;[\s};]*)?")


@dataclass(frozen=True)
class Located:
    """A report's frames in this program."""

    report: CrashReport
    frames: list[Found]
    freed: list[Found]
    allocated: list[Found]
    above: Sequence[Place]  # the first frame: those of libraries, or of functions that are gone
    is_topless: bool  # the program lacks the function that the first frame called


def _spots(finder: StackFinder, frames: Sequence[Found]) -> tuple[Spot, ...]:
    return tuple(map(finder.spot, frames))


def _spot(function: Resolution, lines: set[int] | frozenset[int]) -> Spot:
    return Spot(function.file, tuple(sorted(lines)))


def _slack(finder: StackFinder, located: Located) -> Slack:
    first, report = located.frames[0], located.report
    if located.is_topless or report.fault in (faults.RECURSION, faults.HANGING):
        return Slack.ANY
    if first.line is None:  # a table of symbols and a sentence know nothing of what was inlined
        is_bare = not first.reported.path or report.stack == (first.reported,)
        is_vague = is_bare and not first.reported.line and not report.names_inlined
        return Slack.HELPERS if is_vague else Slack.NONE
    is_hollow = not located.above and finder.source.only_calls(first.file, first.line)
    return Slack.HELPERS if is_hollow and not first.doubt else Slack.NONE


def _tail_calls(finder: StackFinder, located: Located) -> Iterator[Spot]:
    """Of the library's function by a wrapper, which leaves no frame in an optimised build."""
    first, source = located.frames[0], finder.source
    name = _LIBRARY_CALL.search(located.above[-1].function) if located.above else None
    if name is None or first.line is None:
        return
    spelling = "mem(?:cpy|move)" if name[0] in ("memcpy", "memmove") else name[0]
    call = re.compile(rf"\b{spelling}\s*\(")
    if call.search(source.statement(first.file, first.line)):
        return
    for function in finder.calls.under(finder.place(first)):
        for line in source.saying(function, call):
            after = range(
                max(source.whole_statements(function.file, [line])) + 1, source.span(function).stop
            )
            is_last = _ENDS_FUNCTION.fullmatch(
                "".join(source.text(function.file, n) for n in after)
            )
            if is_last or "return" in source.statement(function.file, line):
                yield Spot(function.file, (line,))


def _on_one_line(finder: StackFinder, located: Located, wanted: Wanted) -> Iterator[Wanted]:
    """One bad index shows as several kinds, depending on where it lands."""
    if any(fnmatchcase(kind, "*-buffer-*flow") for kind in wanted.kinds):
        region = re.sub(r"dynamic-|(over|under)flow", "*", wanted.kinds[0])
        others = (f"*{region}", faults.WILD, "*-param-overlap", "negative-size-param")
        wanted = replace(wanted, kinds=tuple(dict.fromkeys((*wanted.kinds, *others))))
    yield wanted
    for spot in _tail_calls(finder, located):
        yield replace(wanted, stack=(spot, *wanted.stack))


def _on_several_lines(finder: StackFinder, located: Located, wanted: Wanted) -> Iterator[Wanted]:
    """Whatever else the report says must tell its bug from the function's others."""
    report, function = located.report, finder.function(located.frames[0])
    allocated = wanted.allocated or _spots(finder, located.allocated[:_BLOCK_FRAMES])
    wanted = replace(wanted, allocated=allocated, variable=report.variable)
    if located.above or report.access_bytes not in _SCALAR_BYTES:
        yield wanted
        return
    yield replace(wanted, access_bytes=report.access_bytes)
    # The optimiser makes one read of the bytes that a statement joins.
    if joining := finder.source.saying(function, _JOINS_BYTES) & set(wanted.stack[0].lines):
        stack = (_spot(function, joining), *wanted.stack[1:])
        yield replace(wanted, stack=stack, access_bytes=1)


def _ways(finder: StackFinder, located: Located) -> Iterator[Wanted]:
    report, first = located.report, located.frames[0]
    fault, function = report.fault, finder.function(first)
    stack, freed = _spots(finder, located.frames), _spots(finder, located.freed)
    anywhere = (_spot(function, function.crash_lines), *stack[1:])
    if fault in (faults.HANGING, faults.RECURSION):  # where those are stopped is chance
        yield Wanted(fault.kinds, anywhere if fault is faults.HANGING else stack, Slack.ANY)
        return
    allocated = _spots(finder, located.allocated) if report.freed else ()
    wanted = Wanted(fault.kinds, stack, _slack(finder, located), freed, allocated, report.access)
    if first.line and not first.other_lines:
        yield from _on_one_line(finder, located, wanted)
    elif first.line or not first.column:
        yield from _on_several_lines(finder, located, wanted)
    if first.column:
        by_column = replace(wanted, stack=anywhere, column=first.column)
        yield from _on_several_lines(finder, located, by_column)
    if fault is faults.CORRUPT_HEAP:
        yield from symptoms.corrupting(finder, located.frames)


def wanted_by(finder: StackFinder, located: Located) -> Wanted:
    if located.report.fault is faults.SMASHED_STACK:
        return symptoms.smashing(finder, located.frames)
    first, *others = _ways(finder, located)
    return replace(first, alternatives=tuple(others))
