"""Figures and tables as Markdown."""

from collections.abc import Iterable, Sequence
from statistics import median


def spread(values: Sequence[float], spec: str) -> str:
    middle, low, high = (format(pick(values), spec) for pick in (median, min, max))
    return middle if low == high else f"{middle} ({low} to {high})"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (header, ["---"] * len(header), *rows)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
