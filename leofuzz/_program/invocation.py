"""How the program is called: its arguments, its input and its limits."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from leofuzz._listener import Listener

INPUT_MARK = "@@"


@dataclass(frozen=True)
class TestCase:
    """What varies from run to run."""

    __test__ = False  # for pytest, which goes by the name

    data: bytes
    arguments: tuple[str, ...] | None = None  # None: the campaign's own


@dataclass(frozen=True)
class Invocation:
    name: str  # argv[0]
    arguments: tuple[str, ...]  # with INPUT_MARK for the input file
    input_name: str
    memory_limit_mb: int
    time_limit_ms: int
    sanitizer_options: dict[str, str]  # the user's own, as far as they are kept
    writable: tuple[str, ...] = ()  # absolute paths, beyond those in the arguments
    allows_tcp: bool = False
    tolerated_checks: tuple[str, ...] = ()  # as the plan has them
    wants_unsigned_overflow: bool = False  # likewise

    @property
    def reads_stdin(self) -> bool:
        return not any(INPUT_MARK in argument for argument in self.arguments)

    @property
    def hang_s(self) -> float:
        """Never so soon that a fresh process may still be starting."""
        return max(self.time_limit_ms / 1000, 0.5)

    def with_arguments(self, arguments: tuple[str, ...] | None) -> Self:
        return self if arguments is None else replace(self, arguments=arguments)


def is_file(text: str | Path) -> bool:
    """Takes any text, also one too long for a path."""
    return os.path.lexists(text) and Path(text).is_file()


def _is_program(argument: str, name: str) -> bool:
    path = Path(argument)
    if is_file(argument):
        if not os.access(path, os.X_OK | os.R_OK):
            return path.name in (f"{name}.bc", f"{name}.ll")
        with path.open("rb") as file:
            return path.name == name or file.read(4) == b"\x7fELF"
    return path.name == name and not os.path.lexists(argument)


def _anchored(argument: str) -> str:
    value = re.sub(r"^-[\w-]+=", "", argument)
    # A bare word is taken for a file only if it looks like one: `test` may be a subcommand.
    looks_like_path = "/" in value or "." in value or is_file(value)
    if looks_like_path and value != "." and not value.startswith("/") and os.path.lexists(value):
        return f"{argument.removesuffix(value)}{Path.cwd()}/{value.removeprefix('./')}"
    return argument


def program_arguments(given: Sequence[str], name: str, listener: Listener) -> tuple[str, ...]:
    """Drops the program's own path, and anchors existing files: runs start in a scratch folder."""
    if given and _is_program(given[0], name):
        listener.note(f"Taking {given[0]} for the program's name; the build's executable is run.")
        given = given[1:]
    anchored = tuple(map(_anchored, given))
    for before, after in zip(given, anchored, strict=True):
        if before != after:
            listener.note(f"The program runs in a scratch folder, so {before} is passed as {after}")
    return anchored
