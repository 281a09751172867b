"""The hardware and the tool versions behind a result."""

import os
import platform
import re
from dataclasses import dataclass
from pathlib import Path

from benchmarks.commands import output_of


@dataclass(frozen=True)
class Machine:
    cpu: str
    cores: int
    jobs: int
    python: str
    clang: str
    aflpp: str
    aflpp_clang: str
    checkout: str


def describe_machine(jobs: int) -> Machine:
    clang_version = r"clang version (\S+)"
    commit = output_of(["git", "-C", Path(__file__).parent, "describe", "--always", "--dirty"])
    return Machine(
        cpu=_find(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()),
        cores=os.cpu_count() or 1,
        jobs=jobs,
        python=platform.python_version(),
        clang=_find(clang_version, output_of(["clang-19", "--version"])),
        aflpp=_find(r"afl-fuzz\+\+([\w.]+)", output_of(["afl-fuzz", "-h"])),
        aflpp_clang=_find(clang_version, output_of(["afl-clang-fast", "--version"])),
        checkout=commit.strip() or "unknown",
    )


def _find(pattern: str, text: str) -> str:
    match = re.search(pattern, text)
    return match[1] if match else "unknown"
