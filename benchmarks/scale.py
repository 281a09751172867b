"""`scale`: how the static phase and the campaign bear a large program and many targets."""

import os
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from benchmarks.builds import BITCODE, Build, compile_tree
from benchmarks.commands import (
    Command,
    clean_environment,
    own_command,
    require,
    run_logged,
)
from benchmarks.leofuzz_driver import read_status
from benchmarks.machine import describe_machine
from benchmarks.markdown import spread, table
from benchmarks.prepare import prepare
from benchmarks.programs import OBJDUMP
from benchmarks.result_file import ResultFile
from benchmarks.static_cost import StaticCost, random_lines, time_static
from benchmarks.variants import LEOFUZZ
from benchmarks.workspace import Workspace

TARGET_COUNTS = (100, 1000)
# It steers towards no target, so the targets decide its speed only through their own cost.
_UNDIRECTED = "afl"
# The project's own flags, and the sanitizer.
_PLAIN = Build("plain", "clang-19", "clang++-19", "clang-19", "-g -O2 -fsanitize=address")
_SEED_SOURCE = "struct point { int x, y; }; int sum(struct point *p) { return p->x + p->y; }\n"


@dataclass(frozen=True)
class _Campaign:
    execs_per_s: float
    executor: str
    reachable: int
    reached: int


def _plain_s(space: Workspace) -> float:
    """The subfolders' configure scripts are left out."""
    steps = zip(space.program.recipe.makes, compile_tree(space, _PLAIN), strict=True)
    return sum(time_s for make, time_s in steps if not make[0].startswith("configure-"))


def _campaign(space: Workspace, strategy: str, count: int, trial: int, seconds: int) -> _Campaign:
    label, leofuzz = f"{strategy}-{count}-{trial}", own_command(LEOFUZZ)
    out = space.campaign(label)
    shutil.rmtree(out, ignore_errors=True)
    folders: Command = (space.root / f"build-{count}", "-i", space.root / "seeds", "-o", out)
    options = ("-V", str(seconds), "--until", "never", "-s", str(trial), "--strategy", strategy)
    command: Command = (leofuzz, "fuzz", *folders, *options, "--", *space.program.args)
    wall_s = run_logged(command, space.log(label), space.root, clean_environment({}))
    status = read_status(out)
    states = [target["state"] for target in status["targets"]]
    reached = states.count("reached") + states.count("triggered")
    return _Campaign(
        status["execs"] / wall_s, status["executor"], reached + states.count("pending"), reached
    )


def _prepare(space: Workspace) -> None:
    prepare([space], [BITCODE])
    (space.root / "seeds").mkdir(exist_ok=True)
    (space.root / "seed.c").write_text(_SEED_SOURCE)
    compiler = require("clang-19", "clang-19")
    flags = ("-g", "-O1", "-fdebug-compilation-dir=.", "-c", "seed.c", "-o", "seeds/small.o")
    run_logged([compiler, *flags], space.log("seed"), space.root)


def measure_scale(work: Path, results: ResultFile, trials: int, seconds: int) -> str:
    space = Workspace(work, OBJDUMP)
    _prepare(space)
    results.kept("machine", lambda: asdict(describe_machine(len(TARGET_COUNTS))))
    plain_s = results.kept("plain", lambda: _plain_s(space))

    def static_of(count: int) -> StaticCost:
        def measure() -> object:
            return asdict(time_static(space, random_lines(space, _PLAIN, count)))

        return StaticCost(**results.kept(f"static-{count}", measure))

    def campaign_of(strategy: str, trial: int, count: int) -> _Campaign:
        name = f"{strategy}-{count}-{seconds}s-{trial}"
        run = partial(_campaign, space, strategy, count, trial, seconds)
        return _Campaign(**results.kept(name, lambda: asdict(run())))

    def campaigns_by_count(strategy: str) -> list[tuple[_Campaign, ...]]:
        with ThreadPoolExecutor(min(len(TARGET_COUNTS), len(os.sched_getaffinity(0)))) as pool:
            pairs = [
                list(pool.map(partial(campaign_of, strategy, trial), TARGET_COUNTS))
                for trial in range(1, trials + 1)
            ]
        return list(zip(*pairs, strict=True))

    statics = list(map(static_of, TARGET_COUNTS))
    columns = list(map(_column, statics, *map(campaigns_by_count, (LEOFUZZ, _UNDIRECTED))))
    rows = [(name, *(column[name] for column in columns)) for name in columns[0]]
    header = ("objdump", *(f"{count:,} targets" for count in TARGET_COUNTS))
    return f"{table(header, rows)}\n\nA plain AddressSanitizer `make -j1` takes {plain_s:.1f} s."


def _column(
    static: StaticCost, campaigns: Sequence[_Campaign], undirected: Sequence[_Campaign]
) -> dict[str, str]:
    return {
        **static.cells,
        "lines of progress meanwhile": str(static.progress_lines),
        "executions/s": spread([each.execs_per_s for each in campaigns], ",.0f"),
        "executions/s, undirected": spread([each.execs_per_s for each in undirected], ",.0f"),
        "executor": ", ".join(dict.fromkeys(each.executor for each in campaigns)),
        "targets that resolve and are reachable": spread([c.reachable for c in campaigns], ".0f"),
        "targets reached": spread([each.reached for each in campaigns], ".0f"),
    }
