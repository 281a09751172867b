"""The verdicts of `leofuzz patch`: on its faults, on known crashes, and on each changed line."""

from collections.abc import Sequence
from dataclasses import replace

from leofuzz._jobs.evidence import Evidence, described, explained, short_place, tally, with_remarks
from leofuzz._jobs.patch.changes import WHOLE_PROGRAM
from leofuzz._jobs.patch.facts import KnownCrash, PatchFacts, RegressionTest, Replayed
from leofuzz._jobs.record import JobRecord, Subject
from leofuzz._jobs.results import STOPPED_EARLY, UNTESTED, Outcome, Result, Verdict
from leofuzz._output.status import BLAMED, NO_LEAK_CHECK, FindingStatus
from leofuzz._targets.faults import LEAK, UNSET_VALUE
from leofuzz._triage.findings import read_findings

_BLAME = (Outcome.NEW_CRASH, Outcome.UNDECIDED, Outcome.OLD_CRASH)
_NOT_IN_OLD = {LEAK: "has no such leak on", UNSET_VALUE: "has no such read on"}
_UNFIXED = (Outcome.NOT_FIXED, Outcome.PARTLY_FIXED, Outcome.UNDECIDED)


def _fault(seen: Replayed) -> str:
    return " at ".join(filter(None, (seen.kind, seen.place)))


class _Blame:
    def __init__(self, facts: PatchFacts, evidence: Evidence) -> None:
        self._facts = facts
        self._evidence = evidence
        self._changed, self._reworked = set(facts.changed), set(facts.reworked)
        self._records = {each.number: each for each in read_findings(evidence.out)}

    def verdict(self, finding: FindingStatus) -> Verdict:
        if (old := self._facts.before.get(finding.input)) is not None:
            outcome, why = self._by_old_program(finding, old)
        elif self._facts.has_before:
            outcome, why = Outcome.UNDECIDED, "it has not been run on the old program"
        else:
            outcome, why = self._by_place(finding)
        verdict = self._evidence.shown_by(described(finding), outcome, finding.id, why)
        return replace(verdict, place=finding.location or "")

    def _by_old_program(self, finding: FindingStatus, old: Replayed) -> tuple[Outcome, str]:
        if not old.kind:
            why = _NOT_IN_OLD.get(finding.kind, "survives")
            return Outcome.NEW_CRASH, f"the old program {why} the input"
        if old.is_alike:
            why = f"the old program has {_fault(old)}"
        else:
            why = f"the old program crashes elsewhere, with {_fault(old)}"
            if old.may_be_later and (link := self._link(finding)):
                return Outcome.NEW_CRASH, f"{link}; {why}"
        if self._facts.gaps:
            return Outcome.UNDECIDED, f"{why}, but it may lack a part of the diff"
        return Outcome.OLD_CRASH, why

    def _by_place(self, finding: FindingStatus) -> tuple[Outcome, str]:
        if finding.targets_passed == 0:
            return Outcome.OLD_CRASH, "its run passes no changed line"
        if link := self._link(finding):
            return Outcome.NEW_CRASH, link
        return Outcome.UNDECIDED, "it may come after a changed line; --before would tell"

    def _link(self, finding: FindingStatus) -> str:
        """What ties it to the change, if anything does."""
        record = self._records.get(finding.id)
        stack = record.stack if record else ()
        for place in (f"{frame.file}:{frame.line}" for frame in stack):
            if place in self._changed:
                return f"{short_place(place)} is on its stack"
        history = (*record.context.allocated[:1], *record.context.freed) if record else ()
        if any(f"{frame.file}:{frame.line}" in self._changed for frame in history):
            return "a changed line allocated or freed the block"
        near = (p for p in (finding.location, *finding.callers) if p in self._reworked)
        return next((f"the function around {short_place(p)} has changed" for p in near), "")


def _known(known: KnownCrash, evidence: Evidence) -> Verdict:
    was, after = f"it was {_fault(known.before)}", known.after
    match = evidence.targets[known.label].match
    if after is None:
        return Verdict(known.label, Outcome.UNDECIDED, f"{was}; not yet run on the new program")
    if after.is_alike:
        word = "still" if after.kind == known.before.kind else "now"
        outcome, detail = Outcome.NOT_FIXED, f"it {word} has {_fault(after)}"
    elif match is not None:
        outcome = Outcome.PARTLY_FIXED
        detail = f"{was}, and another input still has {described(evidence.findings[match])}"
    else:
        outcome, detail = Outcome.FIXED, f"{was}, and no other input was found that crashes there"
        detail += f"; the input now has {_fault(after)}" if after.kind else ""
    if match is None:
        return Verdict(known.label, outcome, detail)
    return evidence.shown_by(known.label, outcome, match, detail)


