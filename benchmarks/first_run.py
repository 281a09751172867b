"""How long `leofuzz repro` takes from its start to its first run, as a first job and as a second.

    python -m benchmarks.first_run OLD/bin/leofuzz NEW/bin/leofuzz

The clock stops at the line "Fuzzing ...", which comes just before the seeds are run. A trial
empties the store of builds, gives a job one crash and 15 s, and then gives another the next crash.
"""

import argparse
import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from benchmarks.builds import BITCODE
from benchmarks.commands import clean_environment, own_command
from benchmarks.errors import BenchmarkError
from benchmarks.first_run_programs import STACKS
from benchmarks.markdown import spread, table
from benchmarks.prepare import prepare
from benchmarks.result_file import ResultFile
from benchmarks.workspace import Workspace

_FUZZING_S = {"first": 15, "second": 0.1}  # a job goes on building while it fuzzes


def _report(stack: str) -> str:
    frames = (f"    #{n} 0x{n + 1:x} in {frame}\n" for n, frame in enumerate(stack.split(", ")))
    return "==1==ERROR: AddressSanitizer: heap-buffer-overflow on address 0x1\n" + "".join(frames)


def _cache(space: Workspace) -> Path:
    return space.work / "first-run-cache"


def _time_to_first_run(leofuzz: Path, space: Workspace, stack: str, fuzzes_s: float) -> float:
    out, report = space.campaign("first-run"), space.root / "first-run.txt"
    shutil.rmtree(out, ignore_errors=True)
    report.write_text(_report(stack))
    options = ["--report", report, "-i", space.seeds, "-o", out, "-V", fuzzes_s]
    options += ["--until", "never"]
    settings = {
        "XDG_CACHE_HOME": str(_cache(space)),
        "PYTHONPYCACHEPREFIX": str(_cache(space) / "python"),  # an editable install may have none
        "PYTHONUNBUFFERED": "1",
    }
    started_s = time.monotonic()
    with subprocess.Popen(
        [leofuzz, "repro", space.bitcode, *map(str, options), "--", *space.program.args],
        env=clean_environment(settings),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as job:
        lines = [(time.monotonic() - started_s, line) for line in job.stdout or ()]
    for took_s, line in lines:
        if line.startswith("Fuzzing "):
            return took_s
    raise BenchmarkError(f"{leofuzz} did not get to fuzz:\n{''.join(line for _, line in lines)}")


def _trial(leofuzz: Path, space: Workspace, number: int) -> list[float]:
    shutil.rmtree(_cache(space) / "leofuzz" / "store", ignore_errors=True)
    stacks = STACKS[space.program]
    return [
        round(_time_to_first_run(leofuzz, space, stacks[(number + job) % len(stacks)], fuzzes_s), 2)
        for job, fuzzes_s in enumerate(_FUZZING_S.values())
    ]


def _rows(
    commands: list[Path], space: Workspace, trials: int, results: ResultFile
) -> list[tuple[str, ...]]:
    """The commands take turns, so that a change in the machine's load hits all alike."""

    def take_turns(number: int) -> list[list[float]]:
        return [_trial(each, space, number) for each in commands]

    name = space.program.name
    times = [results.kept(f"{name} {n + 1}", partial(take_turns, n)) for n in range(trials)]
    rows = []
    for job, which in enumerate(_FUZZING_S):
        columns = [[trial[index][job] for trial in times] for index in range(len(commands))]
        ratios = [old / new for old, new in zip(columns[0], columns[-1], strict=True)]
        cells = (spread(values, ".2f") for values in (*columns, ratios))
        rows.append((name, which, *cells))
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("commands", nargs="*", type=Path, help="default: the installed leofuzz")
    parser.add_argument("--work", type=Path, default=Path(__file__).parent / "work")
    parser.add_argument("--results", type=Path, help="default: WORK/results")
    parser.add_argument("--trials", type=int, default=4, help="4 give each crash its turn")
    parser.add_argument("--program", choices=[program.name for program in STACKS])
    args = parser.parse_args()
    commands = [path.absolute() for path in args.commands or [Path(own_command("leofuzz"))]]
    chosen = (program for program in STACKS if args.program in (None, program.name))
    spaces = prepare([Workspace(args.work.resolve(), program) for program in chosen], [BITCODE])
    for command in commands:  # compiles the pass and the runtime, which is done once
        _time_to_first_run(command, spaces[0], STACKS[spaces[0].program][0], _FUZZING_S["second"])
    results = ResultFile(args.results or args.work / "results", "first-run")
    rows = [row for space in spaces for row in _rows(commands, space, args.trials, results)]
    print(table(("program", "job", *(f"{each}, s" for each in commands), "first / last"), rows))


if __name__ == "__main__":
    try:
        main()
    except BenchmarkError as error:
        sys.exit(f"first_run: {error}")
