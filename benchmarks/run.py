"""`run`: every trial that has no result yet."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks.analyses import Analysis, analyse
from benchmarks.builds import BITCODE, JUDGE, Build, builds_of
from benchmarks.cores import choose_cores, on_cores
from benchmarks.judge import first_crashes, judge_inputs
from benchmarks.leofuzz_driver import run_leofuzz
from benchmarks.machine import Machine, describe_machine
from benchmarks.peers import PEERS, prove
from benchmarks.prepare import prepare
from benchmarks.reach import build_tripwire, first_reaches
from benchmarks.results import Result, save_result
from benchmarks.suites import Suite
from benchmarks.trial import Trial
from benchmarks.variants import VARIANTS
from benchmarks.workspace import Workspace

FUZZERS = (*VARIANTS, *PEERS)


def _build_of(fuzzer: str) -> Build:
    return PEERS[fuzzer].build if fuzzer in PEERS else BITCODE


def _result_path(results: Path, trial: Trial) -> Path:
    return results / f"{trial.label}.json"


def pending_trials(spaces: Sequence[Workspace], suite: Suite, results: Path) -> list[Trial]:
    """Fuzzers alternate, so that a drift in the machine's speed falls on all of them alike."""
    trials = (
        Trial(space, fuzzer, number, suite.seconds, suite.stops_when_done and fuzzer in VARIANTS)
        for number in range(1, suite.trials + 1)
        for space in spaces
        for fuzzer in suite.fuzzers
        if _build_of(fuzzer) in builds_of(space.program)
    )
    return [trial for trial in trials if not _result_path(results, trial).exists()]


def run(spaces: Sequence[Workspace], suite: Suite, jobs: int, results: Path) -> None:
    cores, work = choose_cores(jobs), spaces[0].work
    if suite.stops_when_done:
        spaces = [replace(s, program=replace(s.program, guarded_lines=())) for s in spaces]
    wanted = list(dict.fromkeys(trial.space for trial in pending_trials(spaces, suite, results)))
    if not wanted:
        return
    ready = prepare(wanted, list(dict.fromkeys((JUDGE, *map(_build_of, suite.fuzzers)))))
    trials = pending_trials(ready, suite, results)
    prove(trials, work)
    wire, machine = build_tripwire(work), describe_machine(jobs)
    analyses: dict[tuple[Workspace, str], Analysis] = {}

    def analyse_all(space: Workspace) -> None:
        for fuzzer in VARIANTS.keys() & {trial.fuzzer for trial in trials if trial.space == space}:
            analyses[space, fuzzer] = analyse(space, fuzzer)

    on_cores(cores, ready, analyse_all)
    print(f"{len(trials)} trials of {suite.seconds} s to run, {jobs} at a time", flush=True)

    def measure(trial: Trial) -> None:
        result = _measure(trial, analyses.get((trial.space, trial.fuzzer)), wire, machine)
        save_result(result, _result_path(results, trial))
        summary = f"{result.execs_per_s:,.0f} executions/s, sites: {len(result.first_crash_s)}"
        print(f"{trial.label}: {summary}", flush=True)

    on_cores(cores, trials, measure)


def _measure(trial: Trial, analysis: Analysis | None, wire: Path, machine: Machine) -> Result:
    """Judging follows the timing on the same core, so it disturbs no other trial's core."""
    space = trial.space
    trial.clear()
    campaign = run_leofuzz(trial, analysis) if analysis else PEERS[trial.fuzzer].run(trial)
    verdicts = judge_inputs(space, campaign.crashes)
    return Result(
        program=space.program.name,
        fuzzer=trial.fuzzer,
        trial=trial.number,
        seconds=trial.seconds,
        wall_s=round(campaign.wall_s, 3),
        execs=campaign.execs,
        crashes=len(verdicts),
        crashes_replayed=sum(site is not None for _, site in verdicts),
        first_crash_s=first_crashes(verdicts),
        machine=machine,
        leofuzz=campaign.leofuzz,
        first_reach_s=first_reaches(space, (*campaign.queue, *campaign.crashes), wire),
        analysis_s=analysis.time_s if analysis else None,
        sites=() if space.program.source else tuple(site.name for site in space.program.sites),
    )
