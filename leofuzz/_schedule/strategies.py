"""The strategies: what each lets the one scheduler do."""

from collections.abc import Callable
from dataclasses import dataclass, is_dataclass, replace
from typing import Any, Self

from leofuzz._errors import InputError
from leofuzz._options import Options
from leofuzz._schedule import own_strategy
from leofuzz._schedule.baseline_energy import (
    AflEnergy,
    AflFastEnergy,
    DistanceEnergy,
    Growth,
    LollyEnergy,
)
from leofuzz._schedule.cee import CeeSettings
from leofuzz._schedule.mes import MesSettings
from leofuzz._static.baselines import Distance
from leofuzz._static.plan import Form
from leofuzz.strategy import Seed

DEFAULT_STRATEGY = "leofuzz"
_DEFAULTS = Options()
_TEXT_PARTS = ("fragments", "literals", "repeats", "keywords", "accepted")
_BINARY_PARTS = ("lengths", "records", "checksums", "streams")
_PURSUIT_PARTS = ("slices", "objects", "contexts", "pumping", "trimming")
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
    "barren_factor": (0, 1),
    "pursuit_share": (0, 0.99),
    **dict.fromkeys(_PURSUIT_PARTS, (0, 1)),
    **dict.fromkeys(("text", *_TEXT_PARTS, "target_words"), (0, 1)),
    **dict.fromkeys(("binary", *_BINARY_PARTS), (0, 1)),
    "frontier": (0, 1),
    "merit": (0, 1),
    "near_miss_share": (0, 0.99),
    "compare_share": (0, 0.99),
    "pursuit_sync": (0, 1),
    "floor": (0, 1e6),
    "beta": (0.001, 1e6),
    "ceiling": (0.001, 1e4),
}


@dataclass(frozen=True)
class SolverSettings:
    """The solver's share of the time. All are guesses."""

    least_share: float = 0.02  # so that the solver can show that it has begun to pay
    most_share: float = 0.5
    barren_factor: float = 1  # what is left of its share after a long time without a find


@dataclass(frozen=True)
class PursuitSettings:
    pursuit_share: float = 0.5  # of the fuel; a guess
    # 0 leaves one out, for ablations.
    slices: float = 1
    objects: float = 1
    contexts: float = 1
    pumping: float = 1
    trimming: float = 1

    @property
    def parts(self) -> dict[str, bool]:
        return {name: bool(getattr(self, name)) for name in _PURSUIT_PARTS}


@dataclass(frozen=True)
class TextSettings:
    """The text mutators. 0 leaves one kind out, for ablations."""

    text: float = 1  # all of them
    fragments: float = 1
    literals: float = 1
    repeats: float = 1
    keywords: float = 1
    accepted: float = 1  # more time for the text that the program accepts
    target_words: float = 1  # only for a strategy that steers

    @property
    def parts(self) -> tuple[str, ...]:
        return tuple(name for name in _TEXT_PARTS if self.text and getattr(self, name))


@dataclass(frozen=True)
class BinarySettings:
    """What is kept true in binary inputs. 0 leaves one out, for ablations."""

    binary: float = 1  # all of them
    lengths: float = 1
    records: float = 1
    checksums: float = 1
    streams: float = 1

    @property
    def parts(self) -> tuple[str, ...]:
        return tuple(name for name in _BINARY_PARTS if self.binary and getattr(self, name))


@dataclass(frozen=True)
class GuidanceSettings:
    """What steers beside the sequences. 0 leaves one out, for ablations."""

    frontier: float = 1  # between a sequence's steps
    merit: float = 1  # a seed is directed, and gets more energy, by what it adds
    near_miss_share: float = 0.25  # of the fuel, at first; a guess
    compare_share: float = 0.1  # of the fuel, on pursuit's seeds and on crashes; a guess
    pursuit_sync: float = 1  # pursuit's seeds are stored, and sent to other workers


_UNGUIDED = GuidanceSettings(0, 0, 0, 0, 0)


