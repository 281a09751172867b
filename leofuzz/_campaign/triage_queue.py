"""Follows up crashes, hangs, greedy runs, exits and possible leaks.

Fresh processes are slow, so what can wait is done at a pace that is counted in executions, or else
as the campaign ends.
"""

import math
import time
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from leofuzz._campaign.minimiser import Minimiser
from leofuzz._campaign.seeds import SeedFile
from leofuzz._campaign.target_tracker import TargetTracker
from leofuzz._engine.engine import Engine
from leofuzz._engine.events import IMPORT, Event, EventKind, ExitKind
from leofuzz._listener import Listener
from leofuzz._options import SearchOptions, Until
from leofuzz._program.checks import MOST_SEEDS_CHECKED
from leofuzz._program.invocation import Oracle
from leofuzz._search.interrupts import Interrupts
from leofuzz._triage.findings import Finding
from leofuzz._triage.symbolizer import Frame
from leofuzz._triage.triage import Candidate, Triage

# Guesses: the executions that pass before the next piece of such work.
_SUSPECT_EXECS, _SHRINKING_EXECS, _NEAR_MISS_EXECS = 1500, 40_000, 400
_FREE_SUSPECTS = 4
_NEAR_MISS_BACK_OFF = 1.1
_LAST_SUSPECTS = 100
_WATCHES = {EventKind.EXCESS: Oracle.MEMORY, EventKind.EXIT: Oracle.EXIT}
# How the engine sees a finding's run end, if it is the same run.
_ENDINGS = {
    Oracle.CRASH: (ExitKind.CRASHED,),
    Oracle.EXIT: (ExitKind.RAN_WELL,),
    Oracle.MEMORY: (ExitKind.RAN_WELL, ExitKind.CRASHED, ExitKind.TOO_LARGE),
}
_LEAST_ENDING_S, _ENDING_SHARE = 5, 0.1  # of -V


