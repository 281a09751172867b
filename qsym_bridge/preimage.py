"""Data for a checksum that must equal a constant, which z3 needs seconds for or never finds.

In a weighted sum or a CRC, each byte adds or xors in a part of its own. So random choices for one
half of the bytes can be matched with those for the other: 2^17 of each give a 32-bit value 4 times.
"""

from collections.abc import Callable, Sequence

import numpy as np

from qsym_bridge.evaluation import Values

Checksum = Callable[[Values], Values]  # from a row for each byte and a column for each input

_CHOICES = 1 << 17
_ROUNDS = 4
_PROBES = 16  # of whether the parts are independent
_MOST_MATCHES = 256
_JOINS = ((np.add, np.subtract), (np.bitwise_xor, np.bitwise_xor))


def _looked_up(parts: Values, choices: Values) -> Values:
    return np.take_along_axis(parts, choices.astype(np.intp), 1)


def preimages(checksum: Checksum, present: Sequence[int], wanted: int) -> Values:
    """Columns of bytes with that checksum; none if it is not made of independent parts."""
    chance, count = np.random.default_rng(0), len(present)
    start = np.array(present, np.uint64)[:, None]
    singles = np.repeat(start, count * 256, axis=1)
    for at in range(count):
        singles[at, at * 256 : (at + 1) * 256] = np.arange(256)
    probes = chance.integers(256, size=(count, _PROBES), dtype=np.uint64)
    sums = checksum(np.hstack([start, probes, singles]))
    base, probed, single_sums = np.split(sums, [1, 1 + _PROBES])
    mask = np.uint64((1 << (int(sums.max()) | wanted).bit_length()) - 1)
    for join, undo in _JOINS:
        parts = undo(single_sums, base).reshape(count, 256)
        if (join(join.reduce(_looked_up(parts, probes)), base) & mask != probed).any():
            continue
        goal = undo(np.array([wanted], np.uint64), base)
        evens, odds = slice(0, None, 2), slice(1, None, 2)
        for _ in range(_ROUNDS):
            choices = chance.integers(256, size=(count, _CHOICES), dtype=np.uint64)
            chosen = _looked_up(parts, choices)
            made, missing = join.reduce(chosen[evens]), undo(goal, join.reduce(chosen[odds]))
            _, first, second = np.intersect1d(made & mask, missing & mask, return_indices=True)
            if len(first):
                matches = choices[:, first[:_MOST_MATCHES]]
                matches[odds] = choices[odds][:, second[:_MOST_MATCHES]]
                return matches
    return start[:, :0]
