"""Which shared objects are a program's plugins, and which of those can be joined to it."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

from leofuzz._build import link_flags
from leofuzz._build.link_inputs import LinkInputs
from leofuzz._build.shared_objects import shared_objects
from leofuzz._errors import InputError, ToolError
from leofuzz._listener import Listener
from leofuzz._toolchain.llvm import Toolchain
from leofuzz._wrapper import elf, ir_section, libraries, provenance
from leofuzz._wrapper.compilation import checksum
from leofuzz._wrapper.libraries import Unit
from leofuzz._wrapper.link_info import LinkInfo
from leofuzz._wrapper.modules import Modules, Symbols
from leofuzz._wrapper.provenance import Binding, Provenance

_FROM_THE_RUNTIME = ("__ubsan_", "__asan_", "__lsan_", "__sanitizer_", "__start_", "__stop_")
_LIBRARY_FLAG = re.compile(r"-[lL].+|/.+|-pthread|-fopenmp(=\w+)?|-Wl,--(no-)?whole-archive")


@dataclass(frozen=True)
class Plugin:
    path: Path
    soname: str
    is_permanent: bool
    records: tuple[bytes, ...]  # of IR
    binding: Binding
    native_exports: tuple[str, ...]  # those of its objects without IR
    absent: tuple[str, ...]  # symbols that only its unoptimised code uses, and that nothing has
    link_info: LinkInfo  # with only what it adds to the program's link
    needs: tuple[Path, ...]  # the plugins that are loaded with it
    providers: tuple[Path, ...]  # those, and others whose symbols it uses, in the order of look-up


@dataclass(frozen=True)
class Plugins:
    joined: tuple[Plugin, ...] = ()
    others: tuple[Path, ...] = ()  # shared objects that a run would load as they are
    load_more: bool = False  # one of the others calls dlopen itself

    def provenance_with(self, bitcode: Path) -> Provenance | None:
        """The program's, with a unit at its end for each plugin."""
        if (made := provenance.stored_in(bitcode.read_bytes())) is None:
            return None
        modules = (tuple(map(provenance.module_of, each.records)) for each in self.joined)
        bindings = (each.binding for each in self.joined)
        return replace(
            made, modules=(*made.modules, *modules), bindings=(*made.bindings, *bindings)
        )


NO_PLUGINS = Plugins()


def native_symbols(info: LinkInfo) -> Symbols:
    files = list(filter(None, (elf.parse(each.data) for each in info.objects)))
    defined = frozenset(name for file in files for name in file.defined())
    return Symbols(defined, defined, frozenset(name for file in files for name in file.wanted()))


def _recipe(unit: Unit) -> object:
    """The same for copies of a plugin, and for its earlier builds."""
    made = [provenance.module_of(record) for record in unit.records]
    parts = (m.compilation[:5] if m.compilation else m.digest for m in made)
    return unit.path.name, tuple(parts)


def _freshness(unit: Unit) -> tuple[bool, float]:
    made = filter(None, (provenance.module_of(record).compilation for record in unit.records))
    is_current = all(checksum(m.path(name)) == was for m in made for name, was in m.read.items())
    return is_current, unit.path.stat().st_mtime


