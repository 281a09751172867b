"""How the program is called: its arguments, its input and its limits."""

import filecmp
import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from leofuzz._listener import Listener

INPUT_MARK = "@@"
_ABSOLUTE_PATH = re.compile(r"(?s)(-[A-Za-z]|-{0,2}[\w.-]+=)?(/.*)")


@dataclass(frozen=True)
class TestCase:
    """What varies from run to run."""

    __test__ = False  # for pytest, which goes by the name

    data: bytes
    arguments: tuple[str, ...] | None = None  # None: the campaign's own
    decoys: tuple[tuple[str, str], ...] = ()  # variables and values, in place of the secrets
    is_searched: bool = False  # the user has not chosen its arguments


@dataclass(frozen=True)
class Invocation:
    name: str
    arguments: tuple[str, ...]  # with INPUT_MARK for the input file
    input_name: str
    memory_limit_mb: int
    time_limit_ms: int
    sanitizer_options: dict[str, str]  # the user's own, as far as they are kept
    writable: tuple[str, ...] = ()  # absolute paths that are really written
    allows_tcp: bool = False
    tolerated_checks: tuple[str, ...] = ()  # as the plan has them
    wants_unsigned_overflow: bool = False  # likewise
    # A digest leaves these out, so that it holds for a project that has moved.
    folder: str = field(default="", repr=False)  # the working folder; if none, the scratch folder
    path: str = field(default="", repr=False)  # argv[0]; if none, the name
    is_confined: bool = field(default=False, repr=False)  # see afl_core/view/confinement.c

    @property
    def reads_stdin(self) -> bool:
        return not any(INPUT_MARK in argument for argument in self.arguments)

    @property
    def hang_s(self) -> float:
        """Never so soon that a fresh process may still be starting."""
        return max(self.time_limit_ms / 1000, 0.5)

    def as_found_now(self, listener: Listener) -> Self:
        """A project that has moved has taken its program along."""
        if not self.folder or os.access(self.folder + "/", os.X_OK):
            return self
        listener.note(f"The campaign's working folder {self.folder} is gone, so this one is used.")
        path, now = Path(self.path), Path.cwd()
        moved = now / path.relative_to(self.folder) if path.is_relative_to(self.folder) else path
        return replace(self, folder=str(now), path=str(moved))

    def with_arguments(self, arguments: tuple[str, ...] | None) -> Self:
        return self if arguments is None else replace(self, arguments=arguments)

    def searched(self, arguments: tuple[str, ...]) -> Self:
        """What the user has allowed was meant for the user's own arguments."""
        return replace(self, arguments=arguments, writable=(), allows_tcp=False, is_confined=True)

    def for_case(self, case: TestCase) -> Self:
        chosen = self.with_arguments(case.arguments)
        return chosen.searched(chosen.arguments) if case.is_searched else chosen

    def case(self, data: bytes) -> TestCase:
        """It names its arguments, since a runner may have been set up with others."""
        return TestCase(data, self.arguments, (), self.is_confined)


def is_file(text: str | Path) -> bool:
    """Takes any text, also one too long for a path."""
    return os.path.lexists(text) and Path(text).is_file()


def split_path(argument: str) -> tuple[str, str] | None:
    """What comes before an absolute path, and the path, as in `-o/a`, `--out=/a` or `/a`."""
    match = None if INPUT_MARK in argument else _ABSOLUTE_PATH.fullmatch(argument)
    return (match[1] or "", match[2]) if match else None


def names_program(argument: str, program: Path) -> bool:
    """Whether it is the program, a copy of it, or its bitcode. `program` need not exist."""
    path = Path(argument)
    if not os.path.lexists(argument):
        return path.name == program.name
    if not is_file(argument) or not os.access(path, os.R_OK):
        return False
    forms = (program, *(program.with_name(program.name + suffix) for suffix in (".bc", ".ll")))
    if any(is_file(form) and filecmp.cmp(path, form, shallow=False) for form in forms):
        return True
    # With nothing to compare it with, its name must do.
    return not is_file(program) and path.name == program.name and os.access(path, os.X_OK)
