"""Shares time among the targets that runs have reached, and that have yet to crash."""

import os
from dataclasses import dataclass, field

import numpy as np

from leofuzz._campaign.engine import Engine, Event, EventKind
from leofuzz._campaign.progress import Depths
from leofuzz._campaign.seed_book import SeedBook

def K(n, d): return float(os.environ.get("K_" + n, d))
# Guesses.
_SLICE_FUEL = 30_000_000
_MOST_OFFERS = 16  # in a slice
_MOST_ARREARS = 8 * _SLICE_FUEL  # that a target which is reached late makes up


@dataclass(frozen=True)
class PursuitSettings:
    pursuit_share: float = K("SHARE", 0.5)


@dataclass(frozen=True)
class _Offer:
    seed: int  # the input itself, or its parent
    crash: bytes | None
    depths: Depths


@dataclass
class _Pursuit:
    probe: int
    offered: int = 0


@dataclass
class Pursuits:
    settings: PursuitSettings
    engine: Engine
    book: SeedBook
    _offers: list[_Offer] = field(default_factory=list)
    _pursuits: dict[int, _Pursuit] = field(default_factory=dict)  # by sequence
    _own_fuel: int = 0

    def __post_init__(self) -> None:
        self._depths = np.zeros_like(self.book.progress.records)
        self._spent = np.zeros(len(self._depths))
        self.has_crashed = np.zeros(len(self._depths), np.bool_)

    def note(self, event: Event) -> None:
        if event.kind is EventKind.SEED:
            offer = _Offer(event.seed, None, self.book.depths[event.seed])
        elif event.kind is EventKind.CRASH and event.probes and self.book.depths and K("CRASHES", 1):
            offer = _Offer(event.parent or 0, event.data, self.book.progress.depths(event.probes))
        else:
            return
        self._offers.append(offer)
        self._depths = np.maximum(self._depths, offer.depths)

    def take_slice(self) -> bool:
        """False if none was due."""
        book, engine, before = self.book, self.engine, self.engine.fuel
        if self._own_fuel >= self.settings.pursuit_share * before:
            return False
        needed = 1 if K("UNREACHED", 0) else book.progress.lengths
        wanted = np.flatnonzero(book.is_open & book.share & (self._depths >= needed))
        if not len(wanted):
            self._own_fuel = int(self.settings.pursuit_share * before)
            return False
        index = int(wanted[np.argmin(self._spent[wanted])])
        self._pursue(index)
        fuel = max(engine.fuel - before, _SLICE_FUEL)
        self._own_fuel += fuel
        floor = self._spent[wanted].max() - _MOST_ARREARS * K("ARREARS", 1000)
        self._spent[index] = max(self._spent[index], floor) + fuel * (16 if self.has_crashed[index] else 1)
        return True

    def _pursue(self, index: int) -> None:
        depth, engine = self._depths[index], self.engine
        probe = self.book.progress.probe_at(index, depth)
        pursuit = self._pursuits.get(index)
        if pursuit is None or pursuit.probe != probe:
            if pursuit:
                engine.drop_pursuit(pursuit.probe)
            pursuit = self._pursuits[index] = _Pursuit(probe)
        offers = [each for each in self._offers[pursuit.offered :] if each.depths[index] == depth]
        offers.sort(key=lambda each: (each.crash is None, not engine.is_favoured(each.seed)))
        pursuit.offered = len(self._offers)
        for offer in offers[:_MOST_OFFERS]:
            data = engine.content(offer.seed) if offer.crash is None else offer.crash
            engine.offer_lead(probe, data, offer.seed)
        engine.pursue(probe, _SLICE_FUEL)
