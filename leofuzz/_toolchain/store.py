"""What LLVM's tools have made of users' programs, kept for later jobs under a digest of the inputs.

An entry is one file: a checksum, and then the content. It is renamed into place and read whole, so
jobs need no lock, and nothing outside depends on it once it has been read. The store only saves
time: whatever goes wrong with it, the content is made again.
"""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from leofuzz._errors import InputError
from leofuzz._toolchain.places import cache_folder

LIMIT_VARIABLE = "LEOFUZZ_STORE_MB"
_DEFAULT_LIMIT_MB = 2048
_LEAST_FREE_BYTES = 512 << 20  # left for the job itself; a guess
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def _checksum(name: str, content: bytes) -> bytes:
    return hashlib.sha256(name.encode() + content).digest()


@dataclass
class Store:
    folder: Path
    limit_bytes: int
    has_grown: bool = False

    def fetch(self, inputs: object, make: Callable[[], bytes]) -> bytes:
        """`inputs` are plain values, and must cover all that `make` depends on."""
        if not self.limit_bytes:  # it is off for this job, and other jobs' entries stay
            return make()
        name = hashlib.sha256(ascii(inputs).encode()).hexdigest()
        if (content := self._read(name)) is None:
            self._write(name, content := make())
        return content

    def _read(self, name: str) -> bytes | None:
        try:
            entry = (self.folder / name).read_bytes()
        except OSError:
            return None
        with suppress(OSError):
            os.utime(self.folder / name)
        checksum, content = entry[:_CHECKSUM_BYTES], entry[_CHECKSUM_BYTES:]
        return content if checksum == _checksum(name, content) else None

    def _write(self, name: str, content: bytes) -> None:
        self.has_grown = True
        if _CHECKSUM_BYTES + len(content) > self.limit_bytes:
            return
        with suppress(OSError):
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if shutil.disk_usage(self.folder).free < _LEAST_FREE_BYTES + len(content):
                return
            with tempfile.NamedTemporaryFile(dir=self.folder, prefix="draft-") as draft:
                draft.write(_checksum(name, content) + content)
                draft.flush()
                Path(draft.name).replace(self.folder / name)

    def entries(self) -> list[tuple[Path, os.stat_result]]:
        """The last used comes first. A draft that a kill has left counts as one."""
        found = []
        with suppress(OSError):
            for path in self.folder.iterdir():
                with suppress(FileNotFoundError):
                    found.append((path, path.lstat()))
        return sorted(found, key=lambda entry: -entry[1].st_mtime_ns)

    def evict(self) -> None:
        room = self.limit_bytes
        for path, facts in self.entries():
            if (room := room - facts.st_size) < 0:
                with suppress(OSError):
                    path.unlink()

    def describe(self) -> str:
        used = sum(facts.st_size for _, facts in self.entries())
        return f"{self.folder}, {used >> 20:,} of {self.limit_bytes >> 20:,} MiB used"


@contextmanager
def open_store() -> Iterator[Store]:
    """If it has grown, it is brought back within its limit at the end."""
    limit = os.environ.get(LIMIT_VARIABLE, "").strip() or str(_DEFAULT_LIMIT_MB)
    if not limit.isdecimal():
        raise InputError(
            f"{LIMIT_VARIABLE} is {limit}, which is no whole number of MiB. Set it to one, such as "
            f"{_DEFAULT_LIMIT_MB}, or to 0 to do without the store."
        )
    store = Store(cache_folder() / "store", int(limit) << 20)
    try:
        yield store
    finally:
        if store.has_grown:
            store.evict()