@dataclass
class TriageQueue:
    options: SearchOptions
    engine: Engine
    triage: Triage
    tracker: TargetTracker
    minimiser: Minimiser
    interrupts: Interrupts
    listener: Listener
    targets_passed: dict[Finding, int] = field(default_factory=dict)
    _waiting: deque[Candidate] = field(default_factory=deque)
    _leaky: list[Candidate] = field(default_factory=list)  # the newest is likeliest
    _tried: dict[Oracle, set[Frame]] = field(default_factory=lambda: defaultdict(set))
    _unshrunk: deque[Finding] = field(default_factory=deque)
    _suspect_due_at: int = -_FREE_SUSPECTS * _SUSPECT_EXECS
    _shrinking_due_at: int = _SHRINKING_EXECS
    _near_misses: dict[int, float] = field(default_factory=dict)  # when to hear each signature
    _near_miss_execs: float = _NEAR_MISS_EXECS

    def read_back(self) -> None:
        for finding, attribution in self.triage.findings.items():
            self.tracker.note_finding(finding, attribution)
            if finding in self.triage.stale:
                self.listener.note(f"The rebuilt program survives finding {finding.number}.")
            else:
                self._to_shrink(finding)

    def take(self, event: Event, time_s: float) -> bool:
        """True if that has made a new finding."""

        def candidate(watch: Oracle, probes: bytes = b"", *, looping: bool = False) -> Candidate:
            lines = self.tracker.course.passed_lines(probes, looping=looping) if probes else ()
            return Candidate(event.data, event.signature, time_s, event.origin, watch, lines)

        if event.kind is EventKind.CRASH:
            return self._examine(candidate(Oracle.CRASH))
        if event.kind is EventKind.SEED and event.probes:
            if self._takes_every_fault or self.tracker.wanted_leaks:
                self._await_leak(candidate(Oracle.LEAK, event.probes))
        elif event.kind is EventKind.PROGRESS and event.probes and self._takes_every_fault:
            # It may have been cut short, and the engine is slow to give a run its whole time.
            if self._are_new(self.tracker.course.passed_lines(event.probes), Oracle.HANG):
                self._waiting.appendleft(candidate(Oracle.HANG))
        elif event.kind in _WATCHES:
            watch = _WATCHES[event.kind]
            if self._takes_every_fault:  # a later input may be one that the old program survives
                self._waiting.append(candidate(watch))
                return False
            self.engine.mute_crash(event.signature)
            if watch is Oracle.MEMORY and not self.options.crashes_only:
                self._waiting.append(candidate(watch))
        elif event.kind is EventKind.HANG and event.probes and not self.options.crashes_only:
            hang = candidate(Oracle.HANG, event.probes, looping=True)
            self._waiting = deque(each for each in self._waiting if each.data != hang.data)
            if not self.interrupts.signal_number and self._may_be_news(hang, event.probes):
                return self._examine(hang)
        return False

    @property
    def _takes_every_fault(self) -> bool:
        return self.triage.gate is not None and not self.options.crashes_only

    def _may_be_news(self, hang: Candidate, probes: bytes) -> bool:
        known = (f.scene.passed for f in self.triage.findings if f.watch is Oracle.HANG)
        is_known = hang.passed and hang.passed in known
        passed = self.tracker.course.passed_lines(probes)
        return bool(passed) and (self._takes_every_fault or not is_known)

    def _are_new(self, lines: Sequence[Frame], watch: Oracle) -> bool:
        """Whether no suspect of this kind has passed one of them yet."""
        is_new = not self._tried[watch].issuperset(lines)
        self._tried[watch].update(lines)
        return is_new

    def _await_leak(self, candidate: Candidate) -> None:
        """For a gate, the first seed to pass a target goes first."""
        if self._takes_every_fault and self._are_new(candidate.passed, Oracle.LEAK):
            self._waiting.appendleft(candidate)
        elif candidate.passed:
            self._leaky.append(candidate)

    def examine_seeds(self, seeds: Sequence[SeedFile], time_s: float) -> None:
        """For what the fuzzing executable does not see: leaks, and the checks that it tolerates."""
        queued = {candidate.data for candidate in self._waiting if candidate.watch is Oracle.LEAK}
        for seed in seeds[:MOST_SEEDS_CHECKED]:
            if self.triage.reproducer.runner.invocation.tolerated_checks:
                self._examine(Candidate(seed.data, 0, time_s, IMPORT, Oracle.CHECK))
            if self._takes_every_fault and seed.data not in queued:
                self._waiting.append(Candidate(seed.data, 0, time_s, IMPORT, Oracle.LEAK))

    def has_failed_gate(self, *, is_stuck: bool = False) -> bool:
        """Whether that ends the campaign. One that is stuck has no run to wait for."""
        if self.triage.gate is None or not (is_stuck or self.options.until is Until.TRIGGERED):
            return False
        gate, execs = self.triage.gate, math.inf if is_stuck else self.engine.execs
        while is_stuck and not gate.has_failed(execs) and (candidate := self._next_suspect()):
            self._examine(candidate)
        return gate.has_failed(execs)

    def catch_up(self) -> bool:
        """Does what is due. True if that has made a new finding."""
        execs, has_news = self.engine.execs, False
        for signature, due_at in list(self._near_misses.items()):
            if execs >= due_at:
                self.engine.hear_crash(signature)
                del self._near_misses[signature]
        while execs >= self._suspect_due_at and (candidate := self._next_suspect()):
            saved_up = execs - _FREE_SUSPECTS * _SUSPECT_EXECS
            self._suspect_due_at = max(self._suspect_due_at, saved_up) + _SUSPECT_EXECS
            has_news |= self._examine(candidate)
        if execs >= self._shrinking_due_at and self._unshrunk:
            self._shrinking_due_at = execs + _SHRINKING_EXECS
            self.minimiser.shrink(self._unshrunk.popleft())
        return has_news

    def finish(self, publish: Callable[[], None]) -> None:
        limit_s = self.options.time_s or math.inf
        if self.has_failed_gate():  # the finding that matters is the last, and the rest can wait
            limit_s = 0
            self._unshrunk.reverse()
        deadline_s = time.monotonic() + max(_LEAST_ENDING_S, _ENDING_SHARE * limit_s)

        def has_time() -> bool:
            return time.monotonic() < deadline_s and not self.interrupts.signal_number

        for _ in range(_LAST_SUSPECTS):
            if has_time() and not self.has_failed_gate() and (candidate := self._next_suspect()):
                self._examine(candidate)
        for finding in self.triage.findings:
            if finding not in self.targets_passed:
                self._count_targets(finding)
        publish()
        with self.listener.busy("Minimising the findings"):
            while self._unshrunk and has_time():
                self.minimiser.shrink(self._unshrunk.popleft())

    def _count_targets(self, finding: Finding) -> None:
        if finding.watch not in _ENDINGS or self.interrupts.signal_number:
            return
        if (look := self.minimiser.look(finding)).verdict in _ENDINGS[finding.watch]:
            self.targets_passed[finding] = len(self.tracker.course.passed_lines(look.probes))

    def _next_suspect(self) -> Candidate | None:
        if self.interrupts.signal_number:
            return None
        wanted = self._tried[Oracle.LEAK] or self.tracker.wanted_leaks
        while self._leaky and wanted.isdisjoint(self._leaky[-1].passed):
            self._leaky.pop()
        if self._waiting:
            return self._waiting.popleft()
        return self._leaky.pop() if self._leaky else None

    def _examine(self, candidate: Candidate) -> bool:
        outcome = self.triage.examine(candidate)
        for finding in outcome.new:
            attribution = self.triage.findings[finding]
            self.tracker.note_finding(finding, attribution)
            self.listener.note(f"[{candidate.found_s:.1f} s] {finding.describe(attribution)}")
            self._count_targets(finding)
            self._to_shrink(finding)
        if outcome.seen and candidate.watch is Oracle.CRASH:
            self.engine.mute_crash(candidate.signature)
            # The wanted crash may differ only in its kind or its outer frames.
            is_open = self.triage.gate and self.triage.gate.wants_more(outcome.seen)
            if is_open or self.tracker.is_near_miss(outcome.seen):
                waiting = self._near_miss_execs * (1 + len(self._near_misses))
                self._near_misses[candidate.signature] = self.engine.execs + waiting
                self._near_miss_execs *= _NEAR_MISS_BACK_OFF
        return bool(outcome.new)

    def _to_shrink(self, finding: Finding) -> None:
        if self.options.minimise and finding.confirmed and not self.minimiser.is_done(finding):
            self._unshrunk.append(finding)
