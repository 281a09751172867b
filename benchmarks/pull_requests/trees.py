"""A project's git repository, in which each change is two commits."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from benchmarks.commands import Command, clean_environment, require, run_logged
from benchmarks.pull_requests.projects import Project
from benchmarks.sources import unpack_source

FIXED = "fixed"  # the branch with all of Debian's patches
STEP = Path(__file__).resolve().with_name("step.sh")


@dataclass(frozen=True)
class Change:
    patch: str
    is_reverted: bool

    @property
    def name(self) -> str:
        return f"{self.patch} {'reverted' if self.is_reverted else 'applied'}"

    @property
    def old(self) -> str:
        return FIXED if self.is_reverted else f"without-{self.patch}"

    @property
    def new(self) -> str:
        return f"without-{self.patch}" if self.is_reverted else FIXED


@dataclass(frozen=True)
class Tree:
    work: Path
    project: Project

    @property
    def root(self) -> Path:
        return self.work / "pull-requests" / self.project.name

    @property
    def repository(self) -> Path:
        return self.root / self.project.name

    @property
    def seeds(self) -> Path:
        return self.root / "seeds"

    @property
    def log(self) -> Path:
        return self.root / "log"

    @property
    def changes(self) -> list[Change]:
        return [
            *(Change(patch, is_reverted=True) for patch in self.project.reverted),
            *(Change(patch, is_reverted=False) for patch in self.project.harmless),
        ]

    def run(self, folder: Path, *command: str | Path) -> None:
        run_logged(command, self.log, folder, clean_environment({}))

    def git(self, folder: Path, *words: str | Path) -> None:
        identity = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid")
        self.run(folder, require("git", "git"), *identity, *words)

    def step(self, name: str, folder: Path, variables: Mapping[str, str]) -> float:
        command: Command = ("bash", STEP, self.project.name, name)
        env = clean_environment({"WORK": str(folder.parent), **variables})
        return run_logged(command, self.log, folder, env)

    def prepare(self) -> None:
        if self.repository.exists():
            return
        partial = self.root / "partial"
        unpack_source(self.project.source, partial, self.work, self.log)
        self.step("seeds", partial, {"OUT": str(fresh(self.seeds))})
        unpack_source(self.project.source, partial, self.work, self.log)
        lines = (partial / "debian/patches/series").read_text().splitlines()
        series = [f"debian/patches/{line}" for line in lines if line and line[0] != "#"]
        patch = (require("patch", "patch"), "-p1", "--force", "--no-backup-if-mismatch", "-i")
        for path in series:
            self.run(partial, *patch, path)
        self.step("configure", partial, {})
        self.git(partial, "init", "-b", FIXED)
        self._commit(partial)
        for start in dict.fromkeys(each.patch for each in self.changes):
            [path] = (each for each in series if each.startswith(f"debian/patches/{start}"))
            self.git(partial, "switch", "-c", f"without-{start}", FIXED)
            self.run(partial, *patch, path, "--reverse")
            self._commit(partial)
        partial.rename(self.repository)

    def _commit(self, folder: Path) -> None:
        self.git(folder, "add", "--force", ".")
        self.git(folder, "commit", "--quiet", "-m", "version")

    def check_out(self, base: str, working_tree: str) -> None:
        """HEAD is the base, and the change is staged."""
        self.git(self.repository, "switch", "--force", "--detach", base)
        self.git(self.repository, "restore", "--staged", "--worktree", "-s", working_tree, ".")


def fresh(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder
