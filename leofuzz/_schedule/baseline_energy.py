"""The energy of AFL and of the other baselines. docs/strategies.md has the formulas."""

import math
from dataclasses import dataclass
from enum import Enum, auto
from statistics import fmean

from leofuzz._schedule.mes import MesSettings, at_least_fewest, mes_factor, temperature
from leofuzz.strategy import Seed

# In AFLFast's release, 2^s stops growing after this many turns and falls back to M. Otherwise it
# would outgrow any path's runs, and cycles could not explode.
_DOUBLING_TURNS = 16


@dataclass(frozen=True)
class AflEnergy:
    def __call__(self, seed: Seed) -> int:
        return at_least_fewest(seed.afl_energy)


class Growth(Enum):
    FAST = auto()
    LINEAR = auto()
    QUAD = auto()


@dataclass(frozen=True)
class AflFastEnergy:
    growth: Growth
    floor: float = 0  # L
    beta: float = 1
    ceiling: float = 32  # M, in units of AFL's energy

    def _grown(self, turns: int) -> float:
        if self.growth is Growth.FAST:
            return 2.0**turns if turns < _DOUBLING_TURNS else self.ceiling
        return turns if self.growth is Growth.LINEAR else turns**2

    def __call__(self, seed: Seed) -> int:
        factor = min(self._grown(seed.turns) / self.beta / max(seed.path_runs, 1), self.ceiling)
        return math.floor(max(seed.afl_energy * factor, self.floor))


@dataclass(frozen=True)
class DistanceEnergy:
    tx: float = MesSettings.tx

    def __call__(self, seed: Seed) -> int:
        heat = temperature(seed.execs, self.tx)
        power = (1 - seed.distance) * (1 - heat) + heat / 2
        return at_least_fewest(seed.afl_energy * 2 ** (10 * (power - 0.5)))


@dataclass(frozen=True)
class LollyEnergy:
    tx: float = MesSettings.tx
    scale: float = MesSettings.scale

    def __call__(self, seed: Seed) -> int:
        settings = MesSettings(tx=self.tx, scale=self.scale)
        factor = mes_factor(fmean(seed.sequence_coverage), seed.execs, settings)
        return at_least_fewest(seed.afl_energy * factor)
