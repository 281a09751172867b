"""Sets of seeds, packed so that a large queue's can be stored each second."""

from collections.abc import Collection

import numpy as np


def pack_ids(ids: Collection[int]) -> str:
    """In hex, a bit for each."""
    seeds = np.fromiter(ids, np.intp, len(ids))
    bits = np.zeros(seeds.max(initial=0) + 1, bool)
    bits[seeds] = True
    return np.packbits(bits, bitorder="little").tobytes().hex()


def unpack_ids(packed: str) -> set[int]:
    octets = enumerate(bytes.fromhex(packed))
    return {8 * at + bit for at, octet in octets for bit in range(8) if octet >> bit & 1}