@dataclass(frozen=True)
class Strategy:
    energy: MesSettings | Callable[[Seed], int]
    form: Form = Form.CG  # of the sequences, unless the user chose one
    cee: CeeSettings | None = None  # None: one queue
    has_levels: bool = False  # in that one queue
    text: TextSettings = TextSettings()
    binary: BinarySettings = BinarySettings()
    leaders_go_first: bool = False  # in either of CEE's stages
    solver: SolverSettings | None = None
    steers: bool = False  # comparison feedback and the solver, towards the sequences
    counts_paths: bool = False
    distance: Distance | None = None
    prunes: bool = False
    pursuit: PursuitSettings | None = None
    guidance: GuidanceSettings | None = None

    @property
    def guided(self) -> GuidanceSettings:
        return self.guidance or _UNGUIDED

    def tuned(self, name: str, value: float) -> Self:
        parts: dict[str, Any] = {
            key: part for key, part in vars(self).items() if is_dataclass(part)
        }
        known = {each: key for key, part in parts.items() for each in vars(part) if each in _RANGES}
        if name not in known:
            listed = ", ".join(known) or "none"
            raise InputError(f"this strategy has no setting {name}. It has: {listed}.")
        least, most = _RANGES[name]
        if not least <= value <= most:
            raise InputError(f"{name} cannot be {value:g}. Set it from {least:g} to {most:g}.")
        return replace(self, **{known[name]: replace(parts[known[name]], **{name: value})})

    def without(self, *, mes: bool, cee: bool) -> Self:
        """The paper's ablations."""
        if mes and not isinstance(self.energy, MesSettings):
            raise InputError("this strategy has no MES. Drop --no-mes, or use --strategy paper.")
        if cee and not self.cee:
            raise InputError("this strategy has no CEE. Drop --no-cee, or use --strategy paper.")
        energy = LollyEnergy() if mes else self.energy
        return replace(self, energy=energy, cee=None if cee else self.cee)


_PAPER = Strategy(MesSettings(), cee=CeeSettings(), solver=SolverSettings(), steers=True)
_MODES = {"": Growth.FAST, "-linear": Growth.LINEAR, "-quad": Growth.QUAD}

STRATEGIES = {
    "leofuzz": replace(
        _PAPER,
        form=Form.ICFG,
        # Pursuit's finds keep an exploration going. At the release's rate, the first one outlasted
        # trials of 20 s, and the directed queue had no turn.
        cee=CeeSettings(rate=0.2),
        leaders_go_first=True,
        solver=SolverSettings(barren_factor=0.25),
        pursuit=PursuitSettings(),
        guidance=GuidanceSettings(),
    ),
    "paper": _PAPER,
    "afl": Strategy(AflEnergy(), Form.ICFG),
    **{
        name + mode: Strategy(AflFastEnergy(growth, floor), Form.ICFG, counts_paths=True)
        for name, floor in (("aflfast", 0), ("aflfast+", 16))
        for mode, growth in _MODES.items()
    },
    "aflgo": Strategy(DistanceEnergy(), distance=Distance.ALL_BLOCKS),
    "lolly": Strategy(LollyEnergy()),
    "berry": Strategy(LollyEnergy(), has_levels=True, solver=SolverSettings(), steers=True),
    "qsym": Strategy(AflEnergy(), Form.ICFG, solver=SolverSettings()),
    "windranger": Strategy(DistanceEnergy(), distance=Distance.DEVIATIONS),
    "beacon": Strategy(DistanceEnergy(), distance=Distance.ALL_BLOCKS, prunes=True),
}


def _built_in(name: str) -> Strategy:
    if name not in STRATEGIES:
        raise InputError(
            f"there is no strategy {name}. Choose from {', '.join(STRATEGIES)}, or name a .py file."
        )
    return STRATEGIES[name]


def _named(name: str) -> Strategy:
    if not own_strategy.is_own(name):
        return _built_in(name)
    like, energy = own_strategy.load(name)
    return replace(_built_in(like), energy=energy, counts_paths=True)


def find_strategy(name: str, options: Options = _DEFAULTS) -> Strategy:
    """With the user's ablations and settings."""
    strategy = _named(name).without(mes=options.no_mes, cee=options.no_cee)
    for setting, value in options.settings:
        strategy = strategy.tuned(setting, value)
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
