"""Runs a user's generator, and mutates the draws behind its best outputs."""

import random
from collections import defaultdict, deque
from collections.abc import Collection
from contextlib import closing
from dataclasses import dataclass, field

from leofuzz._engine.events import FUEL_PER_S
from leofuzz._generator.draws import Parent
from leofuzz._generator.generator import Generator
from leofuzz._generator.messages import Batch, Order, Output
from leofuzz._search.search import Search
from leofuzz._search.stages.stage import Stage

# Guesses.
_RATIO = 1 / 2  # of its fuel to that of all other stages
_SLICE_FUEL = 100_000_000
_FEWEST_CALLS, _MOST_CALLS = 2, 32  # in a step
_CALL_FUEL, _DRAW_FUEL = 50_000, 5_000
_PURSUING_SHARE = 3 / 4  # of the steps
_FRESH_SHARE, _FRESH_STEPS = 1 / 8, 32  # with no parent: the least share, and when it is a half
_MOST_NOVEL, _MOST_LOST_PROCESSES = 256, 3


@dataclass
class _Kept:
    parent: Parent
    picks: int = 0


@dataclass
class _Pool:
    """Of one pursued step, or of the whole program."""

    holders: dict[int, _Kept] = field(default_factory=dict)  # by record
    novel: deque[_Kept] = field(default_factory=lambda: deque(maxlen=_MOST_NOVEL))


class GeneratorStage(Stage):
    is_background = True

    @staticmethod
    def is_enabled(search: Search) -> bool:
        return search.options.generator is not None

    def __init__(self, search: Search) -> None:
        super().__init__(search)
        options, config = search.options, search.config
        assert options.generator
        constants = map(bytes.fromhex, config.plan.tokens if options.program_tokens else ())
        generator = Generator(
            options.generator, options.longest_input_bytes, [*config.tokens, *constants]
        )
        self._generator = search.resources.enter_context(closing(generator))
        self._chance = random.Random(config.random_seed)
        self._pools: defaultdict[int | None, _Pool] = defaultdict(_Pool)  # by probe
        self._failed_lines: set[int | None] = set()
        self._credit_fuel, self._booked_fuel = float(_SLICE_FUEL), 0
        self._calls, self._steps = _FEWEST_CALLS, 0

    def wants_time(self) -> bool:
        passed_fuel, self._booked_fuel = self.engine.fuel - self._booked_fuel, self.engine.fuel
        self._credit_fuel += _RATIO * passed_fuel
        return self._credit_fuel > 0 and self._generator.lost_processes < _MOST_LOST_PROCESSES

    def step(self) -> None:
        probe = self._choose_probe()
        batch = self._generator.fill(order := self._order(probe))
        self._warn_of_failure(batch)
        for output in batch.outputs:
            self._run(output, order.parent, probe)
        fuel = self._calls * _CALL_FUEL + _DRAW_FUEL * sum(len(o.draws) for o in batch.outputs)
        fuel += self.engine.fuel - self._booked_fuel + int(batch.overtime_s * FUEL_PER_S)
        self._credit_fuel, self._booked_fuel = self._credit_fuel - fuel, self.engine.fuel
        if not batch.overtime_s:  # a slow generator cuts its batches short by itself
            self._calls = min(max(self._calls * _SLICE_FUEL // fuel, _FEWEST_CALLS), _MOST_CALLS)

    def _choose_probe(self) -> int | None:
        probes = list(self.search.pursued_probes)
        for outdated in self._pools.keys() - {None, *probes}:
            del self._pools[outdated]
            self.engine.forget_generated(outdated or 0)
        is_pursuing = probes and self._chance.random() < _PURSUING_SHARE
        return self._chance.choice(probes) if is_pursuing else None

    def _order(self, probe: int | None) -> Order:
        pool, all_novel = self._pools[probe], self._pools[None].novel
        groups: list[Collection[_Kept]] = [pool.holders.values(), pool.novel]
        group = self._chance.choice([each for each in groups if each] or [all_novel])
        random_seed = self._chance.getrandbits(64)
        self._steps += 1
        fresh_share = max(_FRESH_SHARE, _FRESH_STEPS / (_FRESH_STEPS + self._steps))
        if not group or self._chance.random() < fresh_share:
            return Order(self._calls, random_seed)
        kept = min(reversed(list(group)), key=lambda each: each.picks)
        kept.picks += 1
        partner = self._chance.choice(all_novel or [kept]).parent
        return Order(self._calls, random_seed, kept.parent, partner.draws)

    def _run(self, output: Output, parent: Parent, probe: int | None) -> None:
        news = self.engine.try_generated(output.data, probe)
        kept = _Kept(Parent(output.draws, parent.draws))
        if news.has_new_edge:
            self._pools[None].novel.append(kept)
        if probe is None:
            return
        if news.record is not None:
            self._pools[probe].holders[news.record] = kept
        if news.is_new_at_step:
            self._pools[probe].novel.append(kept)
        if news.record is not None or news.is_new_at_step:
            self.engine.offer_pursuit_seed(probe, output.data, 0)

    def _warn_of_failure(self, batch: Batch) -> None:
        if not batch.failure:
            return
        what = self._generator.describe(batch.failure)
        if self._generator.lost_processes == _MOST_LOST_PROCESSES:
            self.search.warn_once(f"{what}. Going on without the generator; mend it, and resume.")
        elif batch.failure.line not in self._failed_lines:
            self._failed_lines.add(batch.failure.line)
            self.search.warn_once(f"{what}. Going on with the generator's other outputs.")
