"""`leofuzz fuzz`: puts a campaign together, and runs it."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from leofuzz._campaign.campaign import Budget, Campaign
from leofuzz._campaign.config import CampaignConfig, check_options, read_config
from leofuzz._campaign.needed_secrets import with_needed_secrets
from leofuzz._campaign.opening import Opening
from leofuzz._campaign.pending_builds import PendingBuilds
from leofuzz._campaign.seeds import GivenSeeds
from leofuzz._campaign.turns import Turns, join_cluster, worker_for
from leofuzz._cores import describe_cores, usable_cores
from leofuzz._engine.interrupts import catching_interrupts
from leofuzz._errors import InputError, ToolError
from leofuzz._files import reserving
from leofuzz._listener import Listener
from leofuzz._locks import locked
from leofuzz._options import Options, Until
from leofuzz._output import folder
from leofuzz._output.status import DISK_FULL, NEEDS_SECRET, Status
from leofuzz._program.arguments import Arguments
from leofuzz._program.scratch import scratch_space
from leofuzz._program.secret_values import decoys
from leofuzz._static.plan import read_plan
from leofuzz._triage.gate import Gate
from leofuzz._triage.reproducer import Reproducer
from leofuzz._triage.script import reproduce_script
from leofuzz._triage.symbolizer import Symbolizer
from leofuzz._triage.triage import Triage
from leofuzz._workers.core_choice import on_a_free_core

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
    hints: Sequence[Sequence[Arguments]] = (),
) -> Ending:
    """`hints` has the readings of each command line in a report."""
    with _open_turns(build, options, listener, show, gate, seeds, hints) as turns:
        status, rest = turns.config.opening.status, options
        while status.stop_reason is None:
            with turns.next() as campaign:
                started_s = campaign.handler.clock.started_s
                budget = Budget(rest.execs, rest.time_s and started_s + rest.time_s)
                loading_s = rest.time_s and max(rest.time_s, seeds.loading_s if seeds else 0)
                campaign.load(Budget(rest.execs, loading_s and started_s + loading_s))
                status = campaign.finish(campaign.run(budget))
            rest = _with_rest_of_budget(options, turns.config.opening.status, status)
    if status.stop_reason == NEEDS_SECRET:  # a resume gives it to every worker and the solver
        return fuzz(build, rest, listener, show, gate, seeds, hints)
    if status.stop_reason == DISK_FULL:
        raise ToolError(
            f"the disk that holds {options.out} is full. All that was found is stored. Free some "
            "room, and run the same command again."
        )
    return Ending(status, turns.interrupts.signal_number)


def _with_rest_of_budget(options: Options, before: Status, now: Status) -> Options:
    used_s, used_execs = now.elapsed_s - before.elapsed_s, now.execs - before.execs
    return replace(
        options,
        time_s=options.time_s and max(round(options.time_s - used_s, 1), 0.1),
        execs=options.execs and max(options.execs - used_execs, 1),
    )


@contextmanager
def open_campaign(
    build: Path, options: Options, listener: Listener, show: Callable[[Status], None]
) -> Iterator[Campaign]:
    """For its first turn."""
    with _open_turns(build, options, listener, show) as turns, turns.next() as campaign:
        yield campaign


@contextmanager
def _open_turns(
    build: Path,
    options: Options,
    listener: Listener,
    show: Callable[[Status], None],
    gate: Gate | None = None,
    seeds: GivenSeeds | None = None,
    hints: Sequence[Sequence[Arguments]] = (),
) -> Iterator[Turns]:
    """The program is checked before OUT is made, so that a wrong command leaves no folder."""
    started_s, cores = time.monotonic(), os.sched_getaffinity(0)
    check_options(options)
    if options.jobs > (usable := usable_cores()):
        listener.warn(f"-j {options.jobs} is too many for {describe_cores()}. Use -j {usable}.")
    with ExitStack() as stack:
        enter = stack.enter_context
        is_new = _lock_folders(build, options.out, stack)
        config = replace(read_config(build, options, listener, seeds), hints=tuple(hints))
        _start_builds(config, stack)
        pending = PendingBuilds(config := with_needed_secrets(config, listener))
        space = enter(scratch_space())
        symbolizer = enter(closing(Symbolizer(Path(config.opening.symbolizer))))
        called = Opening(pending, space, symbolizer, gate, listener, stack).checked(config)
        config, arguments = called.config, called.arguments
        pools = join_cluster(worker_for(config, arguments.current), pending, listener, stack)
        enter(on_a_free_core())
        if is_new:
            _make_out(options.out, stack)
        triage = _open_triage(config, pending, called.health.reproducer, gate)
        if gate:  # checking seeds that hang, and earlier findings, must leave it time to judge
            started_s = time.monotonic()
        is_disk_full, interrupts = enter(reserving(options.out)), enter(catching_interrupts())
        verb = "Resuming" if config.opening.status.execs else "Fuzzing"
        name = config.worker.plan.name
        listener.note(f"{verb} {name} in {options.out}. {_stopping_rule(options, gate)}")
        pending.start()
        if options.jobs < usable:
            config.builds.prepare_for_other_targets()
        yield Turns(
            config=config,
            arguments=arguments,
            health=called.health,
            triage=triage,
            pending=pending,
            first_pools=pools,
            cores=cores,
            space=space,
            interrupts=interrupts,
            is_disk_full=is_disk_full,
            listener=listener,
            show=show,
            started_s=started_s,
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
