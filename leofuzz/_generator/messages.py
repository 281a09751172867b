"""What goes to a generator's process, and what comes back.

    → SetUp    ← Batch with no outputs, whose failure is that of loading the file
    → Order    ← Batch

A call that hangs, or a crash, ends the process with its stack on standard error.
"""

from dataclasses import dataclass, field
from pathlib import Path

from leofuzz._generator.draws import Draws, Parent


@dataclass(frozen=True)
class SetUp:
    path: Path
    source: bytes
    tokens: tuple[bytes, ...]
    longest_input_bytes: int
    call_limit_s: float


@dataclass(frozen=True)
class Order:
    count: int
    random_seed: int
    parent: Parent = field(default_factory=Parent)
    partner: Draws = field(default_factory=list)


@dataclass(frozen=True)
class Output:
    data: bytes
    draws: Draws


@dataclass(frozen=True)
class Failure:
    line: int | None  # of the generator's file
    cause: str


@dataclass(frozen=True)
class Batch:
    outputs: tuple[Output, ...] = ()
    failure: Failure | None = None  # the first
    overtime_s: float = 0  # all that it took, if that cut it short
