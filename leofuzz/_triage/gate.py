"""How `leofuzz patch` takes part in triage. Its gates are in _jobs/patch/gate.py."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from leofuzz._program.invocation import TestCase
from leofuzz._triage.attribution import Attribution
from leofuzz._triage.candidate import Candidate
from leofuzz._triage.findings import Finding
from leofuzz._triage.reproducer import ReproducedCrash


class Gate(Protocol):
    """Says which faults are blamed on a patch. With one, every oracle's faults count anywhere."""

    def blamed(
        self, candidate: Candidate, seen: Sequence[ReproducedCrash]
    ) -> list[ReproducedCrash]:
        """Those that are the patch's, and that no finding has shown to be."""

    def note_finding(self, finding: Finding, case: TestCase, seen: ReproducedCrash) -> None: ...

    def note_passing(self, candidate: Candidate) -> None:
        """A kept input runs changed code."""

    def holds_for(self, finding: Finding, case: TestCase, seen: ReproducedCrash) -> bool:
        """Whether the finding's verdict would be as true of this shorter test case."""

    def wants_more(self, attribution: Attribution) -> bool:
        """Whether another input with this crash might change its verdict."""

    def has_failed(self, execs: float) -> bool:
        """Whether a fault is the patch's for good, now that this many runs are done."""

    def old_program_survives(self, cases: Iterable[TestCase]) -> bool:
        """At least one of them."""
