"""Reads and checks all that the user gives a campaign."""

import os
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from leofuzz._build.background import BackgroundBuilds
from leofuzz._campaign.seed_files import list_files
from leofuzz._campaign.seeds import GivenSeeds, Seeds, given_seeds, seeds_of
from leofuzz._cores import usable_cores
from leofuzz._digests import file_digest
from leofuzz._engine.dictionary import read_dictionary
from leofuzz._errors import InputError
from leofuzz._listener import Listener, Silence
from leofuzz._options import DEFAULT_MEMORY_LIMIT_MB, DEFAULT_TIME_LIMIT_MS, Options
from leofuzz._output import folder
from leofuzz._output.corpus_sync import check_corpus
from leofuzz._output.folder import CampaignRecord
from leofuzz._output.status import Status
from leofuzz._output.worker_folder import last_find
from leofuzz._program.arguments import Arguments
from leofuzz._program.containment import landlock_version
from leofuzz._program.invocation import INPUT_MARK, Invocation, names_program
from leofuzz._program.sanitizers import users_sanitizer_options
from leofuzz._program.secret_values import with_marks
from leofuzz._schedule import own_strategy
from leofuzz._schedule.strategies import DEFAULT_STRATEGY, Strategy, find_strategy
from leofuzz._search.worker_config import WorkerConfig
from leofuzz._static.baselines import make_distance_map
from leofuzz._static.plan import PLAN_NAME, Plan, read_plan
from leofuzz._toolchain import llvm

_MOST_JOBS_PER_CORE = 4


@dataclass(frozen=True)
class CampaignConfig:
    build: Path
    toolchain: llvm.Toolchain
    builds: BackgroundBuilds  # none has been started
    worker: WorkerConfig
    strategy: Strategy
    opening: CampaignRecord  # as this command finds the campaign, or a new one
    seeds: Seeds
    known_crashes: Seeds  # they run before the seeds
    needs_check: bool  # no earlier campaign has shown that the program runs this way
    hints: tuple[Sequence[Arguments], ...] = ()  # the readings of each command line in a report

    @property
    def is_job(self) -> bool:
        """Whether BUILD is in OUT, so that `replay` can make what is missing there."""
        return self.build == self.worker.options.out / folder.JOB_BUILD_FOLDER


def check_options(options: Options) -> None:
    """What can be refused before anything is built."""
    cores = usable_cores()
    if options.jobs > _MOST_JOBS_PER_CORE * cores:
        raise InputError(
            f"-j {options.jobs} is over the limit of {_MOST_JOBS_PER_CORE} workers a core. "
            f"Use -j {cores}, which is fastest here."
        )
    if options.ray_workers and not options.ray:
        raise InputError("--ray-workers needs a cluster. Give --ray ADDRESS, or use -j.")
    for path in options.allow_write:
        if not path.exists():
            raise InputError(f"{path} does not exist. Make it, or give --allow-write its folder.")
    for corpus in options.corpora:
        check_corpus(corpus, options.out)
    landlock_version()


def _call_of(
    given: Sequence[str] | None, plan: Plan, before: Invocation, listener: Listener
) -> tuple[str, str, tuple[str, ...]]:
    """The working folder, argv[0] and the arguments. A resume without ARGS keeps all three."""
    program = Path(plan.origin).with_name(plan.name)
    if given is None:
        found = before.as_found_now(listener)
        keeps_path = found.name == plan.name and Path(found.path).is_file()
        path = found.path if keeps_path else str(program)
        return found.folder or str(Path.cwd()), path, found.arguments
    if given and names_program(given[0], program):
        listener.note(f"Taking {given[0]} for the program's name; the build's executable is run.")
        if os.access(given[0], os.X_OK):  # perhaps by another name, or installed beside its data
            program = Path(given[0]).absolute()
        given = given[1:]
    return str(Path.cwd()), str(program), tuple(given)


def invocation_of(
    options: Options, plan: Plan, earlier: CampaignRecord | None, listener: Listener
) -> Invocation:
    default = Invocation("", (), "input", DEFAULT_MEMORY_LIMIT_MB, DEFAULT_TIME_LIMIT_MS, {})
    before = earlier.invocation if earlier else default
    given = options.arguments
    working_folder, program, arguments = _call_of(given, plan, before, listener)
    if plan.is_harness:  # as the user's own libFuzzer build takes an input
        arguments = (*(argument for argument in arguments if argument != INPUT_MARK), INPUT_MARK)
    allowed = before if given is None else default  # what is allowed goes with the arguments
    writable = (*allowed.writable, *(str(path.absolute()) for path in options.allow_write))
    return Invocation(
        name=plan.name,
        arguments=arguments,
        input_name=f"input.{options.extension}" if options.extension else before.input_name,
        memory_limit_mb=options.memory_limit_mb or before.memory_limit_mb,
        time_limit_ms=options.time_limit_ms or before.time_limit_ms,
        sanitizer_options=users_sanitizer_options(listener),
        writable=tuple(dict.fromkeys(writable)),
        allows_tcp=options.allow_tcp or allowed.allows_tcp,
        tolerated_checks=plan.tolerated_checks,
        wants_unsigned_overflow=plan.wants_unsigned_overflow,
        folder=working_folder,
        path=program,
    )


