"""`scale`: how the static phase and the campaign bear a large program and many targets."""

import os
import random
import re
import shutil
import subprocess
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from benchmarks.builds import BITCODE, Build, compile_tree
from benchmarks.commands import (
    Command,
    clean_environment,
    failure,
    output_of,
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
from benchmarks.variants import LEOFUZZ
from benchmarks.workspace import Workspace

TARGET_COUNTS = (100, 1000)
# It steers towards no target, so the targets decide its speed only through their own cost.
_UNDIRECTED = "afl"
_FOLDERS = ("bfd", "opcodes", "binutils")
_SAMPLED_ADDRESSES = 50_000
# The project's own flags, and the sanitizer.
_PLAIN = Build("plain", "clang-19", "clang++-19", "clang-19", "-g -O2 -fsanitize=address")
_SEED_SOURCE = "struct point { int x, y; }; int sum(struct point *p) { return p->x + p->y; }\n"


@dataclass(frozen=True)
class _Static:
    analysis_s: float  # until the targets' sequences are printed
    total_s: float  # with every executable
    peak_mb: int  # of the largest process, compilers included
    progress_lines: int


@dataclass(frozen=True)
class _Campaign:
    execs_per_s: float
    executor: str
    reachable: int
    reached: int


def _targets(space: Workspace, count: int) -> list[str]:
    """The lines at random addresses of the plain build, a third from each folder."""
    program = space.tree(Path(_PLAIN.product)) / space.program.recipe.executable
    sections = output_of([require("llvm-size-19", "llvm-19"), "-A", "-d", program])
    size, start = map(int, re.findall(r"(?m)^\.text +(\d+) +(\d+)", sections)[0])
    addresses = random.Random(1).choices(range(start, start + size), k=_SAMPLED_ADDRESSES)
    places = subprocess.run(
        [
            require("llvm-symbolizer-19", "llvm-19"),
            "--functions=none",
            "--no-inlines",
            "-e",
            program,
        ],
        input="\n".join(map(hex, addresses)),
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    places = places.replace("/./", "/")
    lines = (re.findall(rf"/({folder}/[\w-]+\.c:[1-9]\d*)", places) for folder in _FOLDERS)
    rounds = zip(*map(dict.fromkeys, lines), strict=False)
    return [line for each in rounds for line in each][:count]


def _plain_s(space: Workspace) -> float:
    """The subfolders' configure scripts are left out."""
    steps = zip(space.program.recipe.makes, compile_tree(space, _PLAIN), strict=True)
    return sum(time_s for make, time_s in steps if not make[0].startswith("configure-"))


def _static(space: Workspace, count: int) -> _Static:
    folder, targets = space.root / f"build-{count}", space.root / f"targets-{count}.txt"
    shutil.rmtree(folder, ignore_errors=True)
    lines = _targets(space, count)
    targets.write_text("\n".join(lines) + "\n")
    command: Command = (own_command(LEOFUZZ), "static", space.bitcode, "--targets", targets)
    log, analysis_s, started_s = space.log(f"static-{count}"), 0.0, time.monotonic()
    process = subprocess.Popen(
        [*command, "-o", folder],
        env=clean_environment({}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    with log.open("w") as file:
        for line in process.stdout or ():
            if line.startswith(f"{lines[-1]} "):
                analysis_s = time.monotonic() - started_s
            file.write(line)
    _, status, usage = os.wait4(process.pid, 0)
    total_s = time.monotonic() - started_s
    if status or not analysis_s:
        raise failure(command, "failed", log)
    return _Static(analysis_s, total_s, usage.ru_maxrss >> 10, log.read_text().count(" s so far)"))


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

    def static_of(count: int) -> _Static:
        return _Static(**results.kept(f"static-{count}", lambda: asdict(_static(space, count))))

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
    static: _Static, campaigns: Sequence[_Campaign], undirected: Sequence[_Campaign]
) -> dict[str, str]:
    return {
        "analysis, s": f"{static.analysis_s:.1f}",
        "all of `static`, with every executable, s": f"{static.total_s:.1f}",
        "largest process, MB": f"{static.peak_mb:,}",
        "lines of progress meanwhile": str(static.progress_lines),
        "executions/s": spread([each.execs_per_s for each in campaigns], ",.0f"),
        "executions/s, undirected": spread([each.execs_per_s for each in undirected], ",.0f"),
        "executor": ", ".join(dict.fromkeys(each.executor for each in campaigns)),
        "targets that resolve and are reachable": spread([c.reachable for c in campaigns], ".0f"),
        "targets reached": spread([each.reached for each in campaigns], ".0f"),
    }
