"""Runs an input on the old program, to see whether it has the new one's fault."""

import math
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass

from leofuzz._jobs.evidence import short_place
from leofuzz._jobs.patch.differences import Differences
from leofuzz._jobs.patch.facts import Replayed
from leofuzz._jobs.replaying import with_limits
from leofuzz._program.invocation import TestCase
from leofuzz._targets.faults import EXHAUSTION, HANG
from leofuzz._triage.attribution import family_of
from leofuzz._triage.oracles import CUT_SHORT, Oracle
from leofuzz._triage.reproducer import ReproducedCrash, Reproducer

SURVIVES = Replayed()
ENDLESS = Replayed("a run that does not end in time", "an unknown line", may_be_later=False)
MARGIN = 4  # less than this many times the old program's time or memory is no fault
_RED_ZONES = ("128", "512")  # a wild access may land in a live block by luck
_REQUEST = re.compile(r"(?:allocation size|trying to allocate) (0x[0-9a-f]+)")
_ANYWHERE = (HANG, "stack-overflow")  # where these are stopped is chance


def replayed(
    seen: ReproducedCrash, *, is_alike: bool = False, may_be_later: bool = True
) -> Replayed:
    place = short_place(seen.attribution.location)
    return Replayed(seen.crash.kind, place, is_alike, may_be_later)


