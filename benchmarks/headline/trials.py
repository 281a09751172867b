"""Which trials the headline needs, in the order in which they run."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from pathlib import Path

from benchmarks.checkouts import checkout_at
from benchmarks.headline.bug_list import Entry
from benchmarks.trial import Trial
from benchmarks.variants import LEOFUZZ, variant_of
from benchmarks.workspace import Workspace


def in_turn(fuzzers: Sequence[str], number: int) -> Sequence[str]:
    """None is always first, since the first shares the machine with the last program's judging."""
    return fuzzers if number % 2 else fuzzers[::-1]


def headline_trials(
    entries: Iterable[Entry],
    work: Path,
    trials: int,
    seconds: int,
    others: Sequence[str],
    *,
    with_peers: bool,
) -> Iterator[Trial]:
    """`others` are variants of LeoFuzz, or commits.

    Fuzzers alternate, so that a drift in the machine's speed falls on all of them alike.
    """
    commits = {name: variant_of(name).commit for name in (LEOFUZZ, *others)}
    checkouts = {name: checkout_at(at, work) if at else None for name, at in commits.items()}
    for number, entry in product(range(1, trials + 1), entries):
        for fuzzer in in_turn((*checkouts, *entry.rivals * with_peers), number):
            space = Workspace(work, entry.program, checkouts.get(fuzzer))
            awaited = entry.sites * (fuzzer in checkouts)
            is_replayed = with_peers and fuzzer == LEOFUZZ
            yield Trial(space, fuzzer, number, seconds, awaited=awaited, times_only=not is_replayed)
