"""What the workers of one campaign say to each other.

    main worker ──ToWorker────► pool ──► workers      a pool is the other workers of one machine
    main worker ◄──FromWorker── pool ◄── workers

The main worker is number 1. It searches like the others, and alone confirms crashes and writes OUT.
So another worker holds nothing but its latest finds, and can die at any time.

When workers have `Joined`, the main worker sends them the whole queue. From then on they get each
seed that it keeps and each crash that may lead on to a target, and report what they find. A pool
also passes seeds and claims straight to its other workers, so that those do not wait while the main
worker confirms a crash.

A pursuit's new seeds go to the main worker, which passes on those that its own pursuit keeps.
"""

from collections import Counter
from dataclasses import dataclass
from typing import Protocol

from leofuzz._engine.events import Event
from leofuzz._search.pursuit_seeds import PursuitSeed
from leofuzz._search.work_share import TargetAssignment


@dataclass(frozen=True)
class SharedSeed:
    data: bytes
    parent: bytes | None  # its name, as SeedIds has it
    name: bytes | None = None  # its own, which trimming does not change
    is_users: bool = False


@dataclass(frozen=True)
class ToWorker:
    seeds: tuple[SharedSeed, ...] = ()
    claims: tuple[bytes, ...] = ()  # names of the seeds whose first turn someone has taken
    assignment: TargetAssignment | None = None
    welcomes: tuple[int, ...] = ()  # if any: it is for these new workers alone, and holds the queue
    crashes: tuple[SharedSeed, ...] = ()  # new findings, and those that got further than any run
    near_misses: tuple[bytes, ...] = ()
    pursuit_seeds: tuple[PursuitSeed, ...] = ()


@dataclass(frozen=True)
class Find:
    event: Event
    parent: bytes | None


@dataclass(frozen=True)
class Report:
    worker: int
    finds: tuple[Find, ...]
    claims: tuple[bytes, ...]
    counts: Counter[str]  # since its last report
    warnings: tuple[str, ...]
    has_lost_solver: bool = False
    pursuit_seeds: tuple[PursuitSeed, ...] = ()


@dataclass(frozen=True)
class Joined:
    workers: tuple[int, ...]


@dataclass(frozen=True)
class Gone:
    workers: tuple[int, ...]
    reason: str


@dataclass(frozen=True)
class Trouble:
    warning: str


FromWorker = Report | Joined | Gone | Trouble


class WorkerPool(Protocol):
    def send(self, message: ToWorker) -> None:
        """Never waits."""

    def collect(self) -> list[FromWorker]:
        """Never waits."""

    def close(self) -> None:
        """Stops the workers. Their last reports can then be collected. May be called again."""
