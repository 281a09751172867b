"""Mutates the inputs that crash at a target, but not as its report or warning describes.

Such an input is often an edit or two from the wanted one. It is shortened first, so that an edit
is likelier to land where it matters.
"""

from dataclasses import dataclass

import numpy as np

from leofuzz._engine.events import ExitKind, RunResult
from leofuzz._schedule.target_sequences import Mask
from leofuzz._search.search import Search
from leofuzz._search.shortening import shorter_inputs
from leofuzz._search.stages.stage import Stage

# Guesses.
_SLICE_FUEL, _MOST_SLICE_RUNS = 20_000_000, 128
_FADING_FUEL = 30_000_000_000  # the share is halved once the newest near miss has had this
_SHORTENING_FUEL, _SHORTENING_RUNS = 2_000_000_000, 400
_PROCESS_FUEL = 2_000_000  # what it costs to start one
_MOST_INPUTS = 32


@dataclass(eq=False)
class _NearMiss:
    data: bytes
    run: RunResult
    sequences: Mask  # whose ends it passes
    spent_fuel: int = 0

    @property
    def cost(self) -> int:
        return self.run.cost + _PROCESS_FUEL * self.run.ends_process


class NearMissStage(Stage):
    is_background = True

    @staticmethod
    def is_enabled(search: Search) -> bool:
        return bool(search.strategy.guided.near_miss_share)

    def __init__(self, search: Search) -> None:
        super().__init__(search)
        self._misses: list[_NearMiss] = []
        self._seen: set[tuple[int, int, bytes]] = set()
        self._credit_fuel, self._booked_fuel = 0.0, 0
        self._fuel_since_newest = 0

    def wants_time(self) -> bool:
        passed_fuel, self._booked_fuel = self.engine.fuel - self._booked_fuel, self.engine.fuel
        if not self._misses and not self.search.near_misses:
            return False
        share = self.search.strategy.guided.near_miss_share
        share /= 1 + self._fuel_since_newest / _FADING_FUEL
        self._credit_fuel += passed_fuel * share / (1 - share)
        is_open = self.search.stats.is_open
        self._misses = [m for m in self._misses[-_MOST_INPUTS:] if (m.sequences & is_open).any()]
        return self._credit_fuel > 0 and bool(self._misses or self.search.near_misses)

    def step(self) -> None:
        if self.search.near_misses:
            self._take(self.search.near_misses.pop())
        else:
            self._mutate(min(self._misses, key=lambda miss: miss.spent_fuel))
        self._booked_fuel = self.engine.fuel

    def _mutate(self, miss: _NearMiss) -> None:
        runs = min(_SLICE_FUEL // miss.cost + 1, _MOST_SLICE_RUNS)
        self.engine.mutate_near_miss(0, miss.data, miss.run.cost, runs)
        fuel = max(self.engine.fuel - self._booked_fuel, runs * miss.cost)
        miss.spent_fuel += fuel
        self._fuel_since_newest += fuel
        self._credit_fuel -= fuel

    def _marks(self, run: RunResult) -> tuple[int, int, bytes]:
        """Equal for runs that crash alike, and get as far along each route."""
        depths = self.search.stats.coverage.depths(run.probes)
        routes = depths[len(self.search.sequences.last_probes) :]
        return run.signature, run.detail, routes.tobytes()

    def _take(self, data: bytes) -> None:
        run = self.engine.run_once(data, _SHORTENING_FUEL)
        if run.exit_kind is not ExitKind.CRASHED or self._marks(run) in self._seen:
            return
        self._seen.add(self._marks(run))
        self.engine.note_near_miss(run.signature)
        coverage = self.search.stats.coverage
        whole = _NearMiss(data, run, np.asarray(coverage.depths(run.probes) == coverage.lengths))
        short = self._shortened(whole)
        # What was cut out may be what the wanted crash needs.
        self._misses += [short] if short is whole else [short, whole]
        self.search.uncompared.add_crash(short.data, 0)
        self._fuel_since_newest = 0

    def _shortened(self, whole: _NearMiss) -> _NearMiss:
        shortest, marks = whole, self._marks(whole.run)
        runs_left = min(_SHORTENING_RUNS, _SHORTENING_FUEL // whole.cost)

        def is_alike(data: bytes) -> bool:
            nonlocal shortest, runs_left
            if (runs_left := runs_left - 1) < 0:
                return False
            run = self.engine.run_once(data, 2 * whole.run.cost)
            self._credit_fuel -= run.cost
            if is_same := run.exit_kind is ExitKind.CRASHED and self._marks(run) == marks:
                shortest = _NearMiss(data, run, whole.sequences)
            return is_same

        for _ in shorter_inputs(whole.data, is_alike):
            pass
        return shortest
