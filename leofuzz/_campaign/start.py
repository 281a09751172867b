"""`leofuzz fuzz`: puts a campaign together, and runs it."""

import os
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from leofuzz._campaign.campaign import Campaign
from leofuzz._campaign.config import CampaignConfig, check_options, read_inputs
from leofuzz._campaign.health import NoSurvivor, check_program
from leofuzz._campaign.ledger import Ledger
from leofuzz._campaign.minimiser import Minimiser
from leofuzz._campaign.seeds import BUILT_IN
from leofuzz._campaign.target_tracker import TargetTracker
from leofuzz._campaign.triage_queue import TriageQueue
from leofuzz._digests import digest_of
from leofuzz._engine.engine import Engine
from leofuzz._engine.settings import EngineSettings
from leofuzz._errors import InputError, ToolError
from leofuzz._files import reserving
from leofuzz._listener import HeldNotes, Listener
from leofuzz._locks import locked
from leofuzz._options import ExecutorKind, FuzzOptions, Until
from leofuzz._output import folder
from leofuzz._output.corpus_sync import CorpusSync
from leofuzz._output.status import DISK_FULL, Status
from leofuzz._output.worker_folder import WorkerFolders
from leofuzz._program.containment import standing_in
from leofuzz._program.fresh import FreshRunner
from leofuzz._program.scratch import scratch_space
from leofuzz._schedule.target_sequences import TargetSequences
from leofuzz._search.interrupts import catching_interrupts
from leofuzz._search.worker_config import WorkerConfig, engine_settings, open_search
from leofuzz._static.plan import read_plan
from leofuzz._triage.attribution import Attributor
from leofuzz._triage.reproducer import Reproducer
from leofuzz._triage.script import reproduce_script
from leofuzz._triage.symbolizer import Symbolizer
from leofuzz._triage.triage import Gate, Triage
from leofuzz._workers.coordinator import Coordinator
from leofuzz._workers.core_choice import on_a_free_core
from leofuzz._workers.local_pool import LocalPool
from leofuzz._workers.messages import LEADER, WorkerPool
from leofuzz._workers.ray.proxy import RayProxy

_GLANCE_S = 0.1  # `status` takes the lock for a moment, to see whether a campaign runs


@dataclass(frozen=True)
class Ending:
    status: Status
    signal_number: int | None


def _stopping_rule(options: FuzzOptions, gate: Gate | None) -> str:
    rules = (
        [] if options.until is Until.NEVER else [f"when every reachable target is {options.until}"]
    )
    if gate and options.until is Until.TRIGGERED:
        rules = ["when a fault is laid to the patch"]
    rules += [] if options.time_s is None else [f"after {options.time_s:g} s"]
    rules += [] if options.execs is None else [f"after {options.execs:,} executions"]
    text = f"Stops {', '.join(rules)}, or on Ctrl-C." if rules else "Stops on Ctrl-C only."
    if options.until is Until.TRIGGERED and len(rules) == 1:
        text += " A line with no bug never triggers; -V sets a time limit."
    return text


def _second_engine(settings: EngineSettings, first: Engine, stack: ExitStack) -> Engine:
    (space := settings.space / "shrink").mkdir()
    executor = ExecutorKind.IN_PROCESS if first.counters().in_process else ExecutorKind.FORK
    return stack.enter_context(closing(Engine(replace(settings, space=space, executor=executor))))


def _open_triage(
    inputs: CampaignConfig, space: Path, gate: Gate | None, stack: ExitStack, *, is_new: bool
) -> Triage:
    """Checks the program first, so that a wrong command leaves no output folder behind."""
    config, opening, out = inputs.config, inputs.opening, inputs.config.options.out
    symbolizer = stack.enter_context(closing(Symbolizer(Path(opening.symbolizer))))
    runner = FreshRunner(config.executables.confirm, config.invocation, space / "fresh")
    attributor = Attributor(config.plan)
    if inputs.needs_check:
        seeds = inputs.seeds or BUILT_IN
        try:
            check_program(runner, symbolizer.frames, attributor, seeds)
        except NoSurvivor:
            if not (gate and gate.old_program_survives([seed.data for seed in seeds])):
                raise
    if is_new:
        out.mkdir(parents=True, exist_ok=True)
        _lock(out, stack)
        if folder.earlier_campaign(out):
            raise InputError(f"another campaign has just taken {out}. Choose another -o.")
    folder.remove_all_drafts(out)
    folder.write_campaign(out, opening)
    folder.keep_program(out, config.executables.confirm)
    folder.keep_plan(out, config.options.build)
    script = partial(reproduce_script, config.invocation, folder.PROGRAM_NAME, opening.symbolizer)
    reproducer = Reproducer(runner, symbolizer.frames, attributor)
    return Triage(out, reproducer, script, config.plan.bitcode_digest, gate)


