"""The user's git checkout, which is only read, and copies of it to build in."""

import os
import shutil
import subprocess
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from leofuzz._errors import InputError
from leofuzz._jobs.patch.placing import HEADER, SOURCE

# A hook has these set, and they would lead a command in a copy to the user's repository.
REPOSITORY_VARIABLES = (
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"),
    "GIT_PREFIX",
)
_SETTINGS = ("core.hooksPath=/dev/null", "core.fsmonitor=false", "core.safecrlf=false")
_COMPILED = (b"\x7fELF", b"!<arch>", b"!<thin>", b"BC\xc0\xde")
_DEEPEN = "git fetch --unshallow, or give actions/checkout `fetch-depth: 0`, or GitLab GIT_DEPTH: 0"


def _run(
    folder: Path, *words: str | Path, stdin: bytes = b""
) -> subprocess.CompletedProcess[bytes]:
    if not shutil.which("git"):
        raise InputError("`leofuzz ci` needs git. Install it.")
    env = {name: value for name, value in os.environ.items() if name not in REPOSITORY_VARIABLES}
    env |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_LFS_SKIP_SMUDGE": "1"}
    command = ["git", *(word for each in _SETTINGS for word in ("-c", each)), *map(str, words)]
    return subprocess.run(
        command, cwd=folder, env=env, input=stdin, capture_output=True, check=False
    )


def _git(folder: Path, *words: str | Path, stdin: bytes = b"") -> bytes:
    if (done := _run(folder, *words, stdin=stdin)).returncode != 0:
        raise InputError(
            f"git {words[0]} failed in {folder}:\n{os.fsdecode(done.stderr).strip()}\n"
            "Mend that, and run `leofuzz ci` inside a git checkout that has a commit."
        )
    return done.stdout


def _line(folder: Path, *words: str) -> str:
    return os.fsdecode(_git(folder, *words)).removesuffix("\n")


def _names(folder: Path, *words: str) -> list[str]:
    return list(dict.fromkeys(map(os.fsdecode, _git(folder, *words, "-z").split(b"\0")[:-1])))


def _is_compiled(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(8).startswith(_COMPILED)


@dataclass(frozen=True)
class Checkout:
    root: Path

    def merge_base(self, reference: str) -> str:
        is_shallow = _line(self.root, "rev-parse", "--is-shallow-repository") == "true"
        ask = ("rev-parse", "--verify", "--quiet", "--end-of-options")
        tried = (
            _run(self.root, *ask, f"{n}^{{commit}}") for n in (reference, f"origin/{reference}")
        )
        if not (
            commit := next((done.stdout.decode().strip() for done in tried if done.stdout), "")
        ):
            cause = "is not in this shallow clone" if is_shallow else "is no commit or branch here"
            step = (
                f"Fetch it with its history: {_DEEPEN}"
                if is_shallow
                else "Check --base, or fetch it"
            )
            raise InputError(f"the base {reference} {cause}. {step}.")
        if not (base := _run(self.root, "merge-base", commit, "HEAD").stdout.decode().strip()):
            step = f"This clone is shallow, so {_DEEPEN}" if is_shallow else "Check --base"
            raise InputError(f"{reference} and HEAD have no commit in common here. {step}.")
        return base

    def _clone(self, copy: Path) -> None:
        """Builds ask git for their version, and some change their repository."""
        _git(self.root, "clone", "--quiet", "--shared", "--no-checkout", "--", self.root, copy)

    def copy_commit(self, commit: str, copy: Path) -> None:
        self._clone(copy)
        _git(copy, "checkout", "--quiet", "--force", "--detach", commit)
        for entry in _names(copy, "ls-files", "--stage"):
            facts, _, name = entry.partition("\t")
            if facts.startswith("160000") and (self.root / name / ".git").exists():
                Checkout(self.root / name).copy_commit(facts.split()[1], copy / name)

    def copy_working_tree(self, copy: Path, without: Collection[Path]) -> None:
        """With the files that git does not ignore. Its index has those that a diff should show."""
        self._clone(copy)
        head = _line(self.root, "rev-parse", "HEAD")
        _git(copy, "update-ref", "--no-deref", "HEAD", head)
        _git(copy, "read-tree", "HEAD")
        tracked = _names(self.root, "ls-files", "--cached")
        others = list(self._untracked(without))
        copied = {name for name in (*tracked, *others) if self._copy(name, copy, without)}
        sources = [name for name in others if SOURCE.search(name) or HEADER.search(name)]
        names = [*_names(copy, "ls-files"), *(n for n in (*tracked, *sources) if n in copied)]
        _run(copy, "update-index", "-q", "--refresh")  # or git would touch each file's object
        listing = b"".join(os.fsencode(name) + b"\0" for name in dict.fromkeys(names))
        _git(copy, "update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=listing)

    def _untracked(self, without: Collection[Path]) -> Iterator[str]:
        """An object from the user's own build would be taken for up to date."""
        for name in _names(self.root, "ls-files", "--others", "--exclude-standard"):
            path = self.root / name
            if not any(map(path.is_relative_to, without)) and (
                path.is_symlink() or not (path.is_file() and _is_compiled(path))
            ):
                yield name

    def _copy(self, name: str, copy: Path, without: Collection[Path]) -> bool:
        """True for a file or a link."""
        source, target = self.root / name, copy / name
        if source.is_symlink() or source.is_file():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(source, target, follow_symlinks=False)
            if source.is_symlink() and (to := source.readlink()).is_relative_to(self.root):
                target.unlink()  # or a build could write through it
                target.symlink_to(copy / to.relative_to(self.root))
            return True
        if (source / ".git").exists():
            Checkout(source).copy_working_tree(target, without)
        elif source.is_dir():  # a submodule that is not checked out
            target.mkdir(parents=True, exist_ok=True)
        return False


def find_checkout() -> Checkout:
    return Checkout(Path(_line(Path.cwd(), "rev-parse", "--show-toplevel")).resolve())


def diff_of(copy: Path, base: str) -> bytes:
    """From the base to a copy of the working tree."""
    plain: Sequence[str] = ("--no-color", "--no-ext-diff", "--no-textconv", "--no-relative")
    prefixes = ("--src-prefix=a/", "--dst-prefix=b/")
    return _git(
        copy, "diff-index", "--cached", "-p", "-M", "--submodule=diff", *plain, *prefixes, base
    )
