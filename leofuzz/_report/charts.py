"""The geometry of the report's charts. The page draws them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from leofuzz._output.progress_log import Sample
from leofuzz._text import duration

WIDTH, HEIGHT = 400, 120
_TICKS = (0, 0.5, 1)


@dataclass(frozen=True)
class Chart:
    title: str
    lines: Mapping[str, str]  # each series' points, by its name
    time_ticks: Sequence[tuple[float, str]]
    value_ticks: Sequence[tuple[float, str]]


def _ceiling(value: float) -> float:
    """A round number, whose half is whole."""
    unit = 10 ** max(0, math.floor(math.log10(max(value, 1))))
    steps = (unit * factor for factor in (1, 2, 3, 4, 6, 8, 10))
    return float(next(step for step in steps if step >= value and step % 2 == 0))


def _chart(
    title: str, times_s: Sequence[float], series: Mapping[str, Sequence[float]], unit: str = ""
) -> Chart:
    end_s = max(*times_s, 0.1)
    top = 100 if unit else _ceiling(max(max(values) for values in series.values()))

    def points(values: Sequence[float]) -> str:
        corners = [
            (WIDTH * time_s / end_s, HEIGHT * (1 - value / top))
            for time_s, value in zip(times_s, values, strict=True)
        ]
        stairs = [each for a, b in pairwise(corners) for each in (a, (b[0], a[1]))]
        return " ".join(f"{x:.1f},{y:.1f}" for x, y in [*stairs, corners[-1]])

    return Chart(
        title,
        {name: points(values) for name, values in series.items()},
        [(WIDTH * share, duration(end_s * share)) for share in _TICKS],
        [(HEIGHT * (1 - share), f"{top * share:,.0f}{unit}") for share in _TICKS],
    )


def charts_of(samples: Sequence[Sample]) -> list[Chart]:
    if not samples:
        return []
    times_s = [each.time_s for each in samples]
    targets = {
        "reached": [each.reached for each in samples],
        "triggered": [each.triggered for each in samples],
    }
    exploiting = [100 * each.exploiting for each in samples]
    return [
        _chart("Targets", times_s, targets),
        _chart("Coverage", times_s, {"edges": [each.edges for each in samples]}),
        _chart("Stages", times_s, {"turns in exploitation": exploiting}, "%"),
        _chart("Energy", times_s, {"mean runs of a turn": [each.energy for each in samples]}),
    ]
