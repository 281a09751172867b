"""The campaign's side of the solver: its seeds, its slices of the core, and its restarts."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from leofuzz._engine.engine import Engine
from leofuzz._engine.events import IMPORT, Event
from leofuzz._errors import ToolError
from leofuzz._listener import Listener
from leofuzz._output.status import SolverStatus
from leofuzz._schedule.scheduler import Scheduler
from leofuzz._schedule.target_sequences import TargetSequences
from leofuzz._search.stages.solver_agenda import SolverAgenda, Task
from leofuzz._search.stages.solver_share import SolverShare
from qsym_bridge.client import Solver
from qsym_bridge.records import Request

ORIGIN = "solver"

# Guesses.
_SHORTEST_SLICE_S, _LONGEST_SLICE_S = 0.02, 0.1
# A seed's guards may be passed by mutation meanwhile, so it gets its time in parts. z3 is not asked
# again what it has answered in an earlier part.
_REQUEST_CPU_S, _MOST_REQUESTS_PER_SEED = 0.75, 6
_QUICK_CPU_S = 0.2  # the first part, so that one hard guard does not hold up all the easy ones
_OTHERS_PER_REQUEST = 8
_UNDIRECTED_QUERIES = 16  # with a small share, more would keep it on a seed that is long outdated
_MOST_FAILURES = 5  # in a row, with no seed finished between them
_BLIND_TRACES_NOTICED = 5
_BARREN_SEEDS_NOTICED = 50


@dataclass
class Solving:
    solver: Solver
    share: SolverShare
    engine: Engine
    scheduler: Scheduler
    course: TargetSequences
    listener: Listener
    after_compare: bool  # comparison feedback has had each seed first
    _agenda: SolverAgenda = field(init=False)
    _task: Task = field(init=False)  # that the solver has
    _since_s: float = field(default_factory=time.monotonic)
    _engine_finds: int = 0  # since then
    _finds: int = 0  # likewise
    _kept: int = 0
    _time_s: float = 0.0
    _restarts: int = 0
    _failures: int = 0
    _traced: set[int] = field(default_factory=set)  # by this life of the solver
    _failed_seeds: set[int] = field(default_factory=set)
    _requests: Counter[int] = field(default_factory=Counter)  # by seed

    def __post_init__(self) -> None:
        self._agenda = SolverAgenda(self.scheduler.frontier)

    @property
    def has_given_up(self) -> bool:
        return self._failures >= _MOST_FAILURES

    def offer(self, seed: int) -> None:
        self._agenda.offer(seed)

    def note_find(self, event: Event) -> None:
        """A new seed or finding, whoever made it."""
        if event.origin == ORIGIN:
            self._finds += 1
            self._kept += 1
        elif event.origin != IMPORT:
            self._engine_finds += 1

    def take_slice(self, act_on_events: Callable[[], None]) -> None:
        """Lets the solver run if it has earned that, and has the engine judge its answers."""
        started_s = time.monotonic()
        self.share.note_engine(started_s - self._since_s, self._engine_finds)
        self._since_s, self._engine_finds = started_s, 0
        if self.share.credit_s < _SHORTEST_SLICE_S or not self._has_work():
            return
        for seed, data in self._answers(started_s + min(self.share.credit_s, _LONGEST_SLICE_S)):
            self.engine.try_answer(seed, data)
        solved_s = time.monotonic() - started_s
        act_on_events()
        self.share.note_solver(solved_s, self._finds)
        self._time_s += solved_s
        self._since_s, self._finds = time.monotonic(), 0

    def _has_work(self) -> bool:
        if self.solver.pending:
            return True
        if self.has_given_up or (task := self._agenda.take()) is None:
            return False
        self._task = task
        if self.solver.pid is None:
            self._traced.clear()
            try:
                self.solver.start()
            except (ToolError, OSError):
                self._note_failure("its process did not start")
                return False
        self._requests[task.seed] += 1
        self.solver.submit(self._request(*task))
        return True

    def _request(self, seed: int, is_directed: bool) -> Request:
        """A target that the seed reaches needs a bad value, and none of its guards flipped."""
        frontier = self.scheduler.frontier(seed) if is_directed else []
        sequences = self.course.sequences
        reached = {index for index, passed in frontier if passed == len(sequences[index].probes)}
        is_quick = self._requests[seed] == 1
        self._traced.add(seed)
        untraced = (other for other in self.engine.favoured() if other not in self._traced)
        others = list(islice(untraced, _OTHERS_PER_REQUEST))
        self._traced.update(others)
        return Request(
            self.engine.padded(seed),
            tuple(self.course.guards(place for place in frontier if place[0] not in reached)),
            self.course.target_lines(sorted(reached)),
            undirected_queries=_UNDIRECTED_QUERIES,
            cpu_s=_QUICK_CPU_S if is_quick and is_directed else _REQUEST_CPU_S,
            skip_plain=self.after_compare,
            others=tuple(map(self.engine.content, others)),
            is_quick=is_quick,
        )

    def _answers(self, until_s: float) -> list[tuple[int, bytes]]:
        answers: list[tuple[int, bytes]] = []
        self.solver.resume()
        while (left_s := until_s - time.monotonic()) > 0 and self._has_work():
            self.solver.wait(left_s)
            self._agenda.charge(left_s - (until_s - time.monotonic()))
            outlasted = self.solver.counters.outlasted
            news = self.solver.poll()
            answers += [(self._task.seed, answer.data) for answer in news.answers]
            if news.failure:
                self._note_failure(news.failure)
            elif not self.solver.pending:
                self._failures = 0
                has_more = self.solver.counters.outlasted > outlasted
                if has_more and self._requests[self._task.seed] < _MOST_REQUESTS_PER_SEED:
                    self._agenda.take_back(self._task)
        self.solver.pause()
        return answers

    def _note_failure(self, reason: str) -> None:
        self._failures += 1
        if not self.has_given_up:
            self._restarts += 1
            if self._task.seed not in self._failed_seeds:  # twice, and the seed is the cause
                self._failed_seeds.add(self._task.seed)
                self._agenda.take_back(self._task)
            self.listener.warn(f"the solver is started anew: {reason}.")
        else:
            self.listener.warn(
                f"going on without the solver, which failed {_MOST_FAILURES} times in a row: "
                f"{reason}. Please report this; --no-concolic leaves it out."
            )

    def warnings(self) -> Iterator[str]:
        counters = self.solver.counters
        if counters.blind_traces == counters.traces >= _BLIND_TRACES_NOTICED:
            yield (
                "the solver sees no input in this program, perhaps because a library without "
                "bitcode reads it. Build that library with leofuzz-cc, or use --no-concolic."
            )
        elif len(self._requests) > _BARREN_SEEDS_NOTICED and not self._kept:
            yield (
                f"the solver's first {_BARREN_SEEDS_NOTICED} seeds gave no input worth keeping. "
                "It goes on with a small share of the time; --no-concolic leaves it out."
            )

    def status(self) -> SolverStatus:
        counters = self.solver.counters
        return SolverStatus(
            seeds=len(self._requests),
            queries=counters.queries,
            answers=counters.answers,
            kept=self._kept,
            full_answers=counters.full_checked,
            full_answers_flipped=counters.full_flipped,
            unmodelled=counters.unmodelled,
            restarts=self._restarts,
            time_s=self._time_s,
        )