@dataclass(frozen=True)
class Comparison:
    old: Reproducer
    new: Reproducer
    differences: Differences

    def is_alike(self, old: ReproducedCrash, new: ReproducedCrash) -> bool:
        """The same family of fault at the same lines, up to the first that is in no helper."""
        if family_of(old.crash.kind) != family_of(new.crash.kind):
            return False
        count = 1 + min(old.attribution.helper_frames, new.attribution.helper_frames)
        pairs = zip(old.crash.stack[:count], new.crash.stack, strict=False)
        return new.crash.kind in _ANYWHERE or all(self.differences.corresponds(*p) for p in pairs)

    def _has_got_further(self, old: ReproducedCrash, new: ReproducedCrash) -> bool:
        """Whether the old program had passed the new fault's line, going by where they part."""
        for was, now in zip(reversed(old.crash.stack), reversed(new.crash.stack), strict=False):
            lines = [each.line for each in self.differences.origins(now) if each.file == was.file]
            if was.line not in lines:
                return not lines or was.line > max(lines)
        return False

    def _compared(self, old: ReproducedCrash, new: ReproducedCrash) -> Replayed:
        is_alike, is_later = self.is_alike(old, new), self._has_got_further(old, new)
        # Where a loop was stopped says nothing of what came first.
        return replayed(old, is_alike=is_alike, may_be_later=is_later or new.crash.kind == HANG)

    def _failure(self, case: TestCase, new: ReproducedCrash) -> Replayed | None:
        run = self.old.run(case)
        if seen := self.old.crashes_in(run, case):
            return self._compared(seen[0], new)
        return ENDLESS if run.status is None else None

    def replay(
        self, case: TestCase, oracle: Oracle, new: ReproducedCrash, *, is_seed: bool
    ) -> Replayed:
        """What the old program does, on an input that has this fault in the new one."""
        if oracle is Oracle.HANG:
            return self._hang(case, new, patience=MARGIN if is_seed else 1)
        if oracle is Oracle.MEMORY:
            return self._exhaustion(case, new)
        if oracle is Oracle.LEAK:
            return self.leaks(case, [new])[0]
        if oracle is Oracle.UNINITIALISED:
            return self._uninitialised(case, new)
        if oracle is not Oracle.CRASH and (seen := self.old.reproduce(case, oracle)):
            alike = [each for each in seen if self.is_alike(each, new)]
            if alike or oracle is Oracle.EXIT:  # a harness that ends is as bad anywhere
                return replayed((alike or seen)[0], is_alike=True)
        return self._failure(case, new) or self._by_luck(case, new) or SURVIVES

    def _by_luck(self, case: TestCase, new: ReproducedCrash) -> Replayed | None:
        """A crash that the old program has only in some runs, or a check that it goes on from."""
        runs = (self.old.run(case, redzone=size) for size in _RED_ZONES)
        seen = [each for run in runs for each in self.old.crashes_in(run, case)]
        if self.old.runner.invocation.tolerated_checks:
            seen += self.old.reproduce(case, Oracle.CHECK)
        return next((replayed(s, is_alike=True) for s in seen if self.is_alike(s, new)), None)

    def _hang(self, case: TestCase, new: ReproducedCrash, patience: float) -> Replayed:
        started_s = time.monotonic()
        run = with_limits(self.old, time=patience).run(case, Oracle.HANG)
        took_s = time.monotonic() - started_s
        if seen := self.old.crashes_in(run, case):
            return self._compared(seen[0], new)
        if run.status is None or run.was_stopped:
            return ENDLESS
        factor = MARGIN * took_s / self.new.runner.invocation.hang_s
        if factor > 1 and not with_limits(self.new, time=factor).reproduce(case, Oracle.HANG):
            return Replayed("a run that is nearly as slow", is_alike=True)
        return SURVIVES

    def _exhaustion(self, case: TestCase, new: ReproducedCrash) -> Replayed:
        """A larger limit is never tried, since the machine may not have that much."""
        asked = _REQUEST.search(new.crash.report)
        limit = self.new.runner.invocation.memory_limit_mb << 20
        size = limit if new.crash.kind == "rss-limit-exceeded" else math.inf  # or it overflowed
        share = min((int(asked[1], 16) if asked else size) / MARGIN / limit, 1)
        run = with_limits(self.old, memory=share).run(case, Oracle.MEMORY)
        if seen := self.old.crashes_in(run, case):
            return replayed(seen[0], is_alike=seen[0].crash.kind in EXHAUSTION, may_be_later=False)
        return ENDLESS if run.status is None else SURVIVES

    def _uninitialised(self, case: TestCase, new: ReproducedCrash) -> Replayed:
        """One more use of a value that was used uninitialised anyway is no new fault."""
        run = self.old.run(case, Oracle.UNINITIALISED)
        for old in self.old.crashes_in(run, case, Oracle.UNINITIALISED):
            origins = zip(
                old.crash.context.allocated[:2], new.crash.context.allocated, strict=False
            )
            if self.is_alike(old, new) or all(self.differences.corresponds(*p) for p in origins):
                return replayed(old, is_alike=True)
        if run.status in (None, CUT_SHORT):
            return ENDLESS
        return self._failure(case, new) or SURVIVES

    def leaks(self, case: TestCase, new: Sequence[ReproducedCrash]) -> list[Replayed]:
        """One more block in a structure that was lost anyway is no new leak."""
        run = self.old.run(case, Oracle.LEAK)
        if crashes := self.old.crashes_in(run, case):
            return [replayed(crashes[0], may_be_later=False)] * len(new)
        if not (old := self.old.crashes_in(run, case, Oracle.LEAK)):
            return [ENDLESS if run.status is None else SURVIVES] * len(new)

        def before(leak: ReproducedCrash) -> Replayed:
            alike = [each for each in old if self._is_same_leak(each, leak)]
            is_new = not alike and "\nDirect leak" in leak.crash.report
            return SURVIVES if is_new else replayed((alike or old)[0], is_alike=True)

        return list(map(before, new))

    def _is_same_leak(self, old: ReproducedCrash, new: ReproducedCrash) -> bool:
        """All blocks may come from one wrapper of malloc, so its caller counts too."""
        count = 2 + max(old.attribution.helper_frames, new.attribution.helper_frames)
        frames = old.crash.stack[: count + 1]  # one may have been inlined, or split in two
        return all(
            any(self.differences.corresponds(was, now) for was in frames)
            or not self.differences.origins(now)
            for now in new.crash.stack[1:count]
        ) and self.is_alike(old, new)
