"""What a crash report says, whichever tool or person wrote it."""

from dataclasses import dataclass, field

from leofuzz._targets.faults import Fault
from leofuzz._targets.frames import Place


@dataclass(frozen=True)
class CrashReport:
    fault: Fault
    stack: tuple[Place, ...]  # innermost first
    freed: tuple[Place, ...] = ()
    allocated: tuple[Place, ...] = ()  # empty if it is chance which block an access has hit
    access: str = ""  # READ or WRITE
    is_sequel: bool = field(default=False, compare=False)  # Valgrind went on after a bad access
    access_bytes: int = field(default=0, compare=False)
    variable: str = ""  # the local or global one that was overrun
    assertion: str = ""  # the expression that failed
    block_bytes: int = field(default=0, compare=False)  # of the block that the fault needs
    refused_bytes: int = field(default=0, compare=False)  # what was too much memory
    names_inlined: bool = False  # though it has no lines, it has the frames of inlined functions
    is_prose: bool = False
    other_readings: tuple[Place, ...] = ()  # of its first frame, in prose; the likeliest first
