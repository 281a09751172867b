"""Stage, then queue, then seed, then energy."""

import math
import random
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from leofuzz._campaign import stages
from leofuzz._campaign.energy import MesSettings, afl_energy, capability, mes_factor
from leofuzz._campaign.engine import SeedFacts
from leofuzz._campaign.progress import Depths, Progress
from leofuzz._campaign.queues import SeedQueue
from leofuzz._campaign.stages import Stage, StageState
from leofuzz._campaign.strategies import Strategy

FEWEST_RUNS = 32  # fewer would not pay for the decision
# AFL's energy stops falling at this many times the usual cost. Past it, every stage of a turn
# shrinks in proportion, or a few slow seeds would take most of the time.
COSTLY_FACTOR = 10


class Seeds(Protocol):
    """What the scheduler asks of the engine."""

    def is_favoured(self, seed: int) -> bool: ...

    def facts(self, seed: int) -> SeedFacts: ...


@dataclass(frozen=True)
class Turn:
    seed: int
    runs: int
    is_first: bool
    share: float  # of the usual runs that this seed gets in any stage; less than 1 if it is costly


class Scheduler:
    def __init__(
        self,
        strategy: Strategy,
        progress: Progress,
        is_open: NDArray[np.bool_],
        seeds: Seeds,
        random_seed: int,
    ) -> None:
        self._strategy = strategy
        self._progress = progress  # of the queued seeds alone: a crashing input is no seed
        self._seeds = seeds
        self._depths: list[Depths] = []
        self._total_log_cost = self._total_edges = 0.0
        self._is_open = is_open  # the caller clears a sequence's flag when it is triggered
        self._capabilities: dict[int, float] = {}  # by seed
        self._capabilities_basis = b""
        self.visited: set[int] = set()
        chance = random.Random(random_seed)
        self.directed_queue = SeedQueue(seeds.is_favoured, self.visited, chance)
        self.coverage_queue = SeedQueue(seeds.is_favoured, self.visited, chance)
        self.state = StageState(strategy.cee.rate) if strategy.cee else None

    def add(self, seed: int, probes: bytes | None, execs: int, *, is_users: bool = False) -> None:
        """Seeds come in the order of their ids. The user's own are explored from in any case."""
        progress = self._progress
        depths = progress.depths(probes) if probes else np.zeros_like(progress.records)
        self._depths.append(depths)
        facts = self._seeds.facts(seed)
        self._total_log_cost += math.log(facts.cost)
        self._total_edges += facts.edge_count
        raises_record = bool(progress.record(depths).any())
        directed = self.state is not None and (raises_record or self._records_held(seed).any())
        if directed:
            self.directed_queue.add(seed, urgent=raises_record)
        if is_users or not directed:
            self.coverage_queue.add(seed, urgent=is_users)
        if self.state and not is_users:
            self.state = stages.note_seed(self.state, execs, directed=bool(directed))

    def _records_held(self, seed: int) -> NDArray[np.bool_]:
        depths = self._depths[seed]
        return np.asarray(self._is_open & (depths == self._progress.records) & (depths > 0))

    def frontier(self, seed: int) -> list[tuple[int, int]]:
        """Each open sequence that no seed gets further along, with the steps this one passed."""
        if self._strategy.mes is None:
            return []
        held = np.flatnonzero(self._records_held(seed))
        return [(int(index), int(self._depths[seed][index])) for index in held]

    def switch_stage(self, execs: int) -> str | None:
        """The reason, if the stage changed."""
        if self.state is None or self._strategy.cee is None:
            return None
        change = stages.switch(self.state, execs, len(self.directed_queue), self._strategy.cee)
        if change is None:
            return None
        self.state, reason = change
        return reason

    def _usual_cost(self) -> float:
        """The geometric mean, which a few slow seeds do not move."""
        return math.exp(self._total_log_cost / len(self._depths))

    def energy(self, seed: int, execs: int) -> int:
        mean_edges = self._total_edges / len(self._depths)
        runs = afl_energy(self._seeds.facts(seed), self._usual_cost(), mean_edges)
        if (mes := self._strategy.mes) and np.count_nonzero(self._is_open):
            runs *= mes_factor(self._capability(seed, mes), execs, mes)
        return max(FEWEST_RUNS, round(runs))

    def _capability(self, seed: int, mes: MesSettings) -> float:
        """Remembered until a record or a target's state changes: it was half of a turn's cost."""
        progress = self._progress
        basis = progress.records.tobytes() + self._is_open.tobytes()
        if basis != self._capabilities_basis:
            self._capabilities, self._capabilities_basis = {}, basis
        if seed not in self._capabilities:
            seq_cov, g_max_cov = map(progress.coverage, (self._depths[seed], progress.records))
            cf = capability(seq_cov, g_max_cov, progress.priorities, self._is_open, mes)
            self._capabilities[seed] = cf
        return self._capabilities[seed]

    def next_turn(self, execs: int) -> Turn:
        """A stage whose queue is empty draws on the other."""
        queues = [self.coverage_queue, self.directed_queue]
        if self.state and self.state.stage is Stage.EXPLOITATION:
            queues.reverse()
        seed = (queues[0] or queues[1]).next()
        is_first = seed not in self.visited
        self.visited.add(seed)
        share = min(1, COSTLY_FACTOR * self._usual_cost() / self._seeds.facts(seed).cost)
        return Turn(seed, math.ceil(share * self.energy(seed, execs)), is_first, share)
