"""Runs a test case in a fresh process, and tells what went wrong in it and where."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from leofuzz._program.fresh import FreshRun, FreshRunner
from leofuzz._program.invocation import TestCase
from leofuzz._triage.attribution import Attribution, Attributor
from leofuzz._triage.crash import Crash, LookUp, read_crash
from leofuzz._triage.oracles import ORACLES, Oracle
from leofuzz._triage.symbolizer import Frame

_TEMPORAL = ("heap-use-after-free", "double-free")


@dataclass(frozen=True)
class ReproducedCrash:
    crash: Crash
    attribution: Attribution

    def is_like(self, other: "ReproducedCrash") -> bool:
        return self.attribution.is_same_bug(other.attribution)


@dataclass(frozen=True)
class Reproducer:
    runner: FreshRunner
    look_up: LookUp
    attributor: Attributor

    def reproduce(
        self, case: TestCase, oracle: Oracle = Oracle.CRASH, passed: Sequence[Frame] = ()
    ) -> list[ReproducedCrash]:
        """One at most, but for leaks and checks. `passed` goes into each crash's context."""
        return self.crashes_in(self.run(case, oracle), case, oracle, passed)

    def run(self, case: TestCase, oracle: Oracle = Oracle.CRASH, **asan_options: str) -> FreshRun:
        mode = ORACLES[oracle].mode(self.runner.invocation)
        return self.runner.run(case, mode.with_asan_options(**asan_options))

    def crashes_in(
        self,
        run: FreshRun,
        case: TestCase,
        oracle: Oracle = Oracle.CRASH,
        passed: Sequence[Frame] = (),
    ) -> list[ReproducedCrash]:
        spec = ORACLES[oracle]
        crashes = (
            c for c in spec.read(run, self.look_up) if not spec.kinds or c.kind in spec.kinds
        )
        return [self._attributed(crash, case, passed) for crash in crashes]

    def _attributed(self, crash: Crash, case: TestCase, passed: Sequence[Frame]) -> ReproducedCrash:
        context = replace(crash.context, passed=tuple(passed), is_wild=self._is_wild(crash, case))
        stack, context = (
            self.attributor.own_frames(crash.stack),
            self.attributor.own_context(context),
        )
        own = replace(crash, stack=stack, context=context)
        return ReproducedCrash(own, self.attributor.attribute(crash.kind, stack, context))

    def _is_wild(self, crash: Crash, case: TestCase) -> bool:
        """A wild index may land in a freed block too, but not again on a heap with wider gaps."""
        if crash.kind not in _TEMPORAL:
            return False
        again = read_crash(self.run(case, redzone="512"), self.look_up)
        return again is None or (again.kind, again.context) != (crash.kind, crash.context)
