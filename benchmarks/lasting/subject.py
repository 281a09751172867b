"""A real program, ready for a campaign."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from benchmarks.analyses import analyse
from benchmarks.builds import BITCODE, JUDGE
from benchmarks.commands import Command
from benchmarks.prepare import prepare
from benchmarks.recipes import Program
from benchmarks.variants import LEOFUZZ, fuzz_command
from benchmarks.workspace import Workspace


@dataclass(frozen=True)
class Subject:
    space: Workspace
    build: Path

    def new_out(self, label: str) -> Path:
        shutil.rmtree(out := self.space.campaign(label), ignore_errors=True)
        return out

    def command(self, out: Path, *limits: str) -> Command:
        return fuzz_command(self.space, LEOFUZZ, self.build, out, ("--until", "never", *limits))


def subject_of(work: Path, program: Program) -> Subject:
    [space] = prepare([Workspace(work, program)], [JUDGE, BITCODE])
    return Subject(space, analyse(space).builds[0])
