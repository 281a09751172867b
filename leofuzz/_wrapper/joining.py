"""Joins a program and its shared libraries into one module, with symbols bound as the loader would.

A symbol that a unit does not export stays its own. Of several exported ones the first wins.
Symbols that are weak everywhere, such as C++'s inline functions, are simply merged.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from leofuzz._wrapper import cargo, recipe
from leofuzz._wrapper.libraries import Unit
from leofuzz._wrapper.modules import Modules, Symbols
from leofuzz._wrapper.wrapping import wrapped_paths


def _link_unit(unit: Unit, modules: Modules, output: Path, *extra: Path) -> Path:
    paths = [*wrapped_paths(unit.records, unit.recipe.flags, modules), *extra]
    if "-Wl,--allow-multiple-definition" in unit.recipe.flags:
        return modules.link(paths[::-1], output, last_wins=True)
    return modules.link(paths, output)


def _bind(
    lookup: Sequence[Unit], symbols: dict[Unit, Symbols]
) -> tuple[dict[Unit, set[str]], list[list[Unit]]]:
    """What each unit must hide; and for each symbol that several export, those units in order."""
    strong = frozenset().union(*(each.strong for each in symbols.values()))
    private: dict[Unit, set[str]] = {unit: set() for unit in lookup}
    exporters = defaultdict[str, list[Unit]](list)
    for unit in lookup:
        others = (each for other, each in symbols.items() if other is not unit)
        contested = symbols[unit].defined & strong
        exports = unit.file.defined() | ({"main"} if unit is lookup[0] else set())
        bound = unit.file.bound_to_itself()
        for name in {s for o in others for s in (contested & o.defined) | (contested & o.wanted)}:
            if name not in exports or (name in bound and name in exporters):
                private[unit].add(name)
            else:
                exporters[name].append(unit)
    return private, [units for units in exporters.values() if len(units) > 1]


def _stored_recipe(lookup: Sequence[Unit], modules: Modules) -> Path:
    libraries = {str(unit.path): cargo.fingerprint(unit.file) for unit in lookup[1:]}
    merged = replace(recipe.merge(unit.recipe for unit in lookup), libraries=libraries)
    return modules.write(recipe.as_module(merged))


def join(lookup: Sequence[Unit], startup: Sequence[Unit], modules: Modules, output: Path) -> None:
    stored = _stored_recipe(lookup, modules)
    if len(lookup) == 1:
        _link_unit(lookup[0], modules, output, stored)
        return
    symbols = {unit: modules.symbols(unit.records) for unit in lookup}
    private, rivals = _bind(lookup, symbols)
    if any(max(units, key=startup.index) is not units[0] for units in rivals):
        startup = lookup[::-1]  # one order decides both who wins and who starts first
    paths = []
    for unit in (unit for unit in startup if unit.records):
        path = _link_unit(unit, modules, modules.new_path())
        public = symbols[unit].defined - private[unit]
        paths.append(modules.internalise(path, public) if private[unit] else path)
    modules.link([stored, *paths], output, last_wins=bool(rivals))
