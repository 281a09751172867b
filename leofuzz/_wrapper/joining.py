"""Joins a program and its shared libraries into one module, with symbols bound as the loader would.

A symbol that a unit does not export stays its own. Of several exported ones the first wins.
Symbols that are weak everywhere, such as C++'s inline functions, are simply merged.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from leofuzz._wrapper import ir_section, link_info, provenance
from leofuzz._wrapper.libraries import Unit, run_path
from leofuzz._wrapper.modules import Modules, Symbols
from leofuzz._wrapper.provenance import Binding, Provenance
from leofuzz._wrapper.wrapping import wrapped_paths


@dataclass(frozen=True, eq=False)
class Part:
    """As much of a unit as joining needs."""

    records: Sequence[bytes]
    binding: Binding


def link_part(part: Part, modules: Modules, output: Path, *extra: Path) -> Path:
    paths = [*wrapped_paths(part.records, part.binding.flags, modules), *extra]
    if "-Wl,--allow-multiple-definition" in part.binding.flags:
        return modules.link(paths[::-1], output, last_wins=True)
    return modules.link(paths, output)


def _bind(
    lookup: Sequence[Part], symbols: dict[Part, Symbols]
) -> tuple[dict[Part, set[str]], list[list[Part]]]:
    """What each part must hide; and for each symbol that several export, those parts in order."""
    strong = frozenset().union(*(each.strong for each in symbols.values()))
    private: dict[Part, set[str]] = {part: set() for part in lookup}
    exporters = defaultdict[str, list[Part]](list)
    for part in lookup:
        others = (each for other, each in symbols.items() if other is not part)
        contested = symbols[part].defined & strong
        hidden, bound = set(part.binding.hidden), set(part.binding.bound)
        for name in {s for o in others for s in (contested & o.defined) | (contested & o.wanted)}:
            if name in hidden or (name in bound and name in exporters):
                private[part].add(name)
            else:
                exporters[name].append(part)
    return private, [parts for parts in exporters.values() if len(parts) > 1]


def join_parts(
    lookup: Sequence[Part], order: Sequence[int], metadata: bytes, modules: Modules, output: Path
) -> None:
    """`order` is that of the parts' constructors. `metadata` is a module's text."""
    stored, startup = modules.write(metadata), [lookup[index] for index in order]
    if len(lookup) == 1:
        link_part(lookup[0], modules, output, stored)
        return
    symbols = {part: modules.symbols(part.records) for part in lookup}
    private, duplicates = _bind(lookup, symbols)
    if any(max(parts, key=startup.index) is not parts[0] for parts in duplicates):
        startup = [*reversed(lookup)]  # one order decides both who wins and who starts first
    paths = []
    for part in (part for part in startup if part.records):
        path = link_part(part, modules, modules.new_path())
        public = symbols[part].defined - private[part]
        paths.append(modules.internalise(path, public) if private[part] else path)
    modules.link([stored, *paths], output, last_wins=bool(duplicates))


def _binding(unit: Unit, lookup: Sequence[Unit], modules: Modules) -> Binding:
    if len(lookup) == 1:
        return Binding(unit.link_info.flags)
    exports = unit.file.defined() | ({"main"} if unit is lookup[0] else set())
    hidden = modules.symbols(unit.records).defined - exports
    bound = unit.file.bound_to_itself()
    return Binding(unit.link_info.flags, tuple(sorted(hidden)), tuple(sorted(bound)))


def join(
    lookup: Sequence[Unit],
    startup: Sequence[Unit],
    archives: Sequence[Path],
    modules: Modules,
    output: Path,
) -> None:
    libraries = {str(unit.path): ir_section.fingerprint(unit.file) for unit in lookup[1:]}
    merged = replace(
        link_info.merge(unit.link_info for unit in lookup),
        libraries=libraries,
        exports=tuple(sorted({name for unit in lookup for name in unit.file.defined()})),
        run_path=tuple(dict.fromkeys(folder for unit in lookup for folder in run_path(unit))),
    )
    paths = [unit.path for unit in lookup]
    made = Provenance(
        tuple(tuple(map(provenance.module_of, unit.records)) for unit in lookup),
        tuple(_binding(unit, lookup, modules) for unit in lookup),
        tuple(paths.index(unit.path) for unit in startup),
        tuple(map(str, dict.fromkeys(archives))),
    )
    parts = [Part(u.records, binding) for u, binding in zip(lookup, made.bindings, strict=True)]
    metadata = link_info.as_module(merged) + provenance.as_module(made)
    join_parts(parts, made.startup, metadata, modules, output)
