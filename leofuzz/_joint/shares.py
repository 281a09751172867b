"""How a job's time and executions are shared among its programs, in two or three rounds.

The first is short and equal, since most faults are found at once and nothing is known yet. The
others go by what each program still has to gain.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

_FIRST_PART, _MIDDLE_PART = 0.2, 0.4  # of what is left; guesses
_SHORTEST_TURN_S = 5  # a shorter one would go to loading the queue; a guess
_SHORTEST_MIDDLE_TURN_S = 30  # each turn reads the programs and loads the queue again; a guess


@dataclass(frozen=True)
class Share:
    time_s: float | None
    execs: int | None
    workers: int = 1

    @property
    def is_spent(self) -> bool:
        return (self.time_s is not None and self.time_s < 1) or (
            self.execs is not None and self.execs < 1
        )

    def less(self, time_s: float, execs: int) -> "Share":
        return Share(
            None if self.time_s is None else self.time_s - time_s,
            None if self.execs is None else self.execs - execs,
            self.workers,
        )


def _shared(whole: Share, part: float, gains: Mapping[str, float]) -> dict[str, Share]:
    lanes, total = min(whole.workers, len(gains)), sum(gains.values())
    shares = {}
    for rank, (name, gain) in enumerate(gains.items()):
        time_s = whole.time_s and whole.time_s * part * min(1, lanes * gain / total)
        execs = whole.execs and math.ceil(whole.execs * part * gain / total)
        workers = whole.workers // lanes + (rank < whole.workers % lanes)
        shares[name] = Share(time_s and max(round(time_s, 1), 0.1), execs, workers)
    return shares


def _shortest_s(shares: Mapping[str, Share]) -> float:
    return min(share.time_s or math.inf for share in shares.values())


def equal_time_s(whole: Share, count: int) -> float:
    """What each of so many programs would get of it."""
    return (whole.time_s or math.inf) * min(1, whole.workers / count)


def first_shares(whole: Share, names: list[str]) -> dict[str, Share]:
    """Every program has one."""
    part = max(_FIRST_PART, _SHORTEST_TURN_S / equal_time_s(whole, len(names)))
    return _shared(whole, 1 if len(names) == 1 else min(part, 1), dict.fromkeys(names, 1.0))


def later_parts(left: Share, count: int) -> list[float]:
    """Each later round's part of what is left by then."""
    has_middle = _MIDDLE_PART * equal_time_s(left, count) >= _SHORTEST_MIDDLE_TURN_S
    return [_MIDDLE_PART, 1.0] if has_middle else [1.0]


def later_shares(left: Share, part: float, gains: Mapping[str, float]) -> dict[str, Share]:
    """The largest first. Where a turn would be too short, its program is left out."""
    chosen = dict(sorted(((n, g) for n, g in gains.items() if g), key=lambda pair: -pair[1]))
    if len(chosen) <= 1:
        return _shared(left, 1, chosen)
    while len(chosen) > 1 and _shortest_s(_shared(left, part, chosen)) < _SHORTEST_TURN_S:
        chosen.popitem()
    return _shared(left, part, chosen)
