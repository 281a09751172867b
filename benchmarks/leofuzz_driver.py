"""LeoFuzz, driven only through its command line."""

import json
import re
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from benchmarks.analyses import Analysis
from benchmarks.commands import Command, output_of, own_command
from benchmarks.errors import BenchmarkError
from benchmarks.judge import judge_script
from benchmarks.recipes import Site
from benchmarks.results import LeoFuzzDetails, Replay
from benchmarks.trial import Campaign, SavedInput, Trial, memory_folder, saved_inputs, time_fuzzer
from benchmarks.variants import LEOFUZZ, fuzz_command, variant_of
from benchmarks.workspace import Workspace


def read_status(out: Path, leofuzz: str | None = None) -> dict[str, Any]:
    try:
        command: Command = (leofuzz or own_command(LEOFUZZ), "status", out, "--json")
        return dict(json.loads(output_of(command)))
    except ValueError as error:
        raise BenchmarkError(
            f"`leofuzz status {out} --json` gave no usable answer ({error!r}). "
            "Run it yourself, and check that LeoFuzz was installed from this checkout."
        ) from error


def has_crashed_at_all(sites: Sequence[Site], printed: str) -> bool:
    """A crash in a helper leaves its caller untriggered, so the campaign itself would go on."""

    def pattern(site: Site) -> str:
        line = re.escape(site.line)
        if site.caller:
            return rf"(?m)[ /]{line}; called from {re.escape(site.caller)}$"
        return rf"\] triggered (\S+, )*{line}[:,] "

    crashed = {site.target for site in sites if re.search(pattern(site), printed)}
    return crashed == {site.target for site in sites}


def _one_campaign(
    trial: Trial, build: Path, sites: Sequence[Site], out: Path, seconds: float
) -> Campaign:
    space, until = trial.space, "triggered" if trial.stops_when_done else "never"
    limits = ("-V", f"{seconds:.3f}", "--until", until, "-s", str(trial.number))
    is_job = variant_of(trial.fuzzer).from_reports  # It exits with 1 if it has missed a bug.
    with memory_folder() as folder:
        command = fuzz_command(space, trial.fuzzer, build, out, limits)
        needs_watching = trial.stops_when_done and any(site.caller for site in sites)
        awaited = sites if needs_watching else trial.awaited
        has_all = partial(has_crashed_at_all, awaited) if awaited else None
        timed, launched_s = replace(trial, seconds=int(seconds)), time.time()
        wall_s = time_fuzzer(timed, command, folder, {}, may_fail=is_job, has_all=has_all)
    status = read_status(out, space.command())
    confirmed = [finding for finding in status["findings"] if finding["confirmed"]]
    solved = sum(finding["origin"] == "solver" for finding in status["findings"])
    details = LeoFuzzDetails(
        python_s=status["python_s"],
        executor=status["executor"],
        unconfirmed=len(status["findings"]) - len(confirmed),
        replays=() if trial.times_only else tuple(_replay(space, out, each) for each in confirmed),
        solver={**status["solver"], "findings": solved} if status["solver"] else {},
    )
    crashes = tuple(SavedInput(out / each["input"], each["found_s"]) for each in confirmed)
    queue = saved_inputs(out / "default/queue")
    # The campaign's clock starts once Python has loaded it, and the trial's with the command.
    late_s = min(saved.path.stat().st_mtime - saved.found_s for saved in queue) - launched_s
    if is_job:  # Its command starts with a build, which counts for no fuzzer.
        wall_s, late_s = status["elapsed_s"], 0.0
    return Campaign(
        wall_s, status["execs"], _later(crashes, late_s), _later(queue, late_s), details
    )


def _later(inputs: Sequence[SavedInput], late_s: float) -> tuple[SavedInput, ...]:
    return tuple(SavedInput(each.path, round(each.found_s + late_s, 3)) for each in inputs)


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


def largest_share_s(others_s: Sequence[float], total_s: float) -> float:
    """The most that a campaign gets of a core that it shares with ones that need `others_s`."""
    needs_s = sorted(others_s)
    return max(
        (total_s - sum(needs_s[:ended])) / (1 + len(needs_s) - ended)
        for ended in range(len(needs_s) + 1)
    )


def run_leofuzz(trial: Trial, analysis: Analysis) -> Campaign:
    """Each campaign runs as long as it could matter. Finds that come too late are censored."""
    campaigns: list[Campaign] = []
    sites = trial.space.program.sites
    for at, build in enumerate(analysis.builds):
        own = sites if len(analysis.builds) == 1 else sites[at : at + 1]
        seconds = largest_share_s([each.wall_s for each in campaigns], trial.seconds)
        campaigns.append(_one_campaign(trial, build, own, trial.out / build.name, seconds))
    return sharing_a_core(campaigns)
