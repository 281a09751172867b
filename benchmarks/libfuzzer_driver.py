"""libFuzzer in its fork mode, the one in which it goes on after a crash."""

import re
import shutil
import time
from collections.abc import Iterable
from pathlib import Path

from benchmarks.commands import Command, failure
from benchmarks.trial import (
    SANITIZER_OPTIONS,
    Campaign,
    SavedInput,
    Trial,
    memory_folder,
    time_fuzzer,
)

# Reports are of no use here, and symbolising them would take most of its time.
_FAST_OPTIONS = "symbolize=0:malloc_context_size=0"


def run_libfuzzer(trial: Trial) -> Campaign:
    """A job's finds join the corpus when the job ends, so times to reach are upper bounds.

    No -seed: every job would inherit it, and repeat the same mutations up to the same crash.
    """
    corpus, crashes = trial.out / "corpus", trial.out / "crashes"
    crashes.mkdir(parents=True)
    shutil.copytree(trial.space.seeds, corpus)
    command: Command = (
        trial.space.root / trial.fuzzer,
        *("-fork=1", f"-ignore_crashes={int(not trial.stops_when_done)}", "-timeout=1"),
        "-entropic_scale_per_exec_time=1",  # Without it, slow inputs take most of its time.
        *("-detect_leaks=0", f"-max_total_time={trial.seconds}"),
        *(f"-artifact_prefix={crashes}/", corpus),
    )
    with memory_folder() as folder:
        settings = {"ASAN_OPTIONS": f"{SANITIZER_OPTIONS}:{_FAST_OPTIONS}", "TMPDIR": str(folder)}
        started_s = time.time()
        # It ends with its last job's status.
        wall_s = time_fuzzer(trial, command, folder, settings, may_fail=True)
    log = trial.space.log(trial.label)
    counts = re.findall(r"(?m)^#(\d+): cov:", log.read_text(errors="replace"))
    if not counts:
        raise failure(command, "finished no job", log)

    def saved(paths: Iterable[Path]) -> tuple[SavedInput, ...]:
        times_s = ((path, max(0, path.stat().st_mtime - started_s)) for path in sorted(paths))
        return tuple(SavedInput(path, round(time_s, 3)) for path, time_s in times_s)

    return Campaign(
        wall_s, int(counts[-1]), saved(crashes.glob("crash-*")), saved(corpus.iterdir())
    )
