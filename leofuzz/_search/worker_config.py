"""All that a worker is started with. It is pickled for other processes and machines."""

from dataclasses import dataclass

from leofuzz._build.executables import Executables
from leofuzz._options import Options
from leofuzz._program.invocation import Invocation
from leofuzz._static.baselines import DistanceMap
from leofuzz._static.plan import Plan


@dataclass(frozen=True)
class WorkerConfig:
    options: Options
    plan: Plan
    strategy_name: str
    distance_map: DistanceMap | None
    executables: Executables
    invocation: Invocation
    tokens: tuple[bytes, ...]  # the user's
    random_seed: int
    needed_secrets: tuple[str, ...] = ()  # variables that get no decoy
