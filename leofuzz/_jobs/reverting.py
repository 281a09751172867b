"""Makes the old program: the diff is undone in copies, and what read those is compiled again."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from leofuzz._errors import LeoFuzzError
from leofuzz._files import replacing
from leofuzz._jobs.bearing import Bearing
from leofuzz._jobs.completing import Completion
from leofuzz._jobs.overlay import real
from leofuzz._jobs.placing import HEADER, SOURCE, PlacedFile
from leofuzz._jobs.rebuilding import Impossible, Rebuilder, complaint, unfinished
from leofuzz._listener import Listener
from leofuzz._static.build import Opened
from leofuzz._wrapper import provenance, recipe
from leofuzz._wrapper.command import Command
from leofuzz._wrapper.compilation import checksum
from leofuzz._wrapper.joining import Part, join_parts
from leofuzz._wrapper.modules import Modules
from leofuzz._wrapper.provenance import Provenance
from leofuzz._wrapper.tools import Tools

_NO_RECORD = "the bitcode does not say how it was compiled, as that of today's leofuzz-cc does"


@dataclass(frozen=True)
class Reverted:
    bitcode: Path | None  # the old program; None if it cannot be made
    gaps: tuple[str, ...]  # why not, or what may bear on the program and was not undone


def _has_effect(placed: PlacedFile) -> bool:
    """A new mode has none, nor has a change that the series takes back."""
    change = placed.change
    is_moved = change.is_renamed or not (change.old_path and change.path)
    return bool(change.hunks or placed.lost or change.is_binary or is_moved)


def _files_read(made: Provenance | None) -> dict[Path, int]:
    spelled = {
        (c.folder, *each) for c in (made.compilations if made else ()) for each in c.read.items()
    }
    return {real(Path(folder, name)): value for folder, name, value in spelled}


def _by_path(placed: Sequence[PlacedFile], read: dict[Path, int]) -> dict[Path, PlacedFile]:
    """With the copies that the build has made of a header, as in an `include` folder."""
    files = {real(each.source): each for each in placed if each.source}
    copies = {
        other: each
        for path, each in files.items()
        for other, value in read.items()
        if other.name == path.name and not SOURCE.search(path.name) and each.change.old_path
        if other != path and value == checksum(path)
    }
    return copies | files


@dataclass
class _Reversal:
    new: Opened
    placed: Sequence[PlacedFile]
    made: Provenance | None

    def __post_init__(self) -> None:
        self._read = _files_read(self.made)
        self._changed = _by_path(self.placed, self._read)
        self.touched = [each for path, each in self._changed.items() if path in self._read]
        self._others = [each for each in self.placed if not any(each is t for t in self.touched)]

    def gaps(self) -> Iterator[str]:
        files = (real(Path(path)) for path in self.new.resolver.program.files)
        bearing = Bearing(self.placed, self._read or set(files), self.new.remembered.stored)
        modules = [each for unit in (self.made.modules if self.made else ()) for each in unit]
        is_known = bool(modules) and all(each.compilation for each in modules)
        yield from filter(None, map(unfinished, self.touched))
        for each in self.placed:
            name, is_other = each.change.name, any(each is other for other in self._others)
            if not is_known and ((is_other and each.is_compiled) or HEADER.search(name)):
                yield (
                    f"objects that do not say how they were compiled may have code from {name}"
                    if self.made
                    else _NO_RECORD
                )
            elif is_other and (gap := bearing.gap(each)):
                yield gap
            elif is_other and each.is_compiled and SOURCE.search(name):
                yield f"the program has {name} by way of a generated file, which was not made again"

    def _check(self) -> None:
        major, own = self.new.plan.llvm_major, self.new.toolchain.major
        if major not in (None, own):
            raise Impossible(f"it was compiled by LLVM {major}, and LeoFuzz is using LLVM {own}")
        paths = [real(each.source) for each in self.placed if each.source]
        paths += [real(each.old_source) for each in self.placed if each.old_source]
        for path in (path for path in self._changed if path in self._read):
            # A new file may take a name that another has left.
            if paths.count(path) > 1 + (self._changed[path].change.old_path is None):
                raise Impossible(f"the diff has {path} under two names")
        if all(unfinished(each) and not each.change.hunks for each in self.touched):
            raise Impossible(unfinished(self.touched[0]))

    def build(self, folder: Path, output: Path) -> list[str]:
        """Returns the gaps that only compiling shows."""
        assert self.made
        self._check()
        modules = Modules(Tools(Command(self.new.toolchain.tool("clang"), [])), folder)
        rebuilder = Rebuilder(self.new, self._changed, modules, folder)
        old = [[each for each in unit if not rebuilder.is_new(each)] for unit in self.made.modules]
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            units = [list(pool.map(rebuilder.record, unit)) for unit in old]
        self._add_entry(units, rebuilder, modules)
        Completion(self.new, self.made, self.placed, rebuilder, modules).complete(units)
        parts = [Part(*each) for each in zip(units, self.made.bindings, strict=True)]
        metadata = recipe.as_module(self.new.remembered.stored)
        with replacing(output) as draft:
            join_parts(parts, self.made.startup, metadata, modules, draft)
        return sorted(rebuilder.gaps)

    def _add_entry(self, units: list[list[bytes]], rebuilder: Rebuilder, modules: Modules) -> None:
        """A diff may bring the harness that tests it."""
        assert self.made
        entry = self.new.resolver.program.entry_symbol
        if any(entry in modules.symbols(unit).defined for unit in units):
            return
        for module in filter(rebuilder.is_new, self.made.modules[0]):
            if (
                module.compilation
                and entry in modules.symbols([record := rebuilder.record(module)]).defined
            ):
                units[0].append(record)
                rebuilder.gaps.add(
                    f"{module.compilation.source} is new, but was kept for its {entry}"
                )
                return
        raise Impossible(f"the old code has no {entry}")


def revert(new: Opened, placed: Sequence[PlacedFile], folder: Path, listener: Listener) -> Reverted:
    """Writes only in `folder`. If no compile read a changed file, the bitcode is the new one."""
    made = provenance.stored_in(new.options.bitcode.read_bytes())
    reversal = _Reversal(new, list(filter(_has_effect, placed)), made)
    gaps = tuple(dict.fromkeys(reversal.gaps()))
    if not reversal.touched:
        is_in_code = _NO_RECORD in gaps or (
            gaps and any(p.file is not None and SOURCE.search(p.change.name) for p in placed)
        )
        return Reverted(None if is_in_code else new.options.bitcode, gaps)
    output = folder.absolute() / f"{new.plan.name}-old.bc"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with (
            listener.busy("Making the old program"),
            TemporaryDirectory(prefix="reverting-", dir=output.parent) as scratch,
        ):
            more = reversal.build(Path(scratch), output)
    except Impossible as reason:
        return Reverted(None, tuple(dict.fromkeys((str(reason), *gaps))))
    except (LeoFuzzError, OSError) as error:
        return Reverted(None, (f"the old code cannot be joined: {complaint(error)}", *gaps))
    return Reverted(output, tuple(dict.fromkeys((*gaps, *more))))
