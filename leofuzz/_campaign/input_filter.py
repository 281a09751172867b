"""Keeps values from the environment out of the inputs that are stored.

The search sees decoys for the secrets. This is for the other values, and for secrets that the
program needs.
"""

import mmap
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from leofuzz._program.secret_values import secrets

# The shortest part of a value that counts. A guess: shorter ones are in inputs by chance.
_SECRET_BYTES, _OTHER_BYTES = 6, 8
_KEY_BYTES, _KEY_BITS = 4, 20


def holds(executable: Path, text: bytes) -> bool:
    with executable.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as image:
        return image.find(text) >= 0


def _parts(value: bytes, size: int) -> Iterator[bytes]:
    return (value[at : at + size] for at in range(len(value) - size + 1))


def _telling_parts() -> dict[bytes, str]:
    """In lower case, each with its variable. Mutation makes numbers and repeats by itself."""
    others = {
        part: name
        for name, value in os.environ.items()
        for part in _parts(os.fsencode(value).lower(), _OTHER_BYTES)
        if part.islower() and len(set(part)) > _OTHER_BYTES // 2
    }
    return others | {
        part: name
        for name, value in secrets().items()
        for part in _parts(os.fsencode(value).lower(), _SECRET_BYTES)
        if len(set(part)) > _SECRET_BYTES // 2
    }


def _keys(data: bytes) -> NDArray[np.uint32]:
    """A hash of the bytes at each offset."""
    words = np.ndarray(max(len(data) - _KEY_BYTES + 1, 0), np.uint32, data, strides=(1,))
    keys: NDArray[np.uint32] = (words * np.uint32(2654435761)) >> np.uint32(32 - _KEY_BITS)
    return keys


class InputFilter:
    def __init__(
        self, executable: Path, tokens: Iterable[bytes], warn: Callable[[str], None]
    ) -> None:
        self._executable, self._warn = executable, warn
        self._parts = _telling_parts()
        self._is_key = np.zeros(1 << _KEY_BITS, bool)
        self._is_key[_keys(b"".join(p[:_KEY_BYTES] for p in self._parts))[::_KEY_BYTES]] = True
        self._is_constant: dict[bytes, bool] = {}
        self.allow(b"\0".join(tokens))

    def _spans(self, data: bytes) -> Iterator[slice]:
        lower = data.lower()
        for start in np.flatnonzero(self._is_key[_keys(lower)]).tolist():
            spans = (slice(start, start + size) for size in (_SECRET_BYTES, _OTHER_BYTES))
            yield from (span for span in spans if lower[span] in self._parts)

    def allow(self, data: bytes) -> None:
        """What is in the user's own files has not come from the environment."""
        for span in self._spans(data):
            self._parts.pop(data[span].lower())

    def _is_the_programs(self, text: bytes) -> bool:
        if text not in self._is_constant:
            spellings = {text, text.lower(), text.upper()}
            self._is_constant[text] = any(holds(self._executable, each) for each in spellings)
        return self._is_constant[text]

    def filtered(self, data: bytes) -> bytes:
        kept = bytearray(data)
        for span in self._spans(data):
            if not self._is_the_programs(text := data[span]):
                kept[span] = b"*" * len(text)
                name = self._parts[text.lower()]
                self._warn(
                    f"inputs that hold the value of {name} are stored with * in its place, so "
                    "they may not replay. If it is no secret, put it in a dictionary (-x)."
                )
        return bytes(kept)
