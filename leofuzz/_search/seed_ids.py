"""Names for seeds that hold across workers, whose queues each have their own order."""

import hashlib
from collections.abc import Iterable


def name_of(data: bytes) -> bytes:
    return hashlib.blake2b(data, digest_size=12).digest()


class SeedIds:
    """A seed keeps the name that it joined the queue with, also once it is trimmed."""

    def __init__(self) -> None:
        self.names: list[bytes] = []  # by id
        self.parents: list[bytes | None] = []
        self.users: set[int] = set()
        self._ids: dict[bytes, int] = {}

    def __contains__(self, data: bytes) -> bool:
        return name_of(data) in self._ids

    def add(self, name: bytes, parent: int | None, *, is_users: bool) -> None:
        """Seeds come in the order of their ids."""
        if is_users:
            self.users.add(len(self.names))
        self.parents.append(self.name(parent))
        self.names.append(name)
        self._ids.setdefault(self.names[-1], len(self.names) - 1)

    def name(self, seed: int | None) -> bytes | None:
        return None if seed is None else self.names[seed]

    def find(self, name: bytes | None) -> int | None:
        return None if name is None else self._ids.get(name)

    def find_all(self, names: Iterable[bytes]) -> list[int]:
        return [self._ids[name] for name in names if name in self._ids]
