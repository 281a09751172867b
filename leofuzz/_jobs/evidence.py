"""A campaign's status, asked what verdicts need to know."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from leofuzz._jobs.record import Subject
from leofuzz._jobs.results import Outcome, Verdict
from leofuzz._output.status import FindingStatus, Status, TargetState, TargetStatus
from leofuzz._program.arguments import shown
from leofuzz._text import listed


def short_place(location: str | None) -> str:
    return (location or "an unknown line").rpartition("/")[2]


def described(finding: FindingStatus) -> str:
    return f"{finding.kind} at {short_place(finding.location)}"


def tally(verdicts: Iterable[Verdict]) -> str:
    counts = Counter(verdict.outcome for verdict in verdicts)
    return ", ".join(f"{counts[each]:,} {each}" for each in Outcome if counts[each])


def explained(subject: str, outcome: Outcome, cause: str) -> Verdict:
    return Verdict(subject, outcome, cause, cause=cause)


def with_remarks(verdict: Verdict, *remarks: str) -> Verdict:
    return replace(verdict, detail="; ".join(filter(None, (verdict.detail, *remarks))))


class Evidence:
    def __init__(self, status: Status, out: Path) -> None:
        self.status = status
        self.out = out
        # A campaign that was stopped as it started has not got as far as its targets.
        self.targets: dict[str, TargetStatus] = defaultdict(
            lambda: TargetStatus("", TargetState.PENDING), {t.target: t for t in status.targets}
        )
        self.findings = {finding.id: finding for finding in status.findings}

    def shown_by(self, subject: str, outcome: Outcome, number: int, detail: str) -> Verdict:
        return Verdict(subject, outcome, detail, self.out / self.findings[number].input, number)

    def with_arguments(self, verdict: Verdict) -> Verdict:
        """Those of its input, or those that have come nearest. Its detail names searched ones."""
        own, target = self.status.args, self.targets.get(verdict.subject)
        shown_by = self.findings[verdict.finding] if verdict.finding is not None else target
        arguments = own if shown_by is None or shown_by.args is None else shown_by.args
        remarks = []
        if arguments is not None and own is not None and arguments != own:
            remarks.append(f"with the arguments {shown(arguments)}")
        if target and target.untried_options:
            remarks.append(f"options that were not tried: {listed(list(target.untried_options))}")
        return with_remarks(replace(verdict, args=arguments), *remarks)

    def other_findings(self, verdicts: Iterable[Verdict]) -> list[str]:
        """A note on the confirmed ones that no verdict cites, if there are any."""
        cited = {verdict.finding for verdict in verdicts}
        others = [described(f) for f in self.findings.values() if f.confirmed and f.id not in cited]
        return [f"Other findings: {listed(list(dict.fromkeys(others)))}."] if others else []

    def crash_at(self, target: TargetStatus) -> FindingStatus | None:
        return next((self.findings[k.finding] for k in target.findings if k.depth == 0), None)

    def progress(self, subject: Subject, reached: Outcome) -> Verdict:
        """How far runs got, crashes aside."""
        label, target = subject.label, self.targets[subject.label]
        if target.state is TargetState.UNRESOLVED:
            return explained(label, Outcome.NOT_CHECKABLE, target.reason or "")
        if target.state is TargetState.UNREACHABLE:
            return explained(label, Outcome.UNREACHABLE, target.reason or "")
        if target.input is None:
            stuck_at = target.route_stuck_at or target.stuck_at
            return explained(label, Outcome.NOT_REACHED, f"stuck at {stuck_at}" if stuck_at else "")
        detail = target.route_stuck_at and f"its own way is stuck at {target.route_stuck_at}"
        return Verdict(label, reached, detail or "", self.out / target.input)

    def not_checkable(self, subject: Subject) -> Verdict:
        verdict = explained(subject.label, Outcome.NOT_CHECKABLE, subject.excuse)
        if subject.is_target and (path := self.progress(subject, Outcome.REACHED).input):
            return with_remarks(replace(verdict, input=path), "the input reaches the line")
        return verdict
