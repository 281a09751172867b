"""`leofuzz fuzz`: puts a campaign together, and runs it."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from leofuzz._campaign.campaign import Budget, Campaign
from leofuzz._campaign.checkpoint import Checkpoint
from leofuzz._campaign.config import CampaignConfig, check_options, read_config
from leofuzz._campaign.event_handler import EventHandler
from leofuzz._campaign.health import HealthCheck, NoSurvivor, is_plainly_healthy
from leofuzz._campaign.input_filter import InputFilter
from leofuzz._campaign.needed_secrets import DecoyCheck, with_needed_secrets
from leofuzz._campaign.pending_builds import PendingBuilds
from leofuzz._campaign.pursuit_store import PursuitStore
from leofuzz._campaign.seeds import GivenSeeds
from leofuzz._campaign.target_tracker import TargetTracker
from leofuzz._campaign.triage_queue import TriageQueue
from leofuzz._cores import describe_cores, usable_cores
from leofuzz._engine.interrupts import catching_interrupts
from leofuzz._errors import InputError, ToolError
from leofuzz._files import reserving
from leofuzz._listener import HeldNotes, Listener
from leofuzz._locks import locked
from leofuzz._options import Options, Until
from leofuzz._output import folder
from leofuzz._output.clock import CampaignClock
from leofuzz._output.corpus_sync import CorpusSync
from leofuzz._output.folder import MAIN_WORKER
from leofuzz._output.status import DISK_FULL, NEEDS_SECRET, Status
from leofuzz._output.status_writer import StatusWriter
from leofuzz._output.worker_folder import WorkerFolders
from leofuzz._program.fresh import FreshRunner
from leofuzz._program.scratch import scratch_space
from leofuzz._program.secret_values import decoys
from leofuzz._search.search import Search
from leofuzz._static.plan import read_plan
from leofuzz._triage.attribution import Attributor
from leofuzz._triage.findings import input_of
from leofuzz._triage.gate import Gate
from leofuzz._triage.reproducer import Reproducer
from leofuzz._triage.script import reproduce_script
from leofuzz._triage.symbolizer import Symbolizer
from leofuzz._triage.triage import Triage
from leofuzz._workers.coordinator import Coordinator
from leofuzz._workers.core_choice import on_a_free_core
from leofuzz._workers.local_pool import LocalPool
from leofuzz._workers.messages import WorkerPool
from leofuzz._workers.ray.proxy import RayProxy

_GLANCE_S = 0.1  # `status` takes the lock for a moment, to see whether a campaign runs


@dataclass(frozen=True)
class Ending:
    status: Status
    signal_number: int | None


def fuzz(
    build: Path,
    options: Options,
    listener: Listener,
    show: Callable[[Status], None],
    gate: Gate | None = None,
    seeds: GivenSeeds | None = None,
) -> Ending:
    with open_campaign(build, options, listener, show, gate, seeds) as campaign:
        started_s = campaign.handler.clock.started_s
        budget = Budget(options.execs, options.time_s and started_s + options.time_s)
        campaign.load(budget)
        status = campaign.finish(campaign.run(budget))
    if status.stop_reason == NEEDS_SECRET:  # a resume gives it to every worker and the solver
        rest = _with_rest_of_budget(options, campaign.handler.clock.before, status)
        return fuzz(build, rest, listener, show, gate, seeds)
    if status.stop_reason == DISK_FULL:
        raise ToolError(
            f"the disk that holds {options.out} is full. All that was found is stored. Free some "
            "room, and run the same command again."
        )
    return Ending(status, campaign.interrupts.signal_number)


def _with_rest_of_budget(options: Options, before: Status, now: Status) -> Options:
    used_s, used_execs = now.elapsed_s - before.elapsed_s, now.execs - before.execs
    return replace(
        options,
        time_s=options.time_s and max(round(options.time_s - used_s, 1), 0.1),
        execs=options.execs and options.execs - used_execs,
    )


@contextmanager
def open_campaign(
    build: Path,
    options: Options,
    listener: Listener,
    show: Callable[[Status], None],
    gate: Gate | None = None,
    seeds: GivenSeeds | None = None,
) -> Iterator[Campaign]:
    """The program is checked before OUT is made, so that a wrong command leaves no folder."""
    started_s, cores = time.monotonic(), os.sched_getaffinity(0)
    check_options(options)
    if options.jobs > (usable := usable_cores()):
        listener.warn(f"-j {options.jobs} is too many for {describe_cores()}. Use -j {usable}.")
    with ExitStack() as stack:
        enter = stack.enter_context
        is_new = _lock_folders(build, options.out, stack)
        config = read_config(build, options, listener, seeds)
        _start_builds(config, stack)
        pending = PendingBuilds(config := with_needed_secrets(config, listener))
        pools = _join_cluster(config, pending, listener, stack)
        enter(on_a_free_core())
        space = enter(scratch_space())
        reproducer = _open_reproducer(config, pending, space, stack)
        health = HealthCheck(reproducer, config.toolchain)
        _check_program(config, space, health, gate)
        if is_new:
            _make_out(options.out, stack)
        triage = _open_triage(config, pending, reproducer, gate)
        if gate:  # checking seeds that hang, and earlier findings, must leave it time to judge
            started_s = time.monotonic()
        is_disk_full, interrupts = enter(reserving(options.out)), enter(catching_interrupts())
        start_workers = cache(partial(_start_workers, pending, pools, cores, stack))
        if not config.is_job:
            start_workers()
        search = enter(
            closing(Search(config.worker, config.strategy, space, interrupts.fd, listener))
        )

        notes = HeldNotes(listener)
        damaged = set(map(input_of, triage.damaged))
        reaches = {t: r for t, r in config.opening.reaches.items() if r.input not in damaged}
        tracker = TargetTracker(search, reaches, notes, crashes_settle=gate is None)
        triage_queue = TriageQueue(search, triage, tracker, interrupts, notes)
        handler = _event_handler(config, triage_queue, Coordinator(pools, search), started_s)
        checkpoint = Checkpoint(
            config.opening,
            handler.clock,
            search,
            handler.coordinator,
            tracker,
            triage_queue,
            PursuitStore(search, handler.input_filter),
        )
        verb = "Resuming" if config.opening.status.execs else "Fuzzing"
        name = config.worker.plan.name
        listener.note(f"{verb} {name} in {options.out}. {_stopping_rule(options, gate)}")
        pending.start()
        if options.jobs < usable:
            config.builds.prepare_for_other_targets()
        yield Campaign(
            config.known_crashes,
            config.seeds,
            health,
            handler,
            checkpoint,
            interrupts,
            is_disk_full,
            notes,
            show,
            pending,
            start_workers,
            DecoyCheck(config, search),
        )


def _lock_folders(build: Path, out: Path, stack: ExitStack) -> bool:
    """True if OUT has yet to be made."""
    if not build.is_dir():
        read_plan(build)  # which says what is wrong
    refusal = f"`leofuzz static` is writing {build}. Wait for it."
    stack.enter_context(locked(build, shared=True, refusal=refusal))
    if not out.is_dir():
        return True
    if out.samefile(build):
        raise InputError(f"{out} is the build folder. Choose another -o.")
    _lock_out(out, stack)
    return False


def _make_out(out: Path, stack: ExitStack) -> None:
    out.mkdir(parents=True, exist_ok=True)
    _lock_out(out, stack)
    if folder.earlier_campaign(out):
        raise InputError(f"another campaign has just taken {out}. Choose another -o.")


def _lock_out(out: Path, stack: ExitStack) -> None:
    refusal = folder.running_in(out)
    with suppress(InputError):
        return stack.enter_context(locked(out, refusal=refusal))
    time.sleep(_GLANCE_S)
    return stack.enter_context(locked(out, refusal=refusal))


def _start_builds(config: CampaignConfig, stack: ExitStack) -> None:
    """The fuzzing executable is there already, unless it is out of date or the strategy's own."""
    builds = stack.enter_context(closing(config.builds))
    builds.start(builds.fuzzing)
    if not config.is_job:
        PendingBuilds(config).start()
    builds.wait(builds.fuzzing)