@dataclass
class PluginFinder:
    bitcode: Path
    link_inputs: LinkInputs
    flags: tuple[str, ...]  # of the program's link
    toolchain: Toolchain
    modules: Modules
    listener: Listener

    def __post_init__(self) -> None:
        self._wanted = frozenset[str]()  # by any of them, so that one link answers for many
        self._undefined = cache(
            lambda flags: link_flags.undefined(self._wanted, flags, self.toolchain)
        )

    def find(self, named: Iterable[str]) -> Plugins:
        """`named` has words that may be the paths of plugins, their sources or their folders."""
        units, others = self._sorted_out(named)
        self._wanted = frozenset().union(
            *map(self._wanted_by, units), *(file.wanted() for file in others.values())
        )
        while refused := dict(self._refusals(units, others)):
            for unit, reason in refused.items():
                self._leave_out(unit, reason)
                others[unit.path] = unit.file
            units = [unit for unit in units if unit not in refused]
        joined = tuple(self._plugin(unit, units) for unit in units)
        load_more = any(map(link_flags.loads_code, others.values()))
        return Plugins(joined, tuple(others), load_more)

    def _sorted_out(self, named: Iterable[str]) -> tuple[list[Unit], dict[Path, elf.Elf]]:
        stored, made = self.link_inputs.stored, provenance.stored_in(self.bitcode.read_bytes())
        linked = {Path(path).name for path in (*stored.libraries, *self.flags)}
        units, others = list[Unit](), dict[Path, elf.Elf]()
        compilations = made.compilations if made else []
        for path in shared_objects(self.bitcode, compilations, (*named, *stored.run_path)):
            with suppress(OSError, InputError):
                file = elf.read(path)
                if not file or file.is_program or not linked.isdisjoint((path.name, file.soname())):
                    continue
                if (unit := libraries.load(path)) and unit.records and self._is_readable(unit):
                    units.append(unit)
                else:
                    others[path] = file
        latest = {_recipe(unit): unit for unit in sorted(units, key=_freshness)}
        places = [Path(os.path.realpath(folder)) for folder in stored.run_path]

        def rank(unit: Unit) -> tuple[int, Path]:
            return [*places, unit.path.parent].index(unit.path.parent), unit.path

        return sorted(latest.values(), key=rank), others

    def _is_readable(self, unit: Unit) -> bool:
        try:
            self.modules.symbols(unit.records)
        except ToolError:
            self._leave_out(unit, "its bitcode is damaged, or from a newer LLVM than the program's")
            return False
        return True

    def _leave_out(self, unit: Unit, reason: str) -> None:
        self.listener.warn(
            f"{unit.path} is not a part of the program, so no target can lie in it: {reason}."
        )

    @cached_property
    def _exports(self) -> frozenset[str]:
        record = ir_section.pack(ir_section.MODULE, self.bitcode.read_bytes())
        stored, defined = self.link_inputs.stored, self.modules.symbols([record]).defined
        is_all = self.link_inputs.exports_all(self.flags)
        return defined.union(stored.exports) if is_all else frozenset(stored.exports)

    def _needs(self, unit: Unit, units: Sequence[Unit]) -> list[Unit]:
        """Also the indirect ones, and none that needs it in turn."""
        by_name = {Path(each.file.soname() or each.path).name: each for each in units}
        found = [unit]
        for each in found:  # grows: breadth first
            needed = (by_name.get(Path(name).name) for name in each.file.needed())
            found += [other for other in needed if other and other not in found]
        return found[1:]

    def _wanted_by(self, unit: Unit) -> frozenset[str]:
        natives = native_symbols(unit.link_info)
        wanted = self.modules.symbols(unit.records).wanted | natives.wanted & unit.file.wanted()
        outside = wanted - natives.defined - self._exports
        return frozenset(name for name in outside if not name.startswith(_FROM_THE_RUNTIME))

    def _open_symbols(self, unit: Unit, units: Sequence[Unit]) -> frozenset[str]:
        """What it uses, and neither the program nor a library has."""
        needs = self._needs(unit, units)
        rest = self._wanted_by(unit).difference(*(each.file.defined() for each in needs))
        flags = (*self.flags, *(flag for each in (unit, *needs) for flag in each.link_info.flags))
        return rest & self._undefined(tuple(filter(_LIBRARY_FLAG.fullmatch, flags)))

    def _refusals(
        self, units: Sequence[Unit], others: dict[Path, elf.Elf]
    ) -> Iterator[tuple[Unit, str]]:
        if not units:
            return
        exported = {name for unit in units for name in unit.file.defined()}
        used = {
            path: self._undefined(()) & exported & file.wanted() - self._exports
            for path, file in others.items()
        }
        for unit in units:
            name, own = Path(unit.file.soname() or unit.path).name, unit.file.defined()
            users = (p for p in used if own & used[p] and name not in others[p].needed())
            if any(flag.startswith("-Wl,--wrap=") for flag in unit.link_info.flags):
                yield unit, "it was linked with --wrap"
            elif lacking := self._open_symbols(unit, units) & unit.file.wanted() - exported:
                yield unit, f"it uses {min(lacking)}, which the program does not export"
            elif user := next(users, None):
                yield unit, f"{user.name} may use its symbols, and has no bitcode"

    def _plugin(self, unit: Unit, units: Sequence[Unit]) -> Plugin:
        needs, rest = self._needs(unit, units), self._open_symbols(unit, units)
        providers = needs + [each for each in units if rest & each.file.defined()]
        exports = unit.file.defined()
        defined = self.modules.symbols(unit.records).defined
        hidden = tuple(sorted(defined - exports))
        return Plugin(
            unit.path,
            unit.file.soname() or "",
            unit.file.is_permanent,
            tuple(unit.records),
            Binding(unit.link_info.flags, hidden, tuple(sorted(unit.file.bound_to_itself()))),
            tuple(sorted(exports & native_symbols(unit.link_info).defined - defined)),
            tuple(sorted(rest.difference(*(each.file.defined() for each in providers)))),
            LinkInfo(
                tuple(filter(_LIBRARY_FLAG.fullmatch, unit.link_info.flags)),
                unit.link_info.objects,
                run_path=tuple(libraries.run_path(unit)),
            ),
            tuple(each.path for each in needs if unit not in self._needs(each, units)),
            tuple(each.path for each in providers),
        )
