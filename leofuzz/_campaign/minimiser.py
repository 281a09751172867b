"""Minimises findings: the engine proposes ever shorter inputs, and fresh processes decide."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from leofuzz._campaign.target_tracker import TargetTracker
from leofuzz._engine.engine import Engine
from leofuzz._engine.events import ExitKind, RunResult
from leofuzz._program.invocation import Oracle
from leofuzz._triage.findings import ORIGINAL_NAME, Finding, replace_input
from leofuzz._triage.triage import Triage

# Guesses. The fuel is for about a second in all, and 10 ms for an input that may never end.
_MOST_RUNS, _MOST_FUEL = 1500, 3_000_000_000
_ENDLESS_FUEL = 30_000_000
_MOST_TIME_OUTS = 2
_MOST_BISECTIONS, _MOST_FRESH_RUNS = 5, 40
_EVERY_OFFSET_BYTES = 64


class _Spent(Exception):
    pass


def shorter_inputs(data: bytes, is_alike: Callable[[bytes], bool]) -> Iterator[bytes]:
    """Cuts the end off first, which moves nothing, and then ever smaller blocks out."""
    sizes = [1 << power for power in reversed(range(len(data).bit_length()))]
    for size in sizes:
        if size <= len(data) and is_alike(data[:-size]):
            yield (data := data[:-size])
    for size in sizes:
        start = len(data) - size
        while start >= 0:
            if is_alike(candidate := data[:start] + data[start + size :]):
                yield (data := candidate)
                start -= size
            else:
                start -= 1 if len(data) <= _EVERY_OFFSET_BYTES else size


@dataclass
class Minimiser:
    start_engine: Callable[[], Engine]  # of its own: the campaign's may have stopped in mid-batch
    triage: Triage
    tracker: TargetTracker

    @cached_property
    def _engine(self) -> Engine:
        return self.start_engine()

    def look(self, finding: Finding) -> RunResult:
        is_endless = finding.watch in (Oracle.HANG, Oracle.MEMORY)
        data = self.triage.input_of(finding)
        return self._engine.run_once(data, _ENDLESS_FUEL if is_endless else _MOST_FUEL)

    def is_done(self, finding: Finding) -> bool:
        return (self.triage.out / finding.input).with_name(ORIGINAL_NAME).exists()

    def shrink(self, finding: Finding) -> None:
        series = [self.triage.input_of(finding)]
        with suppress(_Spent):
            series.extend(shorter_inputs(series[0], self._test_for(finding)))
        reports: dict[bytes, str] = {}
        tries = 0

        def holds(data: bytes) -> bool:
            nonlocal tries
            if (tries := tries + 1) > (1 if finding.watch is Oracle.HANG else _MOST_FRESH_RUNS):
                raise _Spent
            if crash := self.triage.repeats(finding, data):
                reports[data] = crash.report
            return crash is not None

        with suppress(_Spent):
            if len(series) > 1 and not holds(series[-1]):
                # Some step changed the crash in a way that only a fresh process shows.
                low, high = 0, len(series) - 1
                while high - low > 1 and tries <= _MOST_BISECTIONS:
                    middle = (low + high) // 2
                    low, high = (middle, high) if holds(series[middle]) else (low, middle)
                is_alike = self._test_for(finding)
                list(shorter_inputs(series[low], lambda data: is_alike(data) and holds(data)))
        best = min(reports, key=len, default=None)
        if best is not None and (
            finding.watch is Oracle.HANG or self.triage.repeats(finding, best)
        ):
            replace_input(self.triage.out, finding, best, reports[best])

    def _test_for(self, finding: Finding) -> Callable[[bytes], bool]:
        def marks(look: RunResult) -> object:
            if finding.watch in (Oracle.CRASH, Oracle.MEMORY, Oracle.EXIT):
                return look.verdict, look.signature, look.excess
            passed = self.tracker.course.passed_lines(look.probes)
            return look.verdict, set(finding.scene.passed).intersection(passed)

        first = self.look(finding)
        fuel = _ENDLESS_FUEL if first.verdict is ExitKind.TOO_LONG else 2 * first.cost
        runs = spent_fuel = time_outs = 0

        def is_alike(data: bytes) -> bool:
            nonlocal runs, spent_fuel, time_outs
            if runs == _MOST_RUNS or spent_fuel > _MOST_FUEL or time_outs == _MOST_TIME_OUTS:
                raise _Spent
            look = self._engine.run_once(data, fuel)
            if look.verdict is ExitKind.NOT_RUN:
                raise _Spent
            runs, spent_fuel = runs + 1, spent_fuel + look.cost
            time_outs += look.verdict is ExitKind.TOO_LONG and look.cost < fuel
            return marks(look) == marks(first)

        return is_alike
