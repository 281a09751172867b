"""Turns the engine's events into candidates for triage, and decides when each is examined.

A crash or a hang is examined at once. Fresh processes are slow, so the rest (memory use, exits,
possible leaks, minimising) is paced by the executions, or done as the campaign ends.
"""

import math
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from leofuzz._campaign.minimiser import Minimiser
from leofuzz._campaign.rechecks import Rechecks
from leofuzz._campaign.seeds import SeedFile
from leofuzz._campaign.target_tracker import TargetTracker
from leofuzz._engine.events import IMPORT, Event, EventKind, ExitKind
from leofuzz._engine.interrupts import Interrupts
from leofuzz._listener import Listener
from leofuzz._options import Until
from leofuzz._output.status import NO_LEAK_CHECK
from leofuzz._program.arguments import shown
from leofuzz._program.invocation import TestCase
from leofuzz._search.search import Search
from leofuzz._triage.attribution import Attribution
from leofuzz._triage.candidate import Candidate
from leofuzz._triage.findings import ORIGINAL_NAME, Finding, input_of
from leofuzz._triage.oracles import Oracle
from leofuzz._triage.symbolizer import Frame
from leofuzz._triage.triage import Triage

# Guesses: the executions that pass before the next piece of such work.
_CANDIDATE_EXECS, _MINIMISING_EXECS, _NEAR_MISS_EXECS = 1500, 40_000, 400
_FREE_CANDIDATES = 4
_NEAR_MISS_BACK_OFF = 1.1
_LAST_CANDIDATES = 100
# How the engine sees a finding's run end, if it is the same run.
_ENDINGS = {
    Oracle.CRASH: (ExitKind.CRASHED,),
    Oracle.EXIT: (ExitKind.RAN_WELL,),
    Oracle.MEMORY: (ExitKind.RAN_WELL, ExitKind.CRASHED, ExitKind.TOO_LARGE),
}
_LEAST_ENDING_S, _ENDING_SHARE = 5, 0.1  # of -V


