"""Serves a request: traces the input, solves its goals, and traces each answer to check it."""

import hashlib
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from qsym_bridge.goals import Goals, purpose_of
from qsym_bridge.layout import OPS
from qsym_bridge.path import Path, Solution
from qsym_bridge.prover import Prover, Verdict
from qsym_bridge.records import Answer, Counters, Limits, Purpose, Report, Request
from qsym_bridge.trace import Event, Trace
from qsym_bridge.tracer import Tracer

_MOST_SEQUELS = 64  # flips in a row from one seed; a guess
_MOST_MENDS = 3  # of one answer: an outer checksum, an inner one, and the outer again
_UNDIRECTED_DIVISOR = 4  # of the limits on a query; a guess


class _Spent(Exception):
    """The request's budget has run out."""


@dataclass(frozen=True)
class _Lead:
    """An answer that got further. It is traced anew in its turn, since traces are large."""

    data: bytes
    flipped: Event
    changed: frozenset[int]  # the offsets that the flips so far have changed
    depth: int


class Explorer:
    def __init__(self, tracer: Tracer, limits: Limits, report: Callable[[Report], None]) -> None:
        self._tracer = tracer
        self._limits = limits
        self._report = report
        self._prover = Prover(limits, lambda counters: report(Report(counters)))
        self._goals = Goals()
        self._given: dict[bytes, bool] = {}  # by digest: whether an answer met its goal
        self._tracing_cpu_s = 0.0
        self._request = Request(b"")
        self._leads: deque[_Lead] = deque()
        self._last_query = self._last_answer = 0
        self._deadline_cpu_s = 0.0
        self._gave_up_early = False

    def serve(self, request: Request) -> None:
        self._request = request
        self._last_query = self._prover.queries + request.queries
        self._last_answer = len(self._given) + request.queries
        self._deadline_cpu_s = self._cpu_s() + request.cpu_s
        self._gave_up_early = False
        path = Path(self._trace(request.data))
        is_done = self._pursue(path, self._goals.directed(path, request))
        is_done &= not self._gave_up_early
        left_cpu_s = self._deadline_cpu_s - self._cpu_s()
        for data in request.others:
            self._trace(data)
        self._deadline_cpu_s = self._cpu_s() + left_cpu_s
        self._last_query = min(self._last_query, self._prover.queries + request.undirected_queries)
        self._pursue(path, self._goals.undirected(path, request))
        self._report(Report(Counters(requests=1, outlasted=int(not is_done))))

    def _pursue(self, path: Path, goals: Iterable[Event]) -> bool:
        """False if the budget ran out first."""
        try:
            self._check_budget()
            self._attempt(path, goals, None)
            self._follow_leads()
        except _Spent:
            self._leads.clear()
            return False
        return True

    def _follow_leads(self) -> None:
        while self._leads:
            self._check_budget()
            lead = self._leads.popleft()
            path = Path(self._trace(lead.data))
            goals = self._goals.sequels(path.trace, lead.flipped, self._request)
            self._attempt(path, goals, lead)

    def _attempt(self, path: Path, goals: Iterable[Event], lead: _Lead | None) -> None:
        for goal in goals:
            if not (self._is_directed(goal) and self._guess(path, goal, lead)):
                self._give(path, self._solve(path, goal), goal, lead)
            self._check_budget()

    def _guess(self, path: Path, goal: Event, lead: _Lead | None) -> bool:
        """Cheap ways round what z3 finds hard. True if one is seen to meet the goal."""
        most_terms = self._limits.query_terms
        if data := path.with_long_numerals(goal):
            long = path if data == path.trace.data else Path(self._trace(data))
            if twin := long.trace.twin_of(goal):
                numbers = long.solve_numbers(twin, self._ask, most_terms)
                if self._give(long, numbers, twin, lead):
                    return True
        if preimage := path.preimage(goal, most_terms):
            self._report(Report(Counters(queries=1, sat=1)))  # though not one of z3's
            if self._give(path, preimage, goal, lead):
                return True
        return self._give(path, path.shortcut(goal, self._ask, most_terms), goal, lead)

    def _give(self, path: Path, solution: Solution | None, goal: Event, lead: _Lead | None) -> bool:
        """Reports a new answer. True if it is seen to flip the branch, or to get to the hazard."""
        if not solution or not solution.changed:
            return False
        digest = hashlib.blake2b(solution.data, digest_size=8).digest()
        if digest in self._given:
            return self._given[digest]
        flips, counters = None, Counters(answers=1, optimistic=int(solution.is_optimistic))
        is_met = False
        if goal.op == OPS["OPTION"]:
            solution, trace = self._mended(path, solution, goal)
            is_met = flips = trace.position_of(goal) is not None
            if solution.is_optimistic:
                counters += Counters(optimistic_checked=1, optimistic_flipped=int(flips))
            else:
                counters += Counters(full_checked=1, full_flipped=int(flips))
            if flips and self._goals.sequels(trace, goal, self._request):
                self._add_lead(solution, goal, lead)
        elif solution.is_optimistic:
            solution, trace = self._mended(path, solution, goal)
            is_met = trace.way_back(path.trace, goal.position) is None
        purpose = purpose_of(goal, self._request)
        answer = Answer(solution.data, purpose, goal.block, solution.is_optimistic, flips)
        self._report(Report(counters, answer))
        self._given[digest] = is_met
        return is_met

    def _mended(self, path: Path, solution: Solution, goal: Event) -> tuple[Solution, Trace]:
        """Where an optimistic answer leaves the path too early, a checksum may need correcting."""
        trace, held = self._trace(solution.data), solution.changed
        if not solution.is_optimistic or not self._is_directed(goal):
            return solution, trace
        most_terms = self._limits.query_terms
        with suppress(_Spent):
            for _ in range(_MOST_MENDS):
                if goal.op == OPS["OPTION"] and trace.position_of(goal) is not None:
                    break
                option = trace.way_back(path.trace, goal.position)
                mend = option and Path(trace).mend(option, held, self._ask, most_terms)
                if not mend:
                    break
                solution = replace(mend, changed=solution.changed | mend.changed)
                trace = self._trace(solution.data)
        return solution, trace

    def _add_lead(self, solution: Solution, goal: Event, last: _Lead | None) -> None:
        """Changing the same bytes again is no progress: it only counts up a loop's bound."""
        changed, depth = (last.changed, last.depth) if last else (frozenset(), 0)
        if depth < _MOST_SEQUELS and not solution.changed <= changed:
            self._leads.append(_Lead(solution.data, goal, changed | solution.changed, depth + 1))

    def _solve(self, path: Path, goal: Event) -> Solution | None:
        divisor = 1 if self._is_directed(goal) else _UNDIRECTED_DIVISOR
        ask = partial(self._ask, divisor=divisor)
        return path.solve(goal, ask, self._limits.query_terms // divisor)

    def _ask(self, formula: str, divisor: int = 1) -> Verdict:
        self._check_budget()
        is_quick = self._request.is_quick
        rlimit = self._limits.query_rlimit // (_UNDIRECTED_DIVISOR if is_quick else divisor)
        verdict = self._prover.ask(formula, rlimit)
        self._gave_up_early |= is_quick and verdict.is_unknown
        return verdict

    def _is_directed(self, goal: Event) -> bool:
        return purpose_of(goal, self._request) is not Purpose.COVERAGE

    def _check_budget(self) -> None:
        if (
            self._prover.queries >= self._last_query
            or len(self._given) >= self._last_answer
            or self._cpu_s() > self._deadline_cpu_s
        ):
            raise _Spent

    def _cpu_s(self) -> float:
        return time.process_time() + self._tracing_cpu_s

    def _trace(self, data: bytes) -> Trace:
        run = self._tracer.run(data, self._request.target_lines)
        self._tracing_cpu_s += run.cpu_s
        self._goals.note(run.trace)
        counters = Counters(
            traces=1,
            blind_traces=int(not (run.trace.records["op"] == OPS["INPUT"]).any()),
            cut_traces=int(run.is_cut),
            unmodelled=run.unmodelled,
            stale=run.stale,
            tracing_cpu_s=run.cpu_s,
        )
        self._report(Report(counters))
        return run.trace
