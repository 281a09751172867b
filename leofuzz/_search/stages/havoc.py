"""Havoc: stacks of random mutations, as many as the seed has energy."""

from leofuzz._schedule.scheduler import Turn
from leofuzz._search.stages.stage import RunsStage


class HavocStage(RunsStage):
    def runs_for(self, turn: Turn) -> int:
        return turn.runs

    def run(self, seed: int, runs: int) -> None:
        self.search.target_words.aim()
        self.engine.havoc(seed, runs)
