"""Chooses each turn: CEE picks the queue, the queue picks the seed, and MES gives it energy."""

import math
import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from leofuzz._schedule import cee
from leofuzz._schedule.cee import CeeStage, CeeState
from leofuzz._schedule.frontier import Frontier
from leofuzz._schedule.merit import Merit
from leofuzz._schedule.mes import MesSettings, at_least_fewest, mes_factor, with_gain
from leofuzz._schedule.queues import Level, SeedQueue
from leofuzz._schedule.saved_state import QueuePositions, pack_counts, unpack_counts
from leofuzz._schedule.seed_stats import SeedStats, SeedView
from leofuzz._schedule.strategies import Strategy
from leofuzz._static.plan import Step

# AFL's energy stops falling at this many times the usual cost. Past it, every stage of a turn
# shrinks in proportion, or a few slow seeds would take most of the time.
COSTLY_FACTOR = 10
EXPLOSION_CYCLES = 1000  # in a row, without a run; a guess
_FIRST_USERS = 16  # of the user's seeds, that have a turn before any exploitation; a guess
_MOST_SHARERS = 16  # of a stage's patience: with more, a stage would be shorter than a usual turn


@dataclass(frozen=True)
class Turn:
    seed: int
    runs: int  # its energy
    is_first: bool  # by any worker
    is_first_here: bool
    share: float  # of the usual runs that this seed gets in any stage; less than 1 if it is costly


