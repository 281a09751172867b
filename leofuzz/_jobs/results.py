"""What a job ends in."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

STOPPED_EARLY = "the job stopped at the fault"  # the cause of a miss that says nothing
UNTESTED = 4  # the exit status of a patch whose code no run has reached


class Outcome(StrEnum):
    # Of a report.
    SAME_CRASH = "same crash"
    SAME_LINE = "same line by another way"
    REACHED_ONLY = "reached only"
    # Of a fault in a patched program.
    NEW_CRASH = "laid to the patch"
    UNDECIDED = "undecided"
    OLD_CRASH = "laid to the old code"
    # Of a crash that was known before the patch.
    NOT_FIXED = "not fixed"
    PARTLY_FIXED = "fixed, but not its neighbours"
    FIXED = "fixed"
    # Of an input that crashes the old program, and not the new.
    REGRESSION_TEST = "regression test"
    # Of a warning or a changed line. Some may be a report's too.
    CONFIRMED = "confirmed"
    REACHED = "reached"
    NOT_REACHED = "not reached"
    UNREACHABLE = "unreachable"
    NOT_CHECKABLE = "not checkable"
    NOT_IN_PROGRAM = "not in the program"
    NO_CODE = "no code"


@dataclass(frozen=True)
class Verdict:
    subject: str
    outcome: Outcome
    detail: str = ""
    input: Path | None = None  # the evidence
    finding: int | None = None
    cause: str = ""  # verdicts with one outcome and one cause are shown as one row
    exhibit: str = ""  # lines that are shown as they are, such as two stacks side by side
    args: tuple[str, ...] | None = None  # of the program, with @@, that go with `input`
    place: str = ""  # of a patch's fault or changed line, as path:line
    program: str = ""  # the one that it is from, in a job on several


@dataclass(frozen=True)
class Result:
    job: str  # repro, patch, verify or ci
    headline: str
    verdicts: tuple[Verdict, ...]
    notes: tuple[str, ...]
    exit_status: int  # of the command
    out: Path
    is_interrupted: bool = False  # by a signal, so the verdicts are those so far
