"""What the wrapper stores in objects and shared libraries.

The section is a run of records, so that it stays valid when a linker joins several. A record is a
kind, a length and zlib data. Compression also hides the IR's strings from a `configure` that
searches an object for text. A module's data is followed by a second stream, its note, which says
how it was compiled.
"""

import struct
import zlib
from collections.abc import Iterator

from leofuzz._errors import InputError
from leofuzz._wrapper.elf import Elf

SECTION = ".leofuzz"
MODULE, LINK_INFO = b"LFm1", b"LFr1"

_HEADER = struct.Struct("<4sQ")


def pack(kind: bytes, content: bytes, note: bytes = b"") -> bytes:
    data = zlib.compress(content, 1) + (zlib.compress(note, 1) if note else b"")
    return _HEADER.pack(kind, len(data)) + data


def split(section: bytes) -> Iterator[bytes]:
    """The records, still packed: that is enough to tell them apart."""
    start = 0
    while start < len(section):
        end = start + _HEADER.size + int.from_bytes(section[start + 4 : start + 12], "little")
        if end > len(section) or not section.startswith((MODULE, LINK_INFO), start):
            raise _damage()
        yield section[start:end]
        start = end


def records(file: Elf, kind: bytes) -> list[bytes]:
    return [record for record in split(file.section(SECTION)) if record.startswith(kind)]


def unpack(record: bytes) -> bytes:
    try:
        return zlib.decompress(record[_HEADER.size :])
    except zlib.error:
        raise _damage() from None


def note(record: bytes) -> bytes:
    try:
        stream = zlib.decompressobj()
        stream.decompress(record[_HEADER.size :])
        return zlib.decompress(stream.unused_data) if stream.unused_data else b""
    except zlib.error:
        raise _damage() from None


def fingerprint(file: Elf) -> int:
    return zlib.crc32(file.section(SECTION))


def _damage() -> InputError:
    return InputError(f"an object's {SECTION} section is damaged, or from another LeoFuzz")
