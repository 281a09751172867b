"""`report`: Markdown tables from the raw results."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median

from benchmarks.errors import BenchmarkError
from benchmarks.leofuzz_driver import LEOFUZZ
from benchmarks.machine import Machine
from benchmarks.markdown import spread, table
from benchmarks.programs import PROGRAMS, Program
from benchmarks.results import Result, load_result
from benchmarks.run import FUZZERS

ByFuzzer = Mapping[str, Sequence[Result]]


def report(folder: Path) -> str:
    results = [load_result(path) for path in sorted(folder.glob("*.json"))]
    if not results:
        raise BenchmarkError(f"{folder} holds no results. Do `run` first, or give --results.")
    groups: dict[tuple[str, int], list[Result]] = defaultdict(list)
    for result in sorted(results, key=lambda result: result.trial):
        groups[result.program, result.seconds].append(result)
    sections = [
        _section(PROGRAMS[name], seconds, group)
        for (name, seconds), group in sorted(groups.items())
    ]
    return "\n\n".join([*sections, "## Set-up", _machines(results)])


def _section(program: Program, seconds: int, results: Sequence[Result]) -> str:
    by_fuzzer = {
        fuzzer: trials
        for fuzzer in FUZZERS
        if (trials := [result for result in results if result.fuzzer == fuzzer])
    }
    blocks = [
        f"## {program.name}, {seconds} s a trial",
        _overview(program, by_fuzzer),
        _leofuzz_table(by_fuzzer),
        "Seconds to the first crash in each trial; `-` is not found.",
        _site_table(program, by_fuzzer),
    ]
    return "\n\n".join(block for block in blocks if block)


def _overview(program: Program, by_fuzzer: ByFuzzer) -> str:
    header = (
        "fuzzer",
        "executions/s, median (range)",
        "trials with every core site",
        "crashing inputs that crash the judge",
    )
    rows = (
        (
            fuzzer,
            spread([trial.execs_per_s for trial in trials], ",.0f"),
            _share([_has_core_sites(program, trial) for trial in trials]),
            f"{sum(t.crashes_replayed for t in trials)} of {sum(t.crashes for t in trials)}",
        )
        for fuzzer, trials in by_fuzzer.items()
    )
    return table(header, rows)


def _has_core_sites(program: Program, trial: Result) -> bool:
    return all(trial.found_s(site.name) is not None for site in program.sites if site.core)


def _leofuzz_table(by_fuzzer: ByFuzzer) -> str:
    trials = by_fuzzer.get(LEOFUZZ, ())
    details = [trial.leofuzz for trial in trials if trial.leofuzz]
    if not details:
        return ""
    python_shares = [t.leofuzz.python_s / t.wall_s for t in trials if t.leofuzz]
    replays = [replay.matches for detail in details for replay in detail.replays]
    executors = Counter(detail.executor for detail in details)
    rows = (
        ("executions/s against the faster AFL++", _speed_ratio(by_fuzzer)),
        ("Python's share of the time", spread(python_shares, ".1%")),
        ("analysis, s", spread([detail.analysis_s for detail in details], ".1f")),
        ("findings whose `reproduce.sh` crashes at their location", _share(replays)),
        ("unconfirmed findings", str(sum(detail.unconfirmed for detail in details))),
        ("executor at the end", ", ".join(f"{name} in {n}" for name, n in executors.items())),
        *_solver_rows(trials),
    )
    return table(("LeoFuzz", "result"), rows)


def _solver_rows(trials: Sequence[Result]) -> list[tuple[str, str]]:
    solvers = [(trial.leofuzz.solver, trial.wall_s) for trial in trials if trial.leofuzz]
    flipped, full = (
        sum(solver[name] for solver, _ in solvers)
        for name in ("full_answers_flipped", "full_answers")
    )
    return [
        ("solver's share of the time", spread([s["time_s"] / wall for s, wall in solvers], ".1%")),
        *(
            (f"solver: {name}", spread([solver[name] for solver, _ in solvers], ",.0f"))
            for name in ("queries", "answers", "kept", "findings", "restarts")
        ),
        ("answers to full queries that flip their branch", f"{flipped:,} of {full:,}"),
    ]


def _speed_ratio(by_fuzzer: ByFuzzer) -> str:
    rates = {name: median(t.execs_per_s for t in trials) for name, trials in by_fuzzer.items()}
    ours = rates.pop(LEOFUZZ)
    if not rates:
        return "not measured"
    faster = max(rates, key=rates.__getitem__)
    return f"{ours / rates[faster]:.2f} times {faster}"


def _site_table(program: Program, by_fuzzer: ByFuzzer) -> str:
    kinds = {site.name: "core" if site.core else "listed" for site in program.sites}
    seen = {name for trials in by_fuzzer.values() for t in trials for name in t.first_crash_s}
    for name in sorted(seen - kinds.keys()):
        kinds[name] = "listed" if name in program.guarded_lines else "unlisted"
    rows = (
        (name, kind, *(_times(name, trials) for trials in by_fuzzer.values()))
        for name, kind in kinds.items()
    )
    return table(("site", "kind", *by_fuzzer), rows)


def _times(site: str, trials: Sequence[Result]) -> str:
    times_s = (trial.found_s(site) for trial in trials)
    return ", ".join("-" if time_s is None else f"{time_s:.1f}" for time_s in times_s)


def _machines(results: Sequence[Result]) -> str:
    counts = Counter(result.machine for result in results)
    return "\n".join(f"- {_describe(machine)} Trials: {n}." for machine, n in counts.items())


def _describe(machine: Machine) -> str:
    return (
        f"{machine.cpu}, {machine.cores} cores, {machine.jobs} in use; "
        f"checkout {machine.checkout}, Python {machine.python}, clang {machine.clang}; "
        f"AFL++ {machine.aflpp} with clang {machine.aflpp_clang}."
    )


def _share(outcomes: Sequence[bool]) -> str:
    return f"{sum(outcomes)} of {len(outcomes)}"
