"""The solver's stage: gives its process seeds and slices of time, and runs its answers."""

import time
from collections import Counter
from functools import partial
from itertools import islice
from pathlib import Path

from leofuzz._engine.events import IMPORT
from leofuzz._errors import ToolError
from leofuzz._program.launcher import Launcher
from leofuzz._program.run_mode import RunMode
from leofuzz._program.secret_values import decoys
from leofuzz._program.supervisor import start_own
from leofuzz._schedule.scheduler import Turn
from leofuzz._search.counts import SolverStatus
from leofuzz._search.search import Search
from leofuzz._search.stages.solver_agenda import SolverAgenda, Task
from leofuzz._search.stages.solver_share import SolverShare
from leofuzz._search.stages.stage import Stage
from leofuzz._search.worker_config import WorkerConfig
from qsym_bridge.client import Solver
from qsym_bridge.records import Program, Request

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
_TRACE_MB = 128  # a trace is a file too, and is far smaller than this


def _solver(executable: Path, config: WorkerConfig, space: Path) -> Solver:
    """Its process has the program's restrictions, since the traced runs are its children."""
    space.mkdir()
    invocation, mode = config.invocation, RunMode(variables=decoys(config.needed_secrets))
    largest_mb = invocation.memory_limit_mb + _TRACE_MB
    launcher = Launcher(
        executable, invocation, space / "work", mode, writable=space, largest_file_mb=largest_mb
    )
    program = Program(
        executable=executable,
        argv=tuple(launcher.argv),
        scratch=launcher.folder,
        input_name=invocation.input_name,
        reads_stdin=invocation.reads_stdin,
        time_limit_ms=invocation.time_limit_ms,
        memory_limit_mb=invocation.memory_limit_mb,
        environment=launcher.environment,
        working_folder=launcher.working_folder,
    )
    return Solver(program, partial(start_own, launcher.restrictions))


class SolverStage(Stage):
    is_background = True

    @staticmethod
    def is_enabled(search: Search) -> bool:
        return bool(
            search.options.concolic and search.strategy.solver and search.config.executables.trace
        )

    def __init__(self, search: Search) -> None:
        super().__init__(search)
        config, space = search.config, search.engine_settings.space / "trace"
        assert search.strategy.solver and config.executables.trace
        self.solver = search.resources.enter_context(
            _solver(config.executables.trace, config, space)
        )
        self._share = SolverShare(search.strategy.solver)
        self._agenda = SolverAgenda(search.scheduler.frontier)
        self._task: Task  # that the solver has
        self._booked_at_s, self._booked_finds = time.monotonic(), Counter[str]()
        self._step_s: float | None = None  # of a step whose finds are not booked yet
        self._time_s = 0.0
        self._restarts = self._failures = 0
        self._traced: set[int] = set()  # by this life of the solver
        self._failed_seeds: set[int] = set()
        self._requests = Counter[int]()  # by seed
        search.solver_status = self._status

    def start_turn(self, turn: Turn) -> None:
        if self.search.share.should_solve(turn):
            self._agenda.offer(turn.seed)

    def wants_time(self) -> bool:
        """If it has earned some. It takes no two steps in a row."""
        now_s, finds = time.monotonic(), self.search.finds - self._booked_finds
        passed_s, step_s = now_s - self._booked_at_s, self._step_s
        self._booked_at_s, self._booked_finds, self._step_s = now_s, self.search.finds.copy(), None
        if step_s is not None:
            self._share.note_solver(step_s, finds[ORIGIN])
            self._warn_if_useless()
            return False
        self._share.note_engine(passed_s, finds.total() - finds[IMPORT])
        return self._share.credit_s >= _SHORTEST_SLICE_S and self._has_work()

    def step(self) -> None:
        started_s = self._booked_at_s  # starting its process is on its account too
        for seed, data in self._answers(started_s + min(self._share.credit_s, _LONGEST_SLICE_S)):
            self.engine.try_input(seed, data, ORIGIN)
        self._step_s = time.monotonic() - started_s
        self._time_s += self._step_s

    def _has_work(self) -> bool:
        if self.solver.pending:
            return True
        if self.search.share.has_lost_solver or (task := self._agenda.take()) is None:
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
        frontier = self.search.scheduler.frontier(seed) if is_directed else []
        sequences = self.search.sequences
        reached = {
            index for index, passed in frontier if passed == len(sequences.all[index].probes)
        }
        is_quick = self._requests[seed] == 1
        self._traced.add(seed)
        untraced = (other for other in self.engine.favoured() if other not in self._traced)
        others = list(islice(untraced, _OTHERS_PER_REQUEST))
        self._traced.update(others)
        return Request(
            self.engine.padded(seed),
            tuple(self.search.guards([place for place in frontier if place[0] not in reached])),
            sequences.target_lines(sorted(reached)),
            undirected_queries=_UNDIRECTED_QUERIES,
            cpu_s=_QUICK_CPU_S if is_quick and is_directed else _REQUEST_CPU_S,
            skip_plain=self.search.options.compare,  # which has had the seed first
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
        self.search.share.has_lost_solver = self._failures >= _MOST_FAILURES
        if not self.search.share.has_lost_solver:
            self._restarts += 1
            if self._task.seed not in self._failed_seeds:  # twice, and the seed is the cause
                self._failed_seeds.add(self._task.seed)
                self._agenda.take_back(self._task)
            self.search.listener.warn(f"the solver is started anew: {reason}.")
        else:
            self.search.listener.warn(
                f"going on without the solver, which failed {_MOST_FAILURES} times in a row: "
                f"{reason}. Please report this; --no-concolic leaves it out."
            )

    def _warn_if_useless(self) -> None:
        counters = self.solver.counters
        if counters.blind_traces == counters.traces >= _BLIND_TRACES_NOTICED:
            self.search.warn_once(
                "the solver sees no input in this program, perhaps because a library without "
                "bitcode reads it. Build that library with leofuzz-cc, or use --no-concolic."
            )
        elif len(self._requests) > _BARREN_SEEDS_NOTICED and not self.search.finds[ORIGIN]:
            self.search.warn_once(
                f"the solver's first {_BARREN_SEEDS_NOTICED} seeds gave no input worth keeping. "
                "It goes on with a small share of the time; --no-concolic leaves it out."
            )

    def _status(self) -> SolverStatus:
        counters = self.solver.counters
        return SolverStatus(
            seeds=len(self._requests),
            queries=counters.queries,
            answers=counters.answers,
            kept=self.search.finds[ORIGIN],
            full_answers=counters.full_checked,
            full_answers_flipped=counters.full_flipped,
            unmodelled=counters.unmodelled,
            restarts=self._restarts,
            time_s=self._time_s,
        )
