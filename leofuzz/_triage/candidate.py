"""What the engine hands to triage."""

from dataclasses import dataclass

from leofuzz._program.invocation import TestCase
from leofuzz._triage.oracles import Oracle
from leofuzz._triage.symbolizer import Frame


@dataclass(frozen=True)
class Candidate:
    """A test case that went wrong in the fuzzing executable, or may leak."""

    case: TestCase
    signature: int  # the engine's hash of the faulting place and its callers, or 0
    found_s: float
    origin: str  # the stage that made it
    oracle: Oracle = Oracle.CRASH
    passed: tuple[Frame, ...] = ()  # the targets' lines that its run passed; for hangs and leaks
    is_stack_overflow: bool = False
