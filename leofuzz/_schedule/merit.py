"""What each seed adds for the open targets, beyond the share of a sequence that it passes.

Nearly every seed may pass a target's line, or the last of its dominators. So passing a frontier
counts only while few seeds do. A seed also counts if it has taken a new way towards a reached
target, or if it or a descendant holds a record in a pursuit.
"""

import math
from collections.abc import Container, Iterable
from dataclasses import dataclass
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from leofuzz._schedule.frontier import Frontier
from leofuzz._schedule.seed_stats import SeedStats

_FEW_SEEDS = 16  # a guess

Probes = NDArray[np.intp]


@dataclass(frozen=True)
class _Fronts:
    """The frontiers of the open sequences, with an entry in each array for each of their steps."""

    source: dict[int, tuple[int, ...]]
    sequences: NDArray[np.intp]
    steps: Probes
    is_optional: NDArray[np.bool_]  # it is not the last step passed on its sequence
    distinct: Probes


class Merit:
    def __init__(self, stats: SeedStats, frontier: Frontier) -> None:
        self._stats, self.frontier = stats, frontier
        self._passes: list[Probes] = []  # by seed: of the frontiers as they were when it came
        self._distinct_passes: dict[bytes, Probes] = {}
        self._first_passes: dict[int, list[int]] = {}  # by seed
        self._seed_counts = np.zeros(0, np.int64)  # by probe
        self._holders: dict[int, frozenset[int]] = {}  # by a pursuit's probe
        self._all_holders = frozenset[int]()
        self._last_fronts: _Fronts | None = None
        self._ways: dict[int, int] = {}
        self._ways_basis = b""

    def add(self, seed: int, probes: bytes | None) -> bool:
        """Once `stats` has it. True if it is the first to pass a step of a frontier."""
        if not probes:
            self._passes.append(np.zeros(0, np.intp))
            return False
        is_passed = np.frombuffer(probes, np.uint8) != 0
        if not len(self._seed_counts):
            self._seed_counts = np.zeros(len(is_passed), np.int64)
        self._seed_counts += is_passed
        if new := self.frontier.add(probes):
            self._first_passes[seed] = new
        steps = self._fronts().distinct
        passes = steps[is_passed[steps]]
        self._passes.append(self._distinct_passes.setdefault(passes.tobytes(), passes))
        return bool(new) and not set(new).isdisjoint(passes.tolist())

    def note_record_holders(self, probe: int, seeds: Iterable[int]) -> frozenset[int]:
        """Those of one pursuit, in place of its earlier ones. Returns the newcomers."""
        earlier, self._holders[probe] = self._all_holders, frozenset(seeds)
        self._all_holders = frozenset[int]().union(*self._holders.values())
        return self._all_holders - earlier

    def holds_record(self, seed: int) -> bool:
        return seed in self._all_holders

    def leads_on(self, seed: int) -> NDArray[np.bool_]:
        """The open sequences whose frontier it passes."""
        held, fronts = self._stats.records_held(seed), self._fronts()
        if not fronts.is_optional.any():
            return held
        leads = np.ones_like(held)
        leads[fronts.sequences[fronts.is_optional]] = False
        leads[fronts.sequences[self._passed(seed)]] = True
        return held & leads

    def gain(self, seed: int) -> float:
        """From 0 to 1: what it adds that its seqCov does not show."""
        if self.holds_record(seed):
            return 1
        fronts = self._fronts()
        steps = fronts.steps[self._passed(seed) & fronts.is_optional].tolist()
        return self._rarity([*steps, *self._new_ways(seed, self._ways_to_reached())])

    def nearest_new_way(self, visited: Container[int]) -> int | None:
        """Of the other seeds, the one whose new way is nearest to a reached target."""
        ways = self._ways_to_reached()
        seeds = (seed for seed in self._first_passes if seed not in visited)
        found = ((ways[step], seed) for seed in seeds for step in self._new_ways(seed, ways))
        return min(found, default=(0, None))[1]

    def _new_ways(self, seed: int, ways: Container[int]) -> list[int]:
        return [step for step in self._first_passes.get(seed, ()) if step in ways]

    def is_directed(self, seed: int) -> bool:
        return bool(self._rarity(self._fronts().steps[self._passed(seed)]) or self.gain(seed))

    def _rarity(self, steps: Probes | list[int]) -> float:
        """0 if none is rare. The limit is such that the frontiers admit at most half the seeds."""
        if not len(steps):
            return 0
        count, width = int(self._seed_counts[steps].min()), len(self._fronts().distinct)
        is_rare = count <= _FEW_SEEDS or 2 * count * width <= len(self._passes)
        return 1 / math.sqrt(count) if is_rare else 0

    def _passed(self, seed: int) -> NDArray[np.bool_]:
        is_passed = np.zeros(len(self._seed_counts), bool)
        is_passed[self._passes[seed]] = True
        return is_passed[self._fronts().steps]

    def _fronts(self) -> _Fronts:
        source, coverage = self.frontier.of_all(self._stats.is_open), self._stats.coverage
        if self._last_fronts is None or self._last_fronts.source is not source:
            rows = [
                (index, step, step != coverage.sequences[index].probes[coverage.records[index] - 1])
                for index, steps in source.items()
                for step in steps
            ]
            sequences, steps, is_optional = np.array(rows, np.intp).reshape(-1, 3).T
            self._last_fronts = _Fronts(source, sequences, steps, is_optional > 0, np.unique(steps))
        return self._last_fronts

    def _ways_to_reached(self) -> dict[int, int]:
        coverage = self._stats.coverage
        is_reached = self._stats.is_open & (coverage.records == coverage.lengths)
        if is_reached.tobytes() != self._ways_basis:
            ends = (each.probes[-1] for each in compress(coverage.sequences, is_reached))
            self._ways, self._ways_basis = self.frontier.distances_to(ends), is_reached.tobytes()
        return self._ways
