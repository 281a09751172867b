"""Times with time-outs among them. A time-out is censored: its time is over the limit."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from scipy import stats


@dataclass(frozen=True)
class Times:
    """One for each trial; None is a time-out."""

    values_s: Sequence[float | None]
    limit_s: float

    @property
    def found_s(self) -> list[float]:
        return [value for value in self.values_s if value is not None]

    def _censored(self) -> Any:
        missed = len(self.values_s) - len(self.found_s)
        return stats.CensoredData(uncensored=self.found_s, right=[self.limit_s] * missed)

    def median_s(self) -> float | None:
        """Where the Kaplan-Meier curve first falls to a half; None if it never does."""
        curve = stats.ecdf(self._censored()).sf
        steps = zip(curve.quantiles, curve.probabilities, strict=True)
        return next((float(time_s) for time_s, left in steps if left <= 0.5 + 1e-9), None)

    def restricted_mean_s(self) -> float:
        """The area under that curve up to the limit: a lower bound on the mean."""
        return fmean(self.limit_s if value is None else value for value in self.values_s)

    def log_rank_p(self, other: "Times") -> float | None:
        """Two-sided. None where the times hold nothing to compare."""
        if not (self.found_s or other.found_s):
            return None
        if len({*self.values_s, *other.values_s}) == 1:
            return 1.0
        return float(stats.logrank(self._censored(), other._censored()).pvalue)
