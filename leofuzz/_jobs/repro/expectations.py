"""The crashes of this build that would be a report's."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from leofuzz._jobs.repro import symptoms
from leofuzz._jobs.repro.own_frames import Found
from leofuzz._jobs.repro.stacks import StackFinder
from leofuzz._static.expected_crash import ExpectedCrash, Slack, Spot
from leofuzz._static.resolve import Resolution
from leofuzz._targets import faults
from leofuzz._targets.frames import Place
from leofuzz._targets.reports.report import CrashReport

_SCALAR_BYTES = (1, 2, 4, 8)  # a wider access is a library's, or a vectorised loop's
_JOINS_BYTES = re.compile(r"<<|\* *0\b|\]\s*[|+].*\[")  # a literal reads 0
_BLOCK_FRAMES = 2  # of an allocation: the call, and the caller of a wrapper
_FREES = re.compile(r"\b(free|realloc)\s*\(")
_LIBRARY_ACCESS = re.compile(r"(?<![\w.>])(w?(mem|str)[a-z]+|f?read|f?write|\w*printf)\s*\(")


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


def _opening_lines(finder: StackFinder, function: Resolution) -> set[int]:
    """Those that come before its first branch."""
    entries = [finder.resolver.program.blocks[block].lines for block in function.blocks]
    return {each[1] for lines in entries for each in lines} - {lines[-1][1] for lines in entries}


def _is_one_statement(finder: StackFinder, frame: Found) -> bool:
    statement = finder.source.whole_statements(frame.file, frame.lines[:1])
    return bool(frame.lines) and statement.issuperset(frame.lines)


def _is_hollow(finder: StackFinder, located: Located) -> bool:
    """Whether a bad access was shown on a line that only calls, and not in what it calls."""
    report, first = located.report, located.frames[0]
    is_access = bool(report.access) or report.fault in (faults.BAD_ACCESS, faults.NULL_USE)
    is_exact = len(first.lines) == 1 and not located.above and not report.is_prose
    return is_access and is_exact and finder.source.only_calls(first.file, first.lines[0])


def _slack(finder: StackFinder, located: Located) -> Slack:
    first, report = located.frames[0], located.report
    if located.is_topless:
        return Slack.ANY
    # A table of symbols knows nothing of what was inlined, and an author leaves helpers out.
    is_vague = report.is_prose or not (first.reported.path or report.names_inlined)
    # A project's own kind of assertion fails in a function of its own.
    plain_asserts = finder.source.calling(finder.place(first), "assert")
    is_handled = report.fault is faults.ASSERTION and not located.above and not plain_asserts
    return Slack.HELPERS if is_vague or is_handled or _is_hollow(finder, located) else Slack.NONE


def _tail_calls(finder: StackFinder, first: Found) -> Iterator[Spot]:
    """Of the library's function by a wrapper, which leaves no frame in an optimised build."""
    source, name, place = finder.source, first.library_call, finder.place(first)
    if not name or source.calling(place, name):
        return
    for function in finder.calls.under(place):
        if lines := {
            n for n in source.calling(function, name) if source.ends_function(function, n)
        }:
            yield _spot(function, lines)


def _on_one_line(
    finder: StackFinder, located: Located, wanted: ExpectedCrash
) -> Iterator[ExpectedCrash]:
    """One bad index shows as several kinds, depending on where it lands."""
    if any(fnmatchcase(kind, "*-buffer-*flow") for kind in wanted.kinds):
        region = re.sub(r"dynamic-|(over|under)flow", "*", wanted.kinds[0])
        others = (f"*{region}", faults.WILD, "*-param-overlap", "negative-size-param")
        wanted = replace(wanted, kinds=tuple(dict.fromkeys((*wanted.kinds, *others))))
    first, is_hollow = located.frames[0], _is_hollow(finder, located) and wanted.stack[1:]
    if is_hollow:  # gcc shows an inlined function's line for the reading of its arguments
        yield replace(wanted, stack=wanted.stack[1:], slack=Slack.NONE)
    # A crash inside the allocator would have had its frame.
    if not (is_hollow and _FREES.search(finder.source.statement(first.file, first.lines[0]))):
        yield wanted
    for spot in _tail_calls(finder, first):
        yield replace(wanted, stack=(spot, *wanted.stack), is_callee=True)


