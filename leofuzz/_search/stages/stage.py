"""What the loop asks of a stage. CONTRIBUTING.md shows how to add one."""

from leofuzz._schedule.scheduler import Turn
from leofuzz._search.search import Search


class Stage:
    """Makes inputs and has the engine run them. What they find comes out as the engine's events."""

    # False: it works on the seed whose turn it is, until it wants no more time.
    # True: it has work of its own, and is asked after every step of the others.
    is_background = False

    @staticmethod
    def is_enabled(search: Search) -> bool:
        return True

    def __init__(self, search: Search) -> None:
        self.search, self.engine = search, search.engine

    def start_turn(self, turn: Turn) -> None:
        """The turn has come to this stage. Work too short for several steps can be done here."""

    def wants_time(self) -> bool:
        return False

    def step(self) -> None:
        """About 30 ms of work."""


class RunsStage(Stage):
    """Spends a number of runs on a seed, a slice in each step."""

    _seed = _runs_left = _slice_runs = 0

    def runs_for(self, turn: Turn) -> int:
        raise NotImplementedError

    def run(self, seed: int, runs: int) -> None:
        raise NotImplementedError

    def start_turn(self, turn: Turn) -> None:
        self._seed, self._runs_left = turn.seed, self.runs_for(turn)
        if self._runs_left:
            self._slice_runs = self.search.slice_runs(turn.seed)

    def wants_time(self) -> bool:
        return self._runs_left > 0

    def step(self) -> None:
        runs = min(self._slice_runs, self._runs_left)
        self._runs_left -= runs
        self.run(self._seed, runs)
