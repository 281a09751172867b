"""Mutates the text that the program accepts, which is soon a small part of the queue."""

import random
from collections import Counter
from dataclasses import dataclass

from leofuzz._engine.events import Event, EventKind
from leofuzz._search.search import Search
from leofuzz._search.stages.stage import Stage

# Guesses.
_SLICE_FUEL, _MOST_CREDIT_FUEL = 20_000_000, 200_000_000
_LEAST_RATIO, _MOST_RATIO = 1 / 32, 1 / 2  # of its fuel to that of all other stages
_MEMORY_FUEL = 2e10  # after which a yield counts half
_USERS_SHARE, _SWEEPING_SHARE = 1 / 3, 3 / 4  # of the steps, for the user's seeds
_RIVALS = 8  # for a step
_AWAY_FACTOR = 8  # a seed that is furthest towards no open target gets this many times less


@dataclass
class _Yield:
    seeds: float = 0
    fuel: float = 0

    def spend(self, fuel: int) -> None:
        kept = 0.5 ** (fuel / _MEMORY_FUEL)
        self.seeds, self.fuel = kept * self.seeds, kept * self.fuel + fuel

    @property
    def rate(self) -> float:
        return (self.seeds + 1) / (self.fuel + 1)


class AcceptedTextStage(Stage):
    """Its share follows the accepted seeds that it finds, against those that other stages find."""

    is_background = True

    @staticmethod
    def is_enabled(search: Search) -> bool:
        return "accepted" in search.strategy.text.parts

    def __init__(self, search: Search) -> None:
        super().__init__(search)
        self._chance = random.Random(search.config.random_seed)
        self._users: list[int] = []
        self._accepted: list[int] = []  # the user's too
        self._users_share = _SWEEPING_SHARE
        self._spent = Counter[int]()  # fuel, by seed
        self._own, self._others = _Yield(), _Yield()
        self._counted_fuel, self._credit_fuel = 0, 0.0
        search.observers.append(self._observe)

    def _observe(self, event: Event) -> bool:
        if event.kind is EventKind.SEED and self.engine.is_accepted_text(event.seed):
            self._accepted.append(event.seed)
            if self.engine.facts(event.seed).depth == 0:
                self._users.append(event.seed)
            elif event.origin != "import":
                (self._own if event.origin == "text" else self._others).seeds += 1
        return False

    def _charge(self, spender: _Yield) -> int:
        """With the fuel since the last call, which it returns."""
        fuel, self._counted_fuel = self.engine.fuel - self._counted_fuel, self.engine.fuel
        spender.spend(fuel)
        return fuel

    def wants_time(self) -> bool:
        if not self._accepted:
            return False
        fuel = self._charge(self._others)
        ratio = min(max(self._own.rate / self._others.rate, _LEAST_RATIO), _MOST_RATIO)
        self._credit_fuel = min(self._credit_fuel + ratio * fuel, _MOST_CREDIT_FUEL)
        return self._credit_fuel >= _SLICE_FUEL

    def _turn_of(self, seed: int) -> float:
        """Lower is sooner."""
        search = self.search
        is_away = search.strategy.steers and not search.stats.records_held(seed).any()
        return (self._spent[seed] + _SLICE_FUEL) * (_AWAY_FACTOR if is_away else 1)

    def step(self) -> None:
        takes_users = self._users and self._chance.random() < self._users_share
        rivals = self._chance.choices(self._users if takes_users else self._accepted, k=_RIVALS)
        seed = min(rivals, key=self._turn_of)
        self.search.target_words.aim()
        has_swept = self.engine.mutate_text(seed, self.search.slice_runs(seed))
        if takes_users:
            self._users_share = _SWEEPING_SHARE if has_swept else _USERS_SHARE
        fuel = self._charge(self._own)
        self._spent[seed] += fuel
        self._credit_fuel -= max(fuel, 1)