def _join_cluster(
    config: CampaignConfig, pending: PendingBuilds, listener: Listener, stack: ExitStack
) -> list[WorkerPool]:
    if not (options := config.worker.options).ray:
        return []
    proxy = RayProxy(pending.worker_config(), MAIN_WORKER + options.jobs)
    stack.enter_context(closing(proxy))
    with listener.busy("Shipping the build"):
        proxy.wait_until_shipped()
    return [proxy]


def _start_workers(
    pending: PendingBuilds, pools: list[WorkerPool], cores: set[int], stack: ExitStack
) -> None:
    config = pending.worker_config()
    jobs = config.options.jobs
    if others := range(MAIN_WORKER + 1, MAIN_WORKER + jobs):
        pools.append(stack.enter_context(closing(LocalPool(config, others, cores))))


def _open_reproducer(
    config: CampaignConfig, pending: PendingBuilds, space: Path, stack: ExitStack
) -> Reproducer:
    worker = config.worker
    symbolizer = stack.enter_context(closing(Symbolizer(Path(config.opening.symbolizer))))
    runner = FreshRunner(pending.executable, worker.invocation, space / "fresh")
    return Reproducer(runner, symbolizer.frames, Attributor(worker.plan))


def _check_program(
    config: CampaignConfig, space: Path, health: HealthCheck, gate: Gate | None
) -> None:
    """A patch may be why the program dies on every seed, and that is for its gate to say."""
    if not config.needs_check:
        return
    seeds = config.seeds.or_built_in()
    if config.is_job and is_plainly_healthy(config.worker, space / "check", seeds):
        return
    try:
        health.check(seeds)
    except NoSurvivor:
        if not (gate and gate.old_program_survives(seed.case for seed in seeds)):
            raise


