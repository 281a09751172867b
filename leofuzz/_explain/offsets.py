"""The input's bytes behind a value: from the solver's trace of a run, or else by changing them.

The trace is exact and takes one run. It lacks what libraries compute, and comparisons that the
operands' widths decide.
"""

import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from leofuzz._explain.layout import Kind, Trait
from leofuzz._explain.observer import Observation, Observer
from leofuzz._explain.sites import Site
from leofuzz._program.invocation import Invocation, TestCase
from leofuzz._program.launcher import Launcher
from leofuzz._program.run_mode import RunMode
from qsym_bridge.layout import OPS
from qsym_bridge.records import Limits, Program
from qsym_bridge.trace import Trace, codes
from qsym_bridge.tracer import Tracer

_TRACE_MB = 128  # a trace is a file too, and is far smaller than this
# Guesses.
_SLOWDOWN = 3
_MOST_EVENTS = 64  # of one block
_OPERAND_DEPTH = 3  # under a condition's negation and its comparison
_MOST_TRIALS = 200  # for one value
_CHANGES = (0xA5, 0x01)  # of a byte's bits; the second is for what the first leaves as it is


def _terms_under(trace: Trace, roots: Iterable[int], depth: int = -1) -> set[int]:
    found = set(roots)
    layer = set(found)
    while layer and depth:
        rows = trace.records[list(layer)]
        layer = {term for name in "abc" for term in rows[name].tolist()} - found - {0}
        found |= layer
        depth -= 1
    return found


def _has_value(trace: Trace, condition: int, value: int) -> bool:
    rows = trace.records[list(_terms_under(trace, [condition], _OPERAND_DEPTH))]
    terms = rows[(rows["op"] != OPS["CONSTANT"]) & (rows["bits"] > 1)]
    pairs = zip(terms["low"].tolist(), terms["bits"].tolist(), strict=True)
    return any(low == value % (1 << min(bits, 64)) for low, bits in pairs)


def _conditions(trace: Trace, block: int, event: str) -> list[int]:
    records = trace.records
    is_chosen = np.isin(records["op"], codes(event)) & (records["detail"] == block)
    return list(dict.fromkeys(records["a"][is_chosen].tolist()))[:_MOST_EVENTS]


def _offsets_under(trace: Trace, conditions: Iterable[int]) -> tuple[int, ...]:
    rows = trace.records[list(_terms_under(trace, conditions))]
    return tuple(sorted(set(rows["detail"][rows["op"] == OPS["INPUT"]].tolist())))


@dataclass
class Offsets:
    tracing: Path | None  # the executable, if BUILD has it
    trials: Observer  # of its own, since their runs are no evidence
    invocation: Invocation
    space: Path
    deadline_s: float = math.inf  # after it, nothing is run
    is_cut: bool = False  # by that, so some offsets are missing
    _latest: tuple[TestCase, Trace] | None = None
    _found: dict[int, tuple[int, ...]] = field(default_factory=dict)  # by site

    def of_branch(self, block: int, site: Site, seen: Observation) -> tuple[int, ...]:
        """Of the pass that was nearest, at a comparison that decides a block's branch."""
        trace = self._trace(seen.run.case)
        passes = _conditions(trace, block, "OPTION") if trace else []
        if trace and site.kind is not Kind.BYTES:
            exact = (each for each in passes if _has_value(trace, each, seen.values[0]))
            if first := next(exact, None):
                return _offsets_under(trace, [first])
        elif trace and len(passes) == 1:
            return _offsets_under(trace, passes)
        return self.by_trial(site, seen)

    def of_addresses(self, block: int, case: TestCase) -> tuple[int, ...]:
        trace = self._trace(case)
        return _offsets_under(trace, _conditions(trace, block, "PIN")) if trace else ()

    def by_trial(self, site: Site, seen: Observation) -> tuple[int, ...]:
        """Those whose change alone gives the site another value, in as many passes as before."""
        if site.number not in self._found and not site.has(Trait.POINTERS):
            self.trials.watch([site])
            self._found[site.number] = tuple(self._halving(site, seen.run.case))
        return self._found.get(site.number, ())

    def _outcome(self, site: Site, case: TestCase) -> tuple[int, object] | None:
        """None when the time is up."""
        if time.monotonic() > self.deadline_s:
            self.is_cut = True
            return None
        seen = self.trials.alone(site, case)
        return (seen.passes, (seen.values, seen.texts)) if seen else (0, None)

    def _halving(self, site: Site, case: TestCase) -> Iterator[int]:
        usual = self._outcome(site, case)
        if not usual or not usual[0] or self._outcome(site, case) != usual:
            return
        pending = [(0, len(case.data), 0)] * bool(case.data)
        for _ in range(_MOST_TRIALS):
            if not pending:
                return
            start, end, attempt = pending.pop()
            changed = bytes(each ^ _CHANGES[attempt] for each in case.data[start:end])
            data = case.data[:start] + changed + case.data[end:]
            if not (outcome := self._outcome(site, replace(case, data=data))):
                return
            if end - start > 1 and outcome != usual:
                pending += [((start + end) // 2, end, 0), (start, (start + end) // 2, 0)]
            elif outcome[0] == usual[0] and outcome != usual:
                yield start
            elif attempt == 0 and (end - start == 1 or end - start == len(case.data)):
                pending.append((start, end, 1))

    def _trace(self, case: TestCase) -> Trace | None:
        if not self._latest or self._latest[0] != case:
            if time.monotonic() > self.deadline_s or not self.tracing:
                return None
            tracer = Tracer(self._program(self.tracing, case), Limits())
            self._latest = case, tracer.run(case.data).trace
        return self._latest[1]

    def _program(self, executable: Path, case: TestCase) -> Program:
        """The supervisor, which restricts the traced program and ends all that it starts."""
        invocation = self.invocation.for_case(case)
        launcher = Launcher(
            executable,
            invocation,
            self.space / "trace",
            RunMode(variables=dict(case.decoys)),
            largest_file_mb=invocation.memory_limit_mb + _TRACE_MB,
        )
        command = launcher.command()
        return Program(
            executable=Path(command[0]),
            argv=tuple(command),
            scratch=launcher.folder,
            input_name=invocation.input_name,
            reads_stdin=invocation.reads_stdin,
            time_limit_ms=_SLOWDOWN * invocation.time_limit_ms,
            memory_limit_mb=invocation.memory_limit_mb,
            environment=launcher.environment,
            working_folder=launcher.working_folder,
        )
