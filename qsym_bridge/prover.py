"""Puts formulas to z3, within its limits, and none of them twice."""

import hashlib
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import z3

from qsym_bridge.records import Counters, Limits

_WATCH_INTERVAL_S = 0.1
_MOST_REMEMBERED = 200_000
_MOST_HELD_BYTES = 24 << 20  # by z3 between queries; a guess, and a new context has 16 MB


@dataclass(frozen=True)
class Verdict:
    values: tuple[tuple[int, int], ...] | None  # (offset, byte) if it is satisfiable
    is_unknown: bool = False


@contextmanager
def _interrupted_at(deadline_cpu_s: float, context: z3.Context) -> Iterator[None]:
    """z3's own time limit is by the wall clock, which runs on while the process is paused."""
    done = threading.Event()

    def watch() -> None:
        while not done.wait(_WATCH_INTERVAL_S):
            if time.process_time() > deadline_cpu_s:
                context.interrupt()

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()


class Prover:
    def __init__(self, limits: Limits, count: Callable[[Counters], None]) -> None:
        self.queries = 0
        self._limits = limits
        self._count = count
        self._verdicts: dict[bytes, tuple[Verdict, float]] = {}  # and up to what limit each holds
        self._context = z3.Context()

    def ask(self, formula: str, rlimit: int) -> Verdict:
        """A formula that was too hard is asked again only with a higher limit."""
        key = hashlib.blake2b(formula.encode(), digest_size=16).digest()
        if key in self._verdicts and self._verdicts[key][1] >= rlimit:
            self._count(Counters(recalled=1))
            return self._verdicts[key][0]
        if len(self._verdicts) == _MOST_REMEMBERED:
            self._verdicts.clear()
        start_s = time.process_time()
        try:
            with _interrupted_at(start_s + self._limits.query_cpu_s, self._context):
                verdict = self._check(formula, rlimit)
        except z3.Z3Exception as error:
            if "(error" in str(error) and "cancel" not in str(error):
                raise  # from the parser, so the fault is ours
            verdict = Verdict(None, is_unknown=True)
        # An interrupted context may stay so, and any holds on to what its hardest query needed.
        is_late = time.process_time() > start_s + self._limits.query_cpu_s
        if is_late or z3.Z3_get_estimated_alloc_size() > _MOST_HELD_BYTES:
            self._context = z3.Context()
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
        self._verdicts[key] = verdict, rlimit if verdict.is_unknown else math.inf
        return verdict

    def _check(self, formula: str, rlimit: int) -> Verdict:
        # On queries from four real programs this took under half the time of z3's default.
        simplify = z3.With(z3.Tactic("simplify", self._context), mul2concat=True)
        solver = z3.Then(
            simplify, "propagate-values", "solve-eqs", "smt", ctx=self._context
        ).solver()
        solver.set(rlimit=rlimit, max_memory=self._limits.memory_mb // 2)
        solver.from_string(formula)
        result = solver.check()
        if result != z3.sat:
            return Verdict(None, is_unknown=result == z3.unknown)
        model = solver.model()
        return Verdict(tuple((int(byte.name()[1:]), model[byte].as_long()) for byte in model))
