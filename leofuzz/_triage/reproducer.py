"""Runs an input in a fresh process, and tells what went wrong in it and where."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from leofuzz._program.checks import failed_checks
from leofuzz._program.fresh import FreshRun, FreshRunner
from leofuzz._program.invocation import Oracle
from leofuzz._targets.faults import EXHAUSTION, HANG
from leofuzz._triage.attribution import Attribution, Attributor
from leofuzz._triage.crash import EXIT, Crash, LookUp, read_crash, read_leaks
from leofuzz._triage.symbolizer import Frame

_TEMPORAL = ("heap-use-after-free", "double-free")
_KINDS = {Oracle.MEMORY: EXHAUSTION, Oracle.HANG: (HANG,), Oracle.EXIT: (EXIT,)}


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
        self, data: bytes, watch: Oracle = Oracle.CRASH, passed: Sequence[Frame] = ()
    ) -> list[ReproducedCrash]:
        """One at most, but for leaks and checks. `passed` is for the crash's scene."""
        return self.crashes_in(self.runner.run(data, watch), data, watch, passed)

    def crashes_in(
        self, run: FreshRun, data: bytes, watch: Oracle = Oracle.CRASH, passed: Sequence[Frame] = ()
    ) -> list[ReproducedCrash]:
        found = []
        for crash in self._crashes(run, data, watch):
            scene = self.attributor.own_context(replace(crash.scene, passed=tuple(passed)))
            own = replace(crash, stack=self.attributor.own_frames(crash.stack), scene=scene)
            found.append(
                ReproducedCrash(own, self.attributor.attribute(own.kind, own.stack, scene))
            )
        return found

    def _crashes(self, run: FreshRun, data: bytes, watch: Oracle) -> list[Crash]:
        if watch is Oracle.LEAK:
            return read_leaks(run, self.look_up)
        if watch is Oracle.CHECK:
            each = (replace(run, report=text) for text in failed_checks(run.report).values())
            return [crash for part in each if (crash := read_crash(part, self.look_up))]
        crash, kinds = read_crash(run, self.look_up), _KINDS.get(watch)
        if crash is None or (kinds and crash.kind not in kinds):
            return []
        if crash.kind in _TEMPORAL and not self._is_temporal(data, crash):
            return [replace(crash, scene=replace(crash.scene, is_wild=True))]
        return [crash]

    def _is_temporal(self, data: bytes, crash: Crash) -> bool:
        """A wild index may land in a freed block too, but not again on a heap with wider gaps."""
        again = read_crash(self.runner.run(data, redzone="512"), self.look_up)
        return again is not None and (again.kind, again.scene) == (crash.kind, crash.scene)