def _lock(out: Path, stack: ExitStack) -> None:
    refusal = folder.running_in(out)
    with suppress(InputError):
        return stack.enter_context(locked(out, refusal=refusal))
    time.sleep(_GLANCE_S)
    return stack.enter_context(locked(out, refusal=refusal))


def _hire(
    config: WorkerConfig, cores: set[int], listener: Listener, stack: ExitStack
) -> list[WorkerPool]:
    options, pools = config.options, list[WorkerPool]()
    if options.jobs > len(cores):
        listener.warn(f"-j {options.jobs} is more than the {len(cores)} cores that there are.")
    if helpers := range(LEADER + 1, LEADER + options.jobs):
        pools.append(stack.enter_context(closing(LocalPool(config, helpers, cores))))
    return pools


def _join_cluster(config: WorkerConfig, listener: Listener, stack: ExitStack) -> WorkerPool:
    proxy = stack.enter_context(closing(RayProxy(config, LEADER + config.options.jobs)))
    with listener.busy("Shipping the build"):
        proxy.wait_until_shipped()
    return proxy


def _assemble(
    inputs: CampaignConfig,
    started_s: float,
    listener: Listener,
    show: Callable[[Status], None],
    gate: Gate | None,
    stack: ExitStack,
    *,
    is_new: bool,
) -> Campaign:
    config, strategy, opening = inputs.config, inputs.strategy, inputs.opening
    options, plan, cores = config.options, config.plan, os.sched_getaffinity(0)
    pools = [_join_cluster(config, listener, stack)] if options.ray else []
    stack.enter_context(on_a_free_core())
    space = stack.enter_context(scratch_space())
    for path in stack.enter_context(standing_in(config.invocation)):
        listener.note(f"Made the empty file {path}, so that the program may write it.")
    triage = _open_triage(inputs, space, gate, stack, is_new=is_new)
    if gate:  # checking seeds that hang, and earlier findings, must leave it time to judge
        started_s = time.monotonic()
    has_spent_reserve = stack.enter_context(reserving(options.out))
    interrupts = stack.enter_context(catching_interrupts())
    pools += _hire(config, cores, listener, stack)

    course, notes = TargetSequences(plan, plan.form or strategy.form), HeldNotes(listener)
    program = digest_of(plan.bitcode_digest, config.invocation.arguments)
    tracker = TargetTracker(course, program, options.out, notes)
    tracker.earlier_reaches = opening.reaches
    tracker.crashes_settle = gate is None
    settings = engine_settings(config, strategy, space, interrupts.fd)
    deadline_s = None if options.time_s is None else started_s + options.time_s
    limited = replace(settings, exec_budget=options.execs, deadline_s=deadline_s)
    search = open_search(config, strategy, course, tracker.needs, limited, listener, stack)
    minimiser = Minimiser(partial(_second_engine, settings, search.engine, stack), triage, tracker)
    triage_queue = TriageQueue(
        options, search.engine, triage, tracker, minimiser, interrupts, notes
    )
    coordinator = Coordinator(pools, search, tracker.needs, listener)
    parts = (
        search,
        coordinator,
        tracker,
        triage_queue,
        WorkerFolders(options.out, config.invocation),
    )
    ledger = Ledger(options.out, opening, started_s, *parts, notes, has_spent_reserve, show)
    corpus_sync = CorpusSync(options.out, options.corpora, options.longest_input_bytes, listener)
    return Campaign(*parts, corpus_sync, ledger, interrupts, listener)


def fuzz(
    options: FuzzOptions,
    listener: Listener,
    show: Callable[[Status], None],
    gate: Gate | None = None,
) -> Ending:
    started_s = time.monotonic()
    check_options(options)
    plan = read_plan(options.build)
    with ExitStack() as stack:
        refusal = f"`leofuzz static` is writing {options.build}. Wait for it."
        stack.enter_context(locked(options.build, shared=True, refusal=refusal))
        is_new = not options.out.is_dir()
        if not is_new and options.out.samefile(options.build):
            raise InputError(f"{options.out} is the build folder. Choose another -o.")
        if not is_new:
            _lock(options.out, stack)
        inputs = read_inputs(options, plan, listener)
        campaign = _assemble(inputs, started_s, listener, show, gate, stack, is_new=is_new)
        verb = "Resuming" if inputs.opening.status.execs else "Fuzzing"
        listener.note(f"{verb} {plan.name} in {options.out}. {_stopping_rule(options, gate)}")
        status = campaign.ledger.close(campaign.run(inputs.seeds))
    if status.stop_reason == DISK_FULL:
        raise ToolError(
            f"the disk that holds {options.out} is full. All that was found is stored. Free some "
            "room, and run the same command again."
        )
    return Ending(status, campaign.interrupts.signal_number)