class Scheduler:
    def __init__(
        self, strategy: Strategy, stats: SeedStats, random_seed: int, steps: Sequence[Step] = ()
    ) -> None:
        """With the plan's `steps`, it also steers between those of the sequences."""
        self._strategy = strategy
        self._stats = stats
        self.merit = Merit(stats, Frontier(stats.coverage, steps))
        self._asks_merit = bool(strategy.guided.merit)
        self._users: set[int] = set()
        self._cycles_at_last_run = 0
        self.visited: set[int] = set()
        self._claimed: set[int] = set()
        self._leaders: list[int] = []  # they have raised a record, and may still hold it
        chance = random.Random(random_seed)
        self.directed_queue = SeedQueue(self._is_favoured_if_directed, self.visited, chance)
        self.coverage_queue = SeedQueue(stats.seeds.is_favoured, self.visited, chance)
        self.cee_state = CeeState(strategy.cee.rate) if strategy.cee else None
        self._cee = strategy.cee

    def add(self, seed: int, probes: bytes | None, execs: int, *, is_users: bool = False) -> None:
        """Seeds come in the order of their ids. The user's own are explored from in any case."""
        raises_record = self._stats.add(seed, probes)
        raises_record |= self.merit.add(seed, probes)
        directed = raises_record or self._is_directed(seed)
        level = Level.FIRST if raises_record else Level.LAST
        if self.cee_state and directed:
            self.directed_queue.add(seed, level)
        if is_users:
            self._users.add(seed)
            self.coverage_queue.add(seed, Level.FIRST)
        elif self._strategy.has_levels and directed:
            self.coverage_queue.add(seed, min(level, Level.SECOND))
        elif not (self.cee_state and directed):
            self.coverage_queue.add(seed, Level.LAST)
        if self.cee_state and not is_users:
            self.cee_state = cee.note_seed(self.cee_state, execs, directed=directed)
        if raises_record and self._strategy.leaders_go_first:
            self._leaders.append(seed)

    def _is_directed(self, seed: int) -> bool:
        merit = self.merit
        return merit.is_directed(seed) if self._asks_merit else bool(merit.leads_on(seed).any())

    def _is_favoured_if_directed(self, seed: int) -> bool:
        return self._stats.seeds.is_favoured(seed) or self.merit.holds_record(seed)

    def note_record_holders(self, probe: int, seeds: Iterable[int], execs: int) -> None:
        """The seeds that hold a pursuit's records, or whose descendants do, become directed."""
        if not self._asks_merit:
            return
        for seed in sorted(self.merit.note_record_holders(probe, seeds)):
            if self.cee_state and seed not in self.directed_queue:
                self.directed_queue.add(seed, Level.LAST)
                if seed not in self._users:
                    self.coverage_queue.remove(seed)
                    self.cee_state = cee.note_seed(self.cee_state, execs, directed=True)

    def frontier(self, seed: int) -> list[tuple[int, int]]:
        """Each open sequence that no seed gets further along, with the steps this one passed."""
        if not self._strategy.steers:
            return []
        held = np.flatnonzero(self.merit.leads_on(seed))
        return [(int(index), int(self._stats.depths[seed][index])) for index in held]

    def assign(self, sequences: NDArray[np.bool_]) -> None:
        self._stats.assigned = sequences

    def divide_patience(self, workers: int) -> None:
        """Each of those that search now hears the finds of all."""
        if cee := self._strategy.cee:
            self._cee = replace(cee, th0=cee.th0 / min(workers, _MOST_SHARERS))

    def note_claim(self, seed: int) -> None:
        """Another worker takes its first turn. It keeps its place if it leads the way for us."""
        (self._claimed if self._leads_the_way(seed) else self.visited).add(seed)

    def _leads_the_way(self, seed: int) -> bool:
        """No seed gets further towards one of our targets, which none has reached."""
        lengths, own = self._stats.coverage.lengths, self._stats.assigned
        return any(own[index] and passed < lengths[index] for index, passed in self.frontier(seed))

    def _next_leader(self) -> int | None:
        """Exploration lasts while coverage grows, and would keep it from its first turn."""
        while self._leaders:
            if (seed := self._leaders.pop()) not in self.visited and self._leads_the_way(seed):
                return seed
        return None

    def positions(self) -> QueuePositions:
        turns = pack_counts(self._stats.turns)
        return QueuePositions(self.coverage_queue.position, self.directed_queue.position, turns)

    def restore(
        self, cee_state: CeeState | None, visited: set[int], positions: QueuePositions | None
    ) -> None:
        """From a checkpoint, once its seeds are queued again. The user may have removed some."""
        turns = self._stats.turns
        self.visited.update(visited.intersection(range(len(turns))))
        if self.cee_state and cee_state:
            self.cee_state = cee_state
        if positions:
            self.coverage_queue.go_to(positions.coverage)
            self.directed_queue.go_to(positions.directed)
            for seed, count in enumerate(unpack_counts(positions.turns)[: len(turns)]):
                turns[seed] = count
            self._cycles_at_last_run = self._all_cycles()

    def begin_with(self, stage: CeeStage) -> None:
        if self.cee_state:
            self.cee_state = replace(self.cee_state, stage=stage)

    def switch_cee_stage(self, execs: int) -> str | None:
        """The reason, if the stage changed."""
        if self.cee_state is None or self._cee is None or self._has_users_to_explore():
            return None
        change = cee.switch(self.cee_state, execs, len(self.directed_queue), self._cee)
        if change is None:
            return None
        self.cee_state, reason = change
        return reason

    def _has_users_to_explore(self) -> bool:
        """With merit, they may not be directed, and the next exploration may be far off."""
        if not self._asks_merit or self.cee_stage is not CeeStage.EXPLORATION:
            return False
        return len(self._users & self.visited) < min(len(self._users), _FIRST_USERS)

    def energy(self, seed: int, execs: int) -> int:
        stats, energy = self._stats, self._strategy.energy
        if not isinstance(energy, MesSettings):
            return energy(SeedView(stats, seed, execs))
        runs = stats.afl_energy(seed)
        if np.count_nonzero(stats.is_open):
            gain = self.merit.gain(seed) if self._asks_merit else 0
            runs *= mes_factor(with_gain(stats.capability(seed, energy), gain), execs, energy)
        return at_least_fewest(runs)

    @property
    def has_exploded(self) -> bool:
        """The queue goes round and round, and no seed gets a run."""
        return self._all_cycles() - self._cycles_at_last_run >= EXPLOSION_CYCLES

    @property
    def cycles(self) -> int:
        """As AFL counts them: how often every queue has been gone through."""
        queues = (self.coverage_queue, self.directed_queue)
        return min((queue.cycles for queue in queues if queue), default=0)

    @property
    def cee_stage(self) -> CeeStage | None:
        return self.cee_state.stage if self.cee_state else None

    def _all_cycles(self) -> int:
        return self.coverage_queue.cycles + self.directed_queue.cycles

    def _next_seed(self) -> int:
        """A stage whose queue is empty draws on the other.

        With merit, exploitation begins with the new ways to reached targets, and a seed that adds
        nothing any more moves to the coverage queue.
        """
        exploits = self.cee_stage is CeeStage.EXPLOITATION
        nearest = (
            self.merit.nearest_new_way(self.visited) if exploits and self._asks_merit else None
        )
        if nearest is not None:
            return nearest
        while self.directed_queue and (exploits or not self.coverage_queue):
            seed = self.directed_queue.next()
            if not self._asks_merit or self.merit.is_directed(seed):
                return seed
            self.directed_queue.remove(seed)
            if seed not in self._users:
                self.coverage_queue.add(seed, Level.LAST)
        return self.coverage_queue.next()

    def next_turn(self, execs: int) -> Turn:
        stats, leader = self._stats, self._next_leader()
        seed = self._next_seed() if leader is None else leader
        is_first = seed not in self.visited and seed not in self._claimed
        self.visited.add(seed)
        share = min(1, COSTLY_FACTOR * stats.usual_cost() / stats.seeds.facts(seed).cost)
        runs = math.ceil(share * self.energy(seed, execs))
        is_first_here = is_first or not stats.turns[seed]
        stats.turns[seed] += 1
        if runs or is_first:
            self._cycles_at_last_run = self._all_cycles()
        return Turn(seed, runs, is_first, is_first_here, share)
