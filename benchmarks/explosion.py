"""`fedata`: the FEData paper's experiments on AFL, AFLFast and AFLFast+, counted in executions."""

import csv
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.commands import Command, clean_environment, own_command, require, run_logged
from benchmarks.cores import choose_cores, on_cores
from benchmarks.generated import HELLO, generate_fedata
from benchmarks.leofuzz_driver import read_status
from benchmarks.markdown import table
from benchmarks.plots import plot_cycles
from benchmarks.result_file import ResultFile
from benchmarks.survival import Times
from benchmarks.variants import LEOFUZZ

PAPERS_EXECS = 2_200_000  # 12 hours at about 50 a second.
_STRATEGIES = ("afl", "aflfast", "aflfast+")
_AS_AFL = ("--deterministic", "--no-compare", "--no-tokens")


@dataclass(frozen=True)
class _Subject:
    paths: int
    magic_bytes: int  # 0: no magic value.
    seed: int  # Of the program and of its campaigns.

    @property
    def row(self) -> str:
        return (
            f"a {self.magic_bytes}-byte magic value" if self.magic_bytes else f"{self.paths} paths"
        )


@dataclass(frozen=True)
class _Outcome:
    found_at: int | None  # In executions.
    stop_reason: str
    time_s: float
    cycles: list[list[int]]  # (cycles, executions)


_BY_PATHS = [_Subject(paths, 0, 100 * paths + n) for paths in range(10, 51, 5) for n in range(10)]
_BY_MAGIC = [_Subject(20, length, 10 * length + n) for length in (1, 2, 3) for n in range(5)]
_PLOTTED = _BY_MAGIC[-1]


def _campaign(folder: Path, subject: _Subject, strategy: str, execs: int, log: Path) -> _Outcome:
    out, seeds = folder / strategy, Path(__file__).with_name("seeds") / HELLO
    options: Command = ("-i", seeds, "-o", out, "-E", str(execs), "-s", str(subject.seed))
    command: Command = (own_command(LEOFUZZ), "fuzz", *options, "--strategy", strategy, *_AS_AFL)
    run_logged(command, log, folder, clean_environment({}))
    status, worker = read_status(out), out / "default"
    is_found = status["targets"][0]["state"] == "triggered"
    crashes = (path.name.split("execs:")[1].split(",")[0] for path in worker.glob("crashes/id:*"))
    rows = "".join(path.read_text() for path in worker.glob("cycles.csv")).splitlines()
    cycles = [[int(row["cycles"]), int(row["execs"])] for row in csv.DictReader(rows)]
    found_at = min(map(int, crashes)) if is_found else None
    return _Outcome(found_at, status["stop_reason"], status["elapsed_s"], cycles)


def _measure(subject: _Subject, execs: int, log: Path) -> dict[str, object]:
    options = ["--paths", str(subject.paths), "--seed", str(subject.seed)]
    options += ["--magic", "1", "--magic-bytes", str(subject.magic_bytes)] * bool(
        subject.magic_bytes
    )
    with TemporaryDirectory() as name:
        folder = Path(name)
        generate_fedata(folder, options, log)
        for command in (
            (require("clang-19", "clang-19"), "-g", "-c", "-emit-llvm", "program.c"),
            (
                own_command(LEOFUZZ),
                "static",
                "program.bc",
                "--targets=targets.txt",
                "--no-sanitizer",
            ),
        ):
            run_logged(command, log, folder, clean_environment({}))
        return {each: asdict(_campaign(folder, subject, each, execs, log)) for each in _STRATEGIES}


def _cell(outcomes: Sequence[_Outcome], execs: int) -> str:
    times = Times([each.found_at for each in outcomes], execs)
    exploded = sum(each.stop_reason == "cycle explosion" for each in outcomes)
    middle = times.median_s()
    parts = [f"{len(times.found_s)} of {len(outcomes)}"]
    parts += [] if middle is None else [f"median {middle:,.0f}"]
    return ", ".join(parts + [f"{exploded} exploded"] * bool(exploded))


def measure_explosion(work: Path, results: ResultFile, execs: int, jobs: int) -> str:
    outcomes: dict[_Subject, dict[str, _Outcome]] = {}

    def measure(subject: _Subject) -> None:
        name = f"{execs}-{subject.paths}-{subject.magic_bytes}-{subject.seed}"
        log = work / "logs" / f"fedata-{subject.seed}.log"
        stored = results.kept(name, partial(_measure, subject, execs, log))
        outcomes[subject] = {strategy: _Outcome(**each) for strategy, each in stored.items()}

    subjects = [*_BY_PATHS, *_BY_MAGIC]
    on_cores(choose_cores(jobs), subjects, measure)
    groups: dict[str, list[_Subject]] = {}
    for total, part in (("all by paths", _BY_PATHS), ("all by magic value", _BY_MAGIC)):
        for subject in part:
            groups.setdefault(subject.row, []).append(subject)
        groups[total] = part
    rows = (
        (name, *(_cell([outcomes[s][each] for s in group], execs) for each in _STRATEGIES))
        for name, group in groups.items()
    )
    cycles = {each: outcomes[_PLOTTED][each].cycles for each in _STRATEGIES}
    plot_cycles(cycles, results.report_folder() / "cycles.svg")
    time_s = sum(outcomes[subject][each].time_s for subject in subjects for each in _STRATEGIES)
    return (
        f"{table(('programs', *_STRATEGIES), rows)}\n\nThe campaigns took {time_s:,.0f} s in all."
    )
