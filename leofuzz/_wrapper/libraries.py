"""The project's own shared libraries that a program loads."""

from dataclasses import dataclass
from pathlib import Path

from leofuzz._wrapper import elf, ir_section, link_info
from leofuzz._wrapper.elf import Elf
from leofuzz._wrapper.link_info import LinkInfo
from leofuzz._wrapper.link_line import SYSTEM_FOLDERS


@dataclass(frozen=True, eq=False)
class Unit:
    """The program, or one of its shared libraries."""

    path: Path
    file: Elf
    records: list[bytes]  # of IR
    link_info: LinkInfo


def load(path: Path) -> Unit | None:
    file = elf.read(path)
    if file is None or not file.section(ir_section.SECTION):
        return None
    infos = (
        link_info.decode(ir_section.unpack(each))
        for each in ir_section.records(file, ir_section.LINK_INFO)
    )
    return Unit(
        path.resolve(), file, ir_section.records(file, ir_section.MODULE), link_info.merge(infos)
    )


def run_path(unit: Unit) -> list[str]:
    origin = str(unit.path.parent)
    return [f.replace("${ORIGIN}", origin).replace("$ORIGIN", origin) for f in unit.file.run_path()]


def _needed_by(unit: Unit, folders: tuple[Path, ...]) -> list[Unit]:
    """Those that its link named, or else, if they have moved, what the loader would find."""
    named: dict[str, Unit] = {}
    for path in map(Path, unit.link_info.libraries):
        if library := load(path):
            named[Path(library.file.soname() or path).name] = library
    searched = (*map(Path, run_path(unit)), unit.path.parent, *folders, *SYSTEM_FOLDERS)

    def find(name: str) -> Unit | None:
        if library := named.get(Path(name).name):
            return library
        path = next((folder / name for folder in searched if (folder / name).is_file()), None)
        return load(path) if path else None

    return list(filter(None, map(find, unit.file.needed())))


def with_libraries(program: Unit, folders: tuple[Path, ...]) -> tuple[list[Unit], list[Unit]]:
    """The units in the order in which symbols are looked up, and in that of their constructors."""
    lookup, needs = [program], dict[Path, list[Unit]]()
    for unit in lookup:  # grows: breadth first
        needs[unit.path] = _needed_by(unit, folders)
        for library in needs[unit.path]:
            if all(library.path != known.path for known in lookup):
                lookup.append(library)

    startup: list[Unit] = []

    def start(unit: Unit) -> None:
        if unit.path in needs:
            for library in reversed(needs.pop(unit.path)):
                start(library)
            startup.append(unit)

    start(program)
    return lookup, startup
