"""Makes the old program: the diff is undone in copies, and what read those is compiled again."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from leofuzz._build.build import LoadedProgram
from leofuzz._build.plugins import NO_PLUGINS, Plugin, Plugins
from leofuzz._cores import usable_cores
from leofuzz._errors import LeoFuzzError
from leofuzz._files import replacing
from leofuzz._jobs.patch.old_program.completing import Completion, is_deleted_source
from leofuzz._jobs.patch.old_program.gaps import GapFinder
from leofuzz._jobs.patch.old_program.overlay import real
from leofuzz._jobs.patch.old_program.rebuilding import (
    Impossible,
    Rebuilder,
    first_error,
    why_not_reverted,
)
from leofuzz._jobs.patch.placing import HEADER, SOURCE, PlacedFile
from leofuzz._listener import Listener
from leofuzz._wrapper import link_info, provenance
from leofuzz._wrapper.command import Command
from leofuzz._wrapper.compilation import checksum
from leofuzz._wrapper.joining import Part, join_parts
from leofuzz._wrapper.modules import Modules
from leofuzz._wrapper.provenance import Provenance
from leofuzz._wrapper.tools import Tools

_NO_PROVENANCE = "the bitcode does not say how it was compiled: this leofuzz-cc did not make it"


@dataclass(frozen=True)
class Reverted:
    bitcode: Path | None  # the old program; None if it cannot be made
    gaps: tuple[str, ...]  # why not, or what may bear on the program and was not undone
    plugins: Plugins = NO_PLUGINS  # the old program's


def _has_effect(placed: PlacedFile) -> bool:
    """A new mode has none, nor has a change that the series takes back."""
    change = placed.change
    is_moved = change.is_renamed or not (change.old_path and change.path)
    return bool(change.hunks or placed.lost or change.is_binary or is_moved)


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


def is_made_from(plugin: Plugin, placed: Sequence[PlacedFile]) -> bool:
    made = filter(None, (provenance.module_of(record).compilation for record in plugin.records))
    read = {real(each.path(name)) for each in made for name in each.read}
    return any(each.source and real(each.source) in read for each in placed)


def _gaps(
    new: LoadedProgram,
    placed: Sequence[PlacedFile],
    touched: Sequence[PlacedFile],
    read: Collection[Path],
    *,
    is_all_read: bool,
) -> Iterator[str]:
    stored, loaded = new.link_inputs.stored, map(str, new.whole.plugins.others)
    finder = GapFinder(placed, read, replace(stored, flags=(*stored.flags, *loaded)))
    for each in placed:
        name, is_touched = each.change.name, any(each is other for other in touched)
        if not is_all_read and _may_be_compiled(each) and not (is_touched and SOURCE.search(name)):
            yield f"{name} may be in objects that do not say how they were compiled"
        if is_touched:
            yield from filter(None, [why_not_reverted(each) or finder.of_read(each)])
        elif (is_all_read or not each.is_compiled) and (gap := finder.of_unread(each)):
            yield gap


def _may_be_compiled(placed: PlacedFile) -> bool:
    """By an object that does not say what it read."""
    return placed.is_compiled or bool(HEADER.search(placed.change.name))


def _has_lost_a_source(placed: Sequence[PlacedFile], read: Collection[Path]) -> bool:
    folders = {path.parent for path in read if SOURCE.search(path.name)}
    return any(
        p.source and is_deleted_source(p) and real(p.source).parent in folders for p in placed
    )


@dataclass(frozen=True)
class _Reversal:
    new: LoadedProgram
    made: Provenance
    placed: Sequence[PlacedFile]
    changed: dict[Path, PlacedFile]  # by their real paths

    def check(self, touched: Sequence[PlacedFile]) -> None:
        major, own = self.new.plan.llvm_major, self.new.toolchain.major
        if major not in (None, own):
            raise Impossible(f"it was compiled by LLVM {major}, and LeoFuzz is using LLVM {own}")
        kept = (each for each in self.placed if each.change.old_path)
        claims = Counter(
            real(path) for each in kept for path in (each.source, each.old_source) if path
        )
        for each in touched:
            if each.source and claims[real(each.source)] > 1:
                raise Impossible(f"the diff has {each.source} under two names")
        if touched and all(why_not_reverted(each) and not each.change.hunks for each in touched):
            raise Impossible(why_not_reverted(touched[0]))

    def build(self, scratch: Path, output: Path) -> Reverted:
        """Its gaps are those that only compiling shows."""
        modules = Modules(Tools(Command(self.new.toolchain.tool("clang"), [])), scratch)
        rebuilder = Rebuilder(self.new, self.changed, modules, scratch)
        old = [[each for each in unit if not rebuilder.is_new(each)] for unit in self.made.modules]
        with ThreadPoolExecutor(usable_cores()) as pool:
            units = [list(pool.map(rebuilder.record, unit)) for unit in old]
        Completion(self.new, self.made, self.placed, rebuilder, modules).complete(units)
        plugins, linked = self.new.whole.plugins, len(self.made.startup)
        parts = [Part(*each) for each in zip(units[:linked], self.made.bindings, strict=False)]
        metadata = link_info.as_module(link_info.stored_in(self.new.options.bitcode.read_bytes()))
        with replacing(output) as draft:
            join_parts(parts, self.made.startup, metadata, modules, draft)
        pairs = zip(plugins.joined, units[linked:], strict=True)
        joined = tuple(replace(plugin, records=tuple(records)) for plugin, records in pairs)
        return Reverted(output, tuple(sorted(rebuilder.gaps)), replace(plugins, joined=joined))


def _without_provenance(new: LoadedProgram, placed: Sequence[PlacedFile]) -> Reverted:
    if any(map(_may_be_compiled, placed)):
        return Reverted(None, (_NO_PROVENANCE,))
    files = {real(Path(path)) for path in new.resolver.program.files}
    return Reverted(new.options.bitcode, tuple(_gaps(new, placed, (), files, is_all_read=False)))


def revert(
    new: LoadedProgram, placed: Sequence[PlacedFile], folder: Path, listener: Listener
) -> Reverted:
    """Writes only in `folder`. If the diff has none of the program's files, it is the new one."""
    placed = list(filter(_has_effect, placed))
    made = new.whole.plugins.provenance_with(new.options.bitcode)
    if made is None or not made.compilations:
        return _without_provenance(new, placed)
    read = made.files_read(real)
    changed = _by_path(placed, read)
    touched = [each for path, each in changed.items() if path in read]
    gaps = list(_gaps(new, placed, touched, read, is_all_read=made.is_complete))
    if not touched and any(p.is_compiled and SOURCE.search(p.change.name) for p in placed):
        return Reverted(None, tuple(gaps))
    if not touched and not _has_lost_a_source(placed, read):
        return Reverted(new.options.bitcode, tuple(gaps))
    reversal = _Reversal(new, made, placed, changed)
    output = folder.absolute() / f"{new.plan.name}-old.bc"
    try:
        reversal.check(touched)
        folder.mkdir(parents=True, exist_ok=True)
        with (
            listener.busy("Making the old program"),
            TemporaryDirectory(prefix="reverting-", dir=output.parent) as scratch,
        ):
            built = reversal.build(Path(scratch), output)
    except Impossible as reason:
        return Reverted(None, tuple(dict.fromkeys((str(reason), *gaps))))
    except (LeoFuzzError, OSError) as error:
        return Reverted(None, (f"the old code cannot be joined: {first_error(error)}", *gaps))
    return replace(built, gaps=tuple(dict.fromkeys((*gaps, *built.gaps))))
