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
        guards = self.search.sequences.guards(self.search.scheduler.frontier(turn.seed))
        return self.engine.find_edits(turn.seed, int(turn.share * _RUNS), guards)

    def run(self, seed: int, runs: int) -> None:
        self.engine.try_edits(runs)
