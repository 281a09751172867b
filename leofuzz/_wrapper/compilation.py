"""How a module was compiled. It travels with the module, so that `patch` can compile it again."""

import json
import os
import re
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from leofuzz._wrapper.command import Command, Input, Option

_INSTALLED = ("/usr/include/", "/usr/lib/")
_NOT_FOR_THE_FRONT_END = re.compile(r"-(W[la],.*|Xlinker|Xassembler|rpath|[Tuez])")
_SEARCH_VARIABLES = {"c": "C_INCLUDE_PATH", "c++": "CPLUS_INCLUDE_PATH"}


class Compilation(NamedTuple):  # dataclasses takes too long to import
    folder: str
    is_cxx_driver: bool
    options: tuple[Option, ...]
    language: str
    source: str  # as the command spelled it
    read: dict[str, int]  # each file that is not the system's, as clang spelled it: its checksum
    is_embedded: bool  # the user's own run of clang made the IR
    is_optimised: bool
    inlined: tuple[str, ...] = ()  # C99 `inline` functions whose bodies serve as definitions
    has_unused_main: bool = False

    def path(self, name: str) -> Path:
        return Path(self.folder, name)


def checksum(path: Path) -> int | None:
    try:
        return zlib.crc32(path.read_bytes()) if path.is_file() else None
    except (OSError, ValueError):
        return None


def _folder() -> str:
    """As clang has it in debug information: with the shell's symbolic links."""
    named = Path(os.environ.get("PWD", ""))
    return str(
        named if named.is_absolute() and named.is_dir() and named.samefile(".") else Path.cwd()
    )


def _search_options(language: str) -> Iterator[Option]:
    for flag, variable in (("-I", "CPATH"), ("-isystem", _SEARCH_VARIABLES.get(language, ""))):
        if folders := os.environ.get(variable):
            yield from ((flag, folder or ".") for folder in folders.split(":"))


def describe(
    source: Input, command: Command, options: Iterable[Option], read: Iterable[str]
) -> Compilation:
    is_cxx_driver = command.compiler.name == "clang++"
    is_promoted = is_cxx_driver and source.words[1] == "none" and source.language == "c"
    language = "c++" if is_promoted else source.language
    kept = (option for option in options if not _NOT_FOR_THE_FRONT_END.fullmatch(option[0]))
    own = (name for name in read if not os.path.normpath(name).startswith(_INSTALLED))
    sums = {name: checksum(Path(name)) for name in (source.name, *own)}
    return Compilation(
        _folder(),
        is_cxx_driver,
        (*kept, *_search_options(language)),
        source.words[1],
        source.name,
        {name: value for name, value in sums.items() if value is not None},
        is_embedded=False,
        is_optimised=command.is_optimised,
    )


def encode(compilation: Compilation | None) -> bytes:
    return json.dumps(compilation).encode() if compilation else b""


def decode(note: bytes) -> Compilation | None:
    try:
        return from_json(json.loads(note))
    except (ValueError, TypeError, AttributeError):
        return None


def from_json(fields: Any) -> Compilation:
    """The data may come from anywhere, so each field is forced into its type."""
    folder, is_cxx, options, language, source, read, embedded, optimised, inlined, unused = fields
    made = Compilation(
        str(folder),
        bool(is_cxx),
        tuple(tuple(map(str, option)) for option in options if option),
        str(language),
        str(source),
        {name: int(value) for name, value in read.items()},
        bool(embedded),
        bool(optimised),
        tuple(map(str, inlined)),
        bool(unused),
    )
    words = (made.folder, made.source, *made.read, *(w for each in made.options for w in each))
    if b"\0" in os.fsencode("".join(words)) or not made.folder.startswith("/"):
        raise ValueError("no command has such words")
    return made
