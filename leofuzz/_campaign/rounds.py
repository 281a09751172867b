"""The scheduler's state for each seed, packed so that a large queue's can be stored each second."""

import base64
import zlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

_COUNT = np.dtype("<u4")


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
    bits = np.bincount(np.fromiter(ids, np.int64, len(ids)), minlength=1)
    return np.packbits(bits, bitorder="little").tobytes().hex()


def unpack_ids(packed: str) -> set[int]:
    bits = np.unpackbits(np.frombuffer(bytes.fromhex(packed), np.uint8), bitorder="little")
    return set(np.flatnonzero(bits).tolist())


def pack_counts(counts: Mapping[int, int]) -> str:
    ids, values = (np.fromiter(each, np.int64, len(counts)) for each in (counts, counts.values()))
    row = np.bincount(ids, values).astype(_COUNT)
    return base64.b64encode(zlib.compress(row.tobytes(), 1)).decode()


def unpack_counts(packed: str) -> dict[int, int]:
    try:
        row = np.frombuffer(zlib.decompress(base64.b64decode(packed)), _COUNT)
    except zlib.error as error:
        raise ValueError(error) from None
    return {seed: count for seed, count in enumerate(row.tolist()) if count}
