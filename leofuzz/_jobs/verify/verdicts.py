"""`leofuzz verify`: only a fault of the kind that a warning warns of confirms it."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from leofuzz._jobs.evidence import Evidence, described, tally, with_remarks
from leofuzz._jobs.record import JobRecord, Subject
from leofuzz._jobs.results import Outcome, Result, Verdict
from leofuzz._output.status import NO_LEAK_CHECK, FindingStatus, TargetState
from leofuzz._targets import faults
from leofuzz._targets.warning import Alarm

_MOST_BESIDE = 3  # findings in one row
_FEWEST_ALIKE = 5  # reached warnings that are one row; fewer keep their messages and inputs
_OTHER_FAULT = "that is not the fault which the warning describes"
_NOTE = (
    "A warning that was reached, or not reached, may still be true: the campaign only failed to "
    "show it in its time."
)


class _Judge:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._by_location: dict[str | None, list[int]] = defaultdict(list)
        for finding in evidence.status.findings:
            if finding.confirmed and not finding.stale:
                self._by_location[finding.location].append(finding.id)

    def verdict(self, subject: Subject, alarm: Alarm) -> Verdict:
        verdict = self._confirmed(subject) or self._open(subject, alarm)
        return with_remarks(verdict, f"warned of: {alarm.message or alarm.rule}")

    def _confirmed(self, subject: Subject) -> Verdict | None:
        evidence = self._evidence
        if subject.excuse or (match := evidence.targets[subject.label].match) is None:
            return None
        detail = described(evidence.findings[match])
        detail = detail.replace(f"{faults.LEAK} at", "leak of the block from")
        return evidence.shown_by(subject.label, Outcome.CONFIRMED, match, detail)

    def _beside(self, subject: Subject, alarm: Alarm) -> list[FindingStatus]:
        """The findings on its statement. A lint need not be a target."""
        path = posixpath.normpath(alarm.source)
        numbers = {n for line in alarm.lines for n in self._by_location.get(f"{path}:{line}", ())}
        links = self._evidence.targets[subject.label].findings
        numbers.update(link.finding for link in links if link.depth == 0)
        return [self._evidence.findings[number] for number in sorted(numbers)]

    def _open(self, subject: Subject, alarm: Alarm) -> Verdict:
        if not (findings := self._beside(subject, alarm)):
            return self._quiet(subject, alarm)
        outcome = Outcome.NOT_CHECKABLE if subject.excuse else Outcome.REACHED
        crashes = ", ".join(f"{each.kind} (finding {each.id})" for each in findings[:_MOST_BESIDE])
        detail = f"this line has {crashes}, but {subject.excuse or _OTHER_FAULT}"
        return self._evidence.shown_by(subject.label, outcome, findings[0].id, detail)

    def _quiet(self, subject: Subject, alarm: Alarm) -> Verdict:
        """Its cause leaves out what differs from line to line."""
        if subject.excuse:
            return self._evidence.not_checkable(subject)
        verdict = self._evidence.progress(subject, Outcome.REACHED)
        is_unchecked = self._evidence.status.leaks_unchecked and verdict.outcome is Outcome.REACHED
        if is_unchecked and subject.fault == faults.LEAKING.name:
            return self._evidence.not_checkable(replace(subject, excuse=NO_LEAK_CHECK))
        if verdict.outcome is Outcome.REACHED:
            return replace(verdict, cause=f"the line ran, and no run showed {subject.fault}")
        is_unresolved = self._evidence.targets[subject.label].state is TargetState.UNRESOLVED
        if is_unresolved and alarm.source and alarm.place.line:
            return replace(verdict, cause="the line has no code in this program")
        return replace(verdict, cause=verdict.cause or "no run got there")


def _few_apart(verdicts: Sequence[Verdict]) -> tuple[Verdict, ...]:
    counts = Counter(each.cause for each in verdicts if each.outcome is Outcome.REACHED)
    return tuple(
        replace(each, cause="") if 0 < counts[each.cause] < _FEWEST_ALIKE else each
        for each in verdicts
    )


def headline_of(verdicts: Sequence[Verdict]) -> str:
    count = f"{len(verdicts):,} warning{'s' * (len(verdicts) != 1)}"
    return f"{count}: {tally(verdicts)}." if verdicts else "There are no warnings."


def result_of(record: JobRecord, evidence: Evidence) -> Result:
    judge = _Judge(evidence)
    verdicts = _few_apart(
        [judge.verdict(each, each.alarm) for each in record.subjects if each.alarm]
    )
    is_open = any(each.outcome in (Outcome.REACHED, Outcome.NOT_REACHED) for each in verdicts)
    notes = [_NOTE] * is_open
    if crashing := sum(v.finding is not None and v.outcome != Outcome.CONFIRMED for v in verdicts):
        notes.append(
            f"Warnings that are not confirmed, but whose line has a finding: {crashing:,}."
        )
    notes += evidence.other_findings(verdicts)
    return Result(record.job, headline_of(verdicts), verdicts, tuple(notes), 0, evidence.out)
