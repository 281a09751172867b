"""How many times sooner one fuzzer triggers bugs than another, with a confidence interval."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.headline.bug_list import times_of
from benchmarks.results import Result

_RESAMPLES = 10_000

Seconds = NDArray[np.float64]  # A row for each trial, and a column for each bug.


class Pair(NamedTuple):
    """Of one program."""

    ours: Seconds
    theirs: Seconds


@dataclass(frozen=True)
class Ratio:
    ours_s: float
    theirs_s: float
    low: float  # The ends of the 95% interval of theirs over ours.
    high: float

    def __str__(self) -> str:
        return f"{self.theirs_s / self.ours_s:.2f} ({self.low:.2f} to {self.high:.2f})"


def restricted(trials: Sequence[Result], bugs: Sequence[str]) -> Seconds:
    """A miss counts as the trial's whole time."""
    columns = (times_of(trials, bug) for bug in bugs)
    return np.array([[t.limit_s if s is None else s for s in t.values_s] for t in columns]).T


def pair_of(ours: Sequence[Result], theirs: Sequence[Result], bugs: Sequence[str]) -> Pair:
    """Of the rounds that both ran, since a machine's speed differs between rounds."""
    rounds = {each.trial for each in ours} & {each.trial for each in theirs}
    sides = ([each for each in side if each.trial in rounds] for side in (ours, theirs))
    return Pair(*(restricted(side, bugs) for side in sides))


def typical_s(tables: Sequence[Seconds]) -> float:
    """The geometric mean, over all bugs, of the mean over the trials."""
    return float(np.exp(np.log(np.concatenate([each.mean(0) for each in tables])).mean()))


def ratio(pairs: Sequence[Pair]) -> Ratio:
    """A bootstrap that draws whole trials, since the bugs of one trial are not independent."""
    chance = np.random.default_rng(0)

    def drawn_logs(tables: Sequence[Seconds]) -> NDArray[np.float64]:
        means = [t[chance.integers(len(t), size=(_RESAMPLES, len(t)))].mean(1) for t in tables]
        return np.asarray(np.log(np.concatenate(means, axis=1)).mean(1))

    ours, theirs = [pair.ours for pair in pairs], [pair.theirs for pair in pairs]
    low, high = np.exp(np.percentile(drawn_logs(theirs) - drawn_logs(ours), [2.5, 97.5]))
    return Ratio(typical_s(ours), typical_s(theirs), float(low), float(high))
