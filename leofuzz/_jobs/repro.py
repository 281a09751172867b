"""`leofuzz repro`: each report becomes a target that wants the very same crash."""

from collections.abc import Sequence
from itertools import takewhile

from leofuzz._errors import InputError
from leofuzz._jobs.evidence import Evidence, described, tally, with_remarks
from leofuzz._jobs.labels import Labels
from leofuzz._jobs.record import JobRecord, Subject
from leofuzz._jobs.results import Outcome, Result, Verdict
from leofuzz._jobs.stacks import Found, StackFinder
from leofuzz._static.aims import Aim
from leofuzz._static.resolve import Resolver
from leofuzz._static.wanted import Slack, Wanted
from leofuzz._targets import faults
from leofuzz._targets.crash_reports import CrashReport
from leofuzz._targets.frames import Place

_TEMPORAL = (faults.USE_AFTER_FREE, faults.DOUBLE_FREE)
_MOST_NAMED = 4


def _listed(places: Sequence[object]) -> str:
    texts = list(dict.fromkeys(map(str, places)))
    return ", ".join(texts[:_MOST_NAMED]) + (" and others" if len(texts) > _MOST_NAMED else "")


def _recurring(stack: Sequence[Place]) -> Sequence[Place]:
    """Where a recursion uses up the stack is chance."""
    return [place for place in stack if stack.count(place) > 2] or stack


def _drift(finder: StackFinder, frames: Sequence[Found]) -> list[str]:
    moved = [finder.function_name(f) for f in frames if f.line is None and f.reported.line]
    bare = [finder.function_name(f) for f in frames if not f.reported.line]
    return [
        f"{why}, so any line of {_listed(functions)} counts"
        for why, functions in (("lines have drifted", moved), ("lines are missing", bare))
        if functions
    ]


def _aim(
    report: CrashReport, finder: StackFinder, labels: Labels, *, has_checks: bool
) -> tuple[Subject, Aim | None]:
    fault = report.fault
    stack = _recurring(report.stack) if fault is faults.RECURSION else report.stack
    history = (report.allocated, report.freed) if fault in _TEMPORAL else ((), ())
    allocated, freed, frames = finder.find(*history, stack)
    if not frames:
        excuse = f"none of its frames is in this program ({_listed(report.stack)})"
        return Subject(labels.unique(str(report.stack[0])), False, fault.name, excuse), None
    first = frames[0]
    label = labels.unique(str(first.reported) if first.line else finder.function_name(first))
    remarks = _drift(finder, [*frames, *freed, *allocated])
    above = list(takewhile(lambda place: place != first.reported, stack))
    if is_topless := bool(above) and finder.is_unknown_callee(above[-1]):
        remarks.append(f"this program has no {above[-1].function}, so any callee counts")
    excuse = fault.why_not_checkable(has_checks=has_checks)
    spots = [tuple(map(finder.spot, each)) for each in (frames, freed, allocated)]
    if fault is faults.HANGING:  # it was stopped anywhere in its loop
        spots[0] = (
            finder.spot(Found(first.reported, first.subprograms, first.file, None)),
            *spots[0][1:],
        )
    slack = Slack.ANY if is_topless or fault in (faults.RECURSION, faults.HANGING) else Slack.NONE
    access = "" if fault is faults.RECURSION else report.access
    wanted = Wanted(() if excuse else fault.kinds, spots[0], slack, spots[1], spots[2], access)
    aim = Aim(label, finder.place(first), finder.waypoints([allocated, freed, frames]), wanted)
    if report.is_sequel:
        remarks.append("it came after another fault in its run, so it may need that one")
    return Subject(label, True, fault.name, excuse, tuple(remarks), None, report.is_sequel), aim


def aims_of(reports: Sequence[CrashReport], resolver: Resolver) -> tuple[list[Subject], list[Aim]]:
    finder, labels = StackFinder(resolver), Labels()
    has_checks = resolver.program.checks_undefined_behaviour
    pairs = [_aim(report, finder, labels, has_checks=has_checks) for report in reports]
    if not (aims := [aim for _, aim in pairs if aim]):
        raise InputError(
            f"the report has no usable frame: {pairs[0][0].excuse}. Give the bitcode of the "
            "program that crashed. If the frames are bare addresses, have the report made again "
            "from a build with -g, and with llvm-symbolizer on the PATH."
        )
    return [subject for subject, _ in pairs], aims


def _verdict(subject: Subject, evidence: Evidence) -> Verdict:
    if subject.excuse:
        return evidence.not_checkable(subject)
    target = evidence.targets[subject.label]
    if target.match is not None:
        detail = described(evidence.findings[target.match])
        return evidence.shown_by(subject.label, Outcome.SAME_CRASH, target.match, detail)
    if other := evidence.crash_at(target):
        detail = f"{described(other)}, but not {subject.fault} with the reported frames"
        verdict = evidence.shown_by(subject.label, Outcome.SAME_LINE, other.id, detail)
        stuck_at = target.route_stuck_at
        return with_remarks(verdict, f"the reported way is stuck at {stuck_at}" if stuck_at else "")
    return evidence.progress(subject, Outcome.REACHED_ONLY)


def result_of(record: JobRecord, evidence: Evidence) -> Result:
    verdicts = [with_remarks(_verdict(s, evidence), *s.remarks) for s in record.subjects]
    checked = [
        (subject.is_sequel, verdict.outcome)
        for subject, verdict in zip(record.subjects, verdicts, strict=True)
        if verdict.outcome is not Outcome.NOT_CHECKABLE
    ]
    outcomes = {outcome for is_sequel, outcome in checked if not is_sequel}
    outcomes = outcomes or {outcome for _, outcome in checked}
    is_reproduced = outcomes == {Outcome.SAME_CRASH}
    summary = tally(verdicts) if len(verdicts) > 1 else verdicts[0].outcome
    headline = f"{'Reproduced' if is_reproduced else 'Not reproduced'}: {summary}."
    cited = {verdict.finding for verdict in verdicts}
    others = [f for f in evidence.findings.values() if f.confirmed and f.id not in cited]
    notes = [f"Other findings: {_listed([described(each) for each in others])}."] if others else []
    return Result(
        record.job, headline, tuple(verdicts), tuple(notes), int(not is_reproduced), evidence.out
    )
