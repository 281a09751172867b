"""Has kept inputs run again in the builds that see what the fuzzing executable does not.

It sees no uninitialised read, and an added check of arithmetic only gives it a new edge. Fresh runs
are slow, so they are paced by the executions.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from leofuzz._campaign.target_tracker import TargetTracker
from leofuzz._errors import LeoFuzzError
from leofuzz._search.search import Search
from leofuzz._search.seed_ids import name_of
from leofuzz._static.plan import Plan, Target
from leofuzz._targets import faults
from leofuzz._triage.attribution import first_line
from leofuzz._triage.backlog import Backlog
from leofuzz._triage.candidate import Candidate
from leofuzz._triage.oracles import ORACLES, Oracle
from leofuzz._triage.reproducer import Reproducer
from leofuzz._triage.symbolizer import Frame

# Guesses, in executions. A patch's crashes come first: most are found before another build is done.
_INTERVAL, _PATCH_INTERVAL, _PATCH_DELAY, _PURSUIT_INTERVAL = 200, 1500, 100_000, 5000
_MOST_AT_ONCE = 8


def _oracle_for(plan: Plan, target: Target) -> Oracle | None:
    kinds = target.expected.kinds if target.expected and target.sequences else ()
    if kinds in (faults.OVERFLOW.kinds, faults.SHIFT.kinds) and plan.checks_arithmetic:
        return Oracle.ARITHMETIC
    return Oracle.UNINITIALISED if kinds == faults.UNINITIALISED.kinds else None


@dataclass
class Rechecks:
    search: Search
    tracker: TargetTracker
    reproducer: Reproducer
    is_for_patch: bool  # then each input that runs a changed line is checked for such reads
    waiting: Backlog = field(default_factory=Backlog)
    _seen: set[bytes] = field(default_factory=set)
    _unbuildable: set[Oracle] = field(default_factory=set)
    _pursuit_due_at: int = _PURSUIT_INTERVAL

    def __post_init__(self) -> None:
        plan = self.search.config.plan
        self._asking = [
            (target.text, first_line(plan, target), oracle)
            for target in plan.targets
            if (oracle := _oracle_for(plan, target))
        ]
        self._due_at = _PATCH_DELAY * self.is_for_patch

    def _oracles(self, passed: Sequence[Frame]) -> list[Oracle]:
        """Those that are still wanted for a run which passes these targets."""
        wanted = {Oracle.UNINITIALISED} if self.is_for_patch and passed else set()
        lines = set(passed)
        for text, line, oracle in self._asking:
            if oracle not in wanted and line in lines and not self.tracker.is_settled(text):
                wanted.add(oracle)
        return sorted(wanted - self._unbuildable)

    @property
    def is_wanted(self) -> bool:
        return bool(self._asking) or self.is_for_patch

    def add(self, candidate: Candidate) -> None:
        if (name := name_of(candidate.case.data)) not in self._seen:
            self._seen.add(name)
            for oracle in self._oracles(candidate.passed):
                self.waiting.add(replace(candidate, oracle=oracle))

    def add_pursued(self, filtered: Callable[[bytes], bytes], time_s: float) -> None:
        """Pursuit's seeds differ in their values, where the queue's differ only in their edges."""
        search, sequences = self.search, self.search.sequences
        if self.waiting or not self._asking or search.engine.execs < self._pursuit_due_at:
            return
        self._pursuit_due_at = search.engine.execs + _PURSUIT_INTERVAL
        lines = {
            int(sequences.last_probes[sequences.index[text]]): line
            for text, line, _ in self._asking
        }
        for seed in search.pursuit_seeds.all():
            if line := lines.get(seed.probe):
                case = search.config.invocation.case(filtered(seed.data))
                self.add(Candidate(case, 0, time_s, "pursuit", passed=(line,)))

    def due(self) -> Iterator[Candidate]:
        execs, interval = self.search.engine.execs, (_INTERVAL, _PATCH_INTERVAL)[self.is_for_patch]
        while execs >= self._due_at and self.has_work():
            self._due_at = max(self._due_at, execs - _MOST_AT_ONCE * interval) + interval
            yield self.waiting.take()

    def has_work(self) -> bool:
        """If so, its executable has been built."""
        while first := self.waiting.peek():
            if first.oracle in self._oracles(first.passed) and self._can_build(first.oracle):
                return True
            self.waiting.take()
        return False

    def _can_build(self, oracle: Oracle) -> bool:
        runner = self.reproducer.runner
        try:
            runner.executable(ORACLES[oracle].mode(runner.invocation).build)
        except LeoFuzzError as error:
            self._unbuildable.add(oracle)
            self.search.warn_once(f"going on without the {oracle} checks: {error}")
        return oracle not in self._unbuildable