def _narrowed(wanted: ExpectedCrash, lines: set[int]) -> ExpectedCrash | None:
    """To those of its first frame's lines."""
    first, *callers = wanted.stack
    kept = tuple(sorted(lines.intersection(first.lines)))
    return replace(wanted, stack=(Spot(first.file, kept), *callers)) if kept else None


def _on_several_lines(
    finder: StackFinder, located: Located, wanted: ExpectedCrash
) -> Iterator[ExpectedCrash]:
    """Whatever else the report says must tell its bug from the function's others."""
    report, first, source = located.report, located.frames[0], finder.source
    function = finder.function(first)
    block = (replace(each, line=None) if each.doubt else each for each in located.allocated)
    allocated = wanted.allocated or _spots(finder, list(block)[:_BLOCK_FRAMES])
    wanted = replace(wanted, allocated=allocated, variable=report.variable, direction=report.access)
    wanted = _narrowed(wanted, source.calling(function, first.library_call)) or wanted
    if first.library_call:
        for spot in _tail_calls(finder, first):
            yield replace(wanted, stack=(spot, *wanted.stack), is_callee=True, column=0)
    if located.above or report.access_bytes not in _SCALAR_BYTES:
        yield wanted
        return
    yield replace(wanted, access_bytes=report.access_bytes)
    # The optimiser makes one read of the bytes that a statement joins.
    if joining := _narrowed(wanted, source.saying(function, _JOINS_BYTES)):
        yield replace(joining, access_bytes=1)
    # ClusterFuzz hides a library's frames, whose sizes depend on the input.
    if report.names_inlined and (
        calls := _narrowed(wanted, source.saying(function, _LIBRARY_ACCESS))
    ):
        yield calls


def _by_position(
    finder: StackFinder, located: Located, wanted: ExpectedCrash
) -> Iterator[ExpectedCrash]:
    first, source = located.frames[0], finder.source
    function = finder.function(first)
    if first.reported.path and not first.reported.line and not located.report.is_prose:
        # clang gives no line to code that it has merged, or moved out of a branch or a loop.
        yield (
            _narrowed(wanted, set(function.crash_lines) - _opening_lines(finder, function))
            or wanted
        )
        return
    yield replace(wanted, column=first.column)
    if first.column:  # a merged read has any of its parts' columns, and compilers differ
        joining = (
            source.saying(function, _JOINS_BYTES) if located.report.access_bytes > 1 else set()
        )
        yield from filter(None, [_narrowed(wanted, joining | {first.reported.line or 0})])


def _ways(finder: StackFinder, located: Located) -> Iterator[ExpectedCrash]:
    report, first = located.report, located.frames[0]
    fault, function = report.fault, finder.function(first)
    stack, freed = _spots(finder, located.frames), _spots(finder, located.freed)
    anywhere = (_spot(function, function.crash_lines), *stack[1:])
    if fault in (faults.HANGING, faults.RECURSION):  # where those are stopped is chance
        yield ExpectedCrash(fault.kinds, anywhere if fault is faults.HANGING else stack, Slack.ANY)
        return
    allocated = _spots(finder, located.allocated) if report.freed else ()
    wanted = ExpectedCrash(
        fault.kinds, stack, _slack(finder, located), freed, allocated, report.access
    )
    if _is_one_statement(finder, first) and not first.column:
        yield from _on_one_line(finder, located, wanted)
    else:
        for each in _by_position(finder, located, wanted):
            yield from _on_several_lines(finder, located, each)
    if fault is faults.CORRUPT_HEAP:
        yield from symptoms.corrupting(finder, located.frames)


def wanted_by(finder: StackFinder, located: Located) -> ExpectedCrash:
    if located.report.fault is faults.SMASHED_STACK:
        return symptoms.smashing(finder, located.frames)
    first, *others = _ways(finder, located)
    return replace(first, alternatives=tuple(others))
