"""What the workers of one campaign say to each other.

    leader ──Orders──► crew ──► helpers        a crew is the helpers of one machine
    leader ◄──News──── crew ◄── helpers

The leader is worker 1. It searches like the others, and alone confirms crashes and writes OUT. So a
helper holds nothing but its latest finds, and can die at any time.

When helpers have `Joined`, the leader sends them the whole queue. From then on they get each seed
that it keeps and each crash that may lead on to a target, and report what they find. A crew also
passes seeds and claims straight to its other helpers, so that those do not wait while the leader
confirms a crash.
"""

from collections import Counter
from dataclasses import dataclass
from typing import Protocol

from leofuzz._engine.events import Event

LEADER = 1


@dataclass(frozen=True)
class SharedSeed:
    data: bytes
    parent: bytes | None  # its name in the catalogue
    name: bytes | None = None  # its own, which trimming does not change
    is_users: bool = False


@dataclass(frozen=True)
class TargetAssignment:
    needs: bytes
    workers: tuple[int, ...]
    lacks_a_solver: bool = False  # then a claim does not say that its seed will be solved


@dataclass(frozen=True)
class ToWorker:
    seeds: tuple[SharedSeed, ...] = ()
    claims: tuple[bytes, ...] = ()  # names of the seeds whose first turn someone has taken
    division: TargetAssignment | None = None
    welcomes: tuple[int, ...] = ()  # if any: the orders are for these alone, and hold the queue
    crashes: tuple[SharedSeed, ...] = ()  # new findings, and those that got further than any run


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
    def send(self, orders: ToWorker) -> None:
        """Never waits."""

    def collect(self) -> list[FromWorker]:
        """Never waits."""

    def close(self) -> None:
        """Stops the helpers. Their last reports can then be collected. May be called again."""
