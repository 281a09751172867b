"""Decides, while the campaign runs, which faults are the patch's."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice

from leofuzz._engine.events import IMPORT
from leofuzz._jobs.patch.before import SURVIVES, Comparison
from leofuzz._jobs.patch.facts import PatchFacts, Replayed
from leofuzz._program.invocation import TestCase
from leofuzz._triage.attribution import Attribution, family_of
from leofuzz._triage.backlog import Backlog
from leofuzz._triage.candidate import Candidate
from leofuzz._triage.findings import Finding
from leofuzz._triage.oracles import Oracle
from leofuzz._triage.reproducer import ReproducedCrash

# Guesses. A crash that may be luck is the patch's for good after this many inputs, or runs.
_CONVINCING_INPUTS, _CONVINCING_EXECS = 6, 30_000
_MOST_SEEDS_ASKED = 8
_CASCADING = (Oracle.LEAK, Oracle.UNINITIALISED)  # in one run, the rest may follow from the first
_JUST_PAST = re.compile(
    r"is located 0 bytes (?:after|to the right of) (?:global variable ('.*?'))?"
)
_LOCAL = re.compile(r"\[\d+, (\d+)\) ('.*?').* <== Memory access at offset (\d+)")


def _overflowed(seen: ReproducedCrash) -> str | None:
    """The object, if the access is at the first byte past its end."""
    report, allocated = seen.crash.report, seen.crash.context.allocated
    if local := _LOCAL.search(report):
        return local[2] if int(local[3]) <= int(local[1]) else None
    if "buffer-overflow" in seen.crash.kind and (past := _JUST_PAST.search(report)):
        return past[1] or " ".join(frame.function for frame in allocated[:2])
    return None


@dataclass
class _Bug:
    """What the old program has done on the inputs that have one fault in the new."""

    attribution: Attribution
    alike: Replayed | None = None
    old_objects: set[str | None] = field(default_factory=set)  # that those inputs overflow
    is_blamed: bool = False  # a finding has an input that it survives, and not by luck
    doubtful: list[str] = field(default_factory=list)  # findings that one such input would acquit
    survivals: int = 0  # of those findings' kin
    due_at: float = math.inf

    def may_be_luck(self, seen: ReproducedCrash) -> bool:
        """What a wild access hits, or a deep recursion, depends on how a program is laid out."""
        crash = seen.crash
        if family_of(crash.kind) != "bad access":
            return crash.kind == "stack-overflow"
        if crash.context.is_near_null or (crash.context.freed and not crash.context.is_wild):
            return False
        overflowed = _overflowed(seen)
        return overflowed is None or bool(self.alike and overflowed not in self.old_objects)


class ComparingGate:
    """A fault is the patch's if the old program survives its input."""

    def __init__(
        self, comparison: Comparison, before: dict[str, Replayed], store: Callable[[], None]
    ) -> None:
        """Keeps `before` up to date, and calls `store` when it has changed."""
        self.comparison, self._before, self._store = comparison, before, store
        self._bugs: list[_Bug] = []
        self._latest: dict[tuple[TestCase, Attribution], Replayed] = {}
        self.passing = Backlog()

    def note_passing(self, candidate: Candidate) -> None:
        self.passing.add(candidate)

    def _bug(self, attribution: Attribution) -> _Bug:
        known = (bug for bug in self._bugs if bug.attribution.is_same_bug(attribution))
        if (bug := next(known, None)) is None:
            self._bugs.append(bug := _Bug(attribution))
        return bug

    def _replays(self, candidate: Candidate, seen: Sequence[ReproducedCrash]) -> list[Replayed]:
        if candidate.oracle is Oracle.LEAK and seen:
            return self.comparison.leaks(candidate.case, seen)
        replay, is_seed = self.comparison.replay, candidate.origin == IMPORT
        return [replay(candidate.case, candidate.oracle, each, is_seed=is_seed) for each in seen]

    def blamed(
        self, candidate: Candidate, seen: Sequence[ReproducedCrash]
    ) -> list[ReproducedCrash]:
        seen = [each for each in seen if not self._bug(each.attribution).is_blamed]
        pairs = list(zip(seen, self._replays(candidate, seen), strict=True))
        self._latest = {(candidate.case, each.attribution): old for each, old in pairs}
        blamed = [each for each, old in pairs if self._weigh(each, old)]
        return blamed[:1] if candidate.oracle in _CASCADING else blamed

    def _weigh(self, seen: ReproducedCrash, old: Replayed) -> bool:
        """True if this input should become a finding."""
        bug = self._bug(seen.attribution)
        if old.is_alike:
            bug.alike = old
            bug.old_objects.add(_overflowed(seen))
            self._rule(bug.doubtful, old)
            bug.doubtful, bug.survivals, bug.due_at = [], 0, math.inf
        if old != SURVIVES:
            return False
        if not bug.may_be_luck(seen):
            return True
        is_first = not bug.survivals and not bug.alike
        bug.survivals += bool(bug.survivals)
        return is_first

    def _rule(self, inputs: Sequence[str], old: Replayed) -> None:
        if inputs:
            self._before.update(dict.fromkeys(inputs, old))
            self._store()

    def note_finding(self, finding: Finding, case: TestCase, seen: ReproducedCrash) -> None:
        bug = self._bug(seen.attribution)
        is_settled = bug.alike is not None and finding.input in self._before  # before a resume
        old = self._before.get(finding.input) or self._latest.get((case, seen.attribution))
        old = old or self.comparison.replay(case, finding.oracle, seen, is_seed=True)
        if old.is_alike:
            self._weigh(seen, old)
        elif old == SURVIVES and (is_settled or not bug.may_be_luck(seen)):
            bug.is_blamed = True
        elif bug.alike:
            old = bug.alike
        elif finding.input not in bug.doubtful:  # as it is if the campaign restarts
            bug.doubtful.append(finding.input)
            bug.survivals += old == SURVIVES
        self._rule([finding.input], old)

    def holds_for(self, finding: Finding, case: TestCase, seen: ReproducedCrash) -> bool:
        if self._before.get(finding.input) != SURVIVES:
            return True
        return self.comparison.replay(case, finding.oracle, seen, is_seed=False) == SURVIVES

    def wants_more(self, attribution: Attribution) -> bool:
        return not self._bug(attribution).is_blamed

    def has_failed(self, execs: float) -> bool:
        for bug in self._bugs:
            if bug.survivals:
                bug.due_at = min(bug.due_at, execs + _CONVINCING_EXECS)
            is_convincing = bug.survivals >= _CONVINCING_INPUTS or execs >= bug.due_at
            if bug.is_blamed or (bug.survivals and is_convincing):
                return True
        return False

    def old_program_survives(self, cases: Iterable[TestCase]) -> bool:
        old = self.comparison.old
        runs = ((old.run(case), case) for case in islice(cases, _MOST_SEEDS_ASKED))
        return any(run.status is not None and not old.crashes_in(run, case) for run, case in runs)


