"""Writes files so that neither a kill at any instant nor a full disk damages them."""

import errno
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from leofuzz._digests import digest_of

_RESERVE_NAME, _RESERVE_BYTES = ".reserve", 4 << 20  # a guess at a finding and a large record
_LONGEST_ROW_BYTES = 4096

_reserves: set[Path] = set()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a hidden path to write, and renames it to `path` if all goes well."""
    draft = path.with_name(f".draft-{os.getpid()}-{digest_of(path.name)}")
    try:
        yield draft
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def remove_drafts(folder: Path) -> None:
    """Clears what a killed writer left. The caller holds the folder's lock."""
    for draft in folder.glob(".draft-*"):
        draft.unlink()


def is_full(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT)


@contextmanager
def reserving(folder: Path) -> Iterator[Callable[[], bool]]:
    """Sets room aside for the writes that find the disk full. Yields whether one has taken it."""
    reserve = folder.absolute() / _RESERVE_NAME
    try:
        reserve.write_bytes(os.urandom(_RESERVE_BYTES))  # some file systems store no zeros
        _reserves.add(reserve)
        yield lambda: reserve not in _reserves
    finally:
        _reserves.discard(reserve)
        reserve.unlink(missing_ok=True)


def with_reserve(path: Path, write: Callable[[], None]) -> None:
    """Calls `write` again if it found the disk full, and there is a reserve for `path`."""
    try:
        write()
    except OSError as error:
        near = [each for each in _reserves if path.absolute().is_relative_to(each.parent)]
        if not is_full(error) or not near:
            raise
        _reserves.remove(near[0])
        near[0].unlink(missing_ok=True)
        write()


def make_folder(path: Path) -> None:
    with_reserve(path, lambda: path.mkdir(parents=True, exist_ok=True))


def write_file(path: Path, content: bytes | str) -> None:
    def write() -> None:
        with replacing(path) as draft:
            draft.write_bytes(os.fsencode(content))

    with_reserve(path, write)


def append_row(path: Path, header: str, row: str) -> None:
    """First drops a row that a kill or a full disk has cut short."""

    def write() -> None:
        with path.open("a+b") as file:
            start = file.seek(max(file.tell() - _LONGEST_ROW_BYTES, 0))
            whole = start + file.read().rfind(b"\n") + 1
            file.truncate(whole)
            file.write(f"{'' if whole else header}{row}\n".encode())

    with_reserve(path, write)
