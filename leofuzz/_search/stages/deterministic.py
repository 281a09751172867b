"""AFL's deterministic stages: bit flips, arithmetic and tokens at every offset of a new seed."""

from leofuzz._schedule.scheduler import Turn
from leofuzz._search.search import Search
from leofuzz._search.stages.stage import Stage


class DeterministicStage(Stage):
    _seed, _has_more = 0, False

    @staticmethod
    def is_enabled(search: Search) -> bool:
        return search.options.deterministic

    def start_turn(self, turn: Turn) -> None:
        self._seed, self._has_more = turn.seed, turn.is_first
        if turn.is_first:
            self.engine.start_deterministic(turn.seed)

    def wants_time(self) -> bool:
        return self._has_more

    def step(self) -> None:
        self._has_more = self.engine.deterministic(self.search.slice_runs(self._seed))
