"""`leofuzz fuzz`: checks what it is given, puts a campaign together, and runs it."""

import secrets
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from leofuzz._campaign import folder, own_strategy
from leofuzz._campaign.campaign import Campaign
from leofuzz._campaign.casework import Casework
from leofuzz._campaign.core_choice import on_a_free_core
from leofuzz._campaign.dictionary import read_dictionary
from leofuzz._campaign.engine import Engine, EngineSettings
from leofuzz._campaign.folder import CampaignRecord
from leofuzz._campaign.health import check_program
from leofuzz._campaign.interrupts import catching_interrupts
from leofuzz._campaign.ledger import Ledger
from leofuzz._campaign.options import Executor, FuzzOptions, SearchOptions, Until
from leofuzz._campaign.progress import Progress
from leofuzz._campaign.scheduler import Scheduler
from leofuzz._campaign.scoreboard import Scoreboard
from leofuzz._campaign.seed_book import SeedBook
from leofuzz._campaign.seeds import BUILT_IN, SeedFile, read_seeds
from leofuzz._campaign.shrinking import Shrinker
from leofuzz._campaign.solver_share import SolverShare
from leofuzz._campaign.solving import Solving
from leofuzz._campaign.status import Status
from leofuzz._campaign.strategies import DEFAULT_STRATEGY, Strategy, find_strategy
from leofuzz._campaign.worker_folder import WorkerFolder, last_find
from leofuzz._errors import InputError
from leofuzz._files import file_digest, locked, remove_drafts
from leofuzz._listener import Listener
from leofuzz._static.baselines import Ruler, make_ruler
from leofuzz._static.executables import Executables, ensure_executables
from leofuzz._static.plan import Plan, read_plan
from leofuzz._toolchain import llvm
from leofuzz._triage.attribution import Attributor
from leofuzz._triage.examiner import Examiner
from leofuzz._triage.fresh import FreshRunner
from leofuzz._triage.invocation import (
    INPUT_MARK,
    Invocation,
    program_arguments,
    users_sanitizer_options,
)
from leofuzz._triage.scratch import scratch_space
from leofuzz._triage.script import reproduce_script
from leofuzz._triage.symbolizer import Symbolizer
from leofuzz._triage.triage import Triage
from qsym_bridge.client import Solver
from qsym_bridge.records import Program

DEFAULT_TIME_LIMIT_MS = 1000
DEFAULT_MEMORY_LIMIT_MB = 1024


@dataclass(frozen=True)
class Ending:
    status: Status
    signal_number: int | None


@dataclass(frozen=True)
class _Inputs:
    """All that the user gave, read and checked."""

    options: FuzzOptions
    plan: Plan
    strategy: Strategy
    ruler: Ruler | None
    executables: Executables
    opening: CampaignRecord
    seeds: list[SeedFile]
    tokens: list[bytes]
    needs_check: bool  # no earlier campaign has shown that the program runs this way


def invocation_of(
    options: SearchOptions, plan: Plan, earlier: CampaignRecord | None, listener: Listener
) -> Invocation:
    default = Invocation("", (), "input", DEFAULT_MEMORY_LIMIT_MB, DEFAULT_TIME_LIMIT_MS, {})
    before = earlier.invocation if earlier else default
    given = options.arguments
    arguments = before.arguments if given is None else program_arguments(given, plan.name, listener)
    if plan.is_harness:  # as the user's own libFuzzer build takes an input
        arguments = (*(argument for argument in arguments if argument != INPUT_MARK), INPUT_MARK)
    return Invocation(
        name=plan.name,
        arguments=arguments,
        input_name=f"input.{options.extension}" if options.extension else before.input_name,
        memory_limit_mb=options.memory_limit_mb or before.memory_limit_mb,
        time_limit_ms=options.time_limit_ms or before.time_limit_ms,
        sanitizer_options=users_sanitizer_options(listener),
    )


def _strategy_name(options: FuzzOptions, earlier: CampaignRecord | None) -> str:
    if not options.strategy and earlier and own_strategy.is_own(earlier.status.strategy):
        raise InputError(
            f"this campaign used the strategy in {earlier.status.strategy}, and LeoFuzz runs no "
            "file that the command does not name. Give --strategy again."
        )
    return options.strategy or (earlier.status.strategy if earlier else DEFAULT_STRATEGY)


