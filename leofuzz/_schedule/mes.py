"""MES, the paper's energy schedule for multiple target sequences: a factor on AFL's energy.

As in the paper, seqCov is the share of a sequence that a seed passes, gMaxCov the highest seqCov of
any seed, and N the number of sequences. docs/algorithms.md has the formulas and their sources.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from leofuzz._engine.events import SeedFacts
from leofuzz._schedule.sequence_coverage import Shares

BASE_RUNS = 256  # AFL's, for an average seed
FEWEST_RUNS = 32  # fewer would not pay for the decision


@dataclass(frozen=True)
class MesSettings:
    tx: float = 200_000  # executions until the temperature is 1/20; a guess
    coverage_threshold: float = 0.8  # from the authors' release
    scale: float = 1 / 8  # makes the factor 1 at the start, so the range is 1/32 to 32


def at_least_fewest(runs: float) -> int:
    return max(FEWEST_RUNS, round(runs))


def afl_energy(seed: SeedFacts, mean_cost: float, mean_edges: float) -> float:
    """More for a seed that is cheap, covers much, or is many generations deep.

    These are AFL's ranges, as smooth curves in place of its steps.
    """
    speed = min(max(mean_cost / seed.cost, 0.1), 3)
    breadth = min(max(seed.edge_count / max(mean_edges, 1), 0.25), 3)
    depth = min(1 + seed.depth / 6, 5)
    return BASE_RUNS * min(speed * breadth * depth, 16)


def capability(
    seq_cov: Shares,
    g_max_cov: Shares,
    priorities: NDArray[np.int64],
    is_open: NDArray[np.bool_],
    settings: MesSettings,
) -> float:
    """The paper's comprehensive factor, CF: from 0 to 1, on the seed's best open sequence."""
    holds_record = is_open & (seq_cov == g_max_cov) & (g_max_cov > 0) & (g_max_cov < 1)
    candidates = holds_record if holds_record.any() else is_open
    best = int(np.argmax(np.where(candidates, seq_cov, -1)))
    covered, record = float(seq_cov[best]), float(g_max_cov[best])
    count = int(np.count_nonzero(is_open | (g_max_cov > 0)))  # N leaves the unreachable out
    priority = float(priorities[best]) / count
    if 2 * np.count_nonzero(g_max_cov >= settings.coverage_threshold) < count:
        return (covered + priority) / 2
    return ((covered / record if record else 0) + priority + 1 - record) / 3


def with_gain(cf: float, gain: float) -> float:
    """Ours: a seed that adds the most for a target gets up to four times the energy."""
    return min(cf + 0.2 * gain, 1)


def temperature(execs: int, tx: float) -> float:
    return float(20.0 ** (-execs / tx))


def mes_factor(cf: float, execs: int, settings: MesSettings) -> float:
    heat = temperature(execs, settings.tx)
    return float(settings.scale * 2 ** (10 * (cf * (1 - heat) + heat / 2 - 0.2)))