def _strategy_name(options: Options, earlier: CampaignRecord | None) -> str:
    if not options.strategy and earlier and own_strategy.is_own(earlier.status.strategy):
        raise InputError(
            f"this campaign used the strategy in {earlier.status.strategy}, and LeoFuzz runs no "
            "file that the command does not name. Give --strategy again."
        )
    return options.strategy or (earlier.status.strategy if earlier else DEFAULT_STRATEGY)


def _opening(
    build: Path,
    options: Options,
    plan: Plan,
    earlier: CampaignRecord | None,
    invocation: Invocation,
    symbolizer: Path,
) -> CampaignRecord:
    random_seed = secrets.randbits(32) if options.random_seed is None else options.random_seed
    status = earlier.status if earlier else Status()
    # After a kill, the last inputs saved are newer than the record.
    found_s, found_at = last_find(options.out / folder.WORKER_FOLDER)
    plan_digest = file_digest(build / PLAN_NAME)
    same_program = earlier and earlier.bitcode_digest == plan.bitcode_digest
    same_plan = earlier and same_program and earlier.plan_digest == plan_digest
    searched = earlier if earlier and earlier.invocation.arguments == invocation.arguments else None
    sets = searched.argument_sets if searched else ()
    if not same_plan:
        sets = tuple(
            replace(s, is_unusable=False, passed="", visited="", rounds=None) for s in sets
        )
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
            args=invocation.arguments,
        ),
        reaches=earlier.reaches if earlier else {},
        stage=earlier.stage if earlier else None,
        visited=earlier.visited if earlier and same_plan else "",
        rounds=earlier.rounds if earlier and same_plan else None,
        plan_digest=plan_digest,
        checked_secrets=earlier.checked_secrets if earlier else (),
        argument_sets=sets,
    )


def _other_seeds(options: Options) -> Seeds:
    listed = [seed for path in filter(Path.is_dir, options.corpora) for seed in list_files(path)]
    return seeds_of(listed, options, Silence()).or_built_in()


def with_defaults(options: Options, given: GivenSeeds) -> Options:
    """A campaign that is resumed keeps its extension. The arguments are as they are stored."""
    is_new = not (options.out / folder.RECORD_NAME).exists()
    return replace(
        options,
        extension=options.extension or (given.extension if is_new else None),
        arguments=options.arguments and tuple(map(with_marks, options.arguments)),
    )


def _warn_of_changes(
    build: Path, out: Path, plan: Plan, earlier: CampaignRecord | None, listener: Listener
) -> None:
    parts = plan.joined_from or {plan.origin: plan.bitcode_digest}
    changed = (p for p, was in parts.items() if Path(p).is_file() and file_digest(Path(p)) != was)
    if path := next(changed, None):
        listener.warn(
            f"{path} has changed since {build} was made. This campaign fuzzes the "
            "old version; run `leofuzz static` again for the new one."
        )
    if earlier and earlier.invocation.name != plan.name:
        listener.warn(
            f"{out} holds a campaign on {earlier.invocation.name}, which goes on with "
            f"{plan.name}. For a campaign of its own, choose another -o."
        )


def random_seed_after(status: Status) -> int:
    """A resumed campaign must not repeat the mutations that it has made."""
    return status.random_seed + (status.execs << 32)


def has_no_arguments(options: Options, plan: Plan) -> bool:
    """Neither from the user nor from an earlier command, so LeoFuzz may give the program a file."""
    is_open = options.arguments is None and not options.fixed_args and not plan.is_harness
    return is_open and not (options.out / folder.RECORD_NAME).exists()


def with_arguments(config: CampaignConfig, arguments: Arguments) -> CampaignConfig:
    """As if they were the user's."""
    invocation = config.worker.invocation.with_arguments(arguments)
    status = replace(config.opening.status, args=arguments)
    return replace(
        config,
        worker=replace(config.worker, invocation=invocation),
        opening=replace(config.opening, invocation=invocation, status=status),
    )


def read_config(
    build: Path, options: Options, listener: Listener, given: GivenSeeds | None = None
) -> CampaignConfig:
    """A job gives the seeds that it has listed."""
    given = given or given_seeds(options, listener)
    options = with_defaults(options, given)
    plan, earlier = read_plan(build), folder.earlier_campaign(options.out)
    name = _strategy_name(options, earlier)
    strategy = find_strategy(name, options)
    has_queue = any((options.out / folder.WORKER_FOLDER / "queue").glob("id:*"))
    seeds = given.seeds if given.seeds or has_queue else _other_seeds(options)
    tokens = [token for path in options.dictionaries for token in read_dictionary(path, listener)]
    invocation = invocation_of(options, plan, earlier, listener)
    _warn_of_changes(build, options.out, plan, earlier, listener)
    toolchain = llvm.choose(plan.llvm_major)
    place = (build, plan, toolchain, listener)
    distance_map = (
        make_distance_map(*place, strategy.distance, strategy.prunes) if strategy.distance else None
    )
    builds = BackgroundBuilds(*place, distance_map)
    opening = _opening(build, options, plan, earlier, invocation, toolchain.tool("llvm-symbolizer"))
    is_proven = has_queue and earlier and earlier.invocation.arguments == invocation.arguments
    worker = WorkerConfig(
        options,
        plan,
        name,
        distance_map,
        builds.executables,
        invocation,
        tuple(tokens),
        random_seed_after(opening.status),
    )
    return CampaignConfig(
        build,
        toolchain,
        builds,
        worker,
        strategy,
        opening,
        seeds,
        given.crashes,
        needs_check=not is_proven,
    )