def _opening(
    options: FuzzOptions,
    plan: Plan,
    earlier: CampaignRecord | None,
    invocation: Invocation,
    symbolizer: Path,
) -> CampaignRecord:
    random_seed = secrets.randbits(32) if options.random_seed is None else options.random_seed
    status = earlier.status if earlier else Status()
    # After a kill, the last inputs saved are newer than the record.
    found_s, found_at = last_find(options.out / folder.WORKER_FOLDER)
    same_program = earlier and earlier.bitcode_digest == plan.bitcode_digest
    return CampaignRecord(
        format=folder.FORMAT,
        invocation=invocation,
        symbolizer=str(symbolizer),
        bitcode_digest=plan.bitcode_digest,
        status=replace(
            status,
            elapsed_s=max(status.elapsed_s, found_s),
            execs=max(status.execs, found_at),
            stop_reason=None,
            strategy=_strategy_name(options, earlier),
            random_seed=random_seed,
        ),
        reaches=earlier.reaches if earlier else {},
        stage=earlier.stage if earlier else None,
        visited=earlier.visited if earlier and same_program else "",
    )


def _read_inputs(options: FuzzOptions, plan: Plan, listener: Listener) -> _Inputs:
    earlier = folder.earlier_campaign(options.out)
    name = _strategy_name(options, earlier)
    strategy = find_strategy(name, options.settings, no_mes=options.no_mes, no_cee=options.no_cee)
    has_queue = any((options.out / folder.WORKER_FOLDER / "queue").glob("id:*"))
    seeds = (
        read_seeds(options.seeds, options.longest_input_bytes, listener) if options.seeds else []
    )
    if not seeds and not has_queue:
        seeds = [replace(seed, data=seed.data[: options.longest_input_bytes]) for seed in BUILT_IN]
    longest = options.longest_input_bytes
    seeds[:0] = (s for path in options.first_seeds for s in read_seeds(path, longest, listener))
    tokens = [token for path in options.dictionaries for token in read_dictionary(path, listener)]
    invocation = invocation_of(options, plan, earlier, listener)
    if Path(plan.origin).is_file() and file_digest(Path(plan.origin)) != plan.bitcode_digest:
        listener.warn(
            f"{plan.origin} has changed since {options.build} was made. This campaign fuzzes the "
            "old version; run `leofuzz static` again for the new one."
        )
    if earlier and earlier.invocation.name != plan.name:
        listener.warn(
            f"{options.out} holds a campaign on {earlier.invocation.name}, which goes on with "
            f"{plan.name}. For a campaign of its own, choose another -o."
        )
    toolchain = llvm.choose(plan.llvm_major)
    place = (options.build, plan, toolchain, listener)
    ruler = make_ruler(*place, strategy.distance, strategy.prunes) if strategy.distance else None
    executables = ensure_executables(*place, ruler)
    opening = _opening(options, plan, earlier, invocation, toolchain.tool("llvm-symbolizer"))
    is_proven = has_queue and earlier and earlier.invocation.arguments == invocation.arguments
    parts = (strategy, ruler, executables, opening, seeds, tokens)
    return _Inputs(options, plan, *parts, needs_check=not is_proven)


def _stopping_rule(options: FuzzOptions) -> str:
    rules = (
        [] if options.until is Until.NEVER else [f"when every reachable target is {options.until}"]
    )
    rules += [] if options.time_s is None else [f"after {options.time_s:g} s"]
    rules += [] if options.execs is None else [f"after {options.execs:,} executions"]
    text = f"Stops {', '.join(rules)}, or on Ctrl-C." if rules else "Stops on Ctrl-C only."
    if options.until is Until.TRIGGERED and len(rules) == 1:
        text += " A line with no bug never triggers; -V sets a time limit."
    return text


def _engine_settings(
    inputs: _Inputs, space: Path, started_s: float, stop_fd: int
) -> EngineSettings:
    options, opening = inputs.options, inputs.opening
    return EngineSettings(
        fuzz_executable=inputs.executables.fuzz,
        compare_executable=inputs.executables.compare,
        invocation=opening.invocation,
        space=space,
        executor=options.executor,
        # A resumed campaign must not repeat the mutations that it has made.
        random_seed=opening.status.random_seed + (opening.status.execs << 32),
        shorten_time_limit=options.time_limit_ms is None
        and opening.invocation.time_limit_ms == DEFAULT_TIME_LIMIT_MS,
        counts_paths=inputs.strategy.counts_paths,
        longest_input_bytes=options.longest_input_bytes,
        exec_budget=options.execs,
        deadline_s=None if options.time_s is None else started_s + options.time_s,
        stop_fd=stop_fd,
    )


def _second_engine(settings: EngineSettings, first: Engine, stack: ExitStack) -> Engine:
    (space := settings.space / "shrink").mkdir()
    executor = Executor.IN_PROCESS if first.counters().in_process else Executor.FORK
    own = replace(settings, space=space, executor=executor, exec_budget=None, deadline_s=None)
    return stack.enter_context(closing(Engine(own)))


