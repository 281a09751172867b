"""Runs one job, and keeps what it said."""

import re
import shutil
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.commands import Command, clean_environment, own_command
from benchmarks.errors import BenchmarkError
from benchmarks.trial import MAX_ALLOCATION_MB
from benchmarks.variants import LEOFUZZ
from benchmarks.workspace import Workspace

_UNTESTED = 4  # the exit status of a patch whose code has not run

Row = dict[str, object]
Cases = dict[str, Callable[[], Row]]  # by name


def run_job(
    space: Workspace, name: str, command: Command, seconds: int, random_seed: int = 1
) -> tuple[Row, Path]:
    """From nothing: the whole command is timed, its static phase too."""
    out, log = space.campaign(name), space.log(name)
    shutil.rmtree(out, ignore_errors=True)
    options: Command = ("-i", space.seeds, "-o", out, "-m", str(MAX_ALLOCATION_MB))
    limits = ("-V", str(seconds), "-s", str(random_seed), "--", *space.program.args)
    started_s = time.monotonic()
    with log.open("w") as output:
        whole: Command = (own_command(LEOFUZZ), *command, *options, *limits)
        done = subprocess.run(whole, env=clean_environment({}), stdout=output, stderr=output)
    if done.returncode not in (0, 1, _UNTESTED):
        raise BenchmarkError(f"{name} ended with status {done.returncode}. See {log}.")
    headline = re.findall(r"\*\*(.*)\*\*", (out / "summary.md").read_text())[0]
    time_s = round(time.monotonic() - started_s, 1)
    return {"exit status": done.returncode, "whole command, s": time_s, "verdict": headline}, out
