"""The members of static libraries, ordinary and thin."""

import os
from collections.abc import Iterator
from pathlib import Path

from leofuzz._errors import InputError

_ORDINARY, _THIN = b"!<arch>\n", b"!<thin>\n"
_HEADER_BYTES = 60
_INDICES, _LONG_NAMES = (b"/", b"/SYM64/"), b"//"


def is_archive(data: bytes) -> bool:
    return data.startswith((_ORDINARY, _THIN))


def _number(field: bytes, path: Path) -> int:
    if not field.strip().isdigit():
        raise InputError(f"the archive {path} is damaged")
    return int(field)


def members(path: Path, data: bytes) -> Iterator[tuple[str, bytes]]:
    """Each member's name and content. Names may repeat, which rules out `ar x`."""
    start, long_names, nested = len(_ORDINARY), b"", set()
    while start + _HEADER_BYTES <= len(data):
        name, size = data[start : start + 16].rstrip(), _number(data[start + 48 : start + 58], path)
        start += _HEADER_BYTES
        is_table = name in (*_INDICES, _LONG_NAMES)
        is_stored = is_table or data.startswith(_ORDINARY)
        content = data[start : start + size] if is_stored else b""
        start += size + size % 2 if is_stored else 0
        if is_table:
            long_names = content if name == _LONG_NAMES else long_names
            continue
        if name.startswith(b"/"):  # "/N", or "/N:M" for a member of an archive that is a member
            offset = _number(name[1:].partition(b":")[0].rstrip(b" /"), path)
            name = long_names[offset : long_names.find(b"\n", offset)]
        text = os.fsdecode(name.removesuffix(b"/"))
        file = path.parent / text
        if is_stored:
            yield text, content
        elif file not in nested and file.is_file():
            content = file.read_bytes()
            nested.add(file)
            yield from (
                members(file, content) if content.startswith(_ORDINARY) else [(text, content)]
            )
