"""One timed campaign, and the conditions that are the same for every fuzzer."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.commands import Command, clean_environment, failure, run_logged
from benchmarks.errors import BenchmarkError
from benchmarks.results import LeoFuzzDetails
from benchmarks.workspace import Workspace

MAX_ALLOCATION_MB = 256
SANITIZER_OPTIONS = (
    f"allocator_may_return_null=1:max_allocation_size_mb={MAX_ALLOCATION_MB}:detect_leaks=0"
)
_TMPFS = Path("/dev/shm")
_OVERRUN_S = 120  # A guess at more than any fuzzer needs to start and to wind down.


@dataclass(frozen=True)
class Trial:
    space: Workspace
    fuzzer: str
    number: int
    seconds: int

    @property
    def label(self) -> str:
        return f"{self.space.program.name}-{self.fuzzer}-{self.seconds}s-{self.number}"

    @property
    def out(self) -> Path:
        return self.space.campaign(self.label)


@dataclass(frozen=True)
class CrashingInput:
    path: Path
    found_s: float


@dataclass(frozen=True)
class Campaign:
    """What a fuzzer claims, before the judge has looked at its crashes."""

    wall_s: float
    execs: int
    crashes: tuple[CrashingInput, ...]
    leofuzz: LeoFuzzDetails | None = None


@contextmanager
def memory_folder() -> Iterator[Path]:
    if not _TMPFS.is_dir():
        raise BenchmarkError(f"{_TMPFS} is missing. Mount a tmpfs there: a disk would slow AFL++.")
    with tempfile.TemporaryDirectory(prefix="leofuzz-benchmark-", dir=_TMPFS) as folder:
        yield Path(folder)


def time_fuzzer(trial: Trial, command: Command, cwd: Path, settings: Mapping[str, str]) -> float:
    """Run a fresh campaign to its end, and return the wall time of the whole process."""
    log = trial.space.log(trial.label)
    log.unlink(missing_ok=True)
    shutil.rmtree(trial.out, ignore_errors=True)
    trial.out.parent.mkdir(exist_ok=True)
    wall_s = run_logged(command, log, cwd, clean_environment(settings), trial.seconds + _OVERRUN_S)
    if wall_s < trial.seconds:  # AFL++ exits with status 0 after Ctrl-C.
        raise failure(command, f"ended after {wall_s:.1f} of {trial.seconds} s", log)
    return wall_s
