"""The programs that a build has left, and their bitcode."""

import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from leofuzz._ci.building import Build
from leofuzz._ci.settings import NamedProgram
from leofuzz._program.invocation import is_file
from leofuzz._wrapper import elf, products


@dataclass(frozen=True)
class Product:
    path: Path | None  # None if the settings name it, and the build has not made it
    bitcode: Path | None  # beside it
    named: NamedProgram | None = None


def _bitcode(program: Path, build: Build) -> Path | None:
    beside, file = products.bitcode_path(program), elf.read(program)
    if file and (kept := build.collection / products.collected_name(file)).is_file():
        beside.unlink(missing_ok=True)
        shutil.copyfile(kept, beside)
    return beside if beside.is_file() else None


def _is_program(path: Path) -> bool:
    if not (path.is_file() and os.access(path, os.X_OK)) or re.search(r"\.so(\.\d+)*$", path.name):
        return False
    return bool((file := elf.read(path)) and file.is_program)


def _named(program: NamedProgram, build: Build) -> Product:
    paths = (folder / (program.path or program.name) for folder in (build.out, build.source))
    inside = (each for each in paths if Path(os.path.normpath(each)).is_relative_to(build.folder))
    path = next(filter(is_file, inside), None)
    return Product(path, path and _bitcode(path, build), program)


def products_of(build: Build, named: Sequence[NamedProgram]) -> dict[str, Product]:
    """By a name that suits a folder: those of the settings, and all others in the build's OUT."""
    found = {each.name.replace("/", "-").strip(".") or "-": _named(each, build) for each in named}
    taken = {each.path.resolve() for each in found.values() if each.path}
    for path in filter(_is_program, sorted(build.out.iterdir())):
        if path.resolve() not in taken and path.name not in found:
            found[path.name] = Product(path, _bitcode(path, build))
    return dict(sorted(found.items()))
