"""Gives the old program the code that only it needs: deleted sources, and archives' members."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from leofuzz._build.build import LoadedProgram
from leofuzz._errors import InputError, ToolError
from leofuzz._jobs.patch.old_program.overlay import real
from leofuzz._jobs.patch.old_program.rebuilding import Impossible, Rebuilder
from leofuzz._jobs.patch.placing import SOURCE, PlacedFile
from leofuzz._wrapper import archives, elf, ir_section
from leofuzz._wrapper.compilation import Compilation
from leofuzz._wrapper.elf import Elf
from leofuzz._wrapper.modules import Modules
from leofuzz._wrapper.provenance import Provenance

_LIBRARY_FLAG = re.compile(r"-[lL].+|/.+|-pthread|-fopenmp(=\w+)?")
_FROM_THE_RUNTIME = ("__ubsan_", "__asan_", "__lsan_", "__sanitizer_", "__real_", "LLVMFuzzer")


def is_deleted_source(placed: PlacedFile) -> bool:
    return placed.change.path is None and bool(SOURCE.search(placed.change.name))


@dataclass
class Completion:
    new: LoadedProgram
    made: Provenance
    placed: Sequence[PlacedFile]
    rebuilder: Rebuilder
    modules: Modules

    def complete(self, units: Sequence[list[bytes]]) -> None:
        """Adds to each unit's records. Raises Impossible if the program would not link."""
        self._add_entry(units)
        units[0].extend(self._linked_without_reference(units))
        while missing := self._missing(units):
            found = next(self._providers(missing), None)
            if found is None or any(found[1] in unit for unit in units):
                self._require_of_libraries(missing)
                return
            symbols, record = found
            users = (unit for unit in units if symbols & self.modules.symbols(unit).wanted)
            next(users, units[0]).append(record)

    def _add_entry(self, units: Sequence[list[bytes]]) -> None:
        """A diff may bring the harness that tests it."""
        entry, rebuilder = self.new.resolver.program.entry_symbol, self.rebuilder
        if any(entry in self.modules.symbols(unit).defined for unit in units):
            return
        for module in filter(rebuilder.is_new, self.made.modules[0]):
            record, made = rebuilder.record(module), module.compilation
            if made and entry in self.modules.symbols([record]).defined:
                units[0].append(record)
                rebuilder.gaps.add(f"{made.source} is new, but was kept for its {entry}")
                return
        raise Impossible(f"the old code has no {entry}")

    def _linked_without_reference(self, units: Sequence[list[bytes]]) -> Iterator[bytes]:
        """Deleted neighbours that nothing names: they have constructors, or replace a function."""
        folders = {real(each.path(each.source)).parent for each in self.made.compilations}
        for source, record in self._deleted.items():
            own, listed = self.modules.symbols([record]), list(map(self.modules.symbols, units))
            if real(source).parent not in folders or any(
                own.strong & each.strong for each in listed
            ):
                continue
            replaces = any(own.strong & (each.wanted | each.defined) for each in listed)
            if replaces or b"llvm.global_ctors" in ir_section.unpack(record):
                yield record

    def _missing(self, units: Sequence[list[bytes]]) -> frozenset[str]:
        listed = [self.modules.symbols(unit) for unit in units]
        wanted = frozenset().union(*(each.wanted for each in listed))
        natives = filter(None, (elf.parse(o.data) for o in self.new.link_inputs.stored.objects))
        supplied = (*(each.defined for each in listed), *(each.defined() for each in natives))
        missing = wanted.difference(self.rebuilder.new_symbols.wanted, *supplied)
        return frozenset(name for name in missing if not name.startswith(_FROM_THE_RUNTIME))

    def _providers(self, missing: frozenset[str]) -> Iterator[tuple[frozenset[str], bytes]]:
        for record in self._deleted.values():
            if symbols := missing & self.modules.symbols([record]).defined:
                yield symbols, record
        for member in self._members:
            for record in (
                ir_section.records(member, ir_section.MODULE) if missing & member.defined() else ()
            ):
                yield missing & member.defined(), self.rebuilder.record(self.rebuilder.keep(record))

    @cached_property
    def _deleted(self) -> dict[Path, bytes]:
        """One that does not compile may be another program's. If not, a symbol is missed."""
        records = {}
        for each in self.placed:
            if each.source and is_deleted_source(each):
                with suppress(Impossible):
                    made = self._like_a_neighbour(each.source)
                    records[each.source] = self.rebuilder.compile(made)
        return records

    def _like_a_neighbour(self, source: Path) -> Compilation:
        def nearness(made: Compilation) -> tuple[bool, int]:
            path = os.path.normpath(made.path(made.source))
            return path.endswith(source.suffix), len(os.path.commonpath([path, source]))

        nearest = max(self.made.compilations, key=nearness)
        stand_in = self.modules.new_path().with_suffix(source.suffix)  # the driver sees no overlay
        stand_in.write_bytes(b'#include "%s"\n' % os.fsencode(source))
        return nearest._replace(source=str(stand_in), read={}, inlined=(), has_unused_main=False)

    @cached_property
    def _members(self) -> list[Elf]:
        members: list[Elf] = []
        for path in filter(Path.is_file, map(Path, self.made.archives)):
            with suppress(OSError, InputError):
                contents = (content for _, content in archives.members(path, path.read_bytes()))
                members += filter(None, map(elf.parse, contents))
        return members

    def _require_of_libraries(self, symbols: frozenset[str]) -> None:
        """Links a program that does nothing but use them."""
        names = ("".join(f"\\{byte:03o}" for byte in os.fsencode(name)) for name in sorted(symbols))
        uses = (
            f'extern char s{n} __asm__("{name}"); void *p{n} = &s{n};'
            for n, name in enumerate(names)
        )
        flags = filter(_LIBRARY_FLAG.fullmatch, self.new.plan.link_flags)
        source = self.modules.write("\n".join([*uses, "int main(void) { return 0; }"]).encode())
        driver = "clang++" if self.new.plan.is_cxx else "clang"
        link = [*flags, "-lm", "-Wl,--allow-shlib-undefined", "-o", str(self.modules.new_path())]
        try:
            self.modules.tools.run(driver, ["-x", "c", source, "-x", "none", *link])
        except ToolError as error:
            lacking = re.findall(r"undefined (?:reference to .|symbol: )([^'\n]+)", str(error))
            raise Impossible(
                f"the old code uses {min(lacking or symbols)}, which nothing in the new program's "
                "link defines"
            ) from None
