"""The user's link flags, made to work from any folder and at run time."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from leofuzz._digests import digest_of
from leofuzz._errors import InputError
from leofuzz._toolchain.llvm import Toolchain

# GNU ld then writes a position-independent program that the loader refuses.
_ALLOWS_UNDEFINED = re.compile(
    r"warn-unresolved-symbols|unresolved-symbols[=,]ignore-(all|in-object-files)"
)


def _joined(flags: Sequence[str]) -> Iterator[str]:
    words = iter(flags)
    for word in words:
        yield word + next(words, "") if word in ("-L", "-l") else word


def anchor(flags: Sequence[str]) -> tuple[str, ...]:
    anchored: list[str] = []
    for flag in _joined(flags):
        if flag in ("-static", "-static-pie", "-shared", "-c", "-o"):
            raise InputError(f"{flag} cannot be among the link flags. Leave it out.")
        if flag.startswith("-L"):
            folder = Path(flag[2:]).absolute()
            anchored += [f"-L{folder}", "-Xlinker", f"-rpath={folder}"]
        elif not flag.startswith("-") and Path(flag).is_file():
            path = Path(flag).absolute()
            anchored.append(str(path))
            if ".so" in path.suffixes:
                anchored += ["-Xlinker", f"-rpath={path.parent}"]
        else:
            anchored.append(flag)
    if any(map(_ALLOWS_UNDEFINED.search, flags)):
        anchored.append("-no-pie")
    return tuple(anchored)


def _own_libraries(flags: Sequence[str], suffix: str) -> list[Path]:
    """The files that the flags name, by path or in a -L folder."""
    folders = [Path(flag[2:]) for flag in flags if flag.startswith("-L")]
    paths = [Path(flag) for flag in flags if flag.startswith("/")]
    paths += [folder / name for name in _library_names(flags, suffix) for folder in folders]
    return [path for path in paths if path.is_file()]


def _library_names(flags: Sequence[str], suffix: str) -> list[str]:
    names = (flag[2:] for flag in flags if flag.startswith("-l"))
    return [name[1:] if name.startswith(":") else f"lib{name}{suffix}" for name in names]


def wanted_symbols(flags: Sequence[str], toolchain: Toolchain) -> set[str]:
    """What the libraries use and do not define. They may call those functions of the program."""
    paths = set()
    for suffix in (".a", ".so"):
        paths.update(_own_libraries(flags, suffix))
        for name in _library_names(flags, suffix):
            paths.add(Path(toolchain.run("clang", [f"-print-file-name={name}"]).stdout.strip()))
    symbols: set[str] = set()
    for path in filter(Path.is_absolute, paths):
        table = ["--dynamic"] if ".so" in path.suffixes else []
        # A file that cannot be read lists nothing; the linker will say what is wrong with it.
        symbols.update(toolchain.run("llvm-nm", ["-u", "-j", *table, path]).stdout.split())
    return {symbol.partition("@")[0] for symbol in symbols}


def link_digest(flags: Sequence[str]) -> str:
    """Changes with the flags, and with the user's own archives and objects that they name."""
    return digest_of(flags, [path.stat().st_mtime_ns for path in _own_libraries(flags, ".a")])
