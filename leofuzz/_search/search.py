"""The state of one worker's search, which its stages share."""

import time
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from leofuzz._engine.engine import Engine
from leofuzz._engine.events import Event, EventKind
from leofuzz._engine.settings import EngineSettings
from leofuzz._listener import Listener
from leofuzz._options import ExecutorKind
from leofuzz._program.secret_values import decoys
from leofuzz._schedule.scheduler import Scheduler
from leofuzz._schedule.seed_stats import SeedStats
from leofuzz._schedule.sequence_coverage import SequenceCoverage
from leofuzz._schedule.strategies import Strategy
from leofuzz._schedule.target_sequences import TargetSequences
from leofuzz._search.counts import SolverStatus
from leofuzz._search.pursuit_seeds import PursuitSeeds
from leofuzz._search.seed_ids import SeedIds, name_of
from leofuzz._search.target_words import TargetWords
from leofuzz._search.uncompared import Uncompared
from leofuzz._search.work_share import WorkShare
from leofuzz._search.worker_config import WorkerConfig

# Guesses. A long turn is taken in slices of about 30 ms, so that finds are handled soon.
_SLICE_FUEL = 100_000_000
_FEWEST_SLICE_RUNS = 8
_LONGEST_SHARED_SLICE_S = 0.25


class Search:
    def __init__(
        self,
        config: WorkerConfig,
        strategy: Strategy,
        space: Path,
        stop_fd: int,
        listener: Listener,
    ) -> None:
        """`space` is a scratch folder. The engine stops once `stop_fd` is readable."""
        self.config, self.options, self.strategy = config, config.options, strategy
        self.listener = listener
        self.resources = ExitStack()  # closed with the search
        self.engine_settings = EngineSettings(
            options=config.options,
            executables=config.executables,
            invocation=config.invocation,
            space=space,
            random_seed=config.random_seed,
            counts_paths=strategy.counts_paths,
            stop_fd=stop_fd,
            text_parts=strategy.text.parts,
            binary_parts=strategy.binary.parts,
            pursuit=strategy.pursuit.parts if strategy.pursuit else {},
            variables=decoys(config.needed_secrets),
        )
        self.engine = self.resources.enter_context(closing(Engine(self.engine_settings)))
        self._add_tokens()

        self.sequences = TargetSequences(config.plan, config.plan.form or strategy.form)
        for probe in self.sequences.last_probes:
            self.engine.mark_target(int(probe))
        self.open_targets = self.sequences.initial_open_targets()  # the host keeps them up to date
        aims = strategy.steers and self.options.program_tokens and bool(strategy.text.target_words)
        self.target_words = TargetWords(
            self.engine, self.sequences, self.open_targets.is_open, is_enabled=aims
        )
        measure = config.distance_map.measure if config.distance_map else None
        coverage = SequenceCoverage(self.sequences.all)
        self.stats = SeedStats(coverage, self.open_targets.is_open, self.engine, measure)
        self.steps = config.plan.steps if strategy.guided.frontier else ()  # for a Frontier
        self.scheduler = Scheduler(strategy, self.stats, config.random_seed, self.steps)
        self.seed_ids = SeedIds()
        is_shared = self._has_peers and bool(strategy.guided.pursuit_sync)
        self.pursuit_seeds = PursuitSeeds(self.engine, self.seed_ids, is_shared=is_shared)
        self.share = WorkShare(self.sequences, self.scheduler)

        # Stages that learn from all runs add themselves. True: other workers should see it too.
        self.observers: list[Callable[[Event], bool]] = []
        self.finds = Counter[str]()  # new seeds and findings, by origin
        self.near_misses: list[bytes] = []  # the host adds them, and their stage takes them
        self.uncompared = Uncompared()
        self.pursued_probes: Collection[int] = ()
        self.rewritten: set[int] = set()  # seeds whose files are out of date
        self.solver_status: Callable[[], SolverStatus] | None = None
        self.earlier_execs = 0  # by this worker, before a resume
        self.warnings: set[str] = set()  # that have been given
        self._started_s = time.monotonic()

    def close(self) -> None:
        self.resources.close()

    def _add_tokens(self) -> None:
        for token in self.config.tokens:
            self.engine.add_token(token, from_user=True)
        if not self.options.program_tokens:
            return
        for constant in self.config.plan.tokens:
            self.engine.add_token(bytes.fromhex(constant), from_user=False)
        for words in self.config.plan.words:
            self.engine.add_words(words)
        for sample in self.config.plan.samples:
            self.engine.add_sample(sample.encode())

    @property
    def execs(self) -> int:
        """The clock of MES and CEE, which other workers' runs do not advance."""
        return self.earlier_execs + self.engine.execs

    @property
    def _has_peers(self) -> bool:
        return self.options.jobs > 1 or bool(self.options.ray)

    def guards(self, places: Sequence[tuple[int, int]]) -> list[int]:
        """The blocks that keep a run from the next step of each (sequence, steps passed)."""
        between = (self.scheduler.merit.frontier.guards(index) for index, _ in places)
        return sorted(set(self.sequences.guards(places)).union(*between))

    def note_event(self, event: Event, *, is_users: bool, name: bytes | None = None) -> bool:
        """Queues a new seed, and tells the observers. True if one wants the input shared."""
        if event.kind is EventKind.SEED:
            self.seed_ids.add(name or name_of(event.data), event.parent, is_users=is_users)
            execs = self.earlier_execs + event.execs
            self.scheduler.add(event.seed, event.probes, execs, is_users=is_users)
            self.finds[event.origin] += 1
        wishes = [observe(event) for observe in self.observers]
        return any(wishes)

    def slice_runs(self, seed: int) -> int:
        """Waiting burns no fuel. The clock is not asked where a campaign must be repeatable."""
        runs = _SLICE_FUEL // self.engine.facts(seed).cost
        if self._has_peers:
            execs_per_s = self.engine.execs / (time.monotonic() - self._started_s)
            runs = min(runs, int(_LONGEST_SHARED_SLICE_S * execs_per_s))
        return max(_FEWEST_SLICE_RUNS, runs)

    def counts(self) -> Counter[str]:
        """By the names of the fields of RunCounts and SolverStatus, and `execs`."""
        runs = self.engine.counters()
        counts = Counter(execs=runs.execs, crashed=runs.crashes, cut_short=runs.cut_short)
        counts.update(hung=runs.hangs, out_of_memory=runs.out_of_memory)
        counts.update(vars(self.solver_status()) if self.solver_status else {})
        return counts

    def warn_once(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.add(warning)
            self.listener.warn(warning)

    def warn_of_engine_trouble(self) -> None:
        if reason := self.engine.fallback_reason:
            if self.options.executor is ExecutorKind.AUTO:
                self.warn_once(f"falling back on the slower fork server: {reason}.")
            else:
                self.warn_once(f"{reason}; `--executor fork` would suit it better.")
        if self.engine.has_failing_mutator:
            self.warn_once(
                "the harness's own mutator crashes or hangs; where it makes nothing, LeoFuzz's "
                "mutators stand in. To see why, run the harness under libFuzzer."
            )
        if (path := self.engine.refused_path) and not self.config.invocation.is_confined:
            self.warn_once(
                f"the program was not allowed to write {path}. If it needs to, give "
                "--allow-write with that file's folder."
            )