@dataclass
class TriageQueue:
    search: Search
    triage: Triage
    tracker: TargetTracker
    interrupts: Interrupts
    listener: Listener
    targets_passed: dict[Finding, int] = field(default_factory=dict)
    near_misses: list[bytes] = field(default_factory=list)  # whoever takes them empties it
    _waiting: deque[Candidate] = field(default_factory=deque)
    _leaky: list[Candidate] = field(default_factory=list)  # the newest is likeliest
    _tried: dict[Oracle, set[Frame]] = field(default_factory=lambda: defaultdict(set))
    _unminimised: deque[Finding] = field(default_factory=deque)
    _candidate_due_at: int = -_FREE_CANDIDATES * _CANDIDATE_EXECS
    _minimising_due_at: int = _MINIMISING_EXECS
    _unmute_at: dict[int, float] = field(default_factory=dict)  # by signature
    _near_miss_execs: float = _NEAR_MISS_EXECS

    def __post_init__(self) -> None:
        self.options, self.engine = self.search.options, self.search.engine
        self.minimiser = Minimiser(self.search, self.triage)
        # A patch is blamed for a fault of any kind, wherever it is.
        self._takes_every_fault = self.triage.gate is not None and not self.options.crashes_only
        self._takes_every_leak = self._takes_every_fault and self.options.leaks
        takes_every_read = self._takes_every_fault and self.options.uninitialised
        self.rechecks = Rechecks(
            self.search, self.tracker, self.triage.reproducer, takes_every_read
        )

    def read_back(self, *, is_sequel: bool) -> None:
        """In a command's later turns, all that there is to do for them has been done."""
        for finding, attribution in self.triage.findings.items():
            self.tracker.note_finding(finding, attribution)
            if finding in self.triage.stale:
                if not is_sequel:
                    self.listener.note(f"The rebuilt program survives finding {finding.number}.")
            elif self._is_of_this_turn(finding):
                if not is_sequel:
                    self._minimise_later(finding)
                self._note_if_near_miss(finding.test_case(self.triage.out), attribution)

    def _is_of_this_turn(self, finding: Finding) -> bool:
        """Whether the engine's arguments hold all that it needs."""
        invocation = self.search.config.invocation
        if not finding.is_searched:
            return not invocation.is_confined
        return set(finding.arguments or ()).issubset(invocation.arguments)

    def inputs_of_damaged_findings(self, crashes: Sequence[Path]) -> Iterator[bytes]:
        """Those that may bring them back, under new numbers. `crashes` are as they were found."""
        paths = list(crashes) if self.triage.damaged else []
        for number, damage in self.triage.damaged.items():
            path = self.triage.out / input_of(number)
            self.listener.warn(f"going on without {path.parent}, which stays as it is: {damage}.")
            paths = [path, path.with_name(ORIGINAL_NAME), *paths]
        for path in paths:
            with suppress(OSError), path.open("rb") as file:
                yield file.read(self.options.longest_input_bytes)

    def submit(self, event: Event, time_s: float) -> bool:
        """Examines a crash or a hang now, and queues the rest. True if that has made a finding."""
        case = self.search.config.invocation.case(event.data)
        candidate = Candidate(case, event.signature, time_s, event.origin)
        if event.probes and event.kind in (EventKind.SEED, EventKind.CRASH):
            self._add_kept(candidate, event.probes)
        match event.kind:
            case EventKind.CRASH:
                return self._examine(replace(candidate, is_stack_overflow=event.is_stack_overflow))
            case EventKind.HANG if event.probes and not self.options.crashes_only:
                return self._add_hang(replace(candidate, oracle=Oracle.HANG), event.probes)
            case EventKind.PROGRESS if event.probes and self._takes_every_fault:
                self._add_unfinished(replace(candidate, oracle=Oracle.HANG), event.probes)
            case EventKind.SEED if event.probes:
                self._add_possible_leak(replace(candidate, oracle=Oracle.LEAK), event.probes)
            case EventKind.EXCESS:
                self._add_lesser_fault(replace(candidate, oracle=Oracle.MEMORY))
            case EventKind.EXIT:
                self._add_lesser_fault(replace(candidate, oracle=Oracle.EXIT))
        return False

    def _add_kept(self, kept: Candidate, probes: bytes) -> None:
        if self.triage.gate or self.rechecks.is_wanted:
            kept = replace(kept, passed=self.search.sequences.passed_lines(probes))
            self.rechecks.add(kept)
            if self.triage.gate and kept.passed:
                self.triage.gate.note_passing(kept)

    def _add_hang(self, hang: Candidate, probes: bytes) -> bool:
        passed_lines = self.search.sequences.passed_lines
        hang = replace(hang, passed=passed_lines(probes, looping=True))
        self._waiting = deque(each for each in self._waiting if each.case != hang.case)
        known = (f.context.passed for f in self.triage.findings if f.oracle is Oracle.HANG)
        is_known = hang.passed and hang.passed in known and not self._takes_every_fault
        if is_known or not passed_lines(probes) or self.interrupts.signal_number:
            return False
        return self._examine(hang)

    def _add_unfinished(self, hang: Candidate, probes: bytes) -> None:
        """It may have been cut short, and the engine is slow to give a run its whole time."""
        if self._are_new(self.search.sequences.passed_lines(probes), Oracle.HANG):
            self._waiting.appendleft(hang)

    def _add_possible_leak(self, leak: Candidate, probes: bytes) -> None:
        """For a gate, the first seed to pass a target goes first."""
        if not self._takes_every_leak and not self.tracker.wanted_leaks:
            return
        leak = replace(leak, passed=self.search.sequences.passed_lines(probes))
        if self._takes_every_fault and self._are_new(leak.passed, Oracle.LEAK):
            self._waiting.appendleft(leak)
        elif leak.passed:
            self._leaky.append(leak)

    def _add_lesser_fault(self, candidate: Candidate) -> None:
        if self._takes_every_fault:  # not muted: the old program may survive a later input
            self._waiting.append(candidate)
            return
        self.engine.mute_crash(candidate.signature)
        if candidate.oracle is Oracle.MEMORY and not self.options.crashes_only:
            self._waiting.append(candidate)

    def _are_new(self, lines: Sequence[Frame], oracle: Oracle) -> bool:
        """Whether no candidate of this kind has passed one of them yet."""
        is_new = not self._tried[oracle].issuperset(lines)
        self._tried[oracle].update(lines)
        return is_new

    def add_seeds(self, seeds: Sequence[SeedFile], time_s: float) -> None:
        """For what the fuzzing executable does not see: leaks, and the checks that it tolerates."""
        queued = {candidate.case for candidate in self._waiting if candidate.oracle is Oracle.LEAK}
        for case in (self.search.config.invocation.case(seed.data) for seed in seeds):
            if self.triage.reproducer.runner.invocation.tolerated_checks:
                self._examine(Candidate(case, 0, time_s, IMPORT, Oracle.CHECK))
            if self._takes_every_leak and case not in queued:
                self._waiting.append(Candidate(case, 0, time_s, IMPORT, Oracle.LEAK))

    def has_failed_gate(self, *, is_stuck: bool = False) -> bool:
        """Whether that ends the campaign. One that is stuck has no run to wait for."""
        if self.triage.gate is None or not (is_stuck or self.options.until is Until.TRIGGERED):
            return False
        gate, execs = self.triage.gate, math.inf if is_stuck else self.search.execs
        while is_stuck and not gate.has_failed(execs) and (candidate := self._next_candidate()):
            self._examine(candidate)
        return gate.has_failed(execs)

    def do_due_work(self) -> bool:
        """True if that has made a new finding."""
        execs, has_news = self.engine.execs, False
        for signature, due_at in list(self._unmute_at.items()):
            if execs >= due_at:
                self.engine.unmute_crash(signature)
                del self._unmute_at[signature]
        while execs >= self._candidate_due_at and (candidate := self._next_candidate()):
            saved_up = execs - _FREE_CANDIDATES * _CANDIDATE_EXECS
            self._candidate_due_at = max(self._candidate_due_at, saved_up) + _CANDIDATE_EXECS
            has_news |= self._examine(candidate)
        for candidate in self.rechecks.due():
            has_news |= self._examine(candidate)
        if execs >= self._minimising_due_at and self._unminimised:
            self._minimising_due_at = execs + _MINIMISING_EXECS
            self.minimiser.minimise(self._unminimised.popleft())
        return has_news

    def finish(self, publish: Callable[[], None]) -> None:
        limit_s = self.options.time_s or math.inf
        if self.has_failed_gate():  # the finding that matters is the last, and the rest can wait
            limit_s = 0
            self._unminimised.reverse()
        elif not self.interrupts.signal_number:
            self.rechecks.has_work()  # so that its build takes none of the time
        deadline_s = time.monotonic() + max(_LEAST_ENDING_S, _ENDING_SHARE * limit_s)

        def has_time() -> bool:
            return time.monotonic() < deadline_s and not self.interrupts.signal_number

        for _ in range(_LAST_CANDIDATES):
            if has_time() and not self.has_failed_gate() and (candidate := self._next_candidate()):
                self._examine(candidate)
        while has_time() and not self.has_failed_gate() and self.rechecks.has_work():
            self._examine(self.rechecks.waiting.take())
        for finding in self.triage.findings:
            if finding not in self.targets_passed and self._is_of_this_turn(finding):
                self._count_targets(finding)
        publish()
        with self.listener.busy("Minimising the findings"):
            while self._unminimised and has_time():
                self.minimiser.minimise(self._unminimised.popleft())

    def _count_targets(self, finding: Finding) -> None:
        if finding.oracle not in _ENDINGS or self.interrupts.signal_number:
            return
        if (result := self.minimiser.run_in_engine(finding)).exit_kind in _ENDINGS[finding.oracle]:
            self.targets_passed[finding] = len(self.search.sequences.passed_lines(result.probes))

    def _next_candidate(self) -> Candidate | None:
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
        if self.triage.leaks_unchecked:
            self.search.warn_once(f"{NO_LEAK_CHECK}. In Docker, give --cap-add SYS_PTRACE.")
        if outcome.dismissed and candidate.oracle is Oracle.CRASH:
            self.engine.mute_crash(candidate.signature)
            self.search.warn_once(
                f"the arguments {shown(candidate.case.arguments or ())} crash the program at "
                f"{outcome.dismissed.location or 'an unknown line'}, whatever its input. That is "
                "no finding; give them as ARGS if they are valid."
            )
        for finding in outcome.new_findings:
            attribution = self.triage.findings[finding]
            self.tracker.note_finding(finding, attribution)
            self.listener.note(f"[{candidate.found_s:.1f} s] {finding.describe(attribution)}")
            self._count_targets(finding)
            self._minimise_later(finding)
        if outcome.attribution and candidate.oracle is Oracle.CRASH:
            self._mute(candidate.signature, outcome.attribution)
            self._note_if_near_miss(candidate.case, outcome.attribution)
        return bool(outcome.new_findings)

    def _note_if_near_miss(self, case: TestCase, attribution: Attribution) -> None:
        if self.search.strategy.guided.near_miss_share and self.tracker.is_near_miss(attribution):
            self.near_misses.append(case.data)

    def _mute(self, signature: int, attribution: Attribution) -> None:
        """Only for a while if the wanted crash may differ just in its kind or its outer frames."""
        self.engine.mute_crash(signature)
        is_open = self.triage.gate and self.triage.gate.wants_more(attribution)
        if is_open or self.tracker.is_near_miss(attribution):
            waiting = self._near_miss_execs * (1 + len(self._unmute_at))
            self._unmute_at[signature] = self.engine.execs + waiting
            self._near_miss_execs *= _NEAR_MISS_BACK_OFF

    def _minimise_later(self, finding: Finding) -> None:
        if self.options.minimise and finding.confirmed and not self.minimiser.is_done(finding):
            self._unminimised.append(finding)
