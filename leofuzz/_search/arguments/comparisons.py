"""A run's comparisons, asked what the program has made of an argument.

The question is put with a *mark*: an argument that no program knows. What that is compared with is
what the program would have accepted in its place.
"""

import re
from collections import defaultdict
from collections.abc import Collection
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from leofuzz._engine.engine import COMPARISON_BYTES

MARK = "^" * 24
NUMBER_MARK = 4243
_MARKED = re.compile(rb"(-*)\^+")
_BYTES, _CONSTANT, _ORDER, _DECLARES_OPTION = 1, 2, 4, 32  # of `enum lf_comparison_flags`
_OPERAND_BYTES = 32
# A `struct lf_comparison`, with each operand also as a number.
ENTRY = np.dtype(
    {
        "names": ["site", "block", "flags", "left_size", "left", "a", "right_size", "right", "b"],
        "formats": ["u4", "u4", "u1", *("u1", f"S{_OPERAND_BYTES}", "u8") * 2],
        "offsets": [0, 4, 12, 13, 14, 14, 46, 47, 47],
        "itemsize": COMPARISON_BYTES,
    }
)


class Arity(IntEnum):
    """As getopt's `has_arg`."""

    FLAG = 0
    VALUE = 1
    JOINED_VALUE = 2  # or none


def _text(operand: bytes) -> str:
    return operand.partition(b"\0")[0].decode("latin-1")


class Comparisons:
    def __init__(self, log: bytes) -> None:
        self._all = np.frombuffer(log, ENTRY)
        self._is_bytes = self._all["flags"] & _BYTES != 0

    def __len__(self) -> int:
        return len(self._all)

    @cached_property
    def path(self) -> int:
        """The same for two runs that have made the same comparisons, with the same outcomes."""
        return hash((self._all["site"].tobytes(), (self._all["a"] == self._all["b"]).tobytes()))

    @cached_property
    def declared(self) -> dict[str, Arity]:
        """To getopt and its kin."""
        entries = self._all[self._all["flags"] & _DECLARES_OPTION != 0]
        return {_text(left): Arity(min(b, 2)) for left, b in entries[["left", "b"]].tolist()}

    @cached_property
    def texts(self) -> list[tuple[int, bytes, bytes]]:
        """Each with its site."""
        return list(self._all[self._is_bytes][["site", "left", "right"]].tolist())

    def words_for_mark(self, dashes: int = 0) -> dict[int, list[tuple[str, str]]]:
        """By site, each with those of the mark's `dashes` that the program had skipped."""
        words = defaultdict(list)
        for site, left, right in self._with_mark:
            for ours, theirs in ((left, right), (right, left)):
                if (marked := _MARKED.fullmatch(ours)) and b"^" not in theirs:
                    words[site].append(("-" * (dashes - len(marked[1])), _text(theirs)))
        return dict(words)

    @cached_property
    def _with_mark(self) -> list[tuple[int, bytes, bytes]]:
        entries = self._all[self._is_bytes]
        has_mark = (np.char.find(entries["left"], b"^") >= 0) | (
            np.char.find(entries["right"], b"^") >= 0
        )
        return list(entries[has_mark][["site", "left", "right"]].tolist())

    def numbers_for(self, number: int, usual: "Comparisons") -> dict[int, list[int]]:
        """By site, what it is compared with. Sites that see it in the `usual` run are left out."""
        entries, known = self._having(number), set(usual._having(number)["site"].tolist())
        others = defaultdict(list)
        for site, a, b in entries[["site", "a", "b"]].tolist():
            if site not in known and a != b:
                others[site].append(a if b == number else b)
        return dict(others)

    def letters_for_mark(self, usual: "Comparisons") -> dict[int, list[str]]:
        """By site. The ends of a range, such as a to z, are none."""
        ranges = set(self._all["site"][self._all["flags"] & _ORDER != 0].tolist())
        return {
            site: [chr(n) for n in numbers if n < 128 and chr(n).isalnum()]
            for site, numbers in self.numbers_for(ord(MARK[0]), usual).items()
            if site not in ranges
        }

    def _having(self, number: int) -> NDArray[np.void]:
        is_variable = self._all["flags"] & _CONSTANT == 0
        has_it = (self._all["a"] == number) | (is_variable & (self._all["b"] == number))
        return np.compress(has_it & ~self._is_bytes, self._all)

    def sites_of_mark(self, usual: "Comparisons") -> set[int]:
        return {*self.words_for_mark(), *self.numbers_for(ord(MARK[0]), usual)}

    def last_at(self, blocks: Collection[int]) -> dict[int, tuple[int, int]]:
        """By site, the numbers that were last compared in these blocks."""
        entries = self._all[np.isin(self._all["block"], list(blocks)) & ~self._is_bytes]
        return {site: (a, b) for site, a, b in entries[["site", "a", "b"]].tolist()}
