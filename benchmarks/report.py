"""`report`: Markdown tables from the raw results."""

from collections import Counter
from collections.abc import Callable, Sequence
from statistics import fmean, median

from benchmarks.comparison import Comparison
from benchmarks.machine import Machine
from benchmarks.markdown import spread, table
from benchmarks.peers import PEERS
from benchmarks.results import Result
from benchmarks.summary import summary
from benchmarks.survival import Times
from benchmarks.variants import LEOFUZZ

_LEGEND = (
    "Below, a time is the Kaplan-Meier median in seconds, then the trials that got there, and the "
    "log-rank p against the first fuzzer. `>` marks a median beyond the limit."
)


def report(comparisons: Sequence[Comparison]) -> str:
    sections = map(_section, comparisons)
    return "\n\n".join([summary(comparisons), _LEGEND, *sections, set_up(comparisons)])


def set_up(comparisons: Sequence[Comparison]) -> str:
    machines = Counter(result.machine for each in comparisons for result in each.results)
    lines = (f"- {_describe(machine)} Trials: {n}." for machine, n in machines.items())
    return "\n".join(["## Set-up", "", *lines])


def _section(comparison: Comparison) -> str:
    blocks = [
        f"## {comparison.program}, {comparison.seconds} s a trial",
        _overview(comparison),
        leofuzz_table(comparison),
        _time_table(comparison, "to trigger", list(comparison.kinds), comparison.to_trigger),
    ]
    if any(result.first_reach_s is not None for result in comparison.results):
        blocks.append(_time_table(comparison, "to reach", comparison.listed, comparison.to_reach))
    return "\n\n".join(block for block in blocks if block)


def _overview(comparison: Comparison) -> str:
    core = [site for site, kind in comparison.kinds.items() if kind == "core"]

    def row(fuzzer: str, trials: Sequence[Result]) -> tuple[str, ...]:
        times = [comparison.to_trigger(fuzzer, site) for site in comparison.listed]
        analyses_s = [trial.analysis_s for trial in trials if trial.analysis_s is not None]
        return (
            fuzzer,
            spread([trial.execs_per_s for trial in trials], ",.0f"),
            f"{sum(len(each.found_s) for each in times) / len(trials):.1f} of {len(times)}",
            f"{fmean(each.restricted_mean_s() for each in times):.1f}",
            _share([all(trial.found_s(site) is not None for site in core) for trial in trials]),
            f"{sum(t.crashes_replayed for t in trials)} of {sum(t.crashes for t in trials)}",
            spread(analyses_s, ".1f") if analyses_s else "",
        )

    header = (
        *("fuzzer", "executions/s, median (range)", "listed sites a trial"),
        *("restricted mean time to one, s", "trials with every core site"),
        *("crashing inputs that crash the judge", "analysis, s"),
    )
    return table(header, (row(*each) for each in comparison.trials.items()))


def leofuzz_table(comparison: Comparison) -> str:
    trials = comparison.trials.get(LEOFUZZ, ())
    details = [trial.leofuzz for trial in trials if trial.leofuzz]
    if not details:
        return ""
    python_shares = [t.leofuzz.python_s / t.wall_s for t in trials if t.leofuzz]
    replays = [replay.matches for detail in details for replay in detail.replays]
    executors = Counter(detail.executor for detail in details)
    rows = (
        ("executions/s against the fastest peer", _speed_ratio(comparison)),
        ("Python's share of the time", spread(python_shares, ".1%")),
        ("findings whose `reproduce.sh` crashes at their location", _share(replays)),
        ("unconfirmed findings", str(sum(detail.unconfirmed for detail in details))),
        ("executor at the end", ", ".join(f"{name} in {n}" for name, n in executors.items())),
        *_solver_rows(trials),
    )
    return table(("LeoFuzz", "result"), rows)


def _solver_rows(trials: Sequence[Result]) -> list[tuple[str, str]]:
    solvers = [(t.leofuzz.solver, t.wall_s) for t in trials if t.leofuzz and t.leofuzz.solver]
    if not solvers:
        return []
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


def _speed_ratio(comparison: Comparison) -> str:
    rates = {name: median(t.execs_per_s for t in each) for name, each in comparison.trials.items()}
    fastest = max(rates.keys() & PEERS.keys(), key=rates.__getitem__, default=None)
    return f"{rates[LEOFUZZ] / rates[fastest]:.2f} times {fastest}" if fastest else "not measured"


def _time_table(
    comparison: Comparison, title: str, sites: Sequence[str], times: Callable[[str, str], Times]
) -> str:
    def row(site: str) -> tuple[str, ...]:
        first, *others = (times(fuzzer, site) for fuzzer in comparison.trials)
        return (
            site,
            comparison.kinds[site],
            time_cell(first),
            *(time_cell(each, first) for each in others),
        )

    return table((title, "kind", *comparison.trials), map(row, sites))


def time_cell(times: Times, rival: Times | None = None) -> str:
    if not times.values_s:
        return "not measured"
    median_s, p = times.median_s(), times.log_rank_p(rival) if rival and rival.values_s else None
    time = f">{times.limit_s:g}" if median_s is None else f"{median_s:.1f}"
    test = "" if p is None else f", p={p:.2g}"
    return f"{time} ({len(times.found_s)}/{len(times.values_s)}{test})"


def _describe(machine: Machine) -> str:
    return (
        f"{machine.cpu}, {machine.cores} cores, {machine.jobs} in use; "
        f"checkout {machine.checkout}, Python {machine.python}, clang {machine.clang}; "
        f"AFL++ {machine.aflpp} with clang {machine.aflpp_clang}."
    )


def _share(outcomes: Sequence[bool]) -> str:
    return f"{sum(outcomes)} of {len(outcomes)}"
