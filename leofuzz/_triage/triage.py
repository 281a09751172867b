"""Confirms what the engine suspects, and keeps one finding for each bug."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Protocol

from leofuzz._program.invocation import Oracle
from leofuzz._triage import findings
from leofuzz._triage.attribution import Attribution
from leofuzz._triage.crash import NO_CONTEXT, Crash
from leofuzz._triage.findings import Finding
from leofuzz._triage.reproducer import ReproducedCrash, Reproducer
from leofuzz._triage.symbolizer import Frame

MOST_UNCONFIRMED = 20
_UNCONFIRMED = Crash(
    "unconfirmed",
    (),
    "This input crashed the fuzzing executable, but not a fresh process twice in the same place.\n"
    "The crash may depend on memory layout, uninitialised memory, time or chance.\n",
    NO_CONTEXT,
)


@dataclass(frozen=True)
class Candidate:
    """An input that went wrong in the fuzzing executable, or may leak."""

    data: bytes
    signature: int
    found_s: float
    origin: str
    watch: Oracle = Oracle.CRASH
    passed: tuple[Frame, ...] = ()  # for the crash's scene


@dataclass(frozen=True)
class Outcome:
    seen: Attribution | None  # if the crash is confirmed
    new: tuple[Finding, ...] = ()


class Gate(Protocol):
    """Says which faults are a patch's. With one, faults of every kind count wherever they are."""

    def blamed(
        self, candidate: Candidate, seen: Sequence[ReproducedCrash]
    ) -> list[ReproducedCrash]:
        """Those that are the patch's, and that no finding has shown to be."""

    def note_finding(self, finding: Finding, data: bytes, seen: ReproducedCrash) -> None: ...

    def holds_for(self, finding: Finding, data: bytes, seen: ReproducedCrash) -> bool:
        """Whether the finding's verdict would be as true of this shorter input."""

    def wants_more(self, attribution: Attribution) -> bool:
        """Whether another input with this crash might change its verdict."""

    def has_failed(self, execs: float) -> bool:
        """Whether a fault is the patch's for good, now that this many runs are done."""

    def old_program_survives(self, inputs: Sequence[bytes]) -> bool:
        """At least one of them."""


def _concerns_a_target(attribution: Attribution, watch: Oracle) -> bool:
    """Nearly every program can be made slow or greedy somewhere, and few free everything."""
    if watch in (Oracle.CRASH, Oracle.CHECK) or attribution.matches:
        return True
    depths = [link.depth for link in attribution.links]
    if watch is Oracle.MEMORY:
        return any(depth <= attribution.helper_frames for depth in depths)
    return watch is Oracle.HANG and bool(depths)


class Triage:
    def __init__(
        self,
        out: Path,
        reproducer: Reproducer,
        script: Callable[[Oracle], str],
        bitcode_digest: str,
        gate: Gate | None = None,
    ) -> None:
        self.out = out
        self.reproducer = reproducer
        self.gate = gate
        self._script = script
        self._bitcode_digest = bitcode_digest
        self.findings: dict[Finding, Attribution] = {}
        self.stale: set[Finding] = set()  # those that the rebuilt program survives
        self._known: list[Attribution] = []
        (out / findings.FOLDER).mkdir(exist_ok=True)
        for finding in findings.read_findings(out):
            self._adopt(finding)
            if gate and finding.confirmed and finding not in self.stale:
                data = self.input_of(finding)
                seen = reproducer.reproduce(data, finding.watch, finding.scene.passed)
                alike = [each for each in seen if each.attribution.is_same_bug(self._known[-1])]
                for each in (alike or seen)[:1]:
                    gate.note_finding(finding, data, each)

    def _adopt(self, finding: Finding) -> None:
        """A finding from an earlier version of the program counts only if it still crashes."""
        attribution = self.reproducer.attributor.attribute(
            finding.kind, finding.stack, finding.scene
        )
        if finding.confirmed and finding.bitcode_digest != self._bitcode_digest:
            if seen := self.reproducer.reproduce(self.input_of(finding), finding.watch):
                attribution = seen[0].attribution
            else:
                self.stale.add(finding)
                attribution = replace(attribution, links=(), matches=())
        self.findings[finding] = attribution
        if finding.confirmed and finding not in self.stale:
            self._known.append(attribution)

    def input_of(self, finding: Finding) -> bytes:
        return (self.out / finding.input).read_bytes()

    def _is_news(self, attribution: Attribution) -> bool:
        """A known bug is kept again if that is the first time it shows as a report has it."""
        matched = {target for known in self._known for target in known.matches}
        is_known = any(map(attribution.is_same_bug, self._known))
        return not is_known or not matched.issuperset(attribution.matches)

    def examine(self, candidate: Candidate) -> Outcome:
        run = partial(self.reproducer.reproduce, candidate.data, candidate.watch, candidate.passed)
        seen = run()
        blamed = self.gate.blamed(candidate, seen) if self.gate else []
        seen = [
            s for s in seen if s in blamed or _concerns_a_target(s.attribution, candidate.watch)
        ]

        def is_news(reproduced: ReproducedCrash) -> bool:
            return reproduced in blamed or self._is_news(reproduced.attribution)

        if seen and not any(map(is_news, seen)):
            return Outcome(seen[0].attribution)
        # A second run, so that what is called confirmed also replays for the user. A hang has now
        # outlasted the limit twice.
        if seen and candidate.watch is not Oracle.HANG:
            again = run()
            seen = [each for each in seen if any(map(each.is_like, again))]
        if seen:
            news = tuple(self._confirm(candidate, each) for each in seen if is_news(each))
            return Outcome(seen[0].attribution, news)
        unconfirmed = [finding.signature for finding in self.findings if not finding.confirmed]
        is_full = candidate.signature in unconfirmed or len(unconfirmed) >= MOST_UNCONFIRMED
        if is_full or candidate.watch is not Oracle.CRASH:
            return Outcome(None)
        return Outcome(None, (self._store(candidate, _UNCONFIRMED),))

    def repeats(self, finding: Finding, data: bytes) -> Crash | None:
        """The crash of another input, if it is the finding's own in kind and in every frame."""
        own = self.findings[finding]
        is_chance = finding.watch is Oracle.HANG or finding.kind == "stack-overflow"
        for seen in self.reproducer.reproduce(data, finding.watch, finding.scene.passed):
            if (
                (seen.crash.kind, seen.attribution.matches) == (finding.kind, own.matches)
                and seen.attribution.is_same_bug(own)
                and (is_chance or seen.crash.stack == finding.stack)
                and (self.gate is None or self.gate.holds_for(finding, data, seen))
            ):
                return seen.crash
        return None

    def _confirm(self, candidate: Candidate, seen: ReproducedCrash) -> Finding:
        finding = self._store(candidate, seen.crash)
        if self.gate:
            self.gate.note_finding(finding, candidate.data, seen)
        return finding

    def _store(self, candidate: Candidate, crash: Crash) -> Finding:
        known = (finding.number for finding in self.findings)
        finding = Finding(
            format=findings.FORMAT,
            number=1 + max([findings.last_number(self.out), *known]),
            kind=crash.kind,
            confirmed=crash is not _UNCONFIRMED,
            found_s=candidate.found_s,
            origin=candidate.origin,
            stack=crash.stack,
            signature=candidate.signature,
            bitcode_digest=self._bitcode_digest,
            scene=crash.scene,
            watch=candidate.watch,
        )
        script = self._script(candidate.watch)
        findings.write_finding(self.out, finding, candidate.data, crash.report, script)
        self._adopt(finding)
        return finding
