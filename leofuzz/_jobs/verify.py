"""`leofuzz verify`: each warning becomes a target that wants a crash of the kind it warns of."""

import re
from collections.abc import Sequence
from dataclasses import replace

from leofuzz._errors import InputError
from leofuzz._jobs.evidence import Evidence, described, tally, with_remarks
from leofuzz._jobs.labels import Labels
from leofuzz._jobs.record import JobRecord, Subject
from leofuzz._jobs.results import Outcome, Result, Verdict
from leofuzz._static.aims import Aim, aim_at
from leofuzz._static.resolve import Resolution, Resolver
from leofuzz._static.sources import is_system_header
from leofuzz._static.wanted import Slack, Spot, Wanted
from leofuzz._targets import faults
from leofuzz._targets.frames import Place
from leofuzz._targets.spec import TargetSpec
from leofuzz._targets.warning import Alarm

_SLACK = {
    # The warning may be on the call of a wrapper such as `xfree`.
    **dict.fromkeys((faults.USE_AFTER_FREE, faults.DOUBLE_FREE, faults.BAD_FREE), Slack.HELPERS),
    faults.EXHAUSTED: Slack.HELPERS,
    **dict.fromkeys((faults.RECURSION, faults.HANGING, faults.LEAKING), Slack.ANY),
}
_ALLOCATION = re.compile(r"\ballocated\b", re.IGNORECASE)
_LEAKED_NAME = re.compile(
    r"(?:leak: [\w.>-]{0,200}?|['\u2018][^'\u2019]{0,200}?)(\w+)(?:['\u2019]|$)"
)
_NOTE = (
    "A warning that was reached, or not reached, may still be true: the campaign only failed to "
    "show it in its time."
)


def _resolved(resolver: Resolver, place: Place) -> Resolution | str:
    if place.path and place.line:
        return aim_at(resolver, TargetSpec("", place.path, place.line)).place
    if place.function:
        return aim_at(resolver, TargetSpec("", place.path or None, None, place.function)).place
    return "it names no line or function"


def _waypoints(alarm: Alarm, end: Resolution, resolver: Resolver) -> tuple[Resolution, ...]:
    """A flow names a line again for each thing that happens on it, and when a call returns."""

    def functions(place: Resolution) -> set[int]:
        return resolver.subprograms_at(place.file, place.line)

    route: list[Resolution] = []
    for place in [*(_resolved(resolver, step.place) for step in alarm.flow), end]:
        if isinstance(place, str) or is_system_header(resolver.program.files[place.file]):
            continue
        own = functions(place)
        last = next((each for each in reversed(route) if functions(each) & own), None)
        if last is None or (last.file, last.crash_lines) != (place.file, place.crash_lines):
            route.append(place)
    return tuple(route) if len(route) > 1 else ()


def _allocation_in_flow(alarm: Alarm, resolver: Resolver) -> Resolution | None:
    places = (_resolved(resolver, s.place) for s in alarm.flow if _ALLOCATION.search(s.message))
    return next((p for p in reversed(list(places)) if isinstance(p, Resolution)), None)


def _allocation(alarm: Alarm, place: Resolution, resolver: Resolver) -> Spot:
    """Without a flow: where the function sets the variable that is named, or else all of it."""
    if told := _allocation_in_flow(alarm, resolver):
        return Spot(told.file, tuple(sorted(told.crash_lines)))
    lines, sources = sorted(resolver.function_around(place).crash_lines), resolver.sources
    if name := _LEAKED_NAME.search(alarm.message):
        setting = re.compile(rf"\b{name[1]}\b[\s)]*=(?!=)|&\s*{name[1]}\b")
        sets = [line for line in lines if setting.search(sources.quote(place.file, line))]
        lines = sorted({n for line in sets for n in sources.statement(place.file, line)}) or lines
    return Spot(place.file, tuple(lines))


def _aim(alarm: Alarm, label: str, excuse: str, resolver: Resolver) -> Aim:
    fault, place = alarm.fault, _resolved(resolver, alarm.place)
    if isinstance(place, str) and fault is faults.LEAKING:  # it may be on a brace
        place = _allocation_in_flow(alarm, resolver) or place
    if isinstance(place, str):
        return Aim(label, place)
    spot = Spot(place.file, tuple(sorted(place.crash_lines)))
    if fault is faults.LEAKING:
        spot = _allocation(alarm, place, resolver)
    wanted = Wanted(() if excuse else fault.kinds, (spot,), _SLACK.get(fault, Slack.NONE))
    if fault is faults.DANGLING:  # the crash comes later, and names the local's function
        lines = resolver.function_around(place).crash_lines
        earlier = [line for line in resolver.code_lines(place.file) if line < min(lines)]
        whole = Spot(place.file, tuple(range(1 + max(earlier, default=0), 1 + max(lines))))
        wanted = Wanted(fault.kinds, allocated=(whole,))
    return Aim(label, place, _waypoints(alarm, place, resolver), wanted)


def aims_of(alarms: Sequence[Alarm], resolver: Resolver) -> tuple[list[Subject], list[Aim]]:
    paths = list(dict.fromkeys(alarm.place.path for alarm in alarms if alarm.place.path))
    if paths and not any(map(resolver.files_like, paths)):
        raise InputError(
            f"no warning is in a file of this program; the first is in {paths[0]}. Give the "
            "bitcode of the program that was analysed."
        )
    labels, subjects, aims = Labels(), [], []
    has_checks = resolver.program.checks_undefined_behaviour
    for alarm in alarms:
        label, fault = labels.unique(str(alarm.place)), alarm.fault
        excuse = fault.why_not_checkable(has_checks=has_checks)
        is_target = fault is not faults.STYLE
        subjects.append(Subject(label, is_target, fault.name, excuse, (), replace(alarm, flow=())))
        if is_target:
            aims.append(_aim(alarm, label, excuse, resolver))
    return subjects, aims


def _verdict(subject: Subject, evidence: Evidence) -> Verdict:
    if subject.excuse:
        return evidence.not_checkable(subject)
    target = evidence.targets[subject.label]
    if target.match is not None:
        finding = evidence.findings[target.match]
        detail = described(finding).replace(f"{faults.LEAK} at", "leak of the block from")
        return evidence.shown_by(subject.label, Outcome.CONFIRMED, target.match, detail)
    verdict = evidence.progress(subject, Outcome.REACHED)
    if other := evidence.crash_at(target):
        return with_remarks(verdict, f"finding {other.id} is here, but of the kind {other.kind}")
    return verdict


def result_of(record: JobRecord, evidence: Evidence) -> Result:
    verdicts = tuple(
        with_remarks(
            _verdict(subject, evidence), f"warned of: {subject.alarm.message or subject.alarm.rule}"
        )
        for subject in record.subjects
        if subject.alarm
    )
    count = f"{len(verdicts):,} warning{'s' * (len(verdicts) != 1)}"
    headline = f"{count}: {tally(verdicts)}." if verdicts else "There are no warnings."
    is_open = any(each.outcome in (Outcome.REACHED, Outcome.NOT_REACHED) for each in verdicts)
    return Result(record.job, headline, verdicts, (_NOTE,) * is_open, 0, evidence.out)
