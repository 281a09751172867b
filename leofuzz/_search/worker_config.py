"""All that a worker needs to search, and how it is put together."""

from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from leofuzz._engine.engine import Engine
from leofuzz._engine.settings import EngineSettings
from leofuzz._listener import Listener
from leofuzz._options import FuzzOptions
from leofuzz._program.containment import restrictions_of
from leofuzz._program.invocation import Invocation
from leofuzz._program.supervisor import launch
from leofuzz._schedule.scheduler import Scheduler
from leofuzz._schedule.seed_stats import SeedStats
from leofuzz._schedule.sequence_coverage import SequenceCoverage
from leofuzz._schedule.strategies import Strategy, find_strategy
from leofuzz._schedule.target_sequences import OpenTargets, TargetSequences
from leofuzz._search.search import Search
from leofuzz._search.stages.pursuit import Pursuits
from leofuzz._search.stages.solver import Solving
from leofuzz._search.stages.solver_share import SolverShare
from leofuzz._static.baselines import DistanceMap
from leofuzz._static.executables import Executables
from leofuzz._static.plan import Plan
from qsym_bridge.client import Solver
from qsym_bridge.records import Program

DEFAULT_TIME_LIMIT_MS = 1000
_TRACE_MB = 128  # a trace is a file too, and is far smaller than this


@dataclass(frozen=True)
class WorkerConfig:
    options: FuzzOptions
    plan: Plan
    strategy_name: str
    distance_map: DistanceMap | None
    executables: Executables
    invocation: Invocation
    tokens: tuple[bytes, ...]  # the user's
    random_seed: int


def strategy_of(name: str, options: FuzzOptions) -> Strategy:
    return find_strategy(name, options.settings, no_mes=options.no_mes, no_cee=options.no_cee)


def engine_settings(
    config: WorkerConfig, strategy: Strategy, space: Path, stop_fd: int
) -> EngineSettings:
    options = config.options
    return EngineSettings(
        fuzz_executable=config.executables.fuzz,
        compare_executable=config.executables.compare,
        invocation=config.invocation,
        space=space,
        executor=options.executor,
        random_seed=config.random_seed,
        shorten_time_limit=options.time_limit_ms is None
        and config.invocation.time_limit_ms == DEFAULT_TIME_LIMIT_MS,
        counts_paths=strategy.counts_paths,
        longest_input_bytes=options.longest_input_bytes,
        stop_fd=stop_fd,
    )


def _solver(executable: Path, invocation: Invocation, space: Path) -> Solver:
    """Its process has the program's bounds, since the traced runs are its children."""
    space.mkdir()
    program = Program(
        executable=executable,
        argv=tuple(invocation.argv(space / "work")),
        scratch=space / "work",
        input_name=invocation.input_name,
        reads_stdin=invocation.reads_stdin,
        time_limit_ms=invocation.time_limit_ms,
        memory_limit_mb=invocation.memory_limit_mb,
    )
    bounds = restrictions_of(invocation, space, (invocation.memory_limit_mb + _TRACE_MB) << 20)
    return Solver(program, partial(launch, bounds))


def open_search(
    config: WorkerConfig,
    strategy: Strategy,
    course: TargetSequences,
    needs: OpenTargets,
    settings: EngineSettings,
    listener: Listener,
    stack: ExitStack,
) -> Search:
    """The caller keeps `needs` up to date."""
    options, engine = config.options, stack.enter_context(closing(Engine(settings)))
    for token in config.tokens:
        engine.add_token(token, from_user=True)
    for constant in config.plan.tokens if options.program_tokens else ():
        engine.add_token(bytes.fromhex(constant), from_user=False)
    measure = config.distance_map.measure if config.distance_map else None
    book = SeedStats(SequenceCoverage(course.sequences), needs.is_open, engine, measure)
    scheduler, solving = Scheduler(strategy, book, config.random_seed), None
    if options.concolic and strategy.solver and (traced := config.executables.trace):
        solver = stack.enter_context(_solver(traced, config.invocation, settings.space / "trace"))
        share = SolverShare(strategy.solver)
        solving = Solving(solver, share, engine, scheduler, course, listener, options.compare)
    pursuits = None
    if strategy.pursuit and strategy.pursuit.pursuit_share:
        pursuits = Pursuits(strategy.pursuit.pursuit_share, engine, book, needs.has_crashed)
    return Search(options, course, engine, scheduler, solving, pursuits)
