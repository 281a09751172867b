"""`leofuzz repro`: whether a campaign has found each report's very crash."""

from collections.abc import Sequence
from dataclasses import replace

from leofuzz._errors import InputError
from leofuzz._jobs import contrast
from leofuzz._jobs.evidence import Evidence, described, tally, with_remarks
from leofuzz._jobs.record import JobRecord, Subject
from leofuzz._jobs.report_aims import Aimer, listed
from leofuzz._jobs.results import Outcome, Result, Verdict
from leofuzz._static.aims import Aim
from leofuzz._static.resolve import Resolver
from leofuzz._targets.reports.report import CrashReport
from leofuzz._triage.findings import Finding, read_findings


def aims_of(reports: Sequence[CrashReport], resolver: Resolver) -> tuple[list[Subject], list[Aim]]:
    pairs = list(map(Aimer(resolver).aim, reports))
    if not (aims := [aim for _, aim in pairs if aim]):
        raise InputError(
            f"the report has no usable frame: {pairs[0][0].excuse}. Give the bitcode of the "
            "program that crashed. If the frames are bare addresses, have the report made again "
            "from a build with -g, and with llvm-symbolizer on the PATH."
        )
    return [subject for subject, _ in pairs], aims


def _near_miss(subject: Subject, evidence: Evidence, findings: Sequence[Finding]) -> Verdict:
    target, reported = evidence.targets[subject.label], subject.reported
    near = contrast.nearest(reported, findings) if reported else None
    is_on_line = any(near and (k.finding, k.depth) == (near.number, 0) for k in target.findings)
    other = evidence.findings[near.number] if near and is_on_line else evidence.crash_at(target)
    if other:
        verdict = evidence.shown_by(subject.label, Outcome.SAME_LINE, other.id, described(other))
    else:
        verdict = evidence.progress(subject, Outcome.REACHED_ONLY)
    if near and reported:
        nearest = f"the nearest crash is {described(evidence.findings[near.number])}"
        exhibit, difference = (
            contrast.side_by_side(reported, near),
            contrast.difference(reported, near),
        )
        verdict = replace(verdict, cause="", exhibit=exhibit)
        verdict = with_remarks(verdict, "" if is_on_line else nearest, difference)
    stuck_at = target.route_stuck_at if other else None
    return with_remarks(verdict, f"the reported way is stuck at {stuck_at}" if stuck_at else "")


def _verdict(subject: Subject, evidence: Evidence, findings: Sequence[Finding]) -> Verdict:
    if subject.excuse:
        return evidence.not_checkable(subject)
    if (match := evidence.targets[subject.label].match) is None:
        return _near_miss(subject, evidence, findings)
    detail = described(evidence.findings[match])
    verdict = evidence.shown_by(subject.label, Outcome.SAME_CRASH, match, detail)
    return replace(verdict, cause=f"{detail}, finding {match}")


def result_of(record: JobRecord, evidence: Evidence) -> Result:
    current = {each.id for each in evidence.findings.values() if each.confirmed and not each.stale}
    findings = [each for each in read_findings(evidence.out) if each.number in current]
    verdicts = [with_remarks(_verdict(s, evidence, findings), *s.remarks) for s in record.subjects]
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
    notes = [f"Other findings: {listed([described(each) for each in others])}."] if others else []
    return Result(
        record.job, headline, tuple(verdicts), tuple(notes), int(not is_reproduced), evidence.out
    )
