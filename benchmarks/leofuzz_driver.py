"""LeoFuzz, driven only through its command line."""

import json
import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

from benchmarks.commands import Command, clean_environment, output_of, own_command, run_logged
from benchmarks.errors import BenchmarkError
from benchmarks.judge import judge_script
from benchmarks.results import LeoFuzzDetails, Replay
from benchmarks.trial import (
    MAX_ALLOCATION_MB,
    Campaign,
    SavedInput,
    Trial,
    memory_folder,
    saved_inputs,
    time_fuzzer,
)
from benchmarks.workspace import Workspace

LEOFUZZ = "leofuzz"


@dataclass(frozen=True)
class Variant:
    options: tuple[str, ...] = ()  # Of `fuzz`.
    static: tuple[str, ...] = ()
    own_analysis: bool = False  # Its first campaign on a build measures distances and compiles.
    target_by_target: bool = False  # A campaign for each, all sharing the trial's time.


_PAPER = ("--strategy", "paper")
BASELINES = {
    **{name: Variant(("--strategy", name)) for name in ("qsym", "lolly", "berry")},
    **{
        name: Variant(("--strategy", name), own_analysis=True)
        for name in ("aflgo", "beacon", "windranger")
    },
}
ABLATIONS = {
    "paper-cfg": Variant(_PAPER, static=("--sequences", "cfg")),
    **{
        f"paper-no-{part}": Variant((*_PAPER, f"--no-{part}"))
        for part in ("mes", "cee", "concolic")
    },
    "paper-single": Variant(_PAPER, target_by_target=True),
}
VARIANTS = {
    LEOFUZZ: Variant(),
    "paper": Variant(_PAPER),
    **BASELINES,
    **ABLATIONS,
    "afl": Variant(("--strategy", "afl")),
}


@dataclass(frozen=True)
class Analysis:
    builds: tuple[Path, ...]
    time_s: float


def _static(space: Workspace, build: Path, targets: Sequence[str], options: Command) -> float:
    shutil.rmtree(build, ignore_errors=True)
    listed = build.with_suffix(".txt")
    listed.parent.mkdir(exist_ok=True)
    listed.write_text("".join(f"{target}\n" for target in targets))
    command: Command = (own_command(LEOFUZZ), "static", space.bitcode, "--targets", listed)
    log, env = space.log("static"), clean_environment({})
    return run_logged([*command, "-o", build, *options], log, space.root, env)


def analyse(space: Workspace, fuzzer: str = LEOFUZZ) -> Analysis:
    """Runs the static phase from scratch, and times it."""
    variant, targets = VARIANTS[fuzzer], space.program.targets
    groups = [(target,) for target in targets] if variant.target_by_target else [targets]
    builds = tuple(space.root / "builds" / f"{fuzzer}-{number}" for number in range(len(groups)))
    time_s = sum(_static(space, *each, variant.static) for each in zip(builds, groups, strict=True))
    if variant.own_analysis:
        with memory_folder() as folder:
            command = _command(space, variant, builds[0], folder / "out", ("-E", "1"))
            time_s += run_logged(command, space.log("static"), folder, clean_environment({}))
    return Analysis(builds, round(time_s, 3))


def _command(
    space: Workspace, variant: Variant, build: Path, out: Path, limits: Command
) -> Command:
    folders: Command = (build, "-i", space.program.seeds, "-o", out)
    options: Command = (*folders, *limits, "-m", str(MAX_ALLOCATION_MB), *variant.options)
    return (own_command(LEOFUZZ), "fuzz", *options, "--", *space.program.args)


def read_status(out: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(output_of([own_command(LEOFUZZ), "status", out, "--json"])))
    except ValueError as error:
        raise BenchmarkError(
            f"`leofuzz status {out} --json` gave no usable answer ({error!r}). "
            "Run it yourself, and check that LeoFuzz was installed from this checkout."
        ) from error


def _one_campaign(trial: Trial, build: Path, out: Path, seconds: float) -> Campaign:
    space, until = trial.space, "triggered" if trial.stops_when_done else "never"
    limits = ("-V", f"{seconds:.3f}", "--until", until, "-s", str(trial.number))
    with memory_folder() as folder:
        command = _command(space, VARIANTS[trial.fuzzer], build, out, limits)
        wall_s = time_fuzzer(replace(trial, seconds=int(seconds)), command, folder, {})
    status = read_status(out)
    confirmed = [finding for finding in status["findings"] if finding["confirmed"]]
    solved = sum(finding["origin"] == "solver" for finding in status["findings"])
    details = LeoFuzzDetails(
        python_s=status["python_s"],
        executor=status["executor"],
        unconfirmed=len(status["findings"]) - len(confirmed),
        replays=tuple(_replay(space, out, finding) for finding in confirmed),
        solver={**status["solver"], "findings": solved} if status["solver"] else {},
    )
    crashes = tuple(SavedInput(out / each["input"], each["found_s"]) for each in confirmed)
    return Campaign(wall_s, status["execs"], crashes, saved_inputs(out / "default/queue"), details)


def _replay(space: Workspace, out: Path, finding: dict[str, Any]) -> Replay:
    script = (out / finding["input"]).with_name("reproduce.sh")
    return Replay(PurePosixPath(finding["location"] or "unknown").name, judge_script(space, script))


def sharing_a_core(campaigns: Sequence[Campaign]) -> Campaign:
    """As if they had run side by side, each with an equal part of the core until it ended."""

    def restamped(saved: SavedInput) -> SavedInput:
        shared_s = sum(min(saved.found_s, each.wall_s) for each in campaigns)
        return SavedInput(saved.path, round(shared_s, 3))

    details = [each.leofuzz for each in campaigns if each.leofuzz]
    solver: Counter[str] = Counter()
    for each in details:
        solver.update(each.solver)
    return Campaign(
        wall_s=sum(each.wall_s for each in campaigns),
        execs=sum(each.execs for each in campaigns),
        crashes=tuple(restamped(saved) for each in campaigns for saved in each.crashes),
        queue=tuple(restamped(saved) for each in campaigns for saved in each.queue),
        leofuzz=LeoFuzzDetails(
            python_s=sum(each.python_s for each in details),
            executor=", ".join(sorted({each.executor for each in details})),
            unconfirmed=sum(each.unconfirmed for each in details),
            replays=tuple(replay for each in details for replay in each.replays),
            solver=dict(solver),
        ),
    )


def run_leofuzz(trial: Trial, analysis: Analysis) -> Campaign:
    seconds = trial.seconds / len(analysis.builds)
    return sharing_a_core(
        [_one_campaign(trial, each, trial.out / each.name, seconds) for each in analysis.builds]
    )
