"""Which trials the headline needs, in the order in which they run."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from benchmarks.headline.bug_list import Entry
from benchmarks.trial import Trial
from benchmarks.variants import FORKING, LEOFUZZ, UNDIRECTED, WITHOUT_IDEAS
from benchmarks.workspace import Workspace

_FORKING_TRIALS = 3  # It serves no goal, and its trials seldom end early.


def headline_trials(
    entries: Iterable[Entry], work: Path, trials: int, seconds: int
) -> Iterator[Trial]:
    """Fuzzers alternate, so that a drift in the machine's speed falls on all of them alike."""
    spaces = [(Workspace(work, entry.program), entry) for entry in entries]
    for number in range(1, trials + 1):
        for space, entry in spaces:
            is_forked = number <= _FORKING_TRIALS and not entry.program.recipe.harness
            for fuzzer in (LEOFUZZ, UNDIRECTED, *[FORKING] * is_forked):
                yield Trial(space, fuzzer, number, seconds, awaited=entry.sites)
            for rival in entry.rivals:
                yield Trial(space, rival, number, seconds)


def idea_trials(entries: Iterable[Entry], work: Path, trials: int, seconds: int) -> Iterator[Trial]:
    spaces = [(Workspace(work, entry.program), entry) for entry in entries]
    for number in range(1, trials + 1):
        for space, entry in spaces:
            # The first of a program shares the machine with the judging of the one before.
            for fuzzer in (LEOFUZZ, *WITHOUT_IDEAS)[:: 1 if number % 2 else -1]:
                yield Trial(space, fuzzer, number, seconds, awaited=entry.sites)
