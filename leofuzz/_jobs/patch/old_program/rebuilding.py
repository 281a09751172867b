"""The old program's modules: kept from the new program where they can be, or else compiled."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from leofuzz._build.build import LoadedProgram
from leofuzz._errors import InputError, ToolError
from leofuzz._jobs.patch.old_program.overlay import Overlay, real
from leofuzz._jobs.patch.placing import PlacedFile, source_text
from leofuzz._wrapper import elf, ir_section, provenance
from leofuzz._wrapper.compilation import Compilation, checksum
from leofuzz._wrapper.modules import Modules
from leofuzz._wrapper.provenance import Module
from leofuzz._wrapper.recompiling import Recompiler

_CLOCK = {
    "__DATE__": rb"[A-Z][a-z]{2} [ 123]\d 2\d{3}",
    "__TIME__": rb"[012]\d:[0-5]\d:[0-6]\d",
}


class Impossible(Exception):
    """The old program cannot be made. The message says why."""


def first_error(error: Exception) -> str:
    """A tool's first error."""
    lines = re.sub(r"^\S+ failed: ", "", str(error)).split("\n")
    return next((line for line in lines if "error" in line), lines[0]).strip()[:300]


class Rebuilder:
    def __init__(
        self, new: LoadedProgram, changed: dict[Path, PlacedFile], modules: Modules, folder: Path
    ) -> None:
        """`changed` has the diff's files by their real paths."""
        self.gaps: set[str] = set()
        self._new, self._changed, self._modules = new, changed, modules
        self._overlay = Overlay(changed, folder)
        self._checksum, self._real, self._text = cache(checksum), cache(real), cache(source_text)
        self._kept = {provenance.digest(record): record for record in self._linked_records()}
        plugins = (record for each in new.whole.plugins.joined for record in each.records)
        self.new_symbols = modules.symbols(
            [ir_section.pack(ir_section.MODULE, self._bitcode), *plugins]
        )

    @cached_property
    def _bitcode(self) -> bytes:
        return self._new.options.bitcode.read_bytes()

    def _linked_records(self) -> Iterator[bytes]:
        """The program and its libraries carry their modules, unless cleaned or stripped."""
        for plugin in self._new.whole.plugins.joined:
            yield from plugin.records
        bitcode = real(self._new.options.bitcode)
        program = bitcode.with_name(bitcode.name.removesuffix(".bc"))
        for path in (program, *map(Path, self._new.link_inputs.stored.libraries)):
            with suppress(OSError, InputError):
                if file := elf.read(path):
                    yield from ir_section.records(file, ir_section.MODULE)

    def keep(self, record: bytes) -> Module:
        module = provenance.module_of(record)
        self._kept[module.digest] = record
        return module

    def is_new(self, module: Module) -> bool:
        made = module.compilation
        placed = made and self._changed.get(self._real(made.path(made.source)))
        return bool(placed and placed.change.old_path is None)

    def is_touched(self, module: Module) -> bool:
        made = module.compilation
        return bool(made and any(self._real(made.path(n)) in self._changed for n in made.read))

    def record(self, module: Module) -> bytes:
        """The module as it was before the diff."""
        kept, made = self._kept.get(module.digest), module.compilation
        if kept and not self.is_touched(module):
            return kept
        if made is None:
            raise Impossible(
                "some of its objects do not say how they were compiled, and the program is no "
                "longer beside its bitcode"
            )
        self._check_sources(made)
        return self.compile(made, kept)

    def _check_sources(self, made: Compilation) -> None:
        if not Path(made.folder).is_dir():
            raise Impossible(f"the folder in which it was built, {made.folder}, is gone")
        for name, expected in made.read.items():
            if (found := self._checksum(made.path(name))) != expected:
                state = "is gone" if found is None else "has changed"
                path = os.path.normpath(made.path(name))
                raise Impossible(f"{path} {state} since {made.source} was compiled")

    def compile(self, made: Compilation, new_record: bytes | None = None) -> bytes:
        known = self.new_symbols.defined | self.new_symbols.wanted
        spellings = self._overlay.spellings(map(made.path, made.read))
        clock = list(self._clock_flags(made, new_record))
        try:
            compiler = Recompiler(made, self._new.toolchain.bin_folder)
            while True:  # the old code may come to a changed file through another link
                flags = [*self._overlay.flags(spellings, Path(made.folder)), *clock]
                record, read = compiler.compile(flags, known)
                missed = self._overlay.spellings(path for path in read if path != self._real(path))
                if missed.keys() <= spellings.keys():
                    break
                spellings |= missed
        except ToolError as error:
            raise Impossible(
                f"the old {made.source} does not compile: {first_error(error)}"
            ) from None
        if compiler.refused:
            self.gaps.add(
                f"the old code lacks the flag {compiler.refused[0]}, which may not be safe to pass"
            )
        self._note_leftovers(made, read)
        return record

    def _note_leftovers(self, made: Compilation, read: list[Path]) -> None:
        for path in map(self._real, read):
            if (placed := self._changed.get(path)) and path != self._real(made.path(made.source)):
                if placed.change.old_path is None:
                    self.gaps.add(f"the old code still includes {placed.change.name}, which is new")
                elif gap := why_not_reverted(placed):
                    self.gaps.add(gap)

    def _clock_flags(self, made: Compilation, new_record: bytes | None) -> Iterator[str]:
        """The time of the build is no change."""
        texts = [self._text(made.path(name)) or "" for name in made.read]
        for macro, pattern in _CLOCK.items():
            if any(macro in text for text in texts):
                listing = (
                    self._strings(ir_section.unpack(new_record))
                    if new_record
                    else self._all_strings
                )
                if found := re.findall(pattern, listing):
                    yield f'-D{macro}="{found[-1].decode()}"'

    def _strings(self, bitcode: bytes) -> bytes:
        listing = self._modules.tools.run("llvm-dis", ["-o", "-"], bitcode)
        return b"\n".join(re.findall(rb' c"[^"\n]*"', listing))

    @cached_property
    def _all_strings(self) -> bytes:
        return self._strings(self._bitcode)


def why_not_reverted(placed: PlacedFile) -> str | None:
    """What keeps a file from being its old self."""
    name = placed.change.name
    if placed.change.old_path is None:
        return None
    if placed.change.is_binary:
        return f"the diff does not have the old text of {name}"
    if placed.old_text is None:
        return f"the source of {name} is not there as it was compiled"
    if placed.lost:
        return f"the hunk at {name}:{placed.lost[0].new_start} is not in the source"
    return None
