"""Shares time among the open targets, each pursued at the furthest step that any run has passed."""

from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from leofuzz._engine.engine import Engine
from leofuzz._engine.events import Event, EventKind
from leofuzz._schedule.seed_stats import SeedStats
from leofuzz._schedule.target_sequences import Mask

# Guesses.
_SLICE_FUEL = 20_000_000
_MOST_WAITING, _MOST_OFFERS = 64, 16  # inputs for a pursuit: kept, and tried before a slice
_CRASHED_PATIENCE = 16  # a target that has crashed in a helper gets this many times less


@dataclass(frozen=True)
class PursuitSettings:
    pursuit_share: float = 0.5  # of the fuel; a guess


class _Offer(NamedTuple):
    seed: int  # the input itself, or its parent
    crash: bytes | None


@dataclass
class _Pursuit:
    due: float
    slices: float = 0
    waiting: deque[_Offer] = field(default_factory=lambda: deque(maxlen=_MOST_WAITING))


class Pursuits:
    def __init__(self, share: float, engine: Engine, book: SeedStats, has_crashed: Mask) -> None:
        self._share, self._engine, self._book = share, engine, book
        self._has_crashed = has_crashed
        self._depths = np.zeros_like(book.progress.records)  # crashing runs count too
        self._pursuits: dict[int, _Pursuit] = {}  # by probe
        self._clock = 0.0
        self._own_fuel = 0.0

    def note(self, event: Event) -> bool:
        """True if it moves a pursuit on."""
        book = self._book
        if event.kind is EventKind.SEED:
            offer, depths = _Offer(event.seed, None), book.depths[event.seed]
        elif event.kind is EventKind.CRASH and event.probes and book.depths:
            offer = _Offer(event.parent or 0, event.data)
            depths = book.progress.depths(event.probes)
        else:
            return False
        is_further = bool((book.is_open & (depths > self._depths)).any())
        self._depths = np.maximum(self._depths, depths)
        leads_to = book.is_open & (depths == self._depths)
        for probe in book.progress.probes_at(depths, leads_to):
            self._pursuits.setdefault(probe, _Pursuit(self._clock)).waiting.append(offer)
        return is_further

    def take_slice(self) -> bool:
        """False if none was due."""
        engine, book, before = self._engine, self._book, self._engine.fuel
        if self._own_fuel >= self._share * before:
            return False
        self._drop_outdated()
        own = book.progress.probes_at(self._depths, book.is_open & book.share) & set(self._pursuits)
        if not own:
            self._own_fuel = self._share * before
            return False
        probe = min(own, key=lambda each: (self._pursuits[each].due, each))
        self._pursue(probe)
        fuel = max(engine.fuel - before, _SLICE_FUEL)
        self._own_fuel += fuel
        self._charge(probe, fuel / _SLICE_FUEL)
        return True

    def _drop_outdated(self) -> None:
        wanted = self._book.progress.probes_at(self._depths, self._book.is_open)
        for probe in self._pursuits.keys() - wanted:
            self._engine.drop_pursuit(probe)
            del self._pursuits[probe]

    def _pursue(self, probe: int) -> None:
        """Crashes are offered first, and then the cheapest seeds."""
        engine, waiting = self._engine, self._pursuits[probe].waiting
        offers = sorted(waiting, key=lambda each: 0 if each.crash else engine.facts(each.seed).cost)
        waiting.clear()
        for seed, crash in offers[:_MOST_OFFERS]:
            engine.offer_pursuit_seed(probe, engine.content(seed) if crash is None else crash, seed)
        engine.pursue(probe, _SLICE_FUEL)

    def _charge(self, probe: int, slices: float) -> None:
        """Its share falls with the time that it has had: a new one leads, and none starves."""
        book, pursuit = self._book, self._pursuits[probe]
        urgent = book.progress.probes_at(self._depths, book.is_open & ~self._has_crashed)
        self._clock = pursuit.due
        pursuit.slices += slices
        pursuit.due += slices * pursuit.slices * (1 if probe in urgent else _CRASHED_PATIENCE**2)
