"""Reads sections and symbols of 64-bit ELF files, and adds a section.

pyelftools cannot write, and importing it takes longer than all the rest of the wrapper.
"""

import os
import struct
from collections.abc import Iterator
from pathlib import Path

_MAGIC = b"\x7fELF\2\1"  # 64 bits, little-endian
_SECTION = struct.Struct("<IIQQQQIIQQ")
_NAME, _TYPE, _FLAGS, _ADDRESS, _OFFSET, _SIZE, _LINK = range(7)
_SYMBOL = struct.Struct("<IBBHQQ")
_TABLE_OFFSET_AT, _SECTION_COUNT_AT = 0x28, 0x3C
_MANY_SECTIONS = 0xFF00  # from here on, counts and indices move into the first section's header

_ET_REL = 1
_SHT_PROGBITS, _SHT_SYMTAB, _SHT_DYNAMIC, _SHT_DYNSYM = 1, 2, 6, 11
_SHF_GNU_RETAIN, _SHF_EXCLUDE = 1 << 21, 1 << 31
_STV_PROTECTED = 3
_DT_NEEDED, _DT_SONAME, _DT_RPATH, _DT_SYMBOLIC, _DT_RUNPATH, _DT_FLAGS = 1, 14, 15, 16, 29, 30
_DT_DEBUG, _DT_FLAGS_1 = 21, 0x6FFFFFFB
_DF_SYMBOLIC, _DF_1_NODELETE = 2, 8
_DYNAMIC = struct.Struct("<QQ")


class Elf:
    """Made by `parse` or `read`."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        (self._kind,) = struct.unpack_from("<H", data, 16)
        (start,) = struct.unpack_from("<Q", data, _TABLE_OFFSET_AT)
        count, names = struct.unpack_from("<HH", data, _SECTION_COUNT_AT)
        first = _SECTION.unpack_from(data, start)
        table = data[start : start + (count or first[_SIZE]) * _SECTION.size] if start else b""
        self._sections = [list(fields) for fields in _SECTION.iter_unpack(table)]
        self._names_section = self._sections[first[_LINK] if names == 0xFFFF else names]
        self._names = self._content(self._names_section)

    def _content(self, section: list[int]) -> bytes:
        return self.data[section[_OFFSET] : section[_OFFSET] + section[_SIZE]]

    def _named(self, name: str) -> list[list[int]]:
        wanted = name.encode() + b"\0"
        return [each for each in self._sections if self._names.startswith(wanted, each[_NAME])]

    def _entries(self, kind: int, layout: struct.Struct) -> Iterator[tuple[bytes, tuple[int, ...]]]:
        """Each entry of the tables of one kind, with the strings that it refers to."""
        for section in self._sections:
            if section[_TYPE] == kind and section[_LINK] < len(self._sections):
                strings, table = (
                    self._content(self._sections[section[_LINK]]),
                    self._content(section),
                )
                for entry in layout.iter_unpack(table[: len(table) - len(table) % layout.size]):
                    yield strings, entry

    @property
    def is_object(self) -> bool:
        return bool(self._kind == _ET_REL)

    @property
    def is_program(self) -> bool:
        """Told from a shared library by the place that it keeps for debuggers."""
        return any(tag == _DT_DEBUG for _, (tag, _) in self._entries(_SHT_DYNAMIC, _DYNAMIC))

    @property
    def is_permanent(self) -> bool:
        """Whether dlclose leaves it loaded."""
        entries = self._entries(_SHT_DYNAMIC, _DYNAMIC)
        return any(tag == _DT_FLAGS_1 and value & _DF_1_NODELETE for _, (tag, value) in entries)

    def section(self, name: str) -> bytes:
        """All the sections of that name, joined as a linker would join them."""
        return b"".join(map(self._content, self._named(name)))

    def _symbols(self, kind: int | None = None) -> Iterator[tuple[str, bool, int]]:
        """Name, whether defined, and visibility of those symbols that other files can see."""
        kind = kind or (_SHT_SYMTAB if self.is_object else _SHT_DYNSYM)
        for strings, (name, info, other, section, _, _) in self._entries(kind, _SYMBOL):
            if info >> 4:  # not local
                yield _string(strings, name), section != 0, other & 3

    def defined(self) -> set[str]:
        return {name for name, is_defined, _ in self._symbols() if is_defined}

    def contained(self) -> set[str]:
        """What a linker's output defines, exported or not. Nothing, if it was stripped."""
        return {name for name, is_defined, _ in self._symbols(_SHT_SYMTAB) if is_defined}

    def wanted(self) -> set[str]:
        return {name for name, is_defined, _ in self._symbols() if not is_defined}

    def bound_to_itself(self) -> set[str]:
        """The exports that a library goes on using even if the program has its own."""
        for _, (tag, value) in self._entries(_SHT_DYNAMIC, _DYNAMIC):
            if tag == _DT_SYMBOLIC or (tag == _DT_FLAGS and value & _DF_SYMBOLIC):
                return self.defined()
        return {name for name, _, visibility in self._symbols() if visibility == _STV_PROTECTED}

    def _dynamic_strings(self, *tags: int) -> list[str]:
        entries = self._entries(_SHT_DYNAMIC, _DYNAMIC)
        return [_string(strings, value) for strings, (tag, value) in entries if tag in tags]

    def needed(self) -> list[str]:
        return self._dynamic_strings(_DT_NEEDED)

    def soname(self) -> str | None:
        return next(iter(self._dynamic_strings(_DT_SONAME)), None)

    def run_path(self) -> list[str]:
        paths = self._dynamic_strings(_DT_RPATH, _DT_RUNPATH)
        return [folder for path in paths for folder in path.split(":") if folder]

    def exclude(self, name: str) -> None:
        """Makes linkers leave a section out, once `add_section` has written the change."""
        for section in self._named(name):
            section[_FLAGS], section[_SIZE] = _SHF_EXCLUDE, 0

    def add_section(self, path: Path, name: str, content: bytes) -> None:
        """Appends to the file that this was read from. Its header changes last, in one write."""
        flags = _SHF_GNU_RETAIN if self.is_object else 0  # against --gc-sections
        added = [
            len(self._names),
            _SHT_PROGBITS,
            flags,
            0,
            len(self.data),
            len(content),
            0,
            0,
            1,
            0,
        ]
        names = self._names + name.encode() + b"\0"
        self._names_section[_OFFSET] = len(self.data) + len(content)
        self._names_section[_SIZE] = len(names)
        tail = content + names
        tail += bytes(-(len(self.data) + len(tail)) % 8)
        sections = [*self._sections, added]
        count = len(sections)
        if count >= _MANY_SECTIONS:
            sections[0][_SIZE], count = count, 0
        header = bytearray(self.data[:64])
        struct.pack_into("<Q", header, _TABLE_OFFSET_AT, len(self.data) + len(tail))
        struct.pack_into("<H", header, _SECTION_COUNT_AT, count)
        with path.open("r+b") as file:
            file.seek(len(self.data))
            file.write(tail + b"".join(_SECTION.pack(*section) for section in sections))
            file.seek(0)
            file.write(header)


def _string(strings: bytes, start: int) -> str:
    return os.fsdecode(strings[start : strings.find(b"\0", start)])


def parse(data: bytes) -> Elf | None:
    """None for any other kind of file, and for a damaged one."""
    try:
        return Elf(data) if data.startswith(_MAGIC) else None
    except (struct.error, IndexError, OverflowError):
        return None


def read(path: Path) -> Elf | None:
    return parse(path.read_bytes()) if path.is_file() else None
