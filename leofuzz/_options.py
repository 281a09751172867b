"""What the user asks of a campaign."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

LONGEST_INPUT_LIMIT = 64 << 20


class Until(StrEnum):
    TRIGGERED = "triggered"
    REACHED = "reached"
    NEVER = "never"


class ExecutorKind(StrEnum):
    AUTO = "auto"
    IN_PROCESS = "in-process"
    FORK = "fork"


@dataclass(frozen=True, kw_only=True)
class SearchOptions:
    """Where an option is None, a resumed campaign keeps its earlier value."""

    out: Path = Path("leofuzz-out")
    arguments: tuple[str, ...] | None = None
    seeds: Path | None = None
    dictionaries: tuple[Path, ...] = ()
    time_s: float | None = None  # of this command, not of the whole campaign
    execs: int | None = None  # likewise
    until: Until = Until.TRIGGERED
    random_seed: int | None = None
    time_limit_ms: int | None = None
    memory_limit_mb: int | None = None
    extension: str | None = None
    longest_input_bytes: int = 1 << 20
    strategy: str | None = None
    executor: ExecutorKind = ExecutorKind.AUTO
    compare: bool = True
    concolic: bool = True
    deterministic: bool = False
    program_tokens: bool = True
    no_mes: bool = False
    no_cee: bool = False
    settings: tuple[tuple[str, float], ...] = ()  # of the strategy
    crashes_only: bool = False  # no findings for hangs and memory exhaustion
    minimise: bool = True
    jobs: int = 1  # workers on this machine
    ray: str | None = None  # a cluster's address
    ray_workers: int | None = None  # None: one for each of its CPUs
    corpora: tuple[Path, ...] = ()  # libFuzzer's
    allow_write: tuple[Path, ...] = ()
    allow_tcp: bool = False


@dataclass(frozen=True, kw_only=True)
class FuzzOptions(SearchOptions):
    build: Path = Path("leofuzz-build")
    first_seeds: tuple[Path, ...] = ()  # files that go before `seeds`
