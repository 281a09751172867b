"""What a link command names: its files, and the flags that a link of P.bc needs again.

Flags that only shape the output (-s, -static, --gc-sections, version scripts, the choice of linker)
are left out, since LeoFuzz's executables have their own shape.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from leofuzz._wrapper import response_files
from leofuzz._wrapper.command import Command, Input

SYSTEM_FOLDERS = tuple(
    Path(root, folder)
    for root in ("/usr/local", "/usr", "/")
    for folder in ("lib/x86_64-linux-gnu", "lib64", "lib")
)

_DRIVER_FLAGS = re.compile(r"-(pthread|rdynamic|no-pie|fopenmp(=.*)?|stdlib=.*|-sysroot=.*)")
_LINKER_VALUE = re.compile(  # the linker's flags whose value may be the next word
    r"-([AFILRTYabefhlmouyz]|-?(rpath|rpath-link|wrap|defsym|undefined|require-defined|script"
    r"|soname|version-script|dynamic-list|dynamic-linker|Map|retain-symbols-file|library"
    r"|library-path|dependency-file|exclude-libs|plugin|plugin-opt|entry|init|fini|out-implib"
    r"|symbol-ordering-file|just-symbols|unresolved-symbols|export-dynamic-symbol|format))"
)
_LONG_NAMES = {"l": "library", "L": "library-path", "T": "script", "u": "undefined", "R": "rpath"}
_LINKER_FLAGS = re.compile(
    r"wrap|defsym|undefined|unresolved-symbols|export-dynamic(-symbol)?|allow-shlib-undefined"
    r"|allow-multiple-definition|warn-unresolved-symbols"
)
_SYNONYMS = {
    ("z", "muldefs"): ("allow-multiple-definition", ""),
    ("E", ""): ("export-dynamic", ""),
}

# What the compiler adds by itself. Libtool spells it out for C++ libraries.
_COMPILERS_OWN = re.compile(r"[Sgr]?crt\w*\.o|lib(c|gcc(_s|_eh)?)\.(a|so)|(lib)?clang_rt\..*")


@dataclass(frozen=True)
class LinkedFile:
    path: Path | None  # None for a library that only the compiler can find
    flag: str  # names it again, from any folder
    is_whole: bool = False  # under --whole-archive


@dataclass(frozen=True)
class LinkLine:
    files: tuple[LinkedFile, ...]
    flags: tuple[str, ...]
    folders: tuple[Path, ...]  # where shared libraries may be
    is_shared: bool


def _linker_words(command: Command) -> Iterator[str]:
    for argument in command.arguments:
        if isinstance(argument, Input):
            yield from [] if argument.language else [argument.name]
        elif argument[0].startswith("-Wl,"):
            yield from argument[0].split(",")[1:]
        elif argument[0] == "-Xlinker":
            yield argument[1]
        elif argument[0] in ("-l", "-L", "-T", "-u", "-z", "-rpath") or argument[0][:2] == "-T":
            yield from argument


def _linker_options(command: Command) -> Iterator[tuple[str, str]]:
    """Each flag without its dashes, and its value. A file is the value of the flag ""."""
    words = response_files.expand(filter(None, _linker_words(command)))
    for word in words:
        if not word.startswith("-"):
            name, value = "", word
        elif _LINKER_VALUE.fullmatch(word):
            name, value = word.lstrip("-"), next(words, "")
        elif re.match(r"-([lLR]|T(?!(text|data|bss)))", word):
            name, value = word[1], word[2:]
        else:
            name, _, value = word.lstrip("-").partition("=")
        yield _SYNONYMS.get((name, value), (_LONG_NAMES.get(name, name), value))


def _is_system(folder: Path) -> bool:
    folder = folder.resolve()
    return folder in SYSTEM_FOLDERS or folder.is_relative_to("/usr/lib/gcc")


def _library(name: str, folders: list[Path], is_static: bool, is_whole: bool) -> LinkedFile:
    names = [f"lib{name}.a"] if is_static else [f"lib{name}.so", f"lib{name}.a"]
    for folder in (*folders, *SYSTEM_FOLDERS):
        for path in (folder / each for each in ([name[1:]] if name[:1] == ":" else names)):
            if path.is_file():
                by_name = _is_system(folder) and not is_whole
                return LinkedFile(path, f"-l{name}" if by_name else str(path), is_whole)
    return LinkedFile(None, f"-l{name}")


def _files(
    options: list[tuple[str, str]], folders: list[Path], is_static: bool
) -> list[LinkedFile]:
    files, is_whole, saved = [], False, list[tuple[bool, bool]]()
    for name, value in options:
        if name == "library" and not _COMPILERS_OWN.fullmatch(f"lib{value}.a"):
            files.append(_library(value, folders, is_static, is_whole))
        elif not name and (path := Path(value).absolute()).is_file():
            if not _COMPILERS_OWN.fullmatch(path.name) or not str(path).startswith(
                ("/usr", "/lib")
            ):
                files.append(LinkedFile(path, str(path), is_whole))
        elif name in ("whole-archive", "no-whole-archive"):
            is_whole = name == "whole-archive"
        elif name in ("Bstatic", "static", "dn", "non_shared", "Bdynamic", "dy", "call_shared"):
            is_static = name in ("Bstatic", "static", "dn", "non_shared")
        elif name == "push-state":
            saved.append((is_static, is_whole))
        elif name == "pop-state" and saved:
            is_static, is_whole = saved.pop()
    return files


def _flags(command: Command, options: list[tuple[str, str]]) -> Iterator[str]:
    yield from filter(_DRIVER_FLAGS.fullmatch, command.flags)
    if command.has("-static", "--static"):
        yield "-no-pie"  # its objects need not be position-independent
    for name, value in options:
        if _LINKER_FLAGS.fullmatch(name):
            yield f"-Wl,--{name}={value}" if value else f"-Wl,--{name}"
        elif name == "dynamic-list":
            yield "-rdynamic"
        elif name == "script" and not command.has("-shared"):
            yield f"-T{Path(value).absolute()}"
    if command.compiler.name == "clang++" and not command.has("-nostdlib", "-nostdlib++"):
        yield "-lc++" if command.last("-stdlib=.*") == "-stdlib=libc++" else "-lstdc++"


def read_link_line(command: Command) -> LinkLine:
    options = list(_linker_options(command))

    def folders(variable: str, *names: str) -> list[Path]:
        lists = [*(value for name, value in options if name in names), os.environ.get(variable, "")]
        return [Path(each).absolute() for text in lists for each in text.split(":") if each]

    searched = folders("LIBRARY_PATH", "library-path")
    return LinkLine(
        tuple(_files(options, searched, command.has("-static", "--static", "-static-pie"))),
        tuple(_flags(command, options)),
        (*folders("LD_LIBRARY_PATH", "rpath-link", "rpath"), *searched),
        command.has("-shared", "--shared") or ("shared", "") in options,
    )
