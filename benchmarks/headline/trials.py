"""Which trials the headline needs, in the order in which they run."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from pathlib import Path

from benchmarks.checkouts import checkout_at
from benchmarks.headline.bug_list import Entry
from benchmarks.trial import Trial
from benchmarks.variants import FORKING, LEOFUZZ, UNDIRECTED, variant_of
from benchmarks.workspace import Workspace

_FORKING_TRIALS = 3  # Fewer than the others, since they seldom end early.


def in_turn(fuzzers: Sequence[str], number: int) -> Sequence[str]:
    """None is always first, since the first shares the machine with the last program's judging."""
    return fuzzers if number % 2 else fuzzers[::-1]


def headline_trials(
    entries: Iterable[Entry], work: Path, trials: int, seconds: int
) -> Iterator[Trial]:
    """Fuzzers alternate, so that a drift in the machine's speed falls on all of them alike."""
    spaces = [(Workspace(work, entry.program), entry) for entry in entries]
    for number in range(1, trials + 1):
        for space, entry in spaces:
            is_forked = number <= _FORKING_TRIALS and not entry.program.recipe.harness
            own = (LEOFUZZ, UNDIRECTED, *[FORKING] * is_forked)
            for fuzzer in in_turn((*own, *entry.rivals), number):
                yield Trial(space, fuzzer, number, seconds, awaited=entry.sites * (fuzzer in own))


def idea_trials(
    entries: Iterable[Entry], work: Path, trials: int, seconds: int, others: Sequence[str]
) -> Iterator[Trial]:
    """`others` are variants of LeoFuzz, or commits."""
    commits = {name: variant_of(name).commit for name in (LEOFUZZ, *others)}
    checkouts = {name: checkout_at(at, work) if at else None for name, at in commits.items()}
    for number, entry in product(range(1, trials + 1), entries):
        for fuzzer in in_turn(tuple(checkouts), number):
            space = Workspace(work, entry.program, checkouts[fuzzer])
            yield Trial(space, fuzzer, number, seconds, awaited=entry.sites, times_only=True)
