"""Versions of LeoFuzz to measure: this working tree, or a commit from its history."""

import hashlib
import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from benchmarks.commands import output_of, require, run_logged
from benchmarks.errors import BenchmarkError

_PRODUCT = ("leofuzz", "llvm_pass", "afl_core", "qsym_bridge")
_WRAPPER = ("leofuzz/_wrapper",)


@dataclass(frozen=True)
class Checkout:
    root: Path
    commit: str | None = None  # None: the working tree.

    def command(self, name: str) -> str:
        return str(self.root / ".venv/bin" / name)

    @property
    def digest(self) -> str:
        """Of the product's code, so commits that differ only in docs or tests have the same."""
        return _digest(self.root, _PRODUCT)

    @property
    def needs_own_bitcode(self) -> bool:
        """An older LeoFuzz may not read what another `leofuzz-cc` than its own has written."""
        return _digest(self.root, _WRAPPER) != _digest(WORKING_TREE.root, _WRAPPER)

    def install(self, work: Path) -> None:
        """Does nothing if its commands are up to date."""
        run_logged(["bash", "scripts/venv.sh"], work / "install.log", self.root)


WORKING_TREE = Checkout(Path(__file__).resolve().parent.parent)


@cache
def _digest(root: Path, parts: tuple[str, ...]) -> str:
    digest = hashlib.sha256()
    for path in sorted(path for part in parts for path in (root / part).rglob("*")):
        if path.suffix in (".py", ".c", ".cpp", ".h"):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


def checkout_at(revision: str, work: Path) -> Checkout:
    """Its files are unpacked into the work folder, but not yet installed."""
    git = (require("git", "git"), "-C", WORKING_TREE.root)
    find = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    if not (commit := output_of([*git, *find]).strip()):
        raise BenchmarkError(
            f"git knows no commit {revision!r} in {WORKING_TREE.root}. "
            "Check the name, or in a shallow clone run: git fetch --unshallow"
        )
    root = work / "commits" / commit[:12]
    if not root.exists():
        partial, log = root.with_suffix(".partial"), work / "install.log"
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        run_logged([*git, "archive", "-o", archive := partial / "all.tar", commit], log, work)
        run_logged([require("tar", "tar"), "--no-same-owner", "-xf", archive], log, partial)
        archive.unlink()
        partial.rename(root)
    return Checkout(root, commit[:7])