def _regression_test(test: RegressionTest, evidence: Evidence) -> Verdict:
    detail = "the input crashes the old program there, and the new one survives it"
    return Verdict(_fault(test.before), Outcome.REGRESSION_TEST, detail, evidence.out / test.input)


def _line(subject: Subject, facts: PatchFacts, evidence: Evidence) -> Verdict:
    label, remarks = subject.label, ", ".join(subject.remarks)
    if subject.excuse:
        return evidence.not_checkable(subject)
    if label in facts.foreign:
        return explained(label, Outcome.NOT_IN_PROGRAM, "its changes were not tested")
    if not subject.is_target:
        return explained(label, Outcome.NO_CODE, remarks)
    verdict = evidence.progress(subject, Outcome.REACHED)
    if verdict.outcome is Outcome.NOT_REACHED and evidence.status.stop_reason == BLAMED:
        return explained(label, Outcome.NOT_REACHED, STOPPED_EARLY)
    if verdict.outcome is not Outcome.REACHED:
        return verdict if verdict.cause else replace(verdict, cause=remarks, detail=remarks)
    verdict = replace(verdict, cause=remarks, detail=remarks)
    if crash := evidence.crash_at(evidence.targets[label]):
        return with_remarks(replace(verdict, finding=crash.id), f"finding {crash.id} is here")
    return verdict


def _is_untested(record: JobRecord, lines: Sequence[Verdict]) -> bool:
    """That the program has run says something only of a change that has no line."""
    labels = {subject.label for subject in record.subjects if subject.is_target}
    labels = labels - {WHOLE_PROGRAM} or labels
    reached = {each.subject for each in lines if each.outcome is Outcome.REACHED}
    return bool(labels) and labels.isdisjoint(reached)


def unchecked_reads(count: int) -> list[str]:
    what = "Kept inputs that there was no time to check for uninitialised reads"
    return [f"{what}: {count:,}. A longer -V checks more."] if count else []


def _notes(facts: PatchFacts, evidence: Evidence) -> list[str]:
    notes = []
    if facts.gaps:
        what = "may lack a part of the diff" if facts.has_before else "could not be made"
        notes.append(f"The old program {what}: {'; '.join(facts.gaps)}. Give --before OLD.bc.")
    if count := sum(not finding.confirmed for finding in evidence.findings.values()):
        notes.append(
            f"Crashes that a fresh process did not repeat, and that do not count: {count}."
        )
    return notes


def result_of(record: JobRecord, evidence: Evidence) -> Result:
    facts, blame = record.patch, _Blame(record.patch, evidence)
    findings = [each for each in evidence.findings.values() if each.confirmed and not each.stale]
    crashes = sorted(map(blame.verdict, findings), key=lambda each: _BLAME.index(each.outcome))
    known = [_known(each, evidence) for each in facts.known]
    tests = [_regression_test(each, evidence) for each in facts.regression_tests]
    lines = [replace(_line(each, facts, evidence), place=each.place) for each in record.subjects]
    claimed = [verdict for each, verdict in zip(facts.known, known, strict=True) if each.is_claimed]
    has_failed = any(each.outcome is not Outcome.OLD_CRASH for each in crashes)
    has_failed |= any(each.outcome in _UNFIXED for each in claimed)
    parts = [f"Crashes: {tally(crashes)}." if crashes else "No crash was found."]
    parts += [f"Known crashes: {tally(known)}."] if known else []
    parts += [f"Changes: {tally(lines)}." if lines else "The diff changes no line."]
    if record.unfuzzed:
        parts[0] = "There was nothing to fuzz."
    status, notes = int(has_failed), _notes(facts, evidence)
    if not has_failed and _is_untested(record, lines):
        parts.insert(0, "The patch is untested: none of its code ran.")
        status = 0 if facts.allows_untested else UNTESTED
        notes += ["Add a seed or arguments that lead there, or give --allow-untested."] * bool(
            status
        )
    if not has_failed and evidence.status.leaks_unchecked:
        parts.insert(0, "The patch is untested for leaks.")
        status = 0 if facts.allows_untested else UNTESTED
        notes.append(f"{NO_LEAK_CHECK}. Allow that, or give --crashes-only.")
    notes += [] if has_failed else unchecked_reads(evidence.status.not_rechecked)
    verdicts = (*crashes, *known, *tests, *lines)
    return Result(record.job, " ".join(parts), verdicts, tuple(notes), status, evidence.out)
