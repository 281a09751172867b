"""The headline's tables and plot, from the raw results."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.comparison import Comparison
from benchmarks.headline.bug_list import EASY_S, Entry, times_of
from benchmarks.headline.ratios import Pair, ratio, restricted, typical_s
from benchmarks.markdown import spread, table
from benchmarks.plots import plot_times_by_bug
from benchmarks.report import set_up
from benchmarks.variants import FORKING, LEOFUZZ, UNDIRECTED


class Measured(NamedTuple):
    entry: Entry
    comparison: Comparison

    def pair(self, ours: str, theirs: str, bugs: Sequence[str] | None = None) -> Pair:
        trials, bugs = self.comparison.trials, self.entry.bugs if bugs is None else bugs
        return Pair(restricted(trials[ours], bugs), restricted(trials[theirs], bugs))

    def mean_s(self, fuzzer: str, bug: str) -> float:
        return times_of(self.comparison.trials[fuzzer], bug).restricted_mean_s()

    @property
    def best_rival(self) -> str:
        return min(self.entry.rivals, key=lambda name: typical_s([self.pair(name, name).ours]))

    @property
    def against_undirected(self) -> Pair:
        slow = [bug for bug in self.entry.bugs if self.mean_s(UNDIRECTED, bug) > EASY_S]
        return self.pair(LEOFUZZ, UNDIRECTED, slow)


def _row(title: str, pairs: Sequence[Pair]) -> Iterator[tuple[str, ...]]:
    if not (pairs := [pair for pair in pairs if pair.ours.size]):
        return
    found = ratio(pairs)
    yield (
        title,
        str(sum(pair.ours.shape[1] for pair in pairs)),
        spread([len(side) for pair in pairs for side in pair], ".0f"),
        f"{found.ours_s:.1f}",
        f"{found.theirs_s:.1f}",
        f"{found.theirs_s / found.ours_s:.1f} ({found.low:.1f} to {found.high:.1f})",
    )


def _goals(programs: Sequence[Measured]) -> str:
    harnesses = [each for each in programs if each.entry.program.recipe.harness]
    commands = [each for each in programs if not each.entry.program.recipe.harness]
    forked = [each for each in commands if FORKING in each.comparison.trials]
    groups = {
        "AFL++, on command-line programs": [m.pair(LEOFUZZ, m.best_rival) for m in commands],
        "the better peer, on harnesses": [m.pair(LEOFUZZ, m.best_rival) for m in harnesses],
        f"`--strategy {UNDIRECTED}`": [each.against_undirected for each in programs],
        "AFL++, with `--executor fork`": [m.pair(FORKING, m.best_rival) for m in forked],
    }
    for each in programs:
        for rival in each.entry.rivals:
            groups[f"{each.comparison.program}: {rival}"] = [each.pair(LEOFUZZ, rival)]
        groups[f"{each.comparison.program}: {UNDIRECTED}"] = [each.against_undirected]
    header = ("against", "bugs", "trials", "LeoFuzz, s", "the other, s", "times sooner (95%)")
    return table(header, (row for title, pairs in groups.items() for row in _row(title, pairs)))


def _bugs(measured: Measured) -> str:
    trials = measured.comparison.trials

    def cell(fuzzer: str, bug: str) -> str:
        found = len(times_of(trials[fuzzer], bug).found_s)
        return f"{measured.mean_s(fuzzer, bug):.1f} ({found}/{len(trials[fuzzer])})"

    rows = [(bug, *(cell(fuzzer, bug) for fuzzer in trials)) for bug in measured.entry.bugs]
    rates = (spread([t.execs_per_s for t in each], ",.0f") for each in trials.values())
    return table((measured.comparison.program, *trials), [*rows, ("executions/s", *rates)])


def write_tables(
    entries: Mapping[str, Entry], comparisons: Sequence[Comparison], folder: Path
) -> None:
    programs = [Measured(entries[each.program], each) for each in comparisons]
    legend = "Below, the restricted mean in seconds, and the trials that triggered the bug."
    blocks = (_goals(programs), legend, *map(_bugs, programs), set_up(comparisons))
    (folder / "report.md").write_text("\n\n".join(blocks) + "\n")
    means_s = {
        f"{each.comparison.program}, {bug}": {
            "LeoFuzz": each.mean_s(LEOFUZZ, bug),
            "LeoFuzz, undirected": each.mean_s(UNDIRECTED, bug),
            "the better peer": each.mean_s(each.best_rival, bug),
        }
        for each in programs
        for bug in each.entry.bugs
    }
    plot_times_by_bug(means_s, folder / "bugs.svg")
