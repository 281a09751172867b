"""Finds zlib and gzip streams in an input, and makes their stored forms."""

import re
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

LONGEST_CONTENT = 60_000  # one stored block holds 65,535 bytes, and mutants need room to grow
_MOST_HEADERS = 4096  # that are tried in one input; a guess
_ZLIB_HEADERS = (
    bytes((method, flags))
    for method in range(0x08, 0x80, 0x10)
    for flags in range(256)
    if (method * 256 + flags) % 31 == 0 and not flags & 0x20  # no preset dictionary
)
_GZIP_MAGIC = b"\x1f\x8b\x08"
_HEADER = re.compile(b"(?=%s)" % b"|".join(map(re.escape, (_GZIP_MAGIC, *_ZLIB_HEADERS))))
_EITHER_WRAPPER = zlib.MAX_WBITS | 32
_GZIP_CRC, _GZIP_EXTRA, _GZIP_NAME, _GZIP_COMMENT = 2, 4, 8, 16  # flags, as in RFC 1952


@dataclass(frozen=True)
class Stream:
    """Its blocks, without the header and the trailer."""

    start: int
    end: int
    stored: bytes


def _gzip_blocks_start(data: bytes, start: int) -> int:
    flags, at = data[start + 3], start + 10
    if flags & _GZIP_EXTRA:
        at += 2 + int.from_bytes(data[at : at + 2], "little")
    for text in (_GZIP_NAME, _GZIP_COMMENT):
        at = data.index(0, at) + 1 if flags & text else at
    return at + 2 * bool(flags & _GZIP_CRC)


def _stream_at(data: bytes, start: int) -> Stream | None:
    inflater = zlib.decompressobj(_EITHER_WRAPPER)
    try:
        content = inflater.decompress(memoryview(data)[start:], LONGEST_CONTENT + 1)
    except zlib.error:
        return None
    if not inflater.eof or len(content) > LONGEST_CONTENT:
        return None
    end = len(data) - len(inflater.unused_data)
    stored = struct.pack("<BHH", 1, len(content), len(content) ^ 0xFFFF) + content
    if data.startswith(_GZIP_MAGIC, start):
        return Stream(_gzip_blocks_start(data, start), end - 8, stored)
    return Stream(start + 2, end - 4, stored)


def compressed_streams(data: bytes) -> Iterator[Stream]:
    """Those that are whole, with the right checksum, and not yet in their stored form."""
    for header in islice(_HEADER.finditer(data), _MOST_HEADERS):
        stream = _stream_at(data, header.start())
        if stream and data[stream.start : stream.end] != stream.stored:
            yield stream
