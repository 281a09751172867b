"""`repro` on other tools' reports of real uninitialised reads and overflows."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks.builds import BITCODE
from benchmarks.commands import Command
from benchmarks.errors import BenchmarkError
from benchmarks.hard.programs import INDENT, JQ, UNZIP, YASM
from benchmarks.jobs.oracles.tools import MEMORY, OVERFLOW, VALGRIND, Tool
from benchmarks.jobs.running import Cases, Row, run_job
from benchmarks.leofuzz_driver import read_status
from benchmarks.prepare import prepare
from benchmarks.programs import SFCONVERT, STB_IMAGE
from benchmarks.recipes import Program
from benchmarks.workspace import Workspace

_REPRO_S = 60
_TRIALS = 3
_REPORTS = Path(__file__).resolve().with_name("reports")


@dataclass(frozen=True)
class Bug:
    program: Program
    line: str
    tool: Tool  # It wrote the report, and judges the input.

    @property
    def report(self) -> Path:
        return _REPORTS / self.program.name / f"{self.line.replace(':', '-')}.txt"


BUGS = (
    Bug(UNZIP, "process.c:1916", VALGRIND),
    Bug(INDENT, "output.c:917", MEMORY),
    Bug(SFCONVERT, "sfconvert.c:327", OVERFLOW),  # CVE-2017-6838
    Bug(SFCONVERT, "MSADPCM.cpp:115", OVERFLOW),  # CVE-2017-6839
    Bug(YASM, "elf-objfmt.c:634", MEMORY),
    Bug(STB_IMAGE, "stb_image.h:7055", MEMORY),  # CVE-2023-45663
    Bug(JQ, "jv.c:245", OVERFLOW),  # CVE-2024-23337
    Bug(UNZIP, "process.c:1736", VALGRIND),
)


def _repro(space: Workspace, bug: Bug, trial: int) -> Row:
    if any(bug.line in bug.tool.faults(space, seed) for seed in space.seeds.iterdir()):
        raise BenchmarkError(f"a seed in {space.seeds} shows {bug.line}. Choose another bug.")
    name = f"oracle-{bug.report.stem}-{trial}"
    command: Command = ("repro", space.bitcode, "--report", bug.report, "--fixed-args")
    row, out = run_job(space, name, command, _REPRO_S, trial)
    status = read_status(out)
    matches = {target["match"] for target in status["targets"]}
    found = next((each for each in status["findings"] if each["id"] in matches), None)
    return row | {
        "executions": status["execs"],
        "found after, s": found and round(found["found_s"], 1),
        "tool": bug.tool.name,
        "it confirms": found and bug.line in bug.tool.faults(space, out / found["input"]),
    }


def cases(work: Path) -> Cases:
    return {
        f"{bug.program.name} {bug.line} {trial}": partial(_repro, space, bug, trial)
        for bug in BUGS
        for space in prepare([Workspace(work, bug.program)], [BITCODE, bug.tool.build])
        for trial in range(1, _TRIALS + 1)
    }
