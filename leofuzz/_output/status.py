"""A campaign's state as users and scripts see it: `leofuzz status --json` prints this record."""

from dataclasses import dataclass, field
from enum import StrEnum

from leofuzz._schedule.cee import CeeStage
from leofuzz._search.counts import RunCounts, SolverStatus
from leofuzz._static.plan import Target

FORMAT = 1
INTERRUPTED = "interrupted"
DISK_FULL = "disk full"
NEEDS_SECRET = "restart with a secret"
OTHER_ARGUMENTS = "the turn of other arguments"  # never stored
KILLED = "killed, or it failed"  # never stored
BLAMED = "fault laid to the patch"
NO_LEAK_CHECK = "LeakSanitizer cannot run here: it needs ptrace for a program with threads"


class TargetState(StrEnum):
    UNRESOLVED = "unresolved"
    UNREACHABLE = "unreachable"
    PENDING = "pending"
    REACHED = "reached"
    TRIGGERED = "triggered"


@dataclass(frozen=True)
class LinkedFinding:
    finding: int
    depth: int  # of the target in the finding's stack; 0 is the crashing line


@dataclass(frozen=True)
class TargetStatus:
    target: str
    state: TargetState
    reason: str | None = None
    sequence_coverage: float = 0.0
    reached_s: float | None = None
    triggered_s: float | None = None
    input: str | None = None
    steps_passed: int = 0
    steps: int = 0
    stuck_at: str | None = None
    findings: tuple[LinkedFinding, ...] = ()
    route_passed: int = 0  # of the steps that a report or a warning hints at
    route_steps: int = 0
    route_stuck_at: str | None = None
    match: int | None = None  # the finding that is the very crash which that describes
    args: tuple[str, ...] | None = None  # that go with `input`, or else have come nearest
    untried_options: tuple[str, ...] = ()  # that may lead there, and could not be confined


def unfuzzed_status(target: Target) -> TargetStatus:
    if target.sequences is None:
        return TargetStatus(target.text, TargetState.UNRESOLVED, target.reason)
    state = TargetState.PENDING if target.is_usable else TargetState.UNREACHABLE
    return TargetStatus(target.text, state, target.reason)


@dataclass(frozen=True)
class FindingStatus:
    id: int
    location: str | None
    function: str | None
    kind: str
    confirmed: bool
    found_s: float
    input: str
    targets: tuple[str, ...]  # those it triggers
    origin: str  # of its input: a stage, import or sync
    stale: bool = False  # the program has been rebuilt, and survives the input now
    callers: tuple[str, ...] = ()  # the nearest, and more while those are in helpers
    targets_passed: int | None = None  # by its run
    damage: str | None = None  # to its folder, as `current_status` finds it
    args: tuple[str, ...] | None = None  # with @@


@dataclass(frozen=True)
class WorkerStatus:
    name: str  # of its folder
    execs: int
    active: bool  # at the time of this status


@dataclass(frozen=True)
class Status:
    format: int = FORMAT
    elapsed_s: float = 0.0
    execs: int = 0
    executor: str = "in-process"
    executor_reason: str | None = None
    stop_reason: str | None = None
    running: bool = False  # if not, and it has no reason, it was killed or has failed
    strategy: str = ""
    random_seed: int = 0
    stage: CeeStage | None = None
    python_s: float = 0.0  # processor time
    directed_seeds: int = 0
    coverage_seeds: int = 0
    edges_found: int = 0
    edges_unstable: int = 0
    edges: int = 0
    runs: RunCounts = field(default_factory=RunCounts)
    solver: SolverStatus | None = None  # None if no command has used it
    targets: tuple[TargetStatus, ...] = ()
    findings: tuple[FindingStatus, ...] = ()
    workers: tuple[WorkerStatus, ...] = ()
    leaks_unchecked: bool = False  # in this command, because of NO_LEAK_CHECK
    not_rechecked: int = 0  # kept inputs that still wait for the other oracles' builds
    args: tuple[str, ...] | None = None  # the user's own
