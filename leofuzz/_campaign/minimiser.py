"""Minimises findings: the engine proposes ever shorter inputs, and fresh processes decide."""

from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cached_property

from leofuzz._engine.engine import Engine
from leofuzz._engine.events import ExitKind, RunResult
from leofuzz._options import ExecutorKind
from leofuzz._search.search import Search
from leofuzz._search.shortening import shorter_inputs
from leofuzz._triage.findings import ORIGINAL_NAME, Finding, replace_input
from leofuzz._triage.oracles import Oracle
from leofuzz._triage.triage import Triage

# Guesses. The fuel is for about a second in all, and 10 ms for an input that may never end.
_MOST_RUNS, _MOST_FUEL = 1500, 3_000_000_000
_ENDLESS_FUEL = 30_000_000
_MOST_TIME_OUTS = 2
_MOST_BISECTIONS, _MOST_FRESH_RUNS = 5, 40


class _Spent(Exception):
    pass


@dataclass
class Minimiser:
    search: Search
    triage: Triage

    @cached_property
    def _engine(self) -> Engine:
        """Of its own: the campaign's may have stopped in mid-batch."""
        search, settings = self.search, self.search.engine_settings
        (space := settings.space / "shrink").mkdir()
        is_in_process = search.engine.counters().in_process
        executor = ExecutorKind.IN_PROCESS if is_in_process else ExecutorKind.FORK
        settings = replace(
            settings, space=space, options=replace(search.options, executor=executor)
        )
        engine = search.resources.enter_context(closing(Engine(settings)))
        engine.start_like(search.engine)
        return engine

    def run_in_engine(self, finding: Finding) -> RunResult:
        is_endless = finding.oracle in (Oracle.HANG, Oracle.MEMORY)
        data = finding.test_case(self.triage.out).data
        return self._engine.run_once(data, _ENDLESS_FUEL if is_endless else _MOST_FUEL)

    def is_done(self, finding: Finding) -> bool:
        return (self.triage.out / finding.input).with_name(ORIGINAL_NAME).exists()

    def minimise(self, finding: Finding) -> None:
        series = [finding.test_case(self.triage.out).data]
        with suppress(_Spent):
            series.extend(shorter_inputs(series[0], self._test_for(finding)))
        reports: dict[bytes, str] = {}
        tries = 0

        def holds(data: bytes) -> bool:
            nonlocal tries
            if (tries := tries + 1) > (1 if finding.oracle is Oracle.HANG else _MOST_FRESH_RUNS):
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
            finding.oracle is Oracle.HANG or self.triage.repeats(finding, best)
        ):
            replace_input(self.triage.out, finding, best, reports[best])

    def _test_for(self, finding: Finding) -> Callable[[bytes], bool]:
        def marks(result: RunResult) -> object:
            if finding.oracle in (Oracle.CRASH, Oracle.MEMORY, Oracle.EXIT):
                return result.exit_kind, result.signature, result.excess
            passed = self.search.sequences.passed_lines(result.probes)
            return result.exit_kind, set(finding.context.passed).intersection(passed)

        first = self.run_in_engine(finding)
        fuel = _ENDLESS_FUEL if first.exit_kind is ExitKind.TOO_LONG else 2 * first.cost
        runs = spent_fuel = time_outs = 0

        def is_alike(data: bytes) -> bool:
            nonlocal runs, spent_fuel, time_outs
            if runs == _MOST_RUNS or spent_fuel > _MOST_FUEL or time_outs == _MOST_TIME_OUTS:
                raise _Spent
            result = self._engine.run_once(data, fuel)
            if result.exit_kind is ExitKind.NOT_RUN:
                raise _Spent
            runs, spent_fuel = runs + 1, spent_fuel + result.cost
            time_outs += result.exit_kind is ExitKind.TOO_LONG and result.cost < fuel
            return marks(result) == marks(first)

        return is_alike
