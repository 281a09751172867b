"""LeoFuzz, driven only through its command line."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from benchmarks.commands import Command, clean_environment, output_of, own_command, run_logged
from benchmarks.errors import BenchmarkError
from benchmarks.judge import judge_script
from benchmarks.results import LeoFuzzDetails, Replay
from benchmarks.trial import (
    MAX_ALLOCATION_MB,
    Campaign,
    CrashingInput,
    Trial,
    memory_folder,
    time_fuzzer,
)
from benchmarks.workspace import Workspace

LEOFUZZ = "leofuzz"


@dataclass(frozen=True)
class _Finding:
    location: str
    confirmed: bool
    crash: CrashingInput


@dataclass(frozen=True)
class _Status:
    execs: int
    python_s: float
    executor: str
    findings: tuple[_Finding, ...]
    solver: dict[str, float]


def analyse(space: Workspace) -> float:
    """Run the static phase from scratch, and return its wall time in seconds."""
    shutil.rmtree(space.leofuzz_build, ignore_errors=True)
    space.log("static").unlink(missing_ok=True)
    options: Command = ("--targets", space.targets, "-o", space.leofuzz_build)
    command: Command = (own_command(LEOFUZZ), "static", space.bitcode, *options)
    return run_logged(command, space.log("static"), space.root, clean_environment({}))


def run_leofuzz(trial: Trial, analysis_s: float) -> Campaign:
    program = trial.space.program
    folders: Command = (trial.space.leofuzz_build, "-i", program.seeds, "-o", trial.out)
    limits = ("-V", str(trial.seconds), "--until", "never", "-m", str(MAX_ALLOCATION_MB))
    options: Command = (*folders, *limits, "-s", str(trial.number))
    command: Command = (own_command(LEOFUZZ), "fuzz", *options, "--", *program.args)
    with memory_folder() as folder:
        wall_s = time_fuzzer(trial, command, folder, {})
    status = _status(trial.out)
    confirmed = [finding for finding in status.findings if finding.confirmed]
    details = LeoFuzzDetails(
        analysis_s=round(analysis_s, 3),
        python_s=status.python_s,
        executor=status.executor,
        unconfirmed=len(status.findings) - len(confirmed),
        replays=tuple(_replay(trial.space, finding) for finding in confirmed),
        solver=status.solver,
    )
    return Campaign(wall_s, status.execs, tuple(finding.crash for finding in confirmed), details)


def _replay(space: Workspace, finding: _Finding) -> Replay:
    script = finding.crash.path.with_name("reproduce.sh")
    return Replay(PurePosixPath(finding.location).name, judge_script(space, script))


def _status(out: Path) -> _Status:
    try:
        status = json.loads(output_of([own_command(LEOFUZZ), "status", out, "--json"]))
        findings = tuple(
            _Finding(
                finding["location"] or "unknown",
                finding["confirmed"],
                CrashingInput(out / finding["input"], finding["found_s"]),
            )
            for finding in status["findings"]
        )
        solved = sum(finding["origin"] == "solver" for finding in status["findings"])
        solver = {**status["solver"], "findings": solved}
        return _Status(status["execs"], status["python_s"], status["executor"], findings, solver)
    except (ValueError, KeyError, TypeError) as error:
        raise BenchmarkError(
            f"`leofuzz status {out} --json` gave no usable answer ({error!r}). "
            "Run it yourself, and check that LeoFuzz was installed from this checkout."
        ) from error
