"""Checks, before a campaign starts, that the program can be fuzzed the way it is called."""

from collections.abc import Sequence
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path

from leofuzz._campaign.seeds import Seeds
from leofuzz._engine.engine import Engine
from leofuzz._engine.events import ExitKind
from leofuzz._engine.settings import EngineSettings
from leofuzz._errors import InputError, ToolError
from leofuzz._program.fresh import FreshRun, FreshRunner
from leofuzz._program.invocation import TestCase
from leofuzz._search.worker_config import WorkerConfig
from leofuzz._triage.attribution import Attributor
from leofuzz._triage.crash import LookUp, read_crash

_MOST_SEEDS_GLANCED_AT = 2
_ALL_FUEL = 2**62
_MOST_SURVIVORS_ASKED = 8
_MOST_HANGS_AWAITED = 2  # the engine, with its tighter limit, is quicker to go through the rest
_MOST_DEATHS_TOLD = 3
_LOADER_FAILURE = 127
# For a program that looks at the file's size first, and opens it only if that suits.
_OTHER_SIZES = (1, 64, 4096, 1 << 16)


class NoSurvivor(InputError):
    pass


def _last_words(run: FreshRun) -> str:
    lines = [line[:200] for line in run.output.strip().splitlines()[-5:]]
    return (
        "".join(["\nThe program printed:", *(f"\n    {line}" for line in lines)]) if lines else ""
    )


def _death(run: FreshRun, look_up: LookUp, attributor: Attributor) -> str | None:
    if crash := read_crash(run, look_up):
        location = attributor.attribute(crash.kind, crash.stack).location
        return crash.kind + (f" at {location}" if location else "")
    if run.status is None:
        return "it does not end in time, or takes too much memory"
    if run.status == _LOADER_FAILURE and "error while loading shared libraries" in run.output:
        return "a library is missing; set LD_LIBRARY_PATH"
    return f"killed by signal {-run.status}" if run.status < 0 else None


def dies_on_every_seed(deaths: Sequence[str], last_words: str = "") -> InputError:
    return NoSurvivor(
        f"the program dies on every seed ({'; '.join(deaths[:_MOST_DEATHS_TOLD])}). Give a seed "
        "that it survives with -i, check its arguments after `--`, or allow it more time with -t, "
        f"memory with -m, or a folder with --allow-write.{last_words}"
    )


def _depends_on(engine: Engine, data: bytes) -> bool:
    """Whether it survives them, and does other work on other bytes of the same length."""
    first = engine.run_once(data, _ALL_FUEL)
    if first.exit_kind is not ExitKind.RAN_WELL:
        return False
    inverted = engine.run_once(bytes(byte ^ 0xFF for byte in data), _ALL_FUEL)
    return inverted != first == engine.run_once(data, _ALL_FUEL)


def is_plainly_healthy(config: WorkerConfig, space: Path, seeds: Seeds) -> bool:
    """By the fuzzing executable alone. If not, `check_program` decides, and says why."""
    space.mkdir()
    settings = EngineSettings(
        config.options,
        config.executables,
        config.invocation,
        space,
        random_seed=0,
        counts_paths=False,
        stop_fd=-1,
    )
    tried = islice(seeds, _MOST_SEEDS_GLANCED_AT)
    with suppress(ToolError), closing(Engine(settings)) as engine:
        return any(_depends_on(engine, seed.data) for seed in tried)
    return False


def check_program(
    runner: FreshRunner, look_up: LookUp, attributor: Attributor, seeds: Seeds
) -> None:
    deaths, survivors, hangs = [], 0, 0
    for seed in seeds:
        if hangs == _MOST_HANGS_AWAITED:
            return
        run = runner.run(seed.case, watch_input=True)
        if death := _death(run, look_up, attributor):
            deaths.append(f"{seed.name}: {death}")
            hangs += run.status is None
        elif run.read_input:
            return
        elif (survivors := survivors + 1) == _MOST_SURVIVORS_ASKED:
            break
    if not survivors:
        raise dies_on_every_seed(deaths, _last_words(run))
    others = (TestCase(b"A" * size) for size in _OTHER_SIZES)
    if any(runner.run(case, watch_input=True).read_input for case in others):
        return
    if runner.invocation.reads_stdin:
        advice = "If it takes a file, put @@ where the file's name goes, as in `-- @@`."
        source = "standard input"
    else:
        advice = "Check its arguments after `--`; leave out @@ if it reads standard input."
        source = "the file that @@ stands for"
    raise InputError(f"the program never reads its input, {source}. {advice}{_last_words(run)}")
