"""`run`: every trial that has no result yet."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from itertools import groupby

from benchmarks.bench import Bench, builds_of
from benchmarks.builds import can_build
from benchmarks.cores import choose_cores, on_cores
from benchmarks.errors import BenchmarkError
from benchmarks.on_ray import run_on_ray
from benchmarks.peers import PEERS
from benchmarks.result_file import ResultFile
from benchmarks.results import Result
from benchmarks.suites import Suite
from benchmarks.trial import Trial
from benchmarks.variants import VARIANTS, variant_of
from benchmarks.workspace import Workspace

FUZZERS = (*VARIANTS, *PEERS)


def without_result(trials: Iterable[Trial], results: ResultFile) -> list[Trial]:
    done = results.read()
    return [trial for trial in trials if trial.label not in done]


def pending_trials(spaces: Sequence[Workspace], suite: Suite, results: ResultFile) -> list[Trial]:
    """Fuzzers alternate, so that a drift in the machine's speed falls on all of them alike."""
    trials = (
        Trial(space, fuzzer, number, suite.seconds, suite.stops_when_done and fuzzer in VARIANTS)
        for number in range(1, suite.trials + 1)
        for space in spaces
        for fuzzer in suite.fuzzers
        if all(can_build(space.program, build) for build in builds_of(fuzzer))
    )
    return without_result(trials, results)


def run(
    spaces: Sequence[Workspace],
    suite: Suite,
    jobs: int,
    results: ResultFile,
    ray: str | None = None,
) -> None:
    if suite.stops_when_done:
        spaces = [replace(s, program=replace(s.program, guarded_lines=())) for s in spaces]
    run_trials(pending_trials(spaces, suite, results), jobs, results, ray)


def _cores_of(trial: Trial) -> int:
    return 1 if trial.fuzzer in PEERS else variant_of(trial.fuzzer).workers


def run_trials(wanted: Iterable[Trial], jobs: int, results: ResultFile, ray: str | None) -> None:
    if not (trials := without_result(wanted, results)):
        return

    def keep(trial: Trial, result: Result) -> None:
        results.add(trial.label, asdict(result))
        summary = f"{result.execs_per_s:,.0f} executions/s, sites: {len(result.first_crash_s)}"
        print(f"{trial.label}: {summary}", flush=True)

    if ray:
        run_on_ray(ray, trials, keep)
        return
    if (widest := max(map(_cores_of, trials))) > jobs:
        raise BenchmarkError(
            f"a trial of {widest} workers needs as many cores. Use --jobs {widest}."
        )
    bench = Bench(trials, cores := choose_cores(jobs))
    for width, group in groupby(sorted(bench.trials, key=_cores_of), key=_cores_of):
        print(f"{len(due := list(group))} trials to run, {jobs // width} at a time", flush=True)
        on_cores(cores, due, lambda trial: keep(trial, bench.measure(trial)), width)
