"""The hard suite's tables, from the raw results."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median

from benchmarks.hard.programs import HARD_PROGRAMS
from benchmarks.hard.trials import CHOOSING_SEEDS
from benchmarks.headline.bug_list import EASY_S, times_of
from benchmarks.headline.ratios import Pair, pair_of, restricted, typical_s
from benchmarks.headline.tables import rate_cell, ratio_table
from benchmarks.markdown import table
from benchmarks.peers import PEERS
from benchmarks.report import time_cell
from benchmarks.results import Result
from benchmarks.variants import LEOFUZZ, UNDIRECTED

BEST_AFLPP = "the best AFL++"


def hit_in_most(trials: Sequence[Result], bug: str) -> bool:
    return 2 * len(times_of(trials, bug).found_s) > len(trials)


@dataclass(frozen=True)
class ProgramTrials:
    name: str
    trials: dict[str, list[Result]]  # By fuzzer.
    choosing: list[Result]

    @property
    def bugs(self) -> list[str]:
        return [site.name for site in HARD_PROGRAMS[self.name].sites]

    @property
    def slow_bugs(self) -> list[str]:
        """None is known to be slow until all the choosing trials have run."""
        if len(self.choosing) < len(CHOOSING_SEEDS):
            return []
        return [bug for bug in self.bugs if not hit_in_most(self.choosing, bug)]

    @property
    def best_aflpp(self) -> str | None:
        """The soonest to the bugs; of those that tie, the one that runs the most inputs."""

        def cost(name: str) -> tuple[float, float]:
            trials = self.trials[name]
            rate = median(trial.execs_per_s for trial in trials)
            return typical_s([restricted(trials, self.bugs)]), -rate

        return min((name for name in self.trials if name in PEERS), key=cost, default=None)

    def of(self, fuzzer: str) -> list[Result]:
        return self.trials.get((fuzzer == BEST_AFLPP and self.best_aflpp) or fuzzer, [])


def by_program(results: Sequence[Result], seconds: int) -> list[ProgramTrials]:
    """Where a random seed has no trial of that length, the start of a longer one counts."""
    reported: dict[str, dict[str, list[Result]]] = defaultdict(lambda: defaultdict(list))
    choosing: dict[str, list[Result]] = defaultdict(list)
    for each in sorted(results, key=lambda each: (_place(each.fuzzer), each.trial, each.seconds)):
        if each.trial in CHOOSING_SEEDS:
            choosing[each.program].append(each)
        elif each.seconds >= seconds:
            trials = reported[each.program][each.fuzzer]
            if not trials or trials[-1].trial != each.trial:
                trials.append(replace(each, seconds=seconds))
    return [ProgramTrials(name, dict(reported[name]), choosing[name]) for name in sorted(reported)]


def _place(fuzzer: str) -> tuple[bool, bool, str]:
    """LeoFuzz and its variants come first, and the peers last."""
    return fuzzer in PEERS, not fuzzer.startswith(LEOFUZZ), fuzzer


def _fuzzers(programs: Sequence[ProgramTrials]) -> list[str]:
    names = sorted({name for each in programs for name in each.trials}, key=_place)
    return [*names, *[BEST_AFLPP] * (len(PEERS.keys() & names) > 1)]


def _counts(programs: Sequence[ProgramTrials]) -> str:
    def row(fuzzer: str) -> tuple[str, ...]:
        ran = [(each.of(fuzzer), bug) for each in programs if each.of(fuzzer) for bug in each.bugs]
        most = sum(hit_in_most(trials, bug) for trials, bug in ran)
        ever = sum(bool(times_of(trials, bug).found_s) for trials, bug in ran)
        sizes = ", ".join(map(str, sorted({len(trials) for trials, _ in ran})))
        return fuzzer, sizes, f"{most} of {len(ran)}", f"{ever} of {len(ran)}"

    header = ("fuzzer", "trials", "bugs triggered in most trials", "in any trial")
    return table(header, map(row, _fuzzers(programs)))


def _only_triggered(pair: Pair, limit_s: int) -> Pair:
    triggered = ((pair.ours < limit_s) | (pair.theirs < limit_s)).any(axis=0)
    return Pair(pair.ours[:, triggered], pair.theirs[:, triggered])


def _groups(
    programs: Sequence[ProgramTrials], ours: str, theirs: str, limit_s: int
) -> Iterator[tuple[str, list[Pair]]]:
    shared = [
        each
        for each in programs
        if {trial.trial for trial in each.of(ours)} & {trial.trial for trial in each.of(theirs)}
    ]
    yield theirs, [pair_of(each.of(ours), each.of(theirs), each.bugs) for each in shared]
    slow = [pair_of(p.of(ours), p.of(theirs), p.slow_bugs) for p in shared if p.slow_bugs]
    yield f"{theirs}, on slow bugs", slow
    triggered = [_only_triggered(pair, limit_s) for pair in slow]
    yield f"{theirs}, on slow bugs that either triggered", triggered


def _ratios(programs: Sequence[ProgramTrials], ours: str, limit_s: int) -> Iterator[str]:
    others = (name for name in _fuzzers(programs) if name != ours)
    groups = dict(group for name in others for group in _groups(programs, ours, name, limit_s))
    if any(groups.values()):
        yield ratio_table(groups, ours)
        yield (
            "A time is the geometric mean over the bugs of the mean over the trials that both ran. "
            f"A miss counts as {limit_s} s, which flatters the fuzzer that misses. Slow bugs take "
            f"`{UNDIRECTED}` over {EASY_S} s in most of {len(CHOOSING_SEEDS)} other trials."
        )


def _bugs(program: ProgramTrials) -> str:
    def row(bug: str) -> tuple[str, ...]:
        cells = (time_cell(times_of(trials, bug)) for trials in program.trials.values())
        return bug + " (slow)" * (bug in program.slow_bugs), *cells

    rates = ("executions/s", *map(rate_cell, program.trials.values()))
    return table((program.name, *program.trials), [*map(row, program.bugs), rates])


def _set_up(programs: Sequence[ProgramTrials]) -> str:
    counts = Counter(
        f"`{fuzzer}`{f' at {each.machine.checkout}' * bool(each.version)}, on {each.machine.cpu}"
        for program in programs
        for fuzzer, trials in program.trials.items()
        for each in trials
    )
    return "\n".join(f"- {what}. Trials: {count}." for what, count in counts.items())


def tables(results: Sequence[Result], seconds: int, reference: str) -> str:
    """The ratios say how many times sooner `reference` is than each other fuzzer."""
    if not (programs := by_program(results, seconds)):
        return f"There is no trial of {seconds} s."
    legend = "Below, the median time in seconds, and the trials that triggered the bug."
    blocks = (_counts(programs), *_ratios(programs, reference, seconds), legend)
    return "\n\n".join((*blocks, *map(_bugs, programs), _set_up(programs)))
