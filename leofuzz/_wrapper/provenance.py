"""Which modules a program was joined from, and how. P.bc holds it, as a string of metadata."""

import base64
import hashlib
import json
import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from leofuzz._wrapper import compilation, ir_section
from leofuzz._wrapper.compilation import Compilation

_STORED = re.compile(rb"leofuzz-build-1:([A-Za-z0-9+/=]*);")


@dataclass(frozen=True)
class Module:
    digest: str  # of its record
    compilation: Compilation | None  # None for one from a pipe, plain clang or an earlier LeoFuzz


@dataclass(frozen=True)
class Binding:
    """What decides where the symbols of a program or of a shared library lead."""

    flags: tuple[str, ...]  # of its link
    hidden: tuple[str, ...] = ()  # defined, and not exported
    bound: tuple[str, ...] = ()  # exports that it goes on using even if another unit has its own


@dataclass(frozen=True)
class Provenance:
    """One entry a unit, in the order in which symbols are looked up."""

    modules: tuple[tuple[Module, ...], ...]
    bindings: tuple[Binding, ...]
    startup: tuple[int, ...]  # the units, in the order of their constructors
    archives: tuple[str, ...]  # the program's own, with members that the link may have left

    @property
    def is_complete(self) -> bool:
        return all(each.compilation for unit in self.modules for each in unit)

    @property
    def compilations(self) -> list[Compilation]:
        return [each.compilation for unit in self.modules for each in unit if each.compilation]

    def files_read(self, normalised: Callable[[Path], Path]) -> dict[Path, int]:
        """With their checksums."""
        spelled = {(each.folder, *file) for each in self.compilations for file in each.read.items()}
        return {normalised(Path(folder, name)): value for folder, name, value in sorted(spelled)}


def digest(record: bytes) -> str:
    return hashlib.sha256(record).hexdigest()[:16]


def module_of(record: bytes) -> Module:
    return Module(digest(record), compilation.decode(ir_section.note(record)))


def as_module(provenance: Provenance) -> bytes:
    text = base64.b64encode(zlib.compress(json.dumps(provenance, default=vars).encode()))
    return b'!leofuzz.build = !{!1}\n!1 = !{!"leofuzz-build-1:' + text + b';"}\n'


def stored_in(bitcode: bytes) -> Provenance | None:
    """None unless the bitcode is from one link by the wrapper, and undamaged."""
    try:
        [text] = _STORED.findall(bitcode)
        data = json.loads(zlib.decompress(base64.b64decode(text)))
        modules = tuple(
            tuple(
                Module(str(m["digest"]), (c := m["compilation"]) and compilation.from_json(c))
                for m in unit
            )
            for unit in data["modules"]
        )
        bindings = tuple(
            Binding(**{name: tuple(map(str, words)) for name, words in each.items()})
            for each in data["bindings"]
        )
        startup, archives = tuple(map(int, data["startup"])), tuple(map(str, data["archives"]))
    except (ValueError, TypeError, LookupError, AttributeError, zlib.error):
        return None
    is_whole = (
        modules and len(bindings) == len(modules) and sorted(startup) == [*range(len(modules))]
    )
    return Provenance(modules, bindings, startup, archives) if is_whole else None
