"""Trimming: shortens a new seed while its path stays the same."""

from leofuzz._schedule.scheduler import Turn
from leofuzz._search.stages.stage import Stage


class TrimStage(Stage):
    def start_turn(self, turn: Turn) -> None:
        """Every worker trims its own copy, unless the seed is costly."""
        if turn.is_first_here and turn.share == 1 and self.engine.trim(turn.seed):
            self.search.rewritten.add(turn.seed)
