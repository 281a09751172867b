"""`run`: every trial that has no result yet, side by side, each on a core of its own."""

import os
from collections import deque
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from benchmarks.aflpp_driver import run_aflpp
from benchmarks.builds import AFLPP, AFLPP_CMPLOG, BITCODE, JUDGE, Build, builds_of
from benchmarks.errors import BenchmarkError
from benchmarks.judge import first_crashes, judge_input
from benchmarks.leofuzz_driver import LEOFUZZ, analyse, run_leofuzz
from benchmarks.machine import Machine, describe_machine
from benchmarks.results import Result, save_result
from benchmarks.trial import Trial
from benchmarks.workspace import Workspace

FUZZERS = (LEOFUZZ, AFLPP.product, AFLPP_CMPLOG.product)


@dataclass(frozen=True)
class Plan:
    fuzzers: tuple[str, ...]
    trials: int
    seconds: int
    jobs: int
    results: Path

    def result_path(self, trial: Trial) -> Path:
        return self.results / f"{trial.label}.json"


def run(spaces: Sequence[Workspace], plan: Plan) -> None:
    cores = _cores(plan.jobs)
    pending = deque(_pending_trials(_prepared(spaces, plan), plan))
    print(f"{len(pending)} trials of {plan.seconds} s to run, {plan.jobs} at a time", flush=True)
    to_analyse = dict.fromkeys(trial.space for trial in pending if trial.fuzzer == LEOFUZZ)
    analysis_s = {space: analyse(space) for space in to_analyse}
    machine = describe_machine(plan.jobs)

    def work_on(core: int) -> None:
        """Judging follows the timing on the same core, so it disturbs no other trial's core."""
        os.sched_setaffinity(0, {core})  # Binds this thread, and every process that it starts.
        try:
            while trial := _take(pending):
                result = _measure(trial, analysis_s, machine)
                save_result(result, plan.result_path(trial))
                print(f"{trial.label}: {_summary(result)}", flush=True)
        finally:
            pending.clear()  # After a failure, the other cores finish only their current trial.

    with ThreadPoolExecutor(len(cores)) as pool:
        try:
            list(pool.map(work_on, cores))
        finally:
            pending.clear()


def _cores(jobs: int) -> list[int]:
    cores = sorted(os.sched_getaffinity(0))
    if jobs > len(cores):
        raise BenchmarkError(f"each job needs a core to itself. Use --jobs {len(cores)} or fewer.")
    return cores[:jobs]


def _fuzzers(space: Workspace, plan: Plan) -> dict[str, Build]:
    """Those of the plan that can run this program, each with the build that it takes."""
    able = {
        LEOFUZZ if build is BITCODE else build.product: build for build in builds_of(space.program)
    }
    return {fuzzer: able[fuzzer] for fuzzer in plan.fuzzers if fuzzer in able}


def _prepared(spaces: Sequence[Workspace], plan: Plan) -> list[Workspace]:
    ready = []
    for space in spaces:
        builds = (JUDGE, *_fuzzers(space, plan).values())
        if all((space.root / build.product).exists() for build in builds):
            ready.append(space)
        else:
            print(f"{space.program.name}: skipped: not built in {space.work}")
    if not ready:
        raise BenchmarkError("no program is built. Run `prepare` with the same --work first.")
    return ready


def _pending_trials(spaces: Sequence[Workspace], plan: Plan) -> list[Trial]:
    """Fuzzers alternate, so that a drift in the machine's speed falls on all of them alike."""
    trials = (
        Trial(space, fuzzer, number, plan.seconds)
        for number in range(1, plan.trials + 1)
        for space in spaces
        for fuzzer in _fuzzers(space, plan)
    )
    return [trial for trial in trials if not plan.result_path(trial).exists()]


def _take(pending: deque[Trial]) -> Trial | None:
    try:
        return pending.popleft()
    except IndexError:
        return None


def _measure(trial: Trial, analysis_s: Mapping[Workspace, float], machine: Machine) -> Result:
    if trial.fuzzer == LEOFUZZ:
        campaign = run_leofuzz(trial, analysis_s[trial.space])
    else:
        campaign = run_aflpp(trial)
    verdicts = [(crash, judge_input(trial.space, crash.path)) for crash in campaign.crashes]
    return Result(
        program=trial.space.program.name,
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
    )


def _summary(result: Result) -> str:
    return f"{result.execs_per_s:,.0f} executions/s, crash sites: {len(result.first_crash_s)}"