def _open_triage(
    config: CampaignConfig, pending: PendingBuilds, reproducer: Reproducer, gate: Gate | None
) -> Triage:
    worker, out = config.worker, config.worker.options.out
    folder.remove_all_drafts(out)
    folder.write_campaign(out, config.opening)
    # One that is there may be of another version.
    pending.keep_program(at_once=not config.is_job or (out / folder.PROGRAM_NAME).exists())
    folder.keep_plan(out, config.build)
    script = partial(reproduce_script, folder.PROGRAM_NAME, config.opening.symbolizer)
    digest = worker.plan.bitcode_digest
    return Triage(out, reproducer, script, digest, gate, decoys(worker.needed_secrets))


def _event_handler(
    config: CampaignConfig, triage_queue: TriageQueue, coordinator: Coordinator, started_s: float
) -> EventHandler:
    search, before = triage_queue.search, config.opening.status
    search.earlier_execs = before.execs - sum(each.execs for each in before.workers[1:])
    clock = CampaignClock(before, started_s, search.engine, coordinator.execs, config.builds.waits)
    folders = WorkerFolders(search.options.out, config.worker.invocation)
    harmless = [*config.worker.tokens, *map(os.fsencode, decoys().values())]
    return EventHandler(
        search=search,
        coordinator=coordinator,
        tracker=triage_queue.tracker,
        triage_queue=triage_queue,
        folders=folders,
        status_writer=StatusWriter(search, folders, clock),
        corpus_sync=CorpusSync(search.options, search.listener),
        clock=clock,
        input_filter=InputFilter(config.worker.executables.fuzz, harmless, search.warn_once),
    )


def _stopping_rule(options: Options, gate: Gate | None) -> str:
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
