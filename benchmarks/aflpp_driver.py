"""AFL++ in its fastest set-up, without and with comparison logging."""

import re
import time
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.builds import Build
from benchmarks.commands import Command, require
from benchmarks.errors import BenchmarkError
from benchmarks.judge import judge_inputs
from benchmarks.newer_aflpp import newer_tool
from benchmarks.trial import (
    SANITIZER_OPTIONS,
    Campaign,
    SavedInput,
    Trial,
    memory_folder,
    saved_inputs,
    time_fuzzer,
)

# What afl-fuzz would choose by itself; setting ASAN_OPTIONS at all displaces every one of them.
_FAST_OPTIONS = (
    "abort_on_error=1:symbolize=0:malloc_context_size=0:detect_odr_violation=0:"
    "handle_segv=0:handle_sigbus=0:handle_abort=0:handle_sigfpe=0:handle_sigill=0:"
    "detect_stack_use_after_return=0"
)
_SETTINGS = {
    "ASAN_OPTIONS": f"{SANITIZER_OPTIONS}:{_FAST_OPTIONS}",
    "AFL_NO_AFFINITY": "1",  # It inherits the trial's core, and must not move to another.
    "AFL_NO_UI": "1",
    "AFL_SKIP_CPUFREQ": "1",
    "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES": "1",
}
_REST_PER_JUDGING = 50


@dataclass
class _CrashWatch:
    """Has the judge look at new crashes while AFL++ runs, for at most a fiftieth of the time."""

    trial: Trial
    _sites: dict[SavedInput, str | None] = field(default_factory=dict)
    _next_s: float = 0.0

    def has_all(self, _printed: str) -> bool:
        folder, start_s = self.trial.out / "default/crashes", time.monotonic()
        if start_s >= self._next_s and folder.exists():
            new = (each for each in saved_inputs(folder) if each not in self._sites)
            self._sites.update(judge_inputs(self.trial.space, new))
            self._next_s = start_s + _REST_PER_JUDGING * (time.monotonic() - start_s)
        return {site.name for site in self.trial.awaited} <= set(self._sites.values())


def run_aflpp(trial: Trial, target: Build, logging: Build | None) -> Campaign:
    command = _command(trial, target, logging)
    has_all = _CrashWatch(trial).has_all if trial.awaited else None
    with memory_folder() as folder:
        settings = {**_SETTINGS, "AFL_TMPDIR": str(folder)}
        settings |= {"AFL_BENCH_UNTIL_CRASH": "1"} if trial.stops_when_done else {}
        wall_s = time_fuzzer(trial, command, folder, settings, has_all=has_all)
    worker = trial.out / "default"
    crashes, queue = saved_inputs(worker / "crashes"), saved_inputs(worker / "queue")
    return Campaign(wall_s, _execs(worker / "fuzzer_stats"), crashes, queue)


def _command(trial: Trial, target: Build, logging: Build | None) -> Command:
    """No -s and no -t: either makes AFL++ schedule worse than it does with its own timings."""
    space, program = trial.space, trial.space.program
    options: list[str | Path] = ["-i", space.seeds, "-o", trial.out, "-V", str(trial.seconds)]
    options += ["-c", space.root / logging.product] if logging else []
    if target.by_newer_aflpp:
        fuzzer = newer_tool(space.work, "afl-fuzz")
        options += ["-a", "text" if program.reads_text else "binary"]
    else:
        fuzzer = require("afl-fuzz", "afl++")
        # At its default level 4.04c put a logged 32-bit operand straight into a test puzzle's
        # input in 0 of 4 runs, and at level 3 in 4 of 4.
        options += ["-l", "3"] if logging else []
    dictionary = space.dictionary(target.product)
    if dictionary.exists() and dictionary.stat().st_size:
        options += ["-x", dictionary]
    args = () if program.recipe.harness else program.args  # Persistent, through shared memory.
    return (fuzzer, *options, "--", space.root / target.product, *args)


def _execs(stats: Path) -> int:
    match = re.search(r"^execs_done\s*: (\d+)", stats.read_text(), re.MULTILINE)
    if match is None:
        raise BenchmarkError(f"{stats} has no execs_done. Use Debian 12's afl++ package.")
    return int(match[1])
