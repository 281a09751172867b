"""leofuzz.toml: the flags of `ci`, and the programs that need a word of their own."""

import shlex
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from leofuzz._errors import InputError
from leofuzz._user_text import read_user_text

NAME = "leofuzz.toml"


@dataclass(frozen=True)
class NamedProgram:
    name: str
    args: tuple[str, ...] | None = None  # with @@ for the input file
    path: str | None = None  # in the build's OUT, or else in the checkout; default: the name
    seeds: Path | None = None
    dictionary: Path | None = None


class _Table(msgspec.Struct, forbid_unknown_fields=True):
    args: str | list[str] | None = None
    path: str | None = None
    seeds: str | None = None
    dictionary: str | None = None


@dataclass(frozen=True)
class Settings:
    flags: dict[str, Any]  # by their long names, without the first dashes
    programs: tuple[NamedProgram, ...]


def find_settings() -> Path | None:
    """In the working folder, or above it in the checkout."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / NAME).is_file():
            return folder / NAME
        if (folder / ".git").exists():
            break
    return None


def _program(name: str, content: object, path: Path) -> NamedProgram:
    try:
        table = msgspec.convert(content, _Table)
        args = shlex.split(table.args) if isinstance(table.args, str) else table.args
    except (msgspec.ValidationError, ValueError) as error:
        raise InputError(
            f"{path}, program {name}: {error}. A program has args, path, seeds and dictionary, as "
            'in args = "-d @@". Put a name that has a dot or a slash in quotes.'
        ) from None
    seeds, dictionary = (
        path.parent / each if each else None for each in (table.seeds, table.dictionary)
    )
    return NamedProgram(name, None if args is None else tuple(args), table.path, seeds, dictionary)


def read_settings(path: Path) -> Settings:
    """Its paths are relative to its folder."""
    try:
        flags = tomllib.loads(read_user_text(path, "the settings", 1))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f'{path} is no TOML: {error}. Write lines such as time = "5m".') from None
    if not isinstance(programs := flags.pop("programs", {}), dict):
        raise InputError(f"{path}: give each program a table of its own, as in [programs.NAME].")
    return Settings(flags, tuple(_program(name, each, path) for name, each in programs.items()))
