"""All that a worker needs to search, and how it is put together."""

from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from leofuzz._campaign.course import Course, Needs
from leofuzz._campaign.engine import Engine, EngineSettings
from leofuzz._campaign.options import FuzzOptions
from leofuzz._campaign.progress import Progress
from leofuzz._campaign.pursuits import Pursuits
from leofuzz._campaign.scheduler import Scheduler
from leofuzz._campaign.search import Search
from leofuzz._campaign.seed_book import SeedBook
from leofuzz._campaign.solver_share import SolverShare
from leofuzz._campaign.solving import Solving
from leofuzz._campaign.strategies import Strategy, find_strategy
from leofuzz._listener import Listener
from leofuzz._static.baselines import Ruler
from leofuzz._static.executables import Executables
from leofuzz._static.plan import Plan
from leofuzz._triage.containment import bounds_of
from leofuzz._triage.invocation import Invocation
from leofuzz._triage.warden import launch
from qsym_bridge.client import Solver
from qsym_bridge.records import Program

DEFAULT_TIME_LIMIT_MS = 1000
_TRACE_MB = 128  # a trace is a file too, and is far smaller than this


@dataclass(frozen=True)
class Kit:
    options: FuzzOptions
    plan: Plan
    strategy_name: str
    ruler: Ruler | None
    executables: Executables
    invocation: Invocation
    tokens: tuple[bytes, ...]  # the user's
    random_seed: int


def strategy_of(name: str, options: FuzzOptions) -> Strategy:
    return find_strategy(name, options.settings, no_mes=options.no_mes, no_cee=options.no_cee)


def engine_settings(kit: Kit, strategy: Strategy, space: Path, stop_fd: int) -> EngineSettings:
    """Without a budget or a deadline."""
    options = kit.options
    return EngineSettings(
        fuzz_executable=kit.executables.fuzz,
        compare_executable=kit.executables.compare,
        invocation=kit.invocation,
        space=space,
        executor=options.executor,
        random_seed=kit.random_seed,
        shorten_time_limit=options.time_limit_ms is None
        and kit.invocation.time_limit_ms == DEFAULT_TIME_LIMIT_MS,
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
    bounds = bounds_of(invocation, space, (invocation.memory_limit_mb + _TRACE_MB) << 20)
    return Solver(program, partial(launch, bounds))


def open_search(
    kit: Kit,
    strategy: Strategy,
    course: Course,
    needs: Needs,
    settings: EngineSettings,
    listener: Listener,
    stack: ExitStack,
) -> Search:
    """The caller keeps `needs` up to date."""
    options, engine = kit.options, stack.enter_context(closing(Engine(settings)))
    for token in kit.tokens:
        engine.add_token(token, from_user=True)
    for constant in kit.plan.tokens if options.program_tokens else ():
        engine.add_token(bytes.fromhex(constant), from_user=False)
    measure = kit.ruler.measure if kit.ruler else None
    book = SeedBook(Progress(course.sequences), needs.is_open, engine, measure)
    scheduler, solving = Scheduler(strategy, book, kit.random_seed), None
    if options.concolic and strategy.solver and (traced := kit.executables.trace):
        solver = stack.enter_context(_solver(traced, kit.invocation, settings.space / "trace"))
        share = SolverShare(strategy.solver)
        solving = Solving(solver, share, engine, scheduler, course, listener, options.compare)
    pursuits = None
    if strategy.pursuit and strategy.pursuit.pursuit_share:
        pursuits = Pursuits(strategy.pursuit.pursuit_share, engine, book, needs.has_crashed)
    return Search(options, course, engine, scheduler, solving, pursuits)
