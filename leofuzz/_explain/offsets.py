"""The input's bytes behind a branch or an access, from the solver's trace of one run."""

import math
import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from leofuzz._program.invocation import Invocation, TestCase
from leofuzz._program.launcher import Launcher
from leofuzz._program.run_mode import RunMode
from qsym_bridge.layout import OPS
from qsym_bridge.records import Limits, Program
from qsym_bridge.trace import Trace, codes
from qsym_bridge.tracer import Tracer

BRANCH, ADDRESS, HAZARD = ("TAKEN", "OPTION"), ("PIN",), ("HAZARD",)
_TRACE_MB = 128  # a trace is a file too, and is far smaller than this
_SLOWDOWN = 3  # a guess
_MOST_EVENTS = 64  # of one block
_KEPT_TRACES = 4
_OPERAND_DEPTH = 3  # under a condition's negation and its comparison


def _terms_under(trace: Trace, roots: Iterable[int], depth: int = -1) -> set[int]:
    records, found = trace.records, set(roots)
    layer = set(found)
    while layer and depth:
        rows = records[list(layer)]
        layer = {term for name in "abc" for term in rows[name].tolist()} - found - {0}
        found |= layer
        depth -= 1
    return found


def _has_value(trace: Trace, condition: int, value: int) -> bool:
    rows = trace.records[list(_terms_under(trace, [condition], _OPERAND_DEPTH))]
    terms = rows[(rows["op"] != OPS["CONSTANT"]) & (rows["bits"] > 1)]
    pairs = zip(terms["low"].tolist(), terms["bits"].tolist(), strict=True)
    return any(low == value % (1 << min(bits, 64)) for low, bits in pairs)


@dataclass
class Offsets:
    executable: Path | None  # None if it cannot be had
    invocation: Invocation
    space: Path
    lines: Collection[tuple[int, int]]  # at which accesses and divisions are traced
    deadline_s: float = math.inf  # after it, no run is traced
    _traces: dict[TestCase, Trace] = field(default_factory=dict)

    def behind(
        self, case: TestCase, block: int, events: Iterable[str], value: int | None = None
    ) -> tuple[int, ...]:
        """Of the block's pass that has the value. If that is not found, of all its passes."""
        if not (trace := self._trace(case)):
            return ()
        records = trace.records
        is_event = np.isin(records["op"], codes(*events)) & (records["detail"] == block)
        conditions = list(dict.fromkeys(records["a"][is_event].tolist()))[:_MOST_EVENTS]
        exact = (
            each for each in conditions if value is not None and _has_value(trace, each, value)
        )
        chosen = [first] if (first := next(exact, None)) else conditions
        rows = records[list(_terms_under(trace, chosen))]
        return tuple(sorted(set(rows["detail"][rows["op"] == OPS["INPUT"]].tolist())))

    def _trace(self, case: TestCase) -> Trace | None:
        if case not in self._traces:
            if time.monotonic() > self.deadline_s or not self.executable:
                return None
            if len(self._traces) == _KEPT_TRACES:
                del self._traces[next(iter(self._traces))]
            tracer = Tracer(self._program(self.executable, case), Limits())
            self._traces[case] = tracer.run(case.data, list(self.lines)).trace
        return self._traces[case]

    def _program(self, executable: Path, case: TestCase) -> Program:
        """The supervisor, which restricts the traced program and ends all that it starts."""
        invocation = self.invocation.with_arguments(case.arguments)
        launcher = Launcher(
            executable,
            invocation,
            self.space,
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
