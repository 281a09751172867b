"""The scheduler's state for each seed, packed so that a large queue's can be stored each second."""

import base64
import zlib
from array import array
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class QueuePosition:
    cursor: int
    cycles: int


@dataclass(frozen=True)
class QueuePositions:
    coverage: QueuePosition
    directed: QueuePosition
    turns: str  # of each seed

    def __post_init__(self) -> None:
        unpack_counts(self.turns)  # so that damage shows when the record is read


def pack_counts(counts: Sequence[int]) -> str:
    return base64.b64encode(zlib.compress(array("I", counts), 1)).decode()


def unpack_counts(packed: str) -> Sequence[int]:
    try:
        return array("I", zlib.decompress(base64.b64decode(packed)))
    except zlib.error as error:
        raise ValueError(error) from None


def pack_ids(ids: Collection[int]) -> str:
    """In hex, a bit for each."""
    seeds = np.fromiter(ids, np.intp, len(ids))
    bits = np.zeros(seeds.max(initial=0) + 1, bool)
    bits[seeds] = True
    return np.packbits(bits, bitorder="little").tobytes().hex()


def unpack_ids(packed: str) -> set[int]:
    octets = enumerate(bytes.fromhex(packed))
    return {8 * at + bit for at, octet in octets for bit in range(8) if octet >> bit & 1}
