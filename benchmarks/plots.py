"""The report's figures, as SVG."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from benchmarks.comparison import Comparison

_DASHES = ("-", "--", ":")


def _save(figure: Figure, path: Path) -> None:
    """The same results give the same file."""
    with matplotlib.rc_context({"svg.hashsalt": "leofuzz", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None}, bbox_inches="tight")


def plot_bugs_over_time(comparison: Comparison, folder: Path) -> None:
    figure = Figure(figsize=(7, 4))
    axes = figure.subplots()
    for number, (fuzzer, trials) in enumerate(comparison.trials.items()):
        each_site = (comparison.to_trigger(fuzzer, site) for site in comparison.listed)
        times_s = sorted(time_s for times in each_site for time_s in times.found_s)
        counts = [found / len(trials) for found in range(len(times_s) + 1)]
        steps = [0, *times_s, comparison.seconds], [*counts, counts[-1]]
        axes.step(*steps, where="post", label=fuzzer, linestyle=_DASHES[number // 10 % 3])
    axes.set_xscale("symlog", linthresh=1)
    axes.set(title=comparison.program, xlabel="seconds", ylabel="listed sites, mean of the trials")
    axes.set_xlim(0, comparison.seconds)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    _save(figure, folder / f"{comparison.program}-{comparison.seconds}s.svg")


def plot_times_by_bug(means_s: Mapping[str, Mapping[str, float]], path: Path) -> None:
    """By bug, then by fuzzer. The first fuzzer gives the order."""
    fuzzers = list(next(iter(means_s.values())))
    bugs = sorted(means_s, key=lambda bug: -means_s[bug][fuzzers[0]])
    figure = Figure(figsize=(6, 1 + len(bugs) / 6))
    axes = figure.subplots()
    for marker, fuzzer in zip("ox", fuzzers, strict=True):
        axes.semilogx([means_s[bug][fuzzer] for bug in bugs], bugs, marker, label=fuzzer)
    axes.set(xlabel="mean seconds to trigger; a miss counts as the whole trial")
    axes.set_ylim(-1, len(bugs))
    axes.tick_params(axis="y", labelsize=8)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=len(fuzzers))
    _save(figure, path)


def plot_cycles(series: Mapping[str, Sequence[Sequence[int]]], path: Path) -> None:
    """A series holds (cycles, executions)."""
    figure = Figure(figsize=(6, 3.5))
    axes = figure.subplots()
    for dash, (strategy, points) in zip(_DASHES, series.items(), strict=False):
        axes.loglog(*zip(*points, strict=True), label=strategy, linestyle=dash)
    axes.set(xlabel="cycles through the queue", ylabel="executions so far")
    axes.legend()
    _save(figure, path)
