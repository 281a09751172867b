"""The strategies: what each lets the one scheduler do."""

from collections.abc import Iterable
from dataclasses import dataclass, is_dataclass, replace
from typing import Any, Self

from leofuzz._campaign.energy import MesSettings
from leofuzz._campaign.solver_share import ShareSettings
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
    "least_share": (0, 0.99),
    "most_share": (0, 0.99),
}


@dataclass(frozen=True)
class Strategy:
    form: Form  # of the sequences, unless the user chose one
    mes: MesSettings | None  # None: AFL's energy, and no direction in comparison feedback
    cee: CeeSettings | None  # None: one queue
    solver: ShareSettings | None  # None: no solver

    def tuned(self, name: str, value: float) -> Self:
        parts: dict[str, Any] = {
            key: part for key, part in vars(self).items() if is_dataclass(part)
        }
        for key, part in parts.items():
            if name in vars(part):
                return replace(self, **{key: replace(part, **{name: value})})
        known = ", ".join(name for part in parts.values() for name in vars(part))
        raise InputError(f"this strategy has no setting {name}. It has: {known or 'none'}.")


STRATEGIES = {
    "leofuzz": Strategy(Form.ICFG, MesSettings(), CeeSettings(), ShareSettings()),
    "paper": Strategy(Form.CG, MesSettings(), CeeSettings(), ShareSettings()),
    "afl": Strategy(Form.ICFG, None, None, None),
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
    if (solver := strategy.solver) and solver.least_share > solver.most_share:
        raise InputError(
            f"least_share ({solver.least_share:g}) is above most_share ({solver.most_share:g}). "
            "Set that too."
        )
    return strategy
