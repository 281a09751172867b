"""How the solver and the engine divide their one core: each by what it has lately found."""

from dataclasses import dataclass

from leofuzz._schedule.strategies import SolverSettings

# Guesses. With neither side finding anything, the solver gets a tenth: the engine also finds bugs
# that bring no new coverage.
_HALF_LIFE_S = 2.0  # of a side's own time
_ENGINES_HOPE, _SOLVERS_HOPE = 0.9, 0.1  # finds that each is always credited with
_SOLVERS_TRIAL = 3.0  # finds that it is credited with at the start
_BARREN_HALF_LIFE_S = 1.0  # of its own time
_MOST_CREDIT_S = 0.5  # an idle solver does not save up


@dataclass
class _Yield:
    hope: float
    finds: float = 0.0
    seconds: float = 0.0

    def note(self, seconds: float, finds: int) -> None:
        fading = 0.5 ** (seconds / _HALF_LIFE_S)
        self.finds = self.finds * fading + finds
        self.seconds = self.seconds * fading + seconds

    @property
    def rate(self) -> float:
        return (self.finds + self.hope) / (self.seconds + 1)


class SolverShare:
    def __init__(self, settings: SolverSettings) -> None:
        self._settings = settings
        self._engine = _Yield(_ENGINES_HOPE)
        self._solver = _Yield(_SOLVERS_HOPE, _SOLVERS_TRIAL)
        self._barren_s = 0.0
        self.credit_s = 0.0  # the time that the solver may take now

    @property
    def share(self) -> float:
        earned = self._solver.rate / (self._solver.rate + self._engine.rate)
        earned *= max(0.5 ** (self._barren_s / _BARREN_HALF_LIFE_S), self._settings.barren_factor)
        return min(max(earned, self._settings.least_share), self._settings.most_share)

    def note_engine(self, seconds: float, finds: int) -> None:
        self._engine.note(seconds, finds)
        share = self.share
        self.credit_s = min(self.credit_s + seconds * share / (1 - share), _MOST_CREDIT_S)

    def note_solver(self, seconds: float, finds: int) -> None:
        self._solver.note(seconds, finds)
        self._barren_s = 0 if finds else self._barren_s + seconds
        self.credit_s -= seconds
