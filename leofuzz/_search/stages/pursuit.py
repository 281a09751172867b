"""Pursuit: for each open target, mutates the inputs that pass the furthest step on its sequence.

The engine keeps those inputs and mutates them. This shares the time among the targets.
"""

from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from leofuzz._engine.events import Event, EventKind
from leofuzz._search.search import Search
from leofuzz._search.stages.stage import Stage

# Guesses.
_SLICE_FUEL = 20_000_000
_MOST_WAITING, _MOST_OFFERS = 64, 16  # inputs for a pursuit: kept, and tried before a slice
_CRASHED_PATIENCE = 16  # a target that has crashed in a callee gets this many times less


class _Offer(NamedTuple):
    seed: int  # the input itself, or its parent
    crash: bytes | None


@dataclass
class _Pursuit:
    due: float
    slices: float = 0
    waiting: deque[_Offer] = field(default_factory=lambda: deque(maxlen=_MOST_WAITING))


class PursuitStage(Stage):
    is_background = True

    @staticmethod
    def is_enabled(search: Search) -> bool:
        return bool(search.strategy.pursuit and search.strategy.pursuit.pursuit_share)

    def __init__(self, search: Search) -> None:
        super().__init__(search)
        assert search.strategy.pursuit
        self._share = search.strategy.pursuit.pursuit_share
        self._stats, self._has_crashed = search.stats, search.open_targets.has_crashed
        self._depths = np.zeros_like(search.stats.coverage.records)  # crashing runs count too
        self._pursuits: dict[int, _Pursuit] = {}  # by probe
        self._clock = 0.0
        self._own_fuel = 0.0
        search.observers.append(self._observe)

    def _observe(self, event: Event) -> bool:
        """True if it moves a pursuit on."""
        stats = self._stats
        if event.kind is EventKind.SEED:
            offer, depths = _Offer(event.seed, None), stats.depths[event.seed]
        elif event.kind is EventKind.CRASH and event.probes and stats.depths:
            offer = _Offer(event.parent or 0, event.data)
            depths = stats.coverage.depths(event.probes)
        else:
            return False
        is_further = bool((stats.is_open & (depths > self._depths)).any())
        self._depths = np.maximum(self._depths, depths)
        leads_to = stats.is_open & (depths == self._depths)
        for probe in stats.coverage.probes_at(depths, leads_to):
            self._pursuits.setdefault(probe, _Pursuit(self._clock)).waiting.append(offer)
        return is_further

    def wants_time(self) -> bool:
        earned_fuel = self._share * self.engine.fuel
        if self._own_fuel >= earned_fuel:
            return False
        self._drop_outdated()
        if self._assigned_probes():
            return True
        self._own_fuel = earned_fuel  # with nothing to pursue, it does not save up
        return False

    def step(self) -> None:
        before = self.engine.fuel
        probe = min(self._assigned_probes(), key=lambda each: (self._pursuits[each].due, each))
        self.search.target_words.aim(probe)
        self._pursue(probe)
        fuel = max(self.engine.fuel - before, _SLICE_FUEL)
        self._own_fuel += fuel
        self._charge(probe, fuel / _SLICE_FUEL)

    def _assigned_probes(self) -> set[int]:
        assigned = self._stats.is_open & self._stats.assigned
        return self._stats.coverage.probes_at(self._depths, assigned) & self._pursuits.keys()

    def _drop_outdated(self) -> None:
        wanted = self._stats.coverage.probes_at(self._depths, self._stats.is_open)
        for probe in self._pursuits.keys() - wanted:
            self.engine.drop_pursuit(probe)
            del self._pursuits[probe]

    def _pursue(self, probe: int) -> None:
        """Crashes are offered first, and then the cheapest seeds."""
        engine, waiting = self.engine, self._pursuits[probe].waiting
        offers = sorted(waiting, key=lambda each: 0 if each.crash else engine.facts(each.seed).cost)
        waiting.clear()
        for seed, crash in offers[:_MOST_OFFERS]:
            engine.offer_pursuit_seed(probe, engine.content(seed) if crash is None else crash, seed)
        engine.pursue(probe, _SLICE_FUEL)

    def _charge(self, probe: int, slices: float) -> None:
        """Its share falls with the time that it has had: a new one leads, and none starves."""
        stats, pursuit = self._stats, self._pursuits[probe]
        urgent = stats.coverage.probes_at(self._depths, stats.is_open & ~self._has_crashed)
        self._clock = pursuit.due
        pursuit.slices += slices
        pursuit.due += slices * pursuit.slices * (1 if probe in urgent else _CRASHED_PATIENCE**2)
