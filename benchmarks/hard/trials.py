"""Which trials the hard suite needs, and which stored results are theirs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.builds import AFLPP, NEWER_AFLPP_CMPLOG
from benchmarks.checkouts import Checkout, checkout_at
from benchmarks.hard.programs import HARD_PROGRAMS
from benchmarks.headline.bug_list import EASY_S
from benchmarks.headline.trials import in_turn
from benchmarks.peers import PEERS
from benchmarks.results import Result
from benchmarks.trial import Trial
from benchmarks.variants import LEOFUZZ, REPORTS, UNDIRECTED, variant_of
from benchmarks.workspace import Workspace

RELEASE = "8e8dd88"
# The random seeds of the trials that choose the slow bugs. No reported trial may have them.
CHOOSING_SEEDS = (1001, 1002, 1003)


@dataclass(frozen=True)
class Plan:
    programs: tuple[str, ...]
    fuzzers: tuple[str, ...]
    seeds: tuple[int, ...]
    seconds: int

    @property
    def choosing(self) -> "Plan":
        """To see that a bug takes over 10 s, a trial need be no longer."""
        return replace(self, fuzzers=(UNDIRECTED,), seeds=CHOOSING_SEEDS, seconds=EASY_S)


_OURS = (LEOFUZZ, f"{LEOFUZZ}+{REPORTS}", UNDIRECTED, RELEASE)
_AFLPP = (NEWER_AFLPP_CMPLOG.product, AFLPP.product)
FULL = Plan(tuple(HARD_PROGRAMS), (*_OURS, *_AFLPP), (1, 2, 3, 4, 5), 300)
SHORT = replace(FULL, fuzzers=(LEOFUZZ,), seeds=(1, 2), seconds=30)


@dataclass(frozen=True)
class Versions:
    """Which code each fuzzer's name stands for."""

    work: Path
    ours: Checkout  # For the names that have no commit of their own.

    def checkout(self, fuzzer: str) -> Checkout | None:
        if fuzzer in PEERS:
            return None
        commit = variant_of(fuzzer).commit
        return checkout_at(commit, self.work) if commit else self.ours

    def current(self, results: Iterable[Result]) -> list[Result]:
        """A name that holds its version, as a peer's or a commit's does, cannot go stale."""
        return [
            each
            for each in results
            if each.fuzzer in PEERS
            or variant_of(each.fuzzer).commit
            or each.version == self.ours.digest
        ]


def _trials(plan: Plan, versions: Versions) -> Iterator[Trial]:
    """Fuzzers alternate, so that a drift in the machine's speed falls on all of them alike."""
    checkouts = {fuzzer: versions.checkout(fuzzer) for fuzzer in plan.fuzzers}
    for seed in plan.seeds:
        for program in (HARD_PROGRAMS[name] for name in plan.programs):
            for fuzzer in in_turn(plan.fuzzers, seed):
                space = Workspace(versions.work, program, checkouts[fuzzer])
                yield Trial(
                    space, fuzzer, seed, plan.seconds, awaited=program.sites, times_only=True
                )


def hard_trials(plan: Plan, versions: Versions) -> list[Trial]:
    """With the undirected engine come the trials that choose the slow bugs."""
    choosing = _trials(plan.choosing, versions) if UNDIRECTED in plan.fuzzers else ()
    return [*choosing, *_trials(plan, versions)]
