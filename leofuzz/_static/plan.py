"""BUILD/plan.json: all that a campaign needs to know of a program and its targets."""

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

import msgspec

from leofuzz._errors import InputError
from leofuzz._records import read_record
from leofuzz._static.added_check import AddedCheck, CheckKind
from leofuzz._static.expected_crash import ExpectedCrash, Spot
from leofuzz._targets.faults import UNSIGNED_OVERFLOW

FORMAT = 1
PLAN_NAME = "plan.json"
OBJECT_FOLDER = "objects"


class Form(StrEnum):
    CFG = "cfg"
    CG = "cg"
    ICFG = "icfg"


@dataclass(frozen=True)
class Step:
    """A block on the way to a target, or the target. Its index in the plan is its probe."""

    block: int | None
    line_copies: tuple[tuple[int, ...], ...]  # of a target: (block, file, line)
    function: str
    location: str  # its first line
    branch: str  # its last line: where a run that gets no further has turned away
    guards: tuple[int, ...]  # the blocks whose branches decide whether a run gets here
    after: int | None = None  # on a route: the probe that must have been passed first
    source: str = ""  # the text of `location`
    branch_source: str = ""
    deciders: tuple[int, ...] = ()  # the probes of the branches and calls that lead straight here
    is_optional_branch: bool = False  # it is on no sequence, and ends in a branch
    is_test: bool = False  # of a target's condition; `branch_source` is then that part of it


@dataclass(frozen=True)
class TargetSequence:
    probes: tuple[int, ...]  # the last is the target's own
    priority: int


class Target(msgspec.Struct, frozen=True):
    text: str
    reason: str | None = None  # why it is unresolved or unreachable
    file: int | None = None
    crash_lines: tuple[int, ...] = ()
    # By form; None if it is unresolved. Those of an unreachable target hold its own probe alone.
    sequences: dict[str, TargetSequence] | None = None
    route: TargetSequence | None = None  # hinted, so a run may get to the target by another
    expected: ExpectedCrash | None = msgspec.field(default=None, name="wanted")
    words: tuple[str, ...] = ()  # that lead to it, the nearest first
    condition: int = 0  # its number in the program, if it has one

    @property
    def is_usable(self) -> bool:
        return self.reason is None


@dataclass(frozen=True)
class Plan:
    format: int
    name: str  # of the program
    origin: str  # where the bitcode came from
    bitcode_digest: str
    llvm_major: int | None  # that wrote the bitcode
    is_cxx: bool
    is_harness: bool  # for libFuzzer, with no `main`
    sanitizer: bool
    link_flags: tuple[str, ...]  # those that start with OBJECT_FOLDER name files in BUILD
    link_digest: str  # of the flags and the libraries that they name
    form: Form | None  # the user's choice, which overrides the strategy's
    files: tuple[str, ...]
    tokens: tuple[str, ...]  # in hex
    dormant: tuple[int, ...]  # the entry blocks of functions that nothing calls
    steps: tuple[Step, ...]
    targets: tuple[Target, ...]
    wanted_symbols: tuple[str, ...] = ()  # that its libraries refer to, and then its exports
    helpers: tuple[Spot, ...] = ()
    kept: tuple[Spot, ...] = ()  # like targets' lines, their faults are not optimised away
    tolerated_checks: tuple[str, ...] = ()  # UBSan's that end no run, as name.c:LINE:COLUMN
    in_units: bool = False  # how the fuzzing executable is compiled: a job's is, for a quick start
    # If the bitcode is not P.bc itself: the digests of that and of any plugins' files, by path.
    joined_from: dict[str, str] = field(default_factory=dict)
    words: tuple[tuple[str, ...], ...] = ()  # of its input language, by table and function
    samples: tuple[str, ...] = ()  # its strings that look like code
    added_checks: tuple[AddedCheck, ...] = ()

    @property
    def bitcode_name(self) -> str:
        return f"program-{self.bitcode_digest}.bc"

    @property
    def has_plugins(self) -> bool:
        return len(self.joined_from) > 1

    @property
    def has_conditions(self) -> bool:
        return any(target.condition for target in self.targets)

    @property
    def checks_arithmetic(self) -> bool:
        return any(
            check.kind in (CheckKind.OVERFLOW, CheckKind.SHIFT) for check in self.added_checks
        )

    @property
    def wants_unsigned_overflow(self) -> bool:
        """Otherwise its recoverable checks are silent, as in OSS-Fuzz."""
        return any(t.expected and t.expected.kinds == UNSIGNED_OVERFLOW.kinds for t in self.targets)


def read_plan(folder: Path) -> Plan:
    if not (folder / PLAN_NAME).is_file():
        raise InputError(
            f"{folder} is no build folder. Make one with `leofuzz static P.bc --targets FILE`, "
            "or name yours. The program's own arguments go after `--`."
        )
    return read_record(folder / PLAN_NAME, Plan, FORMAT)
