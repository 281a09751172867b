"""Runs the project's build as OSS-Fuzz does, with our compilers."""

import os
import re
import shlex
import shutil
import subprocess
import sysconfig
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from leofuzz._ci.checkout import REPOSITORY_VARIABLES
from leofuzz._digests import file_digest
from leofuzz._errors import InputError, ToolError
from leofuzz._files import write_file
from leofuzz._program.invocation import is_file
from leofuzz._program.scratch import emptied
from leofuzz._program.secret_values import starred
from leofuzz._program.supervisor import Restrictions, SupervisedProcess
from leofuzz._user_text import read_user_text
from leofuzz._wrapper.products import COLLECTION_VARIABLE

_LENIENT = (
    *("implicit-function-declaration", "implicit-int", "int-conversion"),
    *("incompatible-function-pointer-types", "deprecated-declarations"),
)
# Code may ask whether the sanitizer is on, as to turn its pools off.
_FLAGS = " ".join(
    [
        "-O0 -g -fsanitize=address -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION",
        *(f"-Wno-error={name}" for name in _LENIENT),
    ]
)
_WORKDIR = re.compile(r'(?mi)^\s*WORKDIR\s+"?(?:\$\{?SRC\}?/|/src/)?(\w[\w.+-]*)/?"?\s*$')
_PROJECT_FILES = ("Dockerfile", "project.yaml")
_LINES_SHOWN = 20


class BuildFailed(InputError):
    pass


def _compiler(name: str) -> str:
    folders = (sysconfig.get_path("scripts"), *os.get_exec_path())
    if not (path := shutil.which(name, path=os.pathsep.join(folders))):
        raise ToolError(f"{name} is missing. Install LeoFuzz again, or put it on the PATH.")
    return path


