"""What the C engine reports. The values of the enums are their names in api.h."""

from dataclasses import dataclass
from enum import Enum

FUEL_PER_S = 2_000_000_000  # LF_FUEL_PER_NS
LOOPING = 2  # LF_PROBE_LOOPING
_STACK_OVERFLOW = 0x57AC0F10  # LF_STACK_OVERFLOW
IMPORT = "import"  # the origin of an input from outside


class EventKind(Enum):
    SEED = "LF_EVENT_SEED"  # joined the queue
    CRASH = "LF_EVENT_CRASH"  # may be a new one
    HANG = "LF_EVENT_HANG"
    EXCESS = "LF_EVENT_EXCESS"  # an allocation met the memory limit
    EXIT = "LF_EVENT_EXIT"  # a harness called exit
    PROGRESS = "LF_EVENT_PROGRESS"  # passed a new probe, but is no seed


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


class Unpacking(Enum):
    IN_PLACE = "LF_UNPACKED_IN_PLACE"
    BESIDE = "LF_UNPACKED_BESIDE"
    AGAIN = "LF_UNPACK_AGAIN"


@dataclass(frozen=True)
class Event:
    kind: EventKind
    origin: str  # the stage that made the input, or IMPORT
    parent: int | None  # the seed that it was made from
    seed: int  # its own id, if it joined the queue
    signature: int  # of a fault: a hash of its place and callers
    execs: int
    time_s: float  # on time.monotonic's clock
    data: bytes
    probes: bytes | None  # a byte for each, which is not 0 if the run passed it

    @property
    def is_stack_overflow(self) -> bool:
        return self.signature >> 32 == _STACK_OVERFLOW


@dataclass(frozen=True)
class RunResult:
    exit_kind: ExitKind
    signature: int
    excess: int
    cost: int
    probes: bytes
    detail: int
    ends_process: bool


@dataclass(frozen=True)
class PursuedInput:
    data: bytes
    seed: int  # in the queue: itself, or its nearest ancestor
    holds_record: bool


@dataclass(frozen=True)
class GeneratedNews:
    has_new_edge: bool
    is_new_at_step: bool
    record: int | None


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
