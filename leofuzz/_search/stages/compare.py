"""Comparison feedback, as in Redqueen: writes into a new seed what the program compares it with."""

import numpy as np

from leofuzz._schedule.scheduler import COSTLY_FACTOR, Turn
from leofuzz._search.search import Search
from leofuzz._search.stages.stage import RunsStage, Stage
from leofuzz._search.uncompared import UnqueuedInput

_RUNS = 1024  # a guess


class CompareStage(RunsStage):
    @staticmethod
    def is_enabled(search: Search) -> bool:
        return search.options.compare

    def runs_for(self, turn: Turn) -> int:
        """The guards between the seed's last step on a sequence and the next come first."""
        if not turn.is_first:
            return 0
        guards = self.search.guards(self.search.scheduler.frontier(turn.seed))
        return self.engine.find_edits(turn.seed, int(turn.share * _RUNS), guards)

    def run(self, seed: int, runs: int) -> None:
        self.engine.try_edits(runs)


class UnqueuedCompareStage(Stage):
    """For pursuits' seeds and for crashes. It is not in the background, since the engine holds the
    edits of one input at a time."""

    _probe: int | None = None
    _runs_left = _slice_runs = _own_fuel = 0

    @staticmethod
    def is_enabled(search: Search) -> bool:
        return bool(search.options.compare and search.strategy.guided.compare_share)

    def wants_time(self) -> bool:
        earned_fuel = self.search.strategy.guided.compare_share * self.engine.fuel
        return self._runs_left > 0 or bool(self.search.uncompared and self._own_fuel < earned_fuel)

    def step(self) -> None:
        before = self.engine.fuel
        if self._runs_left:
            self._try_edits(min(self._slice_runs, self._runs_left))
        else:
            self._find_edits(self.search.uncompared.take())
        self._own_fuel += max(self.engine.fuel - before, 1)

    def _find_edits(self, given: UnqueuedInput) -> None:
        search, dearest = self.search, int(COSTLY_FACTOR * self.search.stats.usual_cost())
        run = self.engine.run_once(given.data, _RUNS * dearest)
        runs = min(_RUNS, _RUNS * dearest // max(run.cost, 1))
        depths = search.stats.coverage.depths(run.probes)
        leads = search.stats.is_open & (depths >= search.stats.coverage.records)
        guards = search.guards([(int(at), int(depths[at])) for at in np.flatnonzero(leads)])
        self._runs_left = self.engine.find_input_edits(given.seed, given.data, runs, guards)
        self._probe, self._slice_runs = given.probe, search.slice_runs(given.seed)

    def _try_edits(self, runs: int) -> None:
        self._runs_left -= runs
        if self._probe is None:
            self.engine.try_edits(runs)
        else:
            self.engine.pursue_edits(self._probe, runs)
