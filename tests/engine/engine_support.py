"""Builds our C with the sanitizers, and runs programs through it."""

import subprocess
from dataclasses import dataclass, replace
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from leofuzz._engine.settings import FUZZING
from leofuzz._program.invocation import Invocation
from leofuzz._program.launcher import Launcher

HERE = Path(__file__).parent
CORE = HERE.parents[1] / "afl_core"
C_FLAGS = ["-std=gnu11", "-D_GNU_SOURCE", "-g", "-O1", f"-I{CORE}/include", f"-I{CORE}/engine"]
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
INVOCATION = Invocation("program", (), "input", 1024, 5000, {})
ENDLESS_FUEL = 2**63 - 1


class Outcome(IntEnum):
    """`enum lf_outcome`."""

    EXITED = 1
    CRASHED = 2
    OUT_OF_FUEL = 3
    OUT_OF_TIME = 4
    OUT_OF_MEMORY = 5


class Run(NamedTuple):
    call: int  # of the executor's `run`
    outcome: int
    signature: int
    cost: int
    hit_counts: int  # a hash of the whole edge map
    probes: int  # how many were passed


def build_drivers(work, sources, *names):
    """Links each of this folder's programs with `sources`, under the sanitizers."""
    work.tool("clang", *C_FLAGS, *SANITIZERS, "-c", *sources)
    objects = [f"{source.stem}.o" for source in sources]
    for name in names:
        work.tool("clang", *C_FLAGS, *SANITIZERS, HERE / f"{name}.c", *objects, "-lm", "-o", name)


@dataclass
class Subject:
    """A built program that appends its process id to $PID_LOG in each run."""

    drivers: Path
    folder: Path
    arguments: tuple = ()

    def executable(self, job):
        [path] = (self.folder / "bin").glob(f"{job}-*")
        return path

    def drive(self, driver, *words):
        """What the driver printed, and the process that served each run."""
        scratch, log = self.folder / "scratch", self.folder / "pids"
        scratch.mkdir(exist_ok=True)
        log.write_text("")
        command = [self.drivers / driver, self.executable("fuzz"), scratch, *map(str, words)]
        invocation = replace(INVOCATION, writable=(str(log),))
        launcher = Launcher(self.executable("fuzz"), invocation, scratch, FUZZING)
        done = subprocess.run(
            [*command, "--", "program", *self.arguments],
            env={**launcher.environment, "PID_LOG": str(log)},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        rows = [tuple(map(int, line.split())) for line in done.stdout.splitlines()]
        return rows, log.read_text().split()

    def runs(self, executor, inputs, fuel=ENDLESS_FUEL, time_limit_ms=20_000, all_seen=False):
        settings = executor, fuel, time_limit_ms, int(all_seen)
        rows, pids = self.drive("executor_driver", *settings, *inputs)
        assert len(rows) == len(pids) == len(inputs)
        return [Run(*row) for row in rows], pids
