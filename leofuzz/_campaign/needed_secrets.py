"""Finds the secrets for which a decoy will not do, such as a licence key that is checked."""

import os
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import replace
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

_MOST_SEEDS_TRIED = 4


def _steps_passed(config: CampaignConfig, variables: Mapping[str, str]) -> set[int]:
    """There are none if the program does not start. The health check says why."""
    steps: set[int] = set()
    with scratch_space() as space, suppress(ToolError):
        settings = replace(trial_settings(config.worker, space), variables=variables)
        with closing(Engine(settings)) as engine:
            for seed in islice(config.seeds.or_built_in(), _MOST_SEEDS_TRIED):
                run = engine.run_once(seed.data, ALL_FUEL)
                steps.update(probe for probe, is_passed in enumerate(run.probes) if is_passed)
                if run.exit_kind is ExitKind.TOO_LONG:  # one wait is enough
                    break
    return steps


def _checked(config: CampaignConfig, doubtful: Mapping[str, str]) -> list[str]:
    """Those with whose decoy the seeds get less far. Mostly there is none, which one try shows."""
    usual = _steps_passed(config, {})
    if usual <= _steps_passed(config, doubtful):
        return []
    harmless: dict[str, str] = {}
    for name, decoy in doubtful.items():
        if usual <= _steps_passed(config, {**harmless, name: decoy}):
            harmless[name] = decoy
    return [name for name in doubtful if name not in harmless]


def _is_public(value: bytes, config: CampaignConfig) -> bool:
    return value in config.worker.tokens or holds(config.worker.executables.fuzz, value)


def needed_secrets(config: CampaignConfig, listener: Listener) -> tuple[str, ...]:
    """Those that the program checks, and those that it or the user's dictionary holds anyway."""
    public = [name for name in decoys() if _is_public(os.fsencode(os.environ[name]), config)]
    checked = _checked(config, doubtful) if (doubtful := decoys(public)) else []
    for name in checked:
        listener.warn(
            f"the seeds get less far with a decoy for {name}, so the search has its real value. "
            "If the program compares that with its input, inputs may come to hold it, encoded."
        )
    return (*public, *checked)
