"""`static-cost`: the static phase's time and memory on objdump, here and at another commit."""

import os
import random
import re
import shutil
import subprocess
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from benchmarks.builds import BITCODE, JUDGE, Build
from benchmarks.checkouts import WORKING_TREE, Checkout, checkout_at
from benchmarks.commands import Command, clean_environment, failure, output_of, require
from benchmarks.generated import puzzle_space
from benchmarks.markdown import table
from benchmarks.prepare import prepare
from benchmarks.programs import OBJDUMP
from benchmarks.result_file import ResultFile
from benchmarks.workspace import Workspace

_TARGETS = 1000
_FOLDERS = ("bfd", "opcodes", "binutils")
_SAMPLED_ADDRESSES = 50_000


@dataclass(frozen=True)
class StaticCost:
    analysis_s: float  # until the targets' sequences are printed
    total_s: float  # with every executable
    peak_mb: int  # of the largest process, compilers included
    progress_lines: int

    @property
    def cells(self) -> dict[str, str]:
        return {
            "analysis, s": f"{self.analysis_s:.1f}",
            "all of `static`, with every executable, s": f"{self.total_s:.1f}",
            "largest process, MB": f"{self.peak_mb:,}",
        }


def random_lines(space: Workspace, build: Build, count: int) -> list[str]:
    """The lines at random addresses of a build, a third from each folder."""
    program = space.tree(Path(build.product)) / space.program.recipe.executable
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


def time_static(space: Workspace, lines: Sequence[str]) -> StaticCost:
    """Without the store of builds, which would spare a second command most of its work."""
    count = len(lines)
    folder, targets = space.root / f"build-{count}", space.root / f"targets-{count}.txt"
    shutil.rmtree(folder, ignore_errors=True)
    targets.write_text("\n".join(lines) + "\n")
    command: Command = (space.command(), "static", space.bitcode, "--targets", targets)
    log, analysis_s, started_s = space.log(f"static-{count}"), 0.0, time.monotonic()
    process = subprocess.Popen(
        [*command, "-o", folder],
        env=clean_environment({"LEOFUZZ_STORE_MB": "0"}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    with log.open("w") as file:
        for line in process.stdout or ():
            if line.startswith(tuple(lines)):  # Targets that are alike share a row.
                analysis_s = time.monotonic() - started_s
            file.write(line)
    _, status, usage = os.wait4(process.pid, 0)
    total_s = time.monotonic() - started_s
    if status or not analysis_s:
        raise failure(command, "failed", log)
    return StaticCost(
        analysis_s, total_s, usage.ru_maxrss >> 10, log.read_text().count(" s so far)")
    )


def _cost(work: Path, checkout: Checkout) -> StaticCost:
    checkout.install(work)
    puzzle = replace(puzzle_space(work, harness=False, magic=False), checkout=checkout)
    prepare([puzzle, space := Workspace(work, OBJDUMP, checkout)], [BITCODE, JUDGE])
    time_static(puzzle, puzzle.program.targets)  # Compiles the pass, which is done only once.
    return time_static(space, random_lines(space, JUDGE, _TARGETS))


def measure_static_cost(work: Path, results: ResultFile, commit: str) -> str:
    def cells(checkout: Checkout) -> dict[str, str]:
        name = f"{len(os.sched_getaffinity(0))}-cores-{checkout.digest}"
        return StaticCost(**results.kept(name, lambda: asdict(_cost(work, checkout)))).cells

    old, new = cells(checkout_at(commit, work)), cells(WORKING_TREE)
    header = (f"objdump, {_TARGETS:,} targets", commit, "the working tree")
    return table(header, ((name, old[name], new[name]) for name in old))
