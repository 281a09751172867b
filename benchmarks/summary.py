"""One table for all programs: the time to a bug, and where it differs from the first fuzzer's."""

from collections.abc import Sequence
from statistics import fmean

from scipy import stats

from benchmarks.comparison import Comparison
from benchmarks.markdown import table

_LEVEL = 0.05
_LEGEND = (
    "The restricted mean time to trigger, in seconds. Bold differs from the first fuzzer at "
    f"p < {_LEVEL}, by a Mann-Whitney test on the trials' means, with no correction for the number "
    "of tests."
)


def trial_means_s(comparison: Comparison, fuzzer: str) -> list[float]:
    """A trial is the unit, since the bugs of one trial are not independent."""
    each_site = (comparison.to_trigger(fuzzer, site).values_s for site in comparison.listed)
    return [
        fmean(comparison.seconds if time_s is None else time_s for time_s in trial)
        for trial in zip(*each_site, strict=True)
    ]


def _cell(comparison: Comparison, fuzzer: str) -> str:
    if fuzzer not in comparison.trials:
        return ""
    own, first = (
        trial_means_s(comparison, name) for name in (fuzzer, next(iter(comparison.trials)))
    )
    text = f"{fmean(own):.1f}"
    return f"**{text}**" if stats.mannwhitneyu(own, first).pvalue < _LEVEL else text


def summary(comparisons: Sequence[Comparison]) -> str:
    fuzzers = dict.fromkeys(fuzzer for each in comparisons for fuzzer in each.trials)
    header = ("fuzzer", *(f"{each.program}, {each.seconds} s" for each in comparisons))
    rows = ((fuzzer, *(_cell(each, fuzzer) for each in comparisons)) for fuzzer in fuzzers)
    return f"{_LEGEND}\n\n{table(header, rows)}"
