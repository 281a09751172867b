"""Checks, before a campaign starts, that the program can be fuzzed the way it is called."""

from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from leofuzz._campaign.failed_calls import failed_calls
from leofuzz._campaign.seeds import Seeds
from leofuzz._engine.engine import Engine
from leofuzz._engine.events import ExitKind
from leofuzz._engine.settings import EngineSettings
from leofuzz._errors import InputError, ToolError
from leofuzz._program.fresh import FreshRun
from leofuzz._program.invocation import INPUT_MARK, TestCase
from leofuzz._program.secret_values import starred
from leofuzz._search.worker_config import WorkerConfig
from leofuzz._toolchain.llvm import Toolchain
from leofuzz._triage.attribution import Attributor
from leofuzz._triage.crash import LookUp, read_crash
from leofuzz._triage.reproducer import Reproducer

_MOST_SEEDS_GLANCED_AT = 2
ALL_FUEL = 2**62
_MOST_SURVIVORS_ASKED = 8
_MOST_HANGS_AWAITED = 2  # the engine, with its tighter limit, is quicker to go through the rest
_MOST_DEATHS_TOLD = 3
_LOADER_FAILURE = 127
# For a program that looks at the file's size first, and opens it only if that suits.
_OTHER_SIZES = (1, 64, 4096, 1 << 16)


class NoSurvivor(InputError):
    pass


class NeverReads(InputError):
    pass


def _death(run: FreshRun, look_up: LookUp, attributor: Attributor) -> str | None:
    if crash := read_crash(run, look_up):
        location = attributor.attribute(crash.kind, crash.stack).location
        return crash.kind + (f" at {location}" if location else "")
    if run.status is None:
        return "it does not end in time, or takes too much memory"
    if run.status == _LOADER_FAILURE and "error while loading shared libraries" in run.output:
        return "a library is missing; set LD_LIBRARY_PATH"
    return f"killed by signal {-run.status}" if run.status < 0 else None


def _depends_on(engine: Engine, data: bytes) -> bool:
    """Whether it survives them, and does other work on other bytes of the same length."""
    first = engine.run_once(data, ALL_FUEL)
    if first.exit_kind is not ExitKind.RAN_WELL:
        return False
    inverted = engine.run_once(bytes(byte ^ 0xFF for byte in data), ALL_FUEL)
    return inverted != first == engine.run_once(data, ALL_FUEL)


def trial_settings(config: WorkerConfig, space: Path) -> EngineSettings:
    """For runs of the fuzzing executable before the campaign."""
    return EngineSettings(
        config.options,
        config.executables,
        config.invocation,
        space,
        random_seed=0,
        counts_paths=False,
        stop_fd=-1,
    )


def is_plainly_healthy(config: WorkerConfig, space: Path, seeds: Seeds) -> bool:
    """By the fuzzing executable alone. If not, `HealthCheck` decides, and says why."""
    space.mkdir()
    with suppress(ToolError), closing(Engine(trial_settings(config, space))) as engine:
        return any(_depends_on(engine, each.data) for each in islice(seeds, _MOST_SEEDS_GLANCED_AT))
    return False


def _listed(heading: str, lines: Sequence[str]) -> str:
    return "".join([f"\n{heading}", *(f"\n    {line}" for line in lines)]) if lines else ""


@dataclass(frozen=True)
class HealthCheck:
    reproducer: Reproducer
    toolchain: Toolchain

    def check(self, seeds: Seeds) -> None:
        runner, deaths, hangs = self.reproducer.runner, [], 0
        survivors: list[TestCase] = []
        for seed in seeds:
            if hangs == _MOST_HANGS_AWAITED:
                return
            run = runner.run(seed.case, watch_input=True)
            if death := _death(run, self.reproducer.look_up, self.reproducer.attributor):
                deaths.append(f"{seed.name}: {death}")
                hangs += run.status is None
            elif run.read_input:
                return
            elif len(survivors := [*survivors, seed.case]) == _MOST_SURVIVORS_ASKED:
                break
        if not survivors:
            raise self.dies_on_every_seed(deaths, seeds)
        others = (TestCase(b"A" * size) for size in _OTHER_SIZES)
        if not any(runner.run(case, watch_input=True).read_input for case in others):
            raise self._never_reads(survivors[0])

    def reads(self, seeds: Seeds) -> bool:
        """Whether it turns to its input at all, whatever becomes of it then."""
        cases = (seed.case for seed in islice(seeds, _MOST_SEEDS_GLANCED_AT))
        runner, others = self.reproducer.runner, (TestCase(b"A" * n) for n in _OTHER_SIZES)
        return any(runner.run(case, watch_input=True).read_input for case in (*cases, *others))

    def wants_file(self, seeds: Seeds) -> bool:
        """Of a program that was given no arguments: it reads a file, but not standard input."""
        runner = self.reproducer.runner
        named = replace(runner, invocation=runner.invocation.with_arguments((INPUT_MARK,)))
        with_file = replace(self, reproducer=replace(self.reproducer, runner=named))
        return not self.reads(seeds) and with_file.reads(seeds)

    def dies_on_every_seed(self, deaths: Sequence[str], seeds: Seeds) -> InputError:
        seen = self._seen(next(iter(seeds.or_built_in())).case)
        return NoSurvivor(
            f"the program dies on every seed ({'; '.join(deaths[:_MOST_DEATHS_TOLD])}).{seen}\n"
            "Give a seed that it survives with -i, check its arguments after `--`, or allow it "
            "more time with -t, memory with -m, or a folder with --allow-write."
        )

    def _never_reads(self, case: TestCase) -> InputError:
        invocation = self.reproducer.runner.invocation
        if invocation.reads_stdin:
            advice = "If it takes a file, put @@ where the file's name goes, as in `-- @@`."
            source = "standard input"
        else:
            advice = (
                "Check its arguments after `--`; leave out @@ if it reads standard input, and give "
                f"-e if the name {invocation.input_name} does not suit it."
            )
            source = "the file that @@ stands for"
        return NeverReads(
            f"the program never reads its input, {source}.{self._seen(case)}\n{advice}"
        )

    def _seen(self, case: TestCase) -> str:
        """All that a run shows of the cause."""
        run = self.reproducer.runner.run(case)
        has_exited = run.status is not None and run.status >= 0 and not run.report
        calls = failed_calls(self.reproducer.runner, self.toolchain, case)
        last_words = [line[:200] for line in starred(run.output).strip().splitlines()[-5:]]
        return (
            f" It exits with status {run.status}." * has_exited
            + _listed("These calls failed last:", list(map(starred, calls)))
            + _listed("The program printed:", last_words)
        )
