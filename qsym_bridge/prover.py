"""Puts formulas to z3, within its limits, and none of them twice."""

import hashlib
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

import z3

from qsym_bridge.records import Counters, Limits

_WATCH_INTERVAL_S = 0.1
_MOST_REMEMBERED = 200_000


@dataclass(frozen=True)
class Verdict:
    values: tuple[tuple[int, int], ...] | None  # (offset, byte) if it is satisfiable
    is_unknown: bool = False


class Prover:
    def __init__(self, limits: Limits, count: Callable[[Counters], None]) -> None:
        self.queries = 0
        self._limits = limits
        self._count = count
        self._verdicts: dict[bytes, Verdict] = {}
        self._deadline_cpu_s: float | None = None
        self._context = z3.Context()
        z3.set_param("memory_max_size", limits.memory_mb // 2)
        threading.Thread(target=self._watch, daemon=True).start()

    def ask(self, formula: str) -> Verdict:
        key = hashlib.blake2b(formula.encode(), digest_size=16).digest()
        if key in self._verdicts:
            self._count(Counters(recalled=1))
            return self._verdicts[key]
        if len(self._verdicts) == _MOST_REMEMBERED:
            self._verdicts.clear()
        start_s = time.process_time()
        self._deadline_cpu_s = start_s + self._limits.query_cpu_s
        try:
            verdict = self._check(formula)
        except z3.Z3Exception as error:
            if "(error" in str(error) and "cancel" not in str(error):
                raise  # from the parser, so the fault is ours
            verdict = Verdict(None, is_unknown=True)
        self._deadline_cpu_s = None
        if verdict.is_unknown:
            self._context = z3.Context()  # an interrupted one may stay so
        self.queries += 1
        is_sat = verdict.values is not None
        self._count(
            Counters(
                queries=1,
                sat=int(is_sat),
                unsat=int(not is_sat and not verdict.is_unknown),
                unknown=int(verdict.is_unknown),
                z3_cpu_s=time.process_time() - start_s,
            )
        )
        self._verdicts[key] = verdict
        return verdict

    def _check(self, formula: str) -> Verdict:
        solver = z3.SolverFor("QF_BV", ctx=self._context)
        solver.set(rlimit=self._limits.query_rlimit)
        solver.from_string(formula)
        result = solver.check()
        if result != z3.sat:
            return Verdict(None, is_unknown=result == z3.unknown)
        model = solver.model()
        return Verdict(tuple((int(byte.name()[1:]), model[byte].as_long()) for byte in model))

    def _watch(self) -> None:
        """z3's own time limit is by the wall clock, which runs on while the process is paused."""
        while True:
            time.sleep(_WATCH_INTERVAL_S)
            context, deadline_s = self._context, self._deadline_cpu_s
            if deadline_s is not None and time.process_time() > deadline_s:
                context.interrupt()
