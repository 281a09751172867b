"""CEE, the paper's coordination of exploration and exploitation.

It says when to explore from the coverage queue, and when to exploit from the directed one.
"""

import math
from dataclasses import dataclass, replace
from enum import StrEnum


class CeeStage(StrEnum):
    EXPLORATION = "exploration"
    EXPLOITATION = "exploitation"


@dataclass(frozen=True)
class CeeSettings:
    rate: float = 0.9  # the first; from the authors' release
    # Guesses.
    th0: float = 5000
    gamma: float = 0.1
    delta: float = 0.5
    lowest_rate: float = 0.1
    highest_rate: float = 0.99


@dataclass(frozen=True)
class CeeState:
    """Times are in executions."""

    rate: float
    stage: CeeStage = CeeStage.EXPLORATION
    epoch: int = 1  # an exploration and the exploitation after it
    began_at: int = 0
    last_find_at: int = 0
    finds: int = 0  # in this stage: coverage seeds while exploring, else directed ones


def note_seed(state: CeeState, execs: int, *, directed: bool) -> CeeState:
    if directed == (state.stage is CeeStage.EXPLOITATION):
        return replace(state, finds=state.finds + 1, last_find_at=execs)
    return state


def adjusted_rate(state: CeeState, execs: int, settings: CeeSettings) -> float:
    """A fruitful exploitation lowers the rate, so that the next comes sooner."""
    duration = max(execs - state.began_at, 1)
    harvest = state.finds / math.sqrt(duration / settings.th0) * math.sqrt(state.epoch)
    rate = state.rate - settings.gamma * (math.tanh(harvest) - settings.delta)
    return min(max(rate, settings.lowest_rate), settings.highest_rate)


def switch(
    state: CeeState, execs: int, directed_seeds: int, settings: CeeSettings
) -> tuple[CeeState, str] | None:
    """The next stage and the reason, if it is time for it."""
    is_barren = execs - state.last_find_at >= settings.th0 * math.sqrt(state.epoch)
    if state.stage is CeeStage.EXPLOITATION:
        if not is_barren:
            return None
        rate = adjusted_rate(state, execs, settings)
        following = CeeState(rate, CeeStage.EXPLORATION, state.epoch + 1, execs, execs)
        return following, "no new directed seed"
    following = CeeState(state.rate, CeeStage.EXPLOITATION, state.epoch, execs, execs)
    if state.finds and state.finds / (state.finds + directed_seeds) > state.rate:
        return following, "coverage seeds passed the rate"
    return (following, "no new coverage seed") if is_barren else None
