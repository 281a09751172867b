"""For strategies of your own: `leofuzz fuzz --strategy FILE.py`. See docs/strategies.md."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

__all__ = ["Seed", "Strategy"]


class Seed(Protocol):
    """A seed whose turn has come. It is valid only during the call that it is given to."""

    @property
    def afl_energy(self) -> float:
        """The runs that AFL would give it."""

    @property
    def turns(self) -> int:
        """How often it has been chosen before."""

    @property
    def path_runs(self) -> int:
        """How many runs have taken its path."""

    @property
    def execs(self) -> int:
        """Of the whole campaign so far."""

    @property
    def distance(self) -> float:
        """From 0 for the nearest seed to 1 for the farthest; 0.5 where nothing measures it."""

    @property
    def sequence_coverage(self) -> tuple[float, ...]:
        """For each reachable target, the share of its sequence that this seed passes."""

    @property
    def best_coverage(self) -> tuple[float, ...]:
        """Likewise, the highest of any seed."""

    @property
    def triggered(self) -> tuple[bool, ...]:
        """For each of those targets."""


@dataclass(frozen=True, kw_only=True)
class Strategy:
    energy: Callable[[Seed], float]
    """How many mutants a seed gets in its turn. Under 1, the seed is skipped."""

    like: str = "afl"
    """The built-in strategy that decides all else: the queues, the sequences and the solver."""
