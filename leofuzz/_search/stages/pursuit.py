"""Pursuit: for each open target, mutates the inputs that pass a step of its frontier.

The engine keeps those inputs and mutates them. This shares the time among the targets.
"""

from collections import deque
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from leofuzz._engine.events import Event, EventKind, PursuedInput
from leofuzz._schedule.frontier import Frontier
from leofuzz._schedule.sequence_coverage import SequenceCoverage
from leofuzz._search.search import Search
from leofuzz._search.seed_ids import name_of
from leofuzz._search.stages.stage import Stage

# Guesses.
_SLICE_FUEL = 20_000_000
_MOST_WAITING, _MOST_OFFERS = 64, 16  # inputs for a pursuit: kept, and tried before a slice
_CRASHED_PATIENCE = 16  # a target that has crashed in a callee gets this many times less
_SURVEY_SLICES, _SURVEYED_BYTES_A_SLICE = 8, 100_000  # between two looks at a pursuit's seeds


class _Offer(NamedTuple):
    seed: int  # the input itself, or its parent
    crash: bytes | None


@dataclass
class _Pursuit:
    due: float
    slices: float = 0
    survey_at: float = 0  # in slices
    waiting: deque[_Offer] = field(default_factory=lambda: deque(maxlen=_MOST_WAITING))


class PursuitStage(Stage):
    is_background = True

    @staticmethod
    def is_enabled(search: Search) -> bool:
        return bool(search.strategy.pursuit and search.strategy.pursuit.pursuit_share)

    def __init__(self, search: Search) -> None:
        super().__init__(search)
        assert search.strategy.pursuit
        self._share = search.strategy.pursuit.pursuit_share
        self._stats, self._has_crashed = search.stats, search.open_targets.has_crashed
        self._coverage = SequenceCoverage(search.stats.coverage.sequences)  # crashing runs too
        self._frontier = Frontier(self._coverage, search.steps)
        self._fronts: dict[int, tuple[int, ...]] = {}  # as `_sequences` has them
        self._sequences: dict[int, list[int]] = {}  # by probe, those whose frontier it is in
        self._pursuits: dict[int, _Pursuit] = {}  # by probe
        self._clock = 0.0
        self._own_fuel = 0.0
        search.observers.append(self._observe)
        search.pursued_probes = self._pursuits.keys()

    def _observe(self, event: Event) -> bool:
        """True if it moves a pursuit on."""
        if not event.probes or not self._stats.depths:
            return False
        if event.kind is EventKind.SEED:
            offer, depths = _Offer(event.seed, None), self._stats.depths[event.seed]
        elif event.kind is EventKind.CRASH:
            offer = _Offer(event.parent or 0, event.data)
            depths = self._coverage.depths(event.probes)
        else:
            return False
        is_further = bool((self._stats.is_open & self._coverage.record(depths)).any())
        new_steps = self._frontier.add(event.probes)
        self._follow_frontiers()
        is_further |= any(probe in self._sequences for probe in new_steps)
        for probe in filter(event.probes.__getitem__, self._sequences):
            self._pursuits.setdefault(probe, _Pursuit(self._clock)).waiting.append(offer)
        if is_further and offer.crash is not None:
            self.search.uncompared.add_crash(offer.crash, offer.seed)
        return is_further

    def _follow_frontiers(self) -> None:
        if (fronts := self._frontier.of_all(self._stats.is_open)) is not self._fronts:
            self._fronts, self._sequences = fronts, {}
            for index, probes in fronts.items():
                for probe in probes:
                    self._sequences.setdefault(probe, []).append(index)

    def wants_time(self) -> bool:
        earned_fuel = self._share * self.engine.fuel
        if self._own_fuel >= earned_fuel:
            return False
        self._drop_outdated()
        if self._own_probes():
            return True
        self._own_fuel = earned_fuel  # with nothing to pursue, it does not save up
        return False

    def step(self) -> None:
        before = self.engine.fuel
        probe = min(self._own_probes(), key=lambda each: (self._pursuits[each].due, each))
        self.search.target_words.aim(probe)
        self._pursue(probe)
        fuel = max(self.engine.fuel - before, _SLICE_FUEL)
        self._own_fuel += fuel
        self._charge(probe, fuel / _SLICE_FUEL)
        self._survey(probe)

    def _own_probes(self) -> Collection[int]:
        """Workers that share their seeds all work at every pursuit."""
        if self.search.strategy.guided.pursuit_sync:
            return self._pursuits
        assigned = self._stats.assigned
        return [probe for probe in self._pursuits if assigned[self._sequences[probe]].any()]

    def _drop_outdated(self) -> None:
        self._follow_frontiers()
        for probe in self._pursuits.keys() - self._sequences.keys():
            self.engine.drop_pursuit(probe)
            self._show(probe, [])
            del self._pursuits[probe]

    def _pursue(self, probe: int) -> None:
        """Other pursuits' seeds are offered first, then crashes, and then the cheapest seeds."""
        engine, waiting = self.engine, self._pursuits[probe].waiting
        for data, seed in self.search.pursuit_seeds.take_waiting(probe, _MOST_OFFERS):
            engine.offer_pursuit_seed(probe, data, seed)
        offers = sorted(waiting, key=lambda each: 0 if each.crash else engine.facts(each.seed).cost)
        waiting.clear()
        for seed, crash in offers[:_MOST_OFFERS]:
            engine.offer_pursuit_seed(probe, engine.content(seed) if crash is None else crash, seed)
        engine.pursue(probe, _SLICE_FUEL)

    def _charge(self, probe: int, slices: float) -> None:
        """Its share falls with the time that it has had: a new one leads, and none starves.

        The steps of one frontier divide a target's share.
        """
        pursuit = self._pursuits[probe]
        patience = min(
            len(self._fronts[index]) * (_CRASHED_PATIENCE if self._has_crashed[index] else 1)
            for index in self._sequences[probe]
        )
        self._clock = pursuit.due
        pursuit.slices += slices
        pursuit.due += slices * pursuit.slices * patience**2

    def _survey(self, probe: int) -> None:
        """Now and then, shows its seeds to the scheduler, comparison feedback and other workers."""
        pursuit, search = self._pursuits[probe], self.search
        if pursuit.slices < pursuit.survey_at:
            return
        inputs = list(self.engine.pursued_inputs(probe))
        size_bytes = sum(len(each.data) for each in inputs)
        pursuit.survey_at = pursuit.slices + _SURVEY_SLICES + size_bytes / _SURVEYED_BYTES_A_SLICE
        self._show(probe, inputs)
        search.pursuit_seeds.keep_only(self._sequences)

    def _show(self, probe: int, inputs: list[PursuedInput]) -> None:
        search, named = self.search, {name_of(each.data): each for each in inputs}
        holders = (each.seed for each in inputs if each.holds_record)
        search.scheduler.note_record_holders(probe, holders, search.execs)
        own = {name: each for name, each in named.items() if search.share.should_compare(name)}
        search.uncompared.note_held(probe, own)
        search.pursuit_seeds.note_held(probe, named)