@dataclass
class GuessingGate:
    """With no old program, it keeps each fault that the change could explain."""

    facts: PatchFacts
    _kept: list[Attribution] = field(default_factory=list)
    _has_failed: bool = False

    def _touches(self, seen: ReproducedCrash, lines: Sequence[str]) -> bool:
        return not {f"{frame.file}:{frame.line}" for frame in seen.crash.stack}.isdisjoint(lines)

    def blamed(
        self, candidate: Candidate, seen: Sequence[ReproducedCrash]
    ) -> list[ReproducedCrash]:
        if candidate.oracle is Oracle.LEAK:  # few programs free everything
            seen = [each for each in seen if self._touches(each, self.facts.reworked)][:1]
        elif candidate.oracle is Oracle.UNINITIALISED:
            seen = [each for each in seen if self._touches(each, self.facts.changed)][:1]
        return [each for each in seen if not any(map(each.attribution.is_same_bug, self._kept))]

    def note_finding(self, finding: Finding, case: TestCase, seen: ReproducedCrash) -> None:
        self._kept.append(seen.attribution)
        self._has_failed |= self._touches(seen, self.facts.changed)

    def note_passing(self, candidate: Candidate) -> None:
        pass

    def holds_for(self, finding: Finding, case: TestCase, seen: ReproducedCrash) -> bool:
        return True

    def wants_more(self, attribution: Attribution) -> bool:
        return False

    def has_failed(self, execs: float) -> bool:
        return self._has_failed

    def old_program_survives(self, cases: Iterable[TestCase]) -> bool:
        return False
