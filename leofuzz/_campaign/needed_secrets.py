"""Finds the secrets for which a decoy will not do, such as a licence key that is checked."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from itertools import islice

from leofuzz._campaign.config import CampaignConfig
from leofuzz._campaign.health import ALL_FUEL, trial_settings
from leofuzz._campaign.input_filter import holds
from leofuzz._engine.engine import Engine
from leofuzz._engine.events import ExitKind
from leofuzz._errors import ToolError
from leofuzz._listener import Listener
from leofuzz._program.scratch import scratch_space
from leofuzz._program.secret_values import decoys
from leofuzz._schedule.sequence_coverage import Depths, SequenceCoverage
from leofuzz._schedule.target_sequences import TargetSequences
from leofuzz._search.search import Search

# Guesses.
_MOST_SEEDS_TRIED, _MOST_LEADERS_TRIED = 4, 32
_FIRST_CHECK_EXECS = 10_000


def _depths(
    config: CampaignConfig, inputs: Sequence[bytes], variables: Mapping[str, str]
) -> Depths:
    """How far any input gets. Nowhere if the program does not start: the health check says why."""
    plan = config.worker.plan
    coverage = SequenceCoverage(TargetSequences(plan, plan.form or config.strategy.form).all)
    with scratch_space() as space, suppress(ToolError):
        settings = replace(trial_settings(config.worker, space), variables=variables)
        with closing(Engine(settings)) as engine:
            for data in inputs:
                run = engine.run_once(data, ALL_FUEL)
                coverage.record(coverage.depths(run.probes))
                if run.exit_kind is ExitKind.TOO_LONG:  # one wait is enough
                    break
    return coverage.records


def _checked(
    config: CampaignConfig, inputs: Sequence[bytes], doubtful: Mapping[str, str]
) -> tuple[str, ...]:
    """Those with whose decoy the inputs get less far. Mostly there is none, which one try shows."""
    usual = _depths(config, inputs, {})

    def is_harmless(variables: Mapping[str, str]) -> bool:
        return bool((usual <= _depths(config, inputs, variables)).all())

    if is_harmless(doubtful):
        return ()
    harmless: dict[str, str] = {}
    for name, decoy in doubtful.items():
        if is_harmless({**harmless, name: decoy}):
            harmless[name] = decoy
    return tuple(name for name in doubtful if name not in harmless)


def _is_public(value: bytes, config: CampaignConfig) -> bool:
    return value in config.worker.tokens or holds(config.worker.executables.fuzz, value)


def with_needed_secrets(config: CampaignConfig, listener: Listener) -> CampaignConfig:
    """Those that the program checks, and those that it or the user's dictionary holds anyway."""
    public = tuple(name for name in decoys() if _is_public(os.fsencode(os.environ[name]), config))
    checked = config.opening.checked_secrets
    if doubtful := decoys(public + checked):
        seeds = islice(config.seeds.or_built_in(), _MOST_SEEDS_TRIED)
        checked += _checked(config, [seed.data for seed in seeds], doubtful)
    for name in filter(decoys(public).__contains__, checked):
        listener.warn(
            f"the seeds get less far with a decoy for {name}, so the search has its real value. "
            "If the program compares that with its input, inputs may come to hold it, encoded."
        )
    worker = replace(config.worker, needed_secrets=public + checked)
    return replace(config, worker=worker, opening=replace(config.opening, checked_secrets=checked))


@dataclass
class DecoyCheck:
    """Tries whether a decoy is what holds the search up, each time its executions have doubled."""

    config: CampaignConfig
    search: Search
    _due_at: int = _FIRST_CHECK_EXECS
    _tried: set[int] = field(default_factory=set)

    def checked_secrets(self) -> tuple[str, ...]:
        engine, doubtful = self.search.engine, self.search.engine_settings.variables
        if not doubtful or engine.execs < self._due_at:
            return ()
        self._due_at = 2 * engine.execs
        untried = (seed for seed in self._leaders() if seed not in self._tried)
        self._tried.update(seeds := list(islice(untried, _MOST_LEADERS_TRIED)))
        return _checked(self.config, list(map(engine.content, seeds)), doubtful) if seeds else ()

    def _leaders(self) -> Iterator[int]:
        """For each target that is not reached, the first seed to get furthest."""
        stats, coverage = self.search.stats, self.search.stats.coverage
        wanted = stats.is_open & (coverage.records < coverage.lengths)
        for seed, depths in enumerate(stats.depths):
            if (held := wanted & (depths == coverage.records)).any():
                wanted &= ~held
                yield seed
