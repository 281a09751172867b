"""The headline's tables and plot, from the raw results."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.builds import LIBFUZZER
from benchmarks.comparison import Comparison
from benchmarks.headline.bug_list import EASY_S, Entry, bug_of, times_of
from benchmarks.headline.ratios import Pair, pair_of, ratio, typical_s
from benchmarks.markdown import spread, table
from benchmarks.peers import PEERS
from benchmarks.plots import plot_times_by_bug
from benchmarks.report import leofuzz_table, set_up
from benchmarks.results import Result
from benchmarks.variants import LEOFUZZ, UNDIRECTED


class Measured(NamedTuple):
    entry: Entry
    comparison: Comparison

    def pair(self, ours: str, theirs: str, bugs: Sequence[str] | None = None) -> Pair:
        trials = self.comparison.trials
        return pair_of(trials[ours], trials[theirs], self.entry.bugs if bugs is None else bugs)

    def mean_s(self, fuzzer: str, bug: str) -> float:
        return times_of(self.comparison.trials[fuzzer], bug).restricted_mean_s()

    @property
    def best_rival(self) -> str:
        return min(self.entry.rivals, key=lambda name: typical_s([self.pair(name, name).ours]))

    @property
    def on_peers_bugs(self) -> Pair:
        """Many of the listed bugs are known only from LeoFuzz's own finds."""
        peers = [trial for rival in self.entry.rivals for trial in self.comparison.trials[rival]]
        found = [bug for bug in self.entry.bugs if times_of(peers, bug).found_s]
        return self.pair(LEOFUZZ, self.best_rival, found)

    @property
    def peers_only(self) -> list[str]:
        def found(fuzzers: Sequence[str]) -> set[str]:
            trials = (trial for name in fuzzers for trial in self.comparison.trials[name])
            return {bug_of(s) for t in trials for s in t.first_crash_s if t.found_s(s) is not None}

        return sorted(found(self.entry.rivals) - found([LEOFUZZ]))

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
        ", ".join(map(str, sorted({len(side) for pair in pairs for side in pair}))),
        f"{found.ours_s:.1f}",
        f"{found.theirs_s:.1f}",
        str(found),
    )


def ratio_table(groups: Mapping[str, Sequence[Pair]], ours: str = "LeoFuzz") -> str:
    header = ("against", "bugs", "trials", f"{ours}, s", "the other, s", "times sooner (95%)")
    return table(header, (row for title, pairs in groups.items() for row in _row(title, pairs)))


def _against_peers(programs: Sequence[Measured]) -> dict[str, list[Pair]]:
    harnesses = [each for each in programs if each.entry.program.recipe.harness]
    commands = [each for each in programs if not each.entry.program.recipe.harness]
    groups = {
        "AFL++, on command-line programs": [m.pair(LEOFUZZ, m.best_rival) for m in commands],
        "AFL++, on the bugs that it triggered": [each.on_peers_bugs for each in commands],
        "the better peer, on harnesses": [m.pair(LEOFUZZ, m.best_rival) for m in harnesses],
        "the better peer, on the bugs that one triggered": [m.on_peers_bugs for m in harnesses],
        "AFL++, on harnesses": [m.pair(LEOFUZZ, m.entry.rivals[0]) for m in harnesses],
        "libFuzzer, on harnesses": [m.pair(LEOFUZZ, LIBFUZZER.product) for m in harnesses],
    }
    for each in programs:
        for rival in each.entry.rivals:
            groups[f"{each.comparison.program}: {rival}"] = [each.pair(LEOFUZZ, rival)]
    return groups


def _against_variants(programs: Sequence[Measured]) -> dict[str, list[Pair]]:
    names = {name for each in programs for name in each.comparison.trials}
    groups = {}
    for name in sorted(names - {LEOFUZZ, *PEERS}):
        ran = {m.comparison.program: m for m in programs if name in m.comparison.trials}
        groups[name] = [each.pair(LEOFUZZ, name) for each in ran.values()]
        groups |= {f"{program}: {name}": [m.pair(LEOFUZZ, name)] for program, m in ran.items()}
        if name == UNDIRECTED:
            slow = f"{name}, on bugs that take it over {EASY_S} s"
            groups[slow] = [each.against_undirected for each in ran.values()]
            groups |= {f"{program}: {slow}": [m.against_undirected] for program, m in ran.items()}
    return groups


def _bugs(measured: Measured) -> str:
    trials = measured.comparison.trials

    def cell(fuzzer: str, bug: str) -> str:
        found = len(times_of(trials[fuzzer], bug).found_s)
        return f"{measured.mean_s(fuzzer, bug):.1f} ({found}/{len(trials[fuzzer])})"

    rows = [(bug, *(cell(fuzzer, bug) for fuzzer in trials)) for bug in measured.entry.bugs]
    rows.append(("executions/s", *map(rate_cell, trials.values())))
    return table((measured.comparison.program, *trials), rows)


def rate_cell(trials: Sequence[Result]) -> str:
    rates = [trial.execs_per_s for trial in trials if trial.wall_s > EASY_S]
    return spread(rates, ",.0f") if rates else "ended too soon"


def _peers_only(programs: Sequence[Measured]) -> str:
    """LeoFuzz's trials end once they have the listed bugs, so it may have had less time."""
    bugs = [f"{each.comparison.program}, {bug}" for each in programs for bug in each.peers_only]
    return f"Triggered by a peer, listed or not, and never by LeoFuzz: {'; '.join(bugs) or 'none'}."


def _write(summary: str, sections: Iterable[str], programs: Sequence[Measured], to: Path) -> None:
    legend = "Below, the restricted mean in seconds, and the trials that triggered the bug."
    blocks = (summary, legend, *sections, set_up([each.comparison for each in programs]))
    (to / "report.md").write_text("\n\n".join(blocks) + "\n")


def write_ideas(programs: Sequence[Measured], folder: Path) -> None:
    _write(ratio_table(_against_variants(programs)), map(_bugs, programs), programs, folder)


def write_headline(programs: Sequence[Measured], folder: Path) -> None:
    sections = (f"{_bugs(each)}\n\n{leofuzz_table(each.comparison)}" for each in programs)
    overview = ratio_table(_against_peers(programs) | _against_variants(programs))
    _write(f"{overview}\n\n{_peers_only(programs)}", sections, programs, folder)
    means_s = {
        f"{each.comparison.program}, {bug}": {
            "LeoFuzz": each.mean_s(LEOFUZZ, bug),
            "the better peer": each.mean_s(each.best_rival, bug),
        }
        for each in programs
        for bug in each.entry.bugs
    }
    plot_times_by_bug(means_s, folder / "bugs.svg")
