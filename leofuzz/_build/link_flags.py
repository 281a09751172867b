"""The user's link flags, made to work from any folder and at run time."""

import os
import re
from collections.abc import Iterator, Sequence, Set
from pathlib import Path
from tempfile import TemporaryDirectory

from leofuzz._digests import digest_of
from leofuzz._errors import InputError
from leofuzz._toolchain.llvm import Toolchain
from leofuzz._wrapper import elf, response_files
from leofuzz._wrapper.link_line import SYSTEM_FOLDERS

LOADS_CODE = "dlopen"  # among the wanted symbols, it tells the pass that a library loads modules
_LOADING = frozenset((LOADS_CODE, "dlmopen"))
_C_LIBRARY = re.compile(r"(lib(c|m|gcc_s|stdc\+\+)\.so|ld-linux).*")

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


def loads_code(file: elf.Elf) -> bool:
    return not _LOADING.isdisjoint(file.wanted())


def _with_needed(paths: Sequence[Path]) -> Iterator[elf.Elf]:
    """The shared libraries among them, and those that the loader would bring along."""
    pending, seen = list(paths), set[str]()
    for path in pending:  # grows
        if ".so" in path.suffixes and not _C_LIBRARY.match(path.name) and (file := elf.read(path)):
            yield file
            own = (f.replace("$ORIGIN", str(path.parent)) for f in file.run_path())
            folders = (*map(Path, own), path.parent, *SYSTEM_FOLDERS)
            for name in set(file.needed()) - seen:
                seen.add(name)
                pending += [each / name for each in folders if (each / name).is_file()][:1]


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
    if "dlmopen" in symbols or any(map(loads_code, _with_needed(sorted(paths)))):
        symbols.add(LOADS_CODE)
    return {symbol.partition("@")[0] for symbol in symbols}


def undefined(symbols: Set[str], flags: Sequence[str], toolchain: Toolchain) -> frozenset[str]:
    """Those that no library has, by linking a program that asks for them. All, if that fails."""
    with TemporaryDirectory(prefix="leofuzz-") as work:
        wishes = response_files.join(f"--require-defined={name}" for name in symbols)
        Path(work, "wishes").write_bytes(os.fsencode(wishes))
        settings = "-Wl,@wishes,--unresolved-symbols=ignore-all,--no-demangle"
        done = toolchain.run("clang++", [settings, *flags, "-lm"], cwd=Path(work))
    lacking = re.findall(r"required symbol `(.+)' not defined", done.stderr)
    return frozenset(lacking or (symbols if done.returncode else ()))


def link_digest(flags: Sequence[str]) -> str:
    """Changes with the flags, and with the user's own archives and objects that they name."""
    return digest_of(flags, [path.stat().st_mtime_ns for path in _own_libraries(flags, ".a")])
