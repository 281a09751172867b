"""AFL++ in its fastest set-up, without and with comparison logging."""

import re
from pathlib import Path

from benchmarks.builds import AFLPP_CMPLOG
from benchmarks.commands import Command, require
from benchmarks.errors import BenchmarkError
from benchmarks.trial import (
    SANITIZER_OPTIONS,
    Campaign,
    Trial,
    memory_folder,
    saved_inputs,
    time_fuzzer,
)

# What afl-fuzz would choose by itself; setting ASAN_OPTIONS at all displaces every one of them.
_FAST_OPTIONS = (
    "abort_on_error=1:symbolize=0:malloc_context_size=0:detect_odr_violation=0:"
    "handle_segv=0:handle_sigbus=0:handle_abort=0:handle_sigfpe=0:handle_sigill=0"
)
_SETTINGS = {
    "ASAN_OPTIONS": f"{SANITIZER_OPTIONS}:{_FAST_OPTIONS}",
    "AFL_NO_AFFINITY": "1",  # It inherits the trial's core, and must not move to another.
    "AFL_NO_UI": "1",
    "AFL_SKIP_CPUFREQ": "1",
    "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES": "1",
}


def run_aflpp(trial: Trial) -> Campaign:
    with memory_folder() as folder:
        settings = {**_SETTINGS, "AFL_TMPDIR": str(folder)}
        settings |= {"AFL_BENCH_UNTIL_CRASH": "1"} if trial.stops_when_done else {}
        wall_s = time_fuzzer(trial, _command(trial), folder, settings)
    worker = trial.out / "default"
    crashes, queue = saved_inputs(worker / "crashes"), saved_inputs(worker / "queue")
    return Campaign(wall_s, _execs(worker / "fuzzer_stats"), crashes, queue)


def _command(trial: Trial) -> Command:
    """No -s and no -t: either makes AFL++ schedule worse than it does with its own timings."""
    program, binary = trial.space.program, trial.space.root / trial.fuzzer
    # Debian's 4.04c silently ignores a -c binary that differs from the target. At its default
    # level it put a logged 32-bit operand straight into a test puzzle's input in 0 of 4 runs,
    # and at level 3 in 4 of 4.
    cmplog: Command = ("-c", binary, "-l", "3") if trial.fuzzer == AFLPP_CMPLOG.product else ()
    options: Command = ("-i", program.seeds, "-o", trial.out, "-V", str(trial.seconds), *cmplog)
    dictionary = trial.space.dictionary(trial.fuzzer)
    if dictionary.exists() and dictionary.stat().st_size:
        options = (*options, "-x", dictionary)
    args = () if program.recipe.harness else program.args  # Persistent, through shared memory.
    return (require("afl-fuzz", "afl++"), *options, "--", binary, *args)


def _execs(stats: Path) -> int:
    match = re.search(r"^execs_done\s*: (\d+)", stats.read_text(), re.MULTILINE)
    if match is None:
        raise BenchmarkError(f"{stats} has no execs_done. Use Debian 12's afl++ package.")
    return int(match[1])
