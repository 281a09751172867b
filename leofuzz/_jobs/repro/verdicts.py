"""`leofuzz repro`: whether a campaign has found each report's very crash."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from leofuzz._jobs.evidence import Evidence, described, tally, with_remarks
from leofuzz._jobs.record import JobRecord, Subject
from leofuzz._jobs.repro import contrast
from leofuzz._jobs.repro.targets import listed
from leofuzz._jobs.results import Outcome, Result, Verdict
from leofuzz._output.folder import PLAN_COPY_NAME
from leofuzz._records import read_record
from leofuzz._static.plan import FORMAT, Plan
from leofuzz._triage.attribution import Attributor
from leofuzz._triage.findings import Finding, read_findings

_AS_REPORTED = "which ends as reported without the sanitizer"


@dataclass(frozen=True)
class _Findings:
    """Those that still crash, with their stacks."""

    evidence: Evidence

    @cached_property
    def all(self) -> list[Finding]:
        current = {f.id for f in self.evidence.findings.values() if f.confirmed and not f.stale}
        return [each for each in read_findings(self.evidence.out) if each.number in current]

    @cached_property
    def _matches(self) -> dict[int, tuple[str, ...]]:
        attributor = Attributor(read_record(self.evidence.out / PLAN_COPY_NAME, Plan, FORMAT))
        return {
            f.number: attributor.attribute(f.kind, f.stack, f.context).matches for f in self.all
        }

    def rivals(self, label: str, match: int) -> str:
        """Where a report leaves its line open, the user must know that several bugs fit it."""
        statuses = self.evidence.findings
        others = [
            described(statuses[number])
            for number, labels in self._matches.items()
            if label in labels and statuses[number].location != statuses[match].location
        ]
        return f"the report says too little to tell it from {listed(others)}" if others else ""


def _near_miss(subject: Subject, evidence: Evidence, findings: _Findings) -> Verdict:
    target, reported = evidence.targets[subject.label], subject.reported
    near = contrast.nearest(reported, findings.all) if reported else None
    is_on_line = any(near and (k.finding, k.depth) == (near.number, 0) for k in target.findings)
    other = evidence.findings[near.number] if near and is_on_line else evidence.crash_at(target)
    if other:
        verdict = evidence.shown_by(subject.label, Outcome.SAME_LINE, other.id, described(other))
    else:
        verdict = evidence.progress(subject, Outcome.REACHED_ONLY)
    if near and reported:
        nearest = f"the nearest crash is {described(evidence.findings[near.number])}"
        verdict = replace(verdict, cause="", exhibit=contrast.side_by_side(reported, near))
        difference = contrast.difference(reported, near)
        verdict = with_remarks(verdict, "" if is_on_line else nearest, difference)
    stuck_at = target.route_stuck_at if other else None
    return with_remarks(verdict, f"the reported way is stuck at {stuck_at}" if stuck_at else "")


def _verdict(subject: Subject, evidence: Evidence, findings: _Findings) -> Verdict:
    label, match = subject.label, evidence.targets[subject.label].match
    if subject.excuse:
        return evidence.not_checkable(subject)
    if match is None and (cause := subject.cause):
        detail = f"{described(evidence.findings[cause.finding])}, {_AS_REPORTED}"
        return Verdict(label, Outcome.SAME_CRASH, detail, evidence.out / cause.input, cause.finding)
    if match is None:
        return with_remarks(_near_miss(subject, evidence, findings), *subject.remarks)
    detail = described(evidence.findings[match])
    verdict = evidence.shown_by(label, Outcome.SAME_CRASH, match, detail)
    is_open = subject.reported and not subject.reported.is_pinned
    rivals = findings.rivals(label, match) if is_open else ""
    verdict = with_remarks(verdict, *subject.remarks, rivals)
    return replace(verdict, cause=f"finding {match}: {verdict.detail}")


def conclusion(subjects: Sequence[Subject], verdicts: Sequence[Verdict]) -> tuple[str, int]:
    """The headline and the exit status."""
    checked = [
        (subject.is_sequel, verdict.outcome)
        for subject, verdict in zip(subjects, verdicts, strict=True)
        if verdict.outcome is not Outcome.NOT_CHECKABLE
    ]
    outcomes = {outcome for is_sequel, outcome in checked if not is_sequel}
    outcomes = outcomes or {outcome for _, outcome in checked}
    is_reproduced = outcomes == {Outcome.SAME_CRASH}
    summary = tally(verdicts) if len(verdicts) > 1 else verdicts[0].outcome
    headline = f"{'Reproduced' if is_reproduced else 'Not reproduced'}: {summary}."
    return headline, int(not is_reproduced)


def result_of(record: JobRecord, evidence: Evidence) -> Result:
    findings = _Findings(evidence)
    verdicts = tuple(_verdict(subject, evidence, findings) for subject in record.subjects)
    headline, status = conclusion(record.subjects, verdicts)
    notes = tuple(evidence.other_findings(verdicts))
    return Result(record.job, headline, verdicts, notes, status, evidence.out)
