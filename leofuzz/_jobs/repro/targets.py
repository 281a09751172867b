"""Each report becomes a target that wants the very same crash."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile

from leofuzz._errors import InputError
from leofuzz._jobs.labels import Labels
from leofuzz._jobs.record import Subject
from leofuzz._jobs.repro.expectations import Located, wanted_by
from leofuzz._jobs.repro.own_frames import Found
from leofuzz._jobs.repro.reported import Reported, ReportedFrame
from leofuzz._jobs.repro.stacks import DRIFTED, StackFinder
from leofuzz._static.expected_crash import ExpectedCrash
from leofuzz._static.resolve import Resolver
from leofuzz._static.resolved_targets import ResolvedTarget
from leofuzz._targets import faults
from leofuzz._targets.frames import Place
from leofuzz._targets.reports.report import CrashReport

_MOST_NAMED = 4
_OTHER_CHECK = re.compile(r"\b(?!assert\b)\w*(assert|check|verify|require)", re.IGNORECASE)
_SIGNALS = (
    *(faults.ANY_CRASH, faults.BAD_ACCESS, faults.NULL_USE, faults.DIVISION),
    *(faults.ABORT, faults.ASSERTION, faults.CORRUPT_HEAP),
)
_CAUSES = {
    faults.SMASHED_STACK: "an overflow of the function's locals counts as its cause",
    faults.CORRUPT_HEAP: "a bad write to the function's own blocks counts as its cause",
}


def listed(places: Sequence[object], glue: str = ", ") -> str:
    texts = list(dict.fromkeys(map(str, places)))
    return glue.join(texts[:_MOST_NAMED]) + (" and others" if len(texts) > _MOST_NAMED else "")


def _recurring(stack: Sequence[Place]) -> Sequence[Place]:
    """Where a recursion uses up the stack is chance."""
    return [place for place in stack if stack.count(place) > 2] or stack


class ReportResolver:
    def __init__(self, resolver: Resolver) -> None:
        self._program = resolver.program
        self._finder = StackFinder(resolver)
        self._labels = Labels()

    def target(self, report: CrashReport) -> tuple[Subject, ResolvedTarget | None]:
        finder = self._finder
        if not (located := self._locate(report)):
            excuse = f"none of its frames is in this program ({listed(report.stack)})"
            label = self._labels.unique(str(report.stack[0]))
            return Subject(label, False, report.fault.name, excuse), None
        first, excuse = located.frames[0], self._excuse(located)
        label = self._labels.unique(self._label(first))
        wanted = ExpectedCrash(()) if excuse else wanted_by(finder, located)
        history = [located.allocated, located.freed] if report.freed else []
        target = ResolvedTarget(
            label, finder.place(first), finder.waypoints([*history, located.frames]), wanted
        )
        remarks, reported = tuple(self._remarks(located)), self._reported(located, wanted)
        facts = (located.report.fault.name, excuse, remarks, None, report.is_sequel, reported)
        return Subject(label, True, *facts), target

    def _locate(self, report: CrashReport) -> Located | None:
        finder, fault = self._finder, report.fault
        readings = filter(finder.own.frame, (report.stack[0], *report.other_readings))
        stack: Sequence[Place] = (next(readings, report.stack[0]), *report.stack[1:])
        if fault is faults.RECURSION:
            stack = _recurring(stack)
        holders = partial(finder.source.holding, fault=fault)
        allocated, freed, frames = finder.find(
            report.allocated, report.freed, stack, holders=holders
        )
        if not frames:
            return None
        if self._has_lost_its_way_back(report, frames[0]):
            report = replace(report, fault=faults.SMASHED_STACK)
        if report.fault is faults.SMASHED_STACK:  # its line is that of the return
            frames[0] = Found(frames[0].reported, frames[0].subprograms, frames[0].file, None)
        elif report.assertion:
            frames[0] = self._at_assertion(frames[0], report.assertion)
        above = list(takewhile(lambda place: place != frames[0].reported, stack))
        is_topless = bool(above) and finder.own.is_unknown_callee(above[-1])
        return Located(report, frames, freed, allocated, above, is_topless)

    def _has_lost_its_way_back(self, report: CrashReport, frame: Found) -> bool:
        """Without a canary, a smashed stack crashes at the closing brace, with no caller."""
        is_bare = report.fault is faults.BAD_ACCESS and not report.access
        end = self._finder.source.span(self._finder.function(frame))[-1]
        return (
            is_bare and frame.reported.line == end and report.stack[:2] == (frame.reported, Place())
        )

    def _at_assertion(self, frame: Found, assertion: str) -> Found:
        """Its words say more than its line, unless the function has them twice."""
        lines = self._finder.source.asserting(self._finder.function(frame), assertion)
        if not lines or (frame.lines and lines.issuperset(frame.lines)):
            return frame
        return replace(frame.at(lines.intersection(frame.lines) or lines, DRIFTED), column=0)

    def _label(self, frame: Found) -> str:
        if frame.line is None or frame.other_lines:
            return self._finder.function_name(frame)
        return str(Place("", self._program.files[frame.file], frame.line))

    def _excuse(self, located: Located) -> str:
        report, source = located.report, self._finder.source
        if located.is_topless and located.frames[0].line is None:  # any crash at all would count
            return f"this program has no {located.above[-1]}"
        functions = list(map(self._finder.function, located.frames))
        if report.assertion and source.text(functions[0].file, functions[0].line):
            is_there = any(source.asserting(each, report.assertion) for each in functions)
            is_vague = re.search(r"NUMBER|ADDRESS", report.assertion)  # ClusterFuzz's, for digits
            if not (is_there or is_vague or source.saying(functions[0], _OTHER_CHECK)):
                name = self._finder.function_name(located.frames[0])
                return f"{name} has no such assertion in this version, or NDEBUG has removed it"
        return report.fault.why_not_checkable(has_checks=self._program.checks_undefined_behaviour)

    def _remarks(self, located: Located) -> Iterator[str]:
        frames = [*located.frames, *located.freed, *located.allocated * bool(located.freed)]
        for doubt in dict.fromkeys(filter(None, (frame.doubt for frame in frames))):
            doubted = [frame for frame in frames if frame.doubt == doubt]
            functions = [self._finder.function_name(each) for each in doubted if not each.line]
            effects = [f"any line of {listed(functions)} counts"] if functions else []
            moves = [
                f"{each.reported} is taken for line {listed(each.lines, ' or ')}"
                for each in doubted
                if each.line and each.reported.line
            ]
            if effects or moves:
                yield f"{doubt}, so {listed([*effects, *moves])}"
        if located.is_topless and located.frames[0].line:
            yield f"this program has no {located.above[-1].function}, so any callee counts"
        if located.report.fault in _CAUSES:
            yield _CAUSES[located.report.fault]
        if located.report.is_sequel:
            yield "it came after another fault in its run, so it may need that one"

    def _reported(self, located: Located, wanted: ExpectedCrash) -> Reported:
        report = located.report
        size = report.access_bytes if report.access and not located.above else 0
        heading = " ".join(map(str, filter(None, (report.fault.name, report.access, size))))
        kinds = {kind for each in (wanted, *wanted.alternatives) for kind in each.kinds}
        stacks = (located.frames, located.freed, located.allocated[: len(wanted.allocated)])
        stack, freed, allocated = (tuple(map(self._reported_frame, each)) for each in stacks)
        is_plain = bool(kinds) and report.fault in _SIGNALS and not report.access
        is_pinned = len(located.frames[0].lines) == 1 and report.fault not in _CAUSES
        facts = (heading, tuple(sorted(kinds)), report.access)
        return Reported(*facts, stack, freed, allocated, is_plain, is_pinned)

    def _reported_frame(self, frame: Found) -> ReportedFrame:
        finder, lines = self._finder, self._finder.function(frame).crash_lines
        return ReportedFrame(
            finder.function_name(frame),
            str(frame.reported) if frame.reported.line else "",
            posixpath.normpath(self._program.files[frame.file]),
            finder.spot(frame).lines,
            (min(lines), max(lines)),
        )


def targets_of(
    reports: Sequence[CrashReport], resolver: Resolver
) -> tuple[list[Subject], list[ResolvedTarget]]:
    pairs = list(map(ReportResolver(resolver).target, reports))
    if not (resolved := [target for _, target in pairs if target]):
        raise InputError(
            f"the report has no usable frame: {pairs[0][0].excuse}. Give the bitcode of the "
            "program that crashed. If the frames are bare addresses, have the report made again "
            "from a build with -g, and with llvm-symbolizer on the PATH."
        )
    return [subject for subject, _ in pairs], resolved
