"""Comparison feedback, as in Redqueen: writes into a new seed what the program compares it with."""

from leofuzz._schedule.scheduler import Turn
from leofuzz._search.search import Search
from leofuzz._search.stages.stage import RunsStage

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


class CrashCompareStage(CompareStage):
    """For code that only crashing runs get to, which no seed of the queue shows. One in a turn."""

    @staticmethod
    def is_enabled(search: Search) -> bool:
        return bool(search.options.compare and search.strategy.guided.crash_compare)

    def runs_for(self, turn: Turn) -> int:
        if not self.search.uncompared:
            return 0
        data, seed = self.search.uncompared.pop()
        guards = self.search.guards(self.search.scheduler.frontier(seed))
        return self.engine.find_crash_edits(seed, data, _RUNS, guards)
