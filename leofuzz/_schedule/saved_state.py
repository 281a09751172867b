"""The scheduler's state for each seed, packed so that a large queue's can be stored each second."""

import base64
import zlib
from array import array
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Place:
    """In a queue."""

    cursor: int
    cycles: int


@dataclass(frozen=True)
class QueuePositions:
    coverage: Place
    directed: Place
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
