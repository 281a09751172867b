"""What the C engine reports. The values of the enums are their names in api.h."""

from dataclasses import dataclass
from enum import Enum

LOOPING = 2  # LF_PROBE_LOOPING
IMPORT = "import"  # the origin of an input from outside


class EventKind(Enum):
    SEED = "LF_EVENT_SEED"
    CRASH = "LF_EVENT_CRASH"
    HANG = "LF_EVENT_HANG"
    EXCESS = "LF_EVENT_EXCESS"
    EXIT = "LF_EVENT_EXIT"
    PROGRESS = "LF_EVENT_PROGRESS"


class ExitKind(Enum):
    NOT_RUN = "LF_NOT_RUN"
    RAN_WELL = "LF_RAN_WELL"
    CRASHED = "LF_RAN_INTO_CRASH"
    TOO_LONG = "LF_RAN_TOO_LONG"
    TOO_LARGE = "LF_RAN_TOO_LARGE"


class ImportKind(Enum):
    SEED = "LF_IMPORT_SEED"
    READ_BACK = "LF_IMPORT_READ_BACK"
    SHARED = "LF_IMPORT_SHARED"


@dataclass(frozen=True)
class Event:
    kind: EventKind
    origin: str  # import, havoc, compare, sweep, trim, solver or pursuit
    parent: int | None
    seed: int
    signature: int
    execs: int
    time_s: float  # on time.monotonic's clock
    data: bytes
    probes: bytes | None


@dataclass(frozen=True)
class RunResult:
    verdict: ExitKind
    signature: int
    excess: int
    cost: int
    probes: bytes


@dataclass(frozen=True)
class SeedFacts:
    cost: int
    edge_count: int
    depth: int


@dataclass(frozen=True)
class Counters:
    execs: int
    crashes: int
    cut_short: int
    hangs: int
    out_of_memory: int
    edge_count: int
    edges_found: int
    edges_unstable: int
    favoured_count: int
    in_process: bool