@dataclass(frozen=True)
class Build:
    """Both versions are built in one place in turn, so that no path makes them differ."""

    command: str
    checkout: Path
    folder: Path
    given_project: str | None = None

    @cached_property
    def _script(self) -> Path | None:
        """The command's build script: its only word, or the one after the shell's."""
        words = [self.command] if is_file(self.command) else self.command.split()
        names = [w for w in words if w not in ("bash", "sh") and not w.startswith("-")]
        paths = (folder / name for name in names[:1] for folder in (Path.cwd(), self.checkout))
        return next((path.resolve() for path in paths if is_file(path)), None)

    @cached_property
    def _project(self) -> str:
        dockerfile = self._script.with_name("Dockerfile") if self._script else None
        text = read_user_text(dockerfile, "the file") if dockerfile and dockerfile.is_file() else ""
        own = re.sub(r"[^\w.+-]", "_", self.checkout.name, flags=re.ASCII) or "project"
        name: str = self.given_project or next(reversed(_WORKDIR.findall(text)), own)
        if not re.fullmatch(r"\.?[\w+-][\w.+-]*", name):
            raise InputError(f"--project is {name!r}. Give the name of a folder, such as libpng.")
        return name

    @property
    def source(self) -> Path:
        """The copy of the checkout."""
        return self.folder / "src" / self._project

    @property
    def out(self) -> Path:
        return self.folder / "out"

    @property
    def collection(self) -> Path:
        """The wrapper keeps each program's bitcode here, since a script moves only the program."""
        return self.folder / "bitcode"

    def _outside_files(self) -> Iterator[Path]:
        """A script outside the checkout, with its folder if that is an OSS-Fuzz project's."""
        if self._script and not self._script.is_relative_to(self.checkout):
            is_project = any(self._script.with_name(name).is_file() for name in _PROJECT_FILES)
            is_apart = is_project and not self.checkout.is_relative_to(self._script.parent)
            yield from sorted(self._script.parent.iterdir()) if is_apart else [self._script]

    @property
    def variables(self) -> dict[str, str]:
        compilers = {"CC": _compiler("leofuzz-cc"), "CXX": _compiler("leofuzz-c++")}
        flags = {n: f"{_FLAGS} {os.environ.get(n, '')}".strip() for n in ("CFLAGS", "CXXFLAGS")}
        folders = {"SRC": self.source.parent, "WORK": self.folder / "work", "OUT": self.out}
        return {
            **compilers,
            **flags,
            **{name: str(path) for name, path in folders.items()},
            "CCC": compilers["CXX"],
            "LIB_FUZZING_ENGINE": "-fsanitize=fuzzer",
            "LIB_FUZZING_ENGINE_DEPRECATED": "/usr/lib/libFuzzingEngine.a",
            "FUZZING_ENGINE": "libfuzzer",
            "FUZZING_LANGUAGE": "c++",
            "SANITIZER": "address",
            "ARCHITECTURE": "x86_64",
            COLLECTION_VARIABLE: str(self.collection),
        }

    @property
    def identity(self) -> object:
        """What a commit's build depends on, as far as can be known."""
        outside = (each for path in self._outside_files() for each in (path, *path.rglob("*")))
        files = (*sorted(outside), Path("/var/lib/dpkg/status"))
        others = [os.environ.get(name) for name in ("CPPFLAGS", "LDFLAGS", "PKG_CONFIG_PATH")]
        digests = [file_digest(path) for path in files if path.is_file()]
        return self._shell_words(), str(self.source), self.variables, others, digests

    def clear(self) -> None:
        emptied(self.folder)
        for folder in (self.source.parent, self.folder / "work", self.out, self.collection):
            folder.mkdir()

    def _place_scripts_files(self) -> None:
        """In SRC, where a project's Dockerfile would have put them."""
        beside = self.source.parent
        for path in self._outside_files():
            if path.name != self._project and path.is_dir():
                shutil.copytree(path, beside / path.name, symlinks=True)
            elif path.name != self._project and path.is_file():
                shutil.copy2(path, beside / path.name)
        if self._script and self._script.is_relative_to(self.checkout):
            for path in self._copied(self._script).parent.glob("[!.]*"):
                if path.name != self._project:
                    (beside / path.name).symlink_to(path)

    def _copied(self, script: Path) -> Path:
        if script.is_relative_to(self.checkout):
            return self.source / script.relative_to(self.checkout)
        return self.source.parent / script.name

    def _shell_words(self) -> list[str]:
        """A script need not be executable. A path into the checkout is taken for its copy's."""
        script = self._script
        if script and (is_file(self.command) or len(self.command.split()) == 1):
            with script.open("rb") as file:
                is_shell = not re.match(rb"\x7fELF|#!(?!.*sh\b)", file.readline(200))
            run = shlex.quote(str(self._copied(script)))
            return ["-eu", str(self._copied(script))] if is_shell else ["-ec", run]
        own = re.escape(str(self.checkout)) + r"(?![\w.+-])"
        return ["-ec", re.sub(own, lambda _: str(self.source), self.command)]

    def run(self, what: str, log: Path) -> None:
        self._place_scripts_files()
        env = {n: value for n, value in os.environ.items() if n not in REPOSITORY_VARIABLES}
        env = {"ASAN_OPTIONS": "detect_leaks=0", **env, **self.variables}
        if not (bash := shutil.which("bash")):
            raise InputError("the build needs bash. Install it.")
        with (self.folder / "log").open("w+b") as output:
            (self.folder / "log").unlink()  # it may hold secrets
            streams, words = (subprocess.DEVNULL, output, output), ["bash", *self._shell_words()]
            process = SupervisedProcess(
                Restrictions(), Path(bash), words, streams=streams, cwd=self.source, env=env
            )
            with closing(process):
                while not process.wait(1):
                    pass
            output.seek(0)
            write_file(log, text := starred(os.fsdecode(output.read())))
        if status := process.end():
            last = "".join(f"\n    {line[:300]}" for line in text.splitlines()[-_LINES_SHOWN:])
            raise BuildFailed(
                f"the build of {what} failed, with status {status}:{last}\nAll its output is in "
                f"{log}. It ran in a copy without the files that git ignores. Mend it, or --build."
            )
