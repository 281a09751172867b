"""One timed campaign, and the conditions that are the same for every fuzzer."""

import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.commands import Command, clean_environment, failure, run_logged
from benchmarks.errors import BenchmarkError
from benchmarks.recipes import Site
from benchmarks.results import LeoFuzzDetails
from benchmarks.workspace import Workspace

MAX_ALLOCATION_MB = 256
SANITIZER_OPTIONS = (
    f"allocator_may_return_null=1:max_allocation_size_mb={MAX_ALLOCATION_MB}:detect_leaks=0"
)
_TMPFS = Path("/dev/shm")
_OVERRUN_S = 600  # A guess at more than any fuzzer needs to build, to start and to wind down.


@dataclass(frozen=True)
class Trial:
    space: Workspace
    fuzzer: str
    number: int
    seconds: int
    stops_when_done: bool = False  # Its speed is then not measured over the whole time.
    awaited: tuple[Site, ...] = ()  # It is stopped once each of their targets has crashed.
    times_only: bool = False  # Neither the queue nor `reproduce.sh` is replayed afterwards.

    @property
    def version(self) -> str:
        return self.space.checkout.digest if self.space.checkout else ""

    @property
    def label(self) -> str:
        label = f"{self.space.program.name}-{self.fuzzer}-{self.seconds}s-{self.number}"
        return f"{label}-{self.version}" if self.version else label

    @property
    def out(self) -> Path:
        return self.space.campaign(self.label)

    def clear(self) -> None:
        shutil.rmtree(self.out, ignore_errors=True)
        self.out.parent.mkdir(exist_ok=True)


@dataclass(frozen=True)
class SavedInput:
    path: Path
    found_s: float


@dataclass(frozen=True)
class Campaign:
    """What a fuzzer claims, before the judge has looked at its crashes."""

    wall_s: float
    execs: int
    crashes: tuple[SavedInput, ...]
    queue: tuple[SavedInput, ...]
    leofuzz: LeoFuzzDetails | None = None


def saved_inputs(folder: Path) -> tuple[SavedInput, ...]:
    """Of a folder in AFL++'s layout."""
    times_ms = ((path, re.search(r",time:(\d+)", path.name)) for path in sorted(folder.iterdir()))
    return tuple(SavedInput(path, int(ms[1]) / 1000) for path, ms in times_ms if ms)


@contextmanager
def memory_folder() -> Iterator[Path]:
    if not _TMPFS.is_dir():
        raise BenchmarkError(f"{_TMPFS} is missing. Mount a tmpfs there: a disk would slow AFL++.")
    with tempfile.TemporaryDirectory(prefix="leofuzz-benchmark-", dir=_TMPFS) as folder:
        yield Path(folder)


def time_fuzzer(
    trial: Trial,
    command: Command,
    cwd: Path,
    settings: Mapping[str, str],
    *,
    may_fail: bool = False,
    has_all: Callable[[str], bool] | None = None,
) -> float:
    """Run a fresh campaign to its end, and return the wall time of the whole process.

    It ends early once `has_all` holds for what it has printed.
    """
    log = trial.space.log(trial.label)
    log.unlink(missing_ok=True)
    env, limit_s = clean_environment(settings), trial.seconds + _OVERRUN_S
    is_done = (lambda: has_all(log.read_text(errors="replace"))) if has_all else None
    wall_s = run_logged(command, log, cwd, env, limit_s, may_fail=may_fail, is_done=is_done)
    may_end_early = trial.stops_when_done or (is_done and is_done())
    if wall_s < trial.seconds and not may_end_early:  # AFL++ exits with 0 after Ctrl-C.
        raise failure(command, f"ended after {wall_s:.1f} of {trial.seconds} s", log)
    return wall_s
