"""Finds the secrets for which a decoy will not do, such as a licence key that is checked."""

import os
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from itertools import islice

from leofuzz._campaign.config import CampaignConfig
from leofuzz._campaign.health import ALL_FUEL, trial_settings
from leofuzz._campaign.input_filter import holds
from leofuzz._engine.engine import Engine
from leofuzz._program.scratch import scratch_space
from leofuzz._program.secret_values import decoys

_MOST_SEEDS_TRIED = 4


def _steps_passed(config: CampaignConfig, variables: Mapping[str, str]) -> set[int]:
    seeds = islice(config.seeds.or_built_in(), _MOST_SEEDS_TRIED)
    with scratch_space() as space:
        settings = replace(trial_settings(config.worker, space), variables=variables)
        with closing(Engine(settings)) as engine:
            runs = [engine.run_once(seed.data, ALL_FUEL) for seed in seeds]
    return {probe for run in runs for probe, is_passed in enumerate(run.probes) if is_passed}


def needed_secrets(config: CampaignConfig) -> tuple[str, ...]:
    """Those that are constants of the program, or without which seeds get less far."""
    executable, all_decoys = config.worker.executables.fuzz, decoys()
    arguments = " ".join(config.worker.invocation.arguments)
    named = [n for n in all_decoys if n in arguments or holds(executable, os.fsencode(n))]
    needed = [name for name in named if holds(executable, os.fsencode(os.environ[name]))]
    if doubtful := [name for name in named if name not in needed]:
        usual = _steps_passed(config, {})
        needed += [n for n in doubtful if usual - _steps_passed(config, {n: all_decoys[n]})]
    return tuple(needed)
