"""Reproduces what the engine has seen in a fresh process, and keeps one finding for each bug."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from leofuzz._build.executables import CONFIRMING
from leofuzz._digests import digest_of
from leofuzz._program.invocation import Invocation
from leofuzz._triage import findings
from leofuzz._triage.attribution import Attribution
from leofuzz._triage.candidate import Candidate
from leofuzz._triage.crash import NO_CONTEXT, Crash, has_failed_leak_check
from leofuzz._triage.damage import CHANGED_INPUT, damage_of
from leofuzz._triage.findings import Finding
from leofuzz._triage.gate import Gate
from leofuzz._triage.oracles import ORACLES, Oracle
from leofuzz._triage.reproducer import ReproducedCrash, Reproducer
from leofuzz._triage.searched import SearchedFault
from leofuzz._triage.variables import Reruns

MOST_UNCONFIRMED = 20
_UNCONFIRMED = Crash(
    "unconfirmed",
    (),
    "This input crashed the fuzzing executable, but not a fresh process twice in the same place.\n"
    "The crash may depend on memory layout, uninitialised memory, time or chance.\n",
    NO_CONTEXT,
)


@dataclass(frozen=True)
class Outcome:
    attribution: Attribution | None  # if the crash is confirmed
    new_findings: tuple[Finding, ...] = ()
    dismissed: Attribution | None = None  # a fault that searched arguments cause by themselves


def _counts(attribution: Attribution, oracle: Oracle) -> bool:
    return bool(attribution.matches) or ORACLES[oracle].is_finding(attribution)


class Triage:
    def __init__(
        self,
        out: Path,
        reproducer: Reproducer,
        script: Callable[[Invocation, Finding, Sequence[str]], str],
        bitcode_digest: str,
        gate: Gate | None,
        decoys: Mapping[str, str],
    ) -> None:
        """`decoys` are those that the search has."""
        self.out = out
        self.reproducer = reproducer
        self.gate = gate
        self._script = script
        self._bitcode_digest = bitcode_digest
        self._decoys = tuple(decoys.items())
        self.findings: dict[Finding, Attribution] = {}
        self.stale: set[Finding] = set()  # those that the rebuilt program survives
        self.damaged: dict[int, str] = {}  # by number, why each is left out of `findings`
        self.leaks_unchecked = False
        self._known: list[Attribution] = []
        (out / findings.FOLDER).mkdir(exist_ok=True)
        for number in findings.numbers(out):
            self._read_back(number)

    def _read_back(self, number: int) -> None:
        """An input that has changed counts if it has the crash, and else proves nothing."""
        finding, damage = findings.read_finding(self.out, number), damage_of(self.out, number)
        if finding and not damage and not finding.input_digests:
            damage = None if finding.test_case(self.out).data else CHANGED_INPUT
        if finding and (not damage or (damage == CHANGED_INPUT and self._still_shows(finding))):
            self._register(finding)
            if self.gate and finding.confirmed and finding not in self.stale:
                self._remind_gate(self.gate, finding)
        elif damage:
            self.damaged[number] = damage

    def _still_shows(self, finding: Finding) -> bool:
        known = self.reproducer.attributor.attribute(finding.kind, finding.stack, finding.context)
        case, passed = finding.test_case(self.out), finding.context.passed
        seen = self.reproducer.reproduce(case, finding.oracle, passed)
        return any(each.attribution.is_same_bug(known) for each in seen)

    def _remind_gate(self, gate: Gate, finding: Finding) -> None:
        case, known = finding.test_case(self.out), self.findings[finding]
        seen = self.reproducer.reproduce(case, finding.oracle, finding.context.passed)
        alike = [each for each in seen if each.attribution.is_same_bug(known)]
        for each in (alike or seen)[:1]:
            gate.note_finding(finding, case, each)

    def _register(self, finding: Finding) -> None:
        """Of a new finding, or a stored one. One from an older program must still crash."""
        attribution = self.reproducer.attributor.attribute(
            finding.kind, finding.stack, finding.context
        )
        if finding.confirmed and finding.bitcode_digest != self._bitcode_digest:
            if seen := self.reproducer.reproduce(finding.test_case(self.out), finding.oracle):
                attribution = seen[0].attribution
            else:
                self.stale.add(finding)
                attribution = replace(attribution, links=(), matches=())
        self.findings[finding] = attribution
        if finding.confirmed and finding not in self.stale:
            self._known.append(attribution)

    def _is_new(self, attribution: Attribution) -> bool:
        """A known bug is kept again if that is the first time it shows as a report has it."""
        matched = {target for known in self._known for target in known.matches}
        is_known = any(map(attribution.is_same_bug, self._known))
        return not is_known or not matched.issuperset(attribution.matches)

    def examine(self, candidate: Candidate) -> Outcome:
        """Runs the candidate, and stores a finding for each new bug that it shows."""
        return self._examine(candidate, doubts_arguments=candidate.case.is_searched)

    def _examine(self, candidate: Candidate, *, doubts_arguments: bool) -> Outcome:
        case, oracle = candidate.case, candidate.oracle
        run = self.reproducer.run(case, oracle)
        self.leaks_unchecked |= has_failed_leak_check(run)
        seen = self.reproducer.crashes_in(run, case, oracle, candidate.passed)
        if not seen and oracle is Oracle.CRASH and case.decoys != self._decoys:
            # The input may have been made to fit one, as a password is.
            return self.examine(replace(candidate, case=replace(case, decoys=self._decoys)))
        if doubts_arguments and (doubtful := next(filter(self._may_be_stored(oracle), seen), None)):
            if not (
                simplest := SearchedFault(self.reproducer, candidate, doubtful).simplest_case()
            ):
                return Outcome(None, dismissed=doubtful.attribution)
            if simplest != case:
                return self._examine(replace(candidate, case=simplest), doubts_arguments=False)
        blamed = self.gate.blamed(candidate, seen) if self.gate else []  # only in `patch`
        faults = [each for each in seen if each in blamed or _counts(each.attribution, oracle)]

        def is_new(each: ReproducedCrash) -> bool:
            return each in blamed or self._is_new(each.attribution)

        # A second run must have a new one too, so that what is confirmed also replays for the user.
        # A hang has already outlasted the limit twice.
        reruns = Reruns(self.reproducer, candidate)
        is_doubtful = any(map(is_new, faults)) and oracle is not Oracle.HANG
        confirmed = list(filter(reruns.repeat, faults)) if is_doubtful else faults
        if not confirmed:
            return Outcome(None, self._store_unconfirmed(candidate))
        new = tuple(
            self._store_confirmed(candidate, each, reruns.needed_variables(each))
            for each in confirmed
            if is_new(each)
        )
        return Outcome(confirmed[0].attribution, new)

    def _may_be_stored(self, oracle: Oracle) -> Callable[[ReproducedCrash], bool]:
        return lambda seen: (
            self.gate is not None
            or (_counts(seen.attribution, oracle) and self._is_new(seen.attribution))
        )

    def _store_unconfirmed(self, candidate: Candidate) -> tuple[Finding, ...]:
        signatures = [finding.signature for finding in self.findings if not finding.confirmed]
        has_room = candidate.signature not in signatures and len(signatures) < MOST_UNCONFIRMED
        # The fuzzing executable's frames have other sizes, so an overflow may be too shallow.
        is_kept = has_room and candidate.oracle is Oracle.CRASH and not candidate.is_stack_overflow
        return (self._store(candidate, _UNCONFIRMED),) if is_kept else ()

    def repeats(self, finding: Finding, data: bytes) -> Crash | None:
        """The crash of another input, if it is the finding's own in kind and in every frame."""
        own, case = self.findings[finding], finding.case_with(data)
        is_chance = finding.oracle is Oracle.HANG or finding.kind == "stack-overflow"
        for seen in self.reproducer.reproduce(case, finding.oracle, finding.context.passed):
            if (
                (seen.crash.kind, seen.attribution.matches) == (finding.kind, own.matches)
                and seen.attribution.is_same_bug(own)
                and (is_chance or seen.crash.stack == finding.stack)
                and (self.gate is None or self.gate.holds_for(finding, case, seen))
            ):
                return seen.crash
        return None

    def _store_confirmed(
        self, candidate: Candidate, seen: ReproducedCrash, variables: Sequence[str]
    ) -> Finding:
        finding = self._store(candidate, seen.crash, variables)
        if self.gate:
            self.gate.note_finding(finding, candidate.case, seen)
        return finding

    def _store(self, candidate: Candidate, crash: Crash, variables: Sequence[str] = ()) -> Finding:
        invocation = self.reproducer.runner.invocation.for_case(candidate.case)
        known = (finding.number for finding in self.findings)
        finding = Finding(
            format=findings.FORMAT,
            number=1 + max([0, *findings.numbers(self.out), *known]),
            kind=crash.kind,
            confirmed=crash is not _UNCONFIRMED,
            found_s=candidate.found_s,
            origin=candidate.origin,
            stack=crash.stack,
            signature=candidate.signature,
            bitcode_digest=self._bitcode_digest,
            context=crash.context,
            oracle=candidate.oracle,
            arguments=invocation.arguments,
            input_digests=(digest_of(candidate.case.data),),
            decoys=tuple(pair for pair in candidate.case.decoys if pair[0] in variables),
            is_searched=candidate.case.is_searched,
        )
        script = self._script(invocation, finding, variables)
        build = ORACLES[finding.oracle].mode(invocation).build
        own = None if build is CONFIRMING else self.reproducer.runner.executable(build)
        findings.write_finding(self.out, finding, candidate.case.data, crash.report, script, own)
        self._register(finding)
        return finding
