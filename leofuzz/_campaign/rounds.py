"""The scheduler's state for each seed, packed so that a large queue's can be stored each second."""

import base64
import zlib
from array import array
from collections.abc import Collection, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Place:
    """In a queue."""

    cursor: int
    cycles: int


@dataclass(frozen=True)
class Rounds:
    coverage: Place
    directed: Place
    turns: str  # of each seed

    def __post_init__(self) -> None:
        unpack_counts(self.turns)  # so that damage shows when the record is read


def pack_ids(ids: Collection[int]) -> str:
    """In hex, a bit for each."""
    bits = bytearray(max(ids, default=0) // 8 + 1)
    for seed in ids:
        bits[seed >> 3] |= 1 << (seed & 7)
    return bits.hex()


def unpack_ids(packed: str) -> set[int]:
    octets = enumerate(bytes.fromhex(packed))
    return {8 * at + bit for at, octet in octets for bit in range(8) if octet >> bit & 1}


def pack_counts(counts: Mapping[int, int]) -> str:
    row = array("I", [0]) * (max(counts, default=-1) + 1)
    for seed, count in counts.items():
        row[seed] = count
    return base64.b64encode(zlib.compress(row, 1)).decode()


def unpack_counts(packed: str) -> dict[int, int]:
    try:
        row = array("I", zlib.decompress(base64.b64decode(packed)))
    except zlib.error as error:
        raise ValueError(error) from None
    return {seed: count for seed, count in enumerate(row) if count}