def _start_engine(inputs: _Inputs, settings: EngineSettings) -> Engine:
    engine = Engine(settings)
    for token in inputs.tokens:
        engine.add_token(token, from_user=True)
    for constant in inputs.plan.tokens if inputs.options.program_tokens else ():
        engine.add_token(bytes.fromhex(constant), from_user=False)
    return engine


def _traced_program(executable: Path, invocation: Invocation, scratch: Path) -> Program:
    return Program(
        executable=executable,
        argv=tuple(invocation.argv(scratch)),
        scratch=scratch,
        input_name=invocation.input_name,
        reads_stdin=invocation.reads_stdin,
        time_limit_ms=invocation.time_limit_ms,
        memory_limit_mb=invocation.memory_limit_mb,
    )


def _open_triage(inputs: _Inputs, space: Path, stack: ExitStack, *, is_new: bool) -> Triage:
    """Checks the program first, so that a wrong command leaves no output folder behind."""
    out, opening = inputs.options.out, inputs.opening
    symbolizer = stack.enter_context(closing(Symbolizer(Path(opening.symbolizer))))
    runner = FreshRunner(inputs.executables.confirm, opening.invocation, space / "fresh")
    attributor = Attributor(inputs.plan)
    if inputs.needs_check:
        check_program(runner, symbolizer.frames, attributor, inputs.seeds or BUILT_IN)
    if is_new:
        out.mkdir(parents=True, exist_ok=True)
        _lock(out, stack)
        if folder.earlier_campaign(out):
            raise InputError(f"another campaign has just taken {out}. Choose another -o.")
    remove_drafts(out)
    folder.write_campaign(out, opening)
    folder.keep_program(out, inputs.executables.confirm)
    folder.keep_plan(out, inputs.options.build)
    script = partial(reproduce_script, opening.invocation, folder.PROGRAM_NAME, opening.symbolizer)
    examiner = Examiner(runner, symbolizer.frames, attributor)
    return Triage(out, examiner, script, inputs.plan.bitcode_digest)


def _lock(out: Path, stack: ExitStack) -> None:
    refusal = f"a campaign is running in {out}. Stop it, or choose another folder with -o."
    stack.enter_context(locked(out, refusal=refusal))


def fuzz(options: FuzzOptions, listener: Listener, show: Callable[[Status], None]) -> Ending:
    started_s = time.monotonic()
    plan = read_plan(options.build)
    with ExitStack() as stack:
        refusal = f"`leofuzz static` is writing {options.build}. Wait for it."
        stack.enter_context(locked(options.build, shared=True, refusal=refusal))
        is_new = not options.out.is_dir()
        if not is_new and options.out.samefile(options.build):
            raise InputError(f"{options.out} is the build folder. Choose another -o.")
        if not is_new:
            _lock(options.out, stack)
        inputs = _read_inputs(options, plan, listener)
        stack.enter_context(on_a_free_core())
        space = stack.enter_context(scratch_space())
        triage = _open_triage(inputs, space, stack, is_new=is_new)
        interrupts = stack.enter_context(catching_interrupts())
        settings = _engine_settings(inputs, space, started_s, interrupts.fd)
        engine = stack.enter_context(closing(_start_engine(inputs, settings)))
        opening = inputs.opening
        scoreboard = Scoreboard(plan, plan.form or inputs.strategy.form, options.out, listener)
        scoreboard.earlier_reaches = opening.reaches
        measure = inputs.ruler.measure if inputs.ruler else None
        book = SeedBook(Progress(scoreboard.sequences), scoreboard.is_open, engine, measure)
        scheduler = Scheduler(inputs.strategy, book, opening.status.random_seed)
        worker = WorkerFolder(options.out / folder.WORKER_FOLDER, opening.invocation)
        solving = None
        if options.concolic and inputs.strategy.solver and (traced := inputs.executables.trace):
            program = _traced_program(traced, opening.invocation, space / "trace")
            solver = stack.enter_context(Solver(program))
            share = SolverShare(inputs.strategy.solver)
            solving = Solving(
                solver, share, engine, scheduler, scoreboard, listener, options.compare
            )
        shrinker = Shrinker(partial(_second_engine, settings, engine, stack), triage, scoreboard)
        casework = Casework(options, engine, triage, scoreboard, shrinker, interrupts, listener)
        parts = (engine, scheduler, scoreboard, casework, worker, solving)
        ledger = Ledger(options.out, opening, started_s, *parts, show)
        verb = "Resuming" if opening.status.execs else "Fuzzing"
        listener.note(f"{verb} {plan.name} in {options.out}. {_stopping_rule(options)}")
        campaign = Campaign(options, *parts, ledger, interrupts, listener)
        return Ending(ledger.close(campaign.run(inputs.seeds)), interrupts.signal_number)
