"""Loads a user's strategy, and lays its faults to its file and line."""

import runpy
import traceback
from collections.abc import Callable
from numbers import Real
from pathlib import Path

from leofuzz._errors import InputError
from leofuzz.strategy import Seed, Strategy

_MOST_RUNS = 1 << 24  # in one turn
_HELP = "docs/strategies.md has an example."


def is_own(name: str) -> bool:
    return name.lower().endswith(".py")


def _blame(path: str, error: BaseException) -> InputError:
    lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == path]
    place = f"{path}:{lines[-1]}" if lines else path
    return InputError(
        f"{place}: {type(error).__name__}: {error}. Mend the strategy, and run the command again."
    )


def load(path: str) -> tuple[str, Callable[[Seed], int]]:
    """The strategy that it is like, and its energy."""
    if not Path(path).is_file():
        raise InputError(f"there is no file {path}. Check the path after --strategy.")
    try:
        strategy = runpy.run_path(path).get("strategy")
    except (Exception, SystemExit) as error:
        raise _blame(path, error) from None
    if not isinstance(strategy, Strategy):
        raise InputError(f"{path} must set `strategy` to a leofuzz.strategy.Strategy. {_HELP}")
    own_energy = strategy.energy

    def energy(seed: Seed) -> int:
        try:
            runs: object = own_energy(seed)
        except (Exception, SystemExit) as error:
            raise _blame(path, error) from None
        if not isinstance(runs, Real) or not float(runs) >= 0:
            raise InputError(f"{path}: energy gave {runs!r:.40}. Return a number, 0 or more.")
        return int(min(float(runs), _MOST_RUNS))

    return str(strategy.like), energy
