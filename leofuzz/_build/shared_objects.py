"""Looks in a program's build tree for shared objects, any of which may be its plugin."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, takewhile
from pathlib import Path

from leofuzz._static.plan import PLAN_NAME
from leofuzz._static.sources import is_system_header
from leofuzz._wrapper.compilation import Compilation
from leofuzz._wrapper.link_line import SYSTEM_FOLDERS
from leofuzz._wrapper.products import LIBTOOL_FOLDER

_MOST_FILES = 200_000  # under one folder; a guess
_BUILD_FILES = (
    "Makefile",
    "GNUmakefile",
    "makefile",
    "configure",
    "CMakeLists.txt",
    "CMakeCache.txt",
    "build.ninja",
    "meson.build",
    "SConstruct",
    ".git",
)
_SEARCH_VARIABLE = re.compile(r".*(LIBRARY_PATH|PLUGIN|MODULE).*")
_SHARED_OBJECT = re.compile(rb"\x7fELF\x02\x01.{10}\x03\x00", re.DOTALL)


def _is_common(folder: Path) -> bool:
    """Whether it holds much besides one project."""
    places = (Path(os.path.expanduser("~")), Path(tempfile.gettempdir()), *SYSTEM_FOLDERS)  # noqa: PTH111, never raises
    return any(place.resolve().is_relative_to(folder) for place in places)


def _project_of(folder: Path) -> Path:
    """The outermost folder of the build that it is a part of."""
    outermost, plain_folders = folder, 0
    for each in takewhile(lambda each: not _is_common(each), (folder, *folder.parents)):
        if any(os.path.lexists(each / name) for name in _BUILD_FILES):
            outermost, plain_folders = each, 0
        elif (plain_folders := plain_folders + 1) > 2:
            break
        if os.path.lexists(each / ".git"):
            break
    return outermost


def _real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))


def _roots(bitcode: Path, compilations: Sequence[Compilation], named: Iterable[str]) -> set[Path]:
    own = {str(bitcode.parent), *(each.folder for each in compilations)}
    sources = (str(each.path(each.source).parent) for each in compilations)
    own.update(folder for folder in sources if not is_system_header(f"{folder}/"))
    searched = (v for name, v in os.environ.items() if _SEARCH_VARIABLE.fullmatch(name))
    words = {part for text in (*named, *searched) for part in (text, *re.split("[=:,]", text))}
    given = {_real(word) for word in words if word and os.path.exists(word)}  # noqa: PTH110, never raises
    folders = {*map(_real, own), *(path if path.is_dir() else path.parent for path in given)}
    return {*map(_project_of, folders), _real(".")}


def _files(root: Path) -> Iterator[Path]:
    for folder, folders, names in os.walk(root):
        is_last = PLAN_NAME in names or "queue" in folders or _is_common(root)
        below = (name for name in folders if name[0] != "." or name == LIBTOOL_FOLDER)
        folders[:] = [] if is_last else sorted(below)
        yield from (Path(folder, name) for name in sorted(names))


def _is_shared_object(path: Path) -> bool:
    """Or a position-independent program."""
    with suppress(OSError):
        if (".so" in path.name or os.access(path, os.X_OK)) and path.is_file():
            with path.open("rb") as file:
                return _SHARED_OBJECT.match(file.read(18)) is not None
    return False


def _nearness(left: Path, right: Path) -> int:
    return len(Path(os.path.commonpath([left, right])).parts)


def shared_objects(
    bitcode: Path, compilations: Sequence[Compilation], named: Iterable[str]
) -> list[Path]:
    """`named` has words that may be paths. What is nearer to another build is that one's."""
    bitcode = _real(bitcode)
    roots = _roots(bitcode, compilations, named).difference(map(_real, SYSTEM_FOLDERS))
    wide = {root for root in roots if not _is_common(root)}
    outermost = [root for root in roots if wide.isdisjoint(root.parents)]
    files = [path for root in outermost for path in islice(_files(root), _MOST_FILES)]
    builds = {_real(path) for path in files if path.name == bitcode.name}
    return sorted(
        path
        for path in set(map(_real, filter(_is_shared_object, files)))
        if all(_nearness(path, other) <= _nearness(path, bitcode) for other in builds)
    )
