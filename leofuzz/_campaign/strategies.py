"""The strategies: what each lets the one scheduler do."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from typing import Self

from leofuzz._campaign.energy import MesSettings
from leofuzz._campaign.stages import CeeSettings
from leofuzz._errors import InputError
from leofuzz._static.plan import Form

DEFAULT_STRATEGY = "leofuzz"
_RANGES = {
    "tx": (1, 1e12),
    "coverage_threshold": (0, 1),
    "scale": (0.001, 1000),
    "rate": (0, 1),
    "th0": (1, 1e12),
    "gamma": (0, 1),
    "delta": (0, 1),
    "lowest_rate": (0, 1),
    "highest_rate": (0, 1),
}


@dataclass(frozen=True)
class Strategy:
    form: Form  # of the sequences, unless the user chose one
    mes: MesSettings | None  # None: AFL's energy, and no direction in comparison feedback
    cee: CeeSettings | None  # None: one queue

    def tuned(self, name: str, value: float) -> Self:
        if self.mes and name in _names(self.mes):
            return replace(self, mes=replace(self.mes, **{name: value}))
        if self.cee and name in _names(self.cee):
            return replace(self, cee=replace(self.cee, **{name: value}))
        known = ", ".join(n for part in (self.mes, self.cee) if part for n in _names(part))
        raise InputError(f"this strategy has no setting {name}. It has: {known or 'none'}.")


def _names(settings: MesSettings | CeeSettings) -> list[str]:
    return [field.name for field in fields(settings)]


STRATEGIES = {
    "leofuzz": Strategy(Form.ICFG, MesSettings(), CeeSettings()),
    "paper": Strategy(Form.CG, MesSettings(), CeeSettings()),
    "afl": Strategy(Form.ICFG, None, None),
}


def find_strategy(name: str, settings: Iterable[tuple[str, float]] = ()) -> Strategy:
    if name not in STRATEGIES:
        raise InputError(f"there is no strategy {name}. Choose from: {', '.join(STRATEGIES)}.")
    strategy = STRATEGIES[name]
    for setting, value in settings:
        strategy = strategy.tuned(setting, value)
        least, most = _RANGES[setting]
        if not least <= value <= most:
            raise InputError(f"{setting} cannot be {value:g}. Set it from {least:g} to {most:g}.")
    if (cee := strategy.cee) and not cee.lowest_rate <= cee.rate <= cee.highest_rate:
        raise InputError(
            f"rate ({cee.rate:g}) is not between lowest_rate ({cee.lowest_rate:g}) and "
            f"highest_rate ({cee.highest_rate:g}). Set those too."
        )
    return strategy
