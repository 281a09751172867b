"""What is known of each queued seed, and the view of one that a strategy's energy gets."""

import math
from array import array
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from leofuzz._engine.events import SeedFacts
from leofuzz._schedule.mes import MesSettings, afl_energy, capability
from leofuzz._schedule.sequence_coverage import Depths, SequenceCoverage

Measure = Callable[[bytes], float | None]  # a run's distance, from its probes


class Seeds(Protocol):
    """What the scheduler asks of the engine."""

    def is_favoured(self, seed: int) -> bool: ...

    def facts(self, seed: int) -> SeedFacts: ...

    def path_runs(self, seed: int) -> int: ...


class SeedStats:
    def __init__(
        self,
        coverage: SequenceCoverage,
        is_open: NDArray[np.bool_],
        seeds: Seeds,
        measure: Measure | None,
    ) -> None:
        self.coverage = coverage  # of the queued seeds alone: a crashing input is no seed
        self.is_open = is_open  # the caller clears a sequence's flag when it is triggered
        self.assigned = np.ones_like(is_open)  # the sequences that are this worker's to pursue
        self.seeds = seeds
        self.depths: list[Depths] = []
        self.turns = array("I")
        self.is_reachable = is_open.copy()
        self._measure = measure
        self._distinct_depths: dict[bytes, Depths] = {}  # which most seeds share with others
        self._distances: dict[int, float] = {}
        self._nearest, self._farthest = math.inf, -math.inf
        self._total_log_cost = self._total_edges = 0.0
        self._capabilities: dict[bytes, float] = {}  # by depths
        self._capabilities_basis = b""

    def add(self, seed: int, probes: bytes | None) -> bool:
        """Seeds come in the order of their ids. True if this one raises a record."""
        coverage, facts = self.coverage, self.seeds.facts(seed)
        depths = coverage.depths(probes) if probes else np.zeros_like(coverage.records)
        self.depths.append(self._distinct_depths.setdefault(depths.tobytes(), depths))
        self.turns.append(0)
        self.is_reachable |= self.is_open
        self._total_log_cost += math.log(facts.cost)
        self._total_edges += facts.edge_count
        if self._measure and probes and (distance := self._measure(probes)) is not None:
            self._distances[seed] = distance
            self._nearest = min(self._nearest, distance)
            self._farthest = max(self._farthest, distance)
        return bool(coverage.record(depths).any())

    def records_held(self, seed: int) -> NDArray[np.bool_]:
        depths = self.depths[seed]
        return np.asarray(self.is_open & (depths == self.coverage.records) & (depths > 0))

    def usual_cost(self) -> float:
        """The geometric mean, which a few slow seeds do not move."""
        return math.exp(self._total_log_cost / len(self.depths))

    def afl_energy(self, seed: int) -> float:
        mean_edges = self._total_edges / len(self.depths)
        return afl_energy(self.seeds.facts(seed), self.usual_cost(), mean_edges)

    def scaled_distance(self, seed: int) -> float:
        if self._nearest >= self._farthest:
            return 0.5
        distance = self._distances.get(seed, self._farthest)
        return (distance - self._nearest) / (self._farthest - self._nearest)

    def capability(self, seed: int, mes: MesSettings) -> float:
        """Remembered until a record or a target's state changes: it was half of a turn's cost."""
        coverage = self.coverage
        basis = coverage.records.tobytes() + self.is_open.tobytes() + self.assigned.tobytes()
        if basis != self._capabilities_basis:
            self._capabilities, self._capabilities_basis = {}, basis
        if (key := self.depths[seed].tobytes()) not in self._capabilities:
            seq_cov, g_max_cov = map(coverage.shares, (self.depths[seed], coverage.records))
            own = self.is_open & self.assigned
            scored = own if own.any() else self.is_open
            cf = capability(seq_cov, g_max_cov, coverage.priorities, scored, mes)
            self._capabilities[key] = cf
        return self._capabilities[key]


@dataclass(frozen=True)
class SeedView:
    """A `leofuzz.strategy.Seed`. It works out only what it is asked for."""

    _stats: SeedStats
    _seed: int
    execs: int

    @property
    def afl_energy(self) -> float:
        return self._stats.afl_energy(self._seed)

    @property
    def turns(self) -> int:
        return self._stats.turns[self._seed]

    @property
    def path_runs(self) -> int:
        return self._stats.seeds.path_runs(self._seed)

    @property
    def distance(self) -> float:
        return self._stats.scaled_distance(self._seed)

    @property
    def sequence_coverage(self) -> tuple[float, ...]:
        return self._shares(self._stats.depths[self._seed])

    @property
    def best_coverage(self) -> tuple[float, ...]:
        return self._shares(self._stats.coverage.records)

    @property
    def triggered(self) -> tuple[bool, ...]:
        return tuple((~self._stats.is_open[self._stats.is_reachable]).tolist())

    def _shares(self, depths: Depths) -> tuple[float, ...]:
        return tuple(self._stats.coverage.shares(depths)[self._stats.is_reachable].tolist())
