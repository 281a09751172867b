"""The verdicts of `leofuzz patch`: on its crashes, on known ones, and on each changed line."""

from dataclasses import replace

from leofuzz._campaign.status import FindingStatus
from leofuzz._jobs.evidence import Evidence, described, short_place, tally, with_remarks
from leofuzz._jobs.record import JobRecord, KnownCrash, Replayed, Subject
from leofuzz._jobs.results import Outcome, Result, Verdict
from leofuzz._triage.findings import read_findings

_BLAME = (Outcome.NEW_CRASH, Outcome.UNDECIDED, Outcome.OLD_CRASH)
_NOTE = "Without --before OLD.bc, crashes are laid by where they are, which may be wrong."


class _Blame:
    def __init__(self, record: JobRecord, evidence: Evidence) -> None:
        self._facts = record.patch
        self._evidence = evidence
        self._changed = set(record.patch.changed)
        self._depths: dict[int, tuple[int, str]] = {}  # of the nearest changed line, by finding
        for label in (subject.label for subject in record.subjects if subject.is_target):
            for link in evidence.targets[label].findings:
                nearest = self._depths.get(link.finding, (link.depth, label))
                self._depths[link.finding] = min(nearest, (link.depth, label))
        self._records = {each.number: each for each in read_findings(evidence.out)}

    def verdict(self, finding: FindingStatus) -> Verdict:
        if (old := self._facts.before.get(finding.input)) is not None:
            outcome, why = self._by_old_program(finding, old)
        elif self._facts.has_before:
            outcome, why = Outcome.UNDECIDED, "it has not been run on the old program yet"
        else:
            outcome, why = self._by_place(finding)
        return self._evidence.shown_by(described(finding), outcome, finding.id, why)

    def _by_old_program(self, finding: FindingStatus, old: Replayed) -> tuple[Outcome, str]:
        if not old.kind:
            return Outcome.NEW_CRASH, "the old program survives the input"
        if old.is_alike:
            return Outcome.OLD_CRASH, f"the old program has {old.kind} at {old.place}"
        elsewhere = f"the old program crashes elsewhere, with {old.kind} at {old.place}"
        outcome, why = self._by_place(finding)
        if outcome is Outcome.NEW_CRASH:
            return outcome, f"{why}; {elsewhere}"
        return Outcome.UNDECIDED, elsewhere

    def _by_place(self, finding: FindingStatus) -> tuple[Outcome, str]:
        if nearest := self._depths.get(finding.id):
            return Outcome.NEW_CRASH, f"{nearest[1]} is on its stack"
        if finding.targets_passed == 0:
            return Outcome.OLD_CRASH, "its run passes no changed line"
        record = self._records.get(finding.id)
        history = (*record.scene.allocated[:1], *record.scene.freed) if record else ()
        if any(f"{frame.file}:{frame.line}" in self._changed for frame in history):
            return Outcome.NEW_CRASH, "a changed line allocated or freed the block"
        for place in (finding.location, *finding.callers):
            if place in self._facts.reworked:
                return Outcome.NEW_CRASH, f"the function around {short_place(place)} has lost code"
        return Outcome.UNDECIDED, "it may come after a changed line; --before would tell"


def _known(known: KnownCrash, evidence: Evidence) -> Verdict:
    old, after = known.before, known.after
    was = f"it was {old.kind} at {old.place}"
    match = evidence.targets[known.label].match
    if after is None:
        return Verdict(known.label, Outcome.UNDECIDED, f"{was}; not yet run on the new program")
    if after.is_alike:
        outcome, detail = Outcome.NOT_FIXED, f"it still has {after.kind} at {after.place}"
    elif match is not None:
        outcome = Outcome.PARTLY_FIXED
        detail = f"{was}, and another input still has {described(evidence.findings[match])}"
    else:
        outcome, detail = Outcome.FIXED, f"{was}, and no other input was found that crashes there"
        detail += f"; the input now has {after.kind} at {after.place}" if after.kind else ""
    if match is None:
        return Verdict(known.label, outcome, detail)
    return evidence.shown_by(known.label, outcome, match, detail)


def _line(subject: Subject, evidence: Evidence) -> Verdict:
    if subject.excuse:
        return evidence.not_checkable(subject)
    if not subject.is_target:
        return with_remarks(Verdict(subject.label, Outcome.NO_CODE), *subject.remarks)
    verdict = evidence.progress(subject, Outcome.REACHED)
    if crash := evidence.crash_at(evidence.targets[subject.label]):
        verdict = replace(verdict, detail=f"finding {crash.id} is here", finding=crash.id)
    return with_remarks(verdict, *subject.remarks)


def result_of(record: JobRecord, evidence: Evidence) -> Result:
    blame = _Blame(record, evidence)
    findings = [each for each in evidence.findings.values() if each.confirmed and not each.stale]
    crashes = sorted(map(blame.verdict, findings), key=lambda each: _BLAME.index(each.outcome))
    known = [_known(each, evidence) for each in record.patch.known]
    lines = [_line(subject, evidence) for subject in record.subjects]
    is_blamed = any(each.outcome is Outcome.NEW_CRASH for each in crashes)
    is_unfixed = any(
        each.is_claimed and verdict.outcome in (Outcome.NOT_FIXED, Outcome.PARTLY_FIXED)
        for each, verdict in zip(record.patch.known, known, strict=True)
    )
    parts = [f"Crashes: {tally(crashes)}." if crashes else "No crash was found."]
    parts += [f"Known crashes: {tally(known)}."] if known else []
    parts += [f"Changes: {tally(lines)}." if lines else "The diff changes no line."]
    if record.unfuzzed:
        parts[0] = "There was nothing to fuzz."
    notes = (_NOTE,) if crashes and not record.patch.has_before else ()
    verdicts = (*crashes, *known, *lines)
    status = int(is_blamed or is_unfixed)
    return Result(record.job, " ".join(parts), verdicts, notes, status, evidence.out)
