"""Locks on folders. The kernel releases them when their process ends."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from leofuzz._errors import InputError


@contextmanager
def locked(folder: Path, *, shared: bool = False, refusal: str | None = None) -> Iterator[None]:
    """Locks a folder. If it is taken, raises InputError with `refusal`, or waits without one."""
    handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        try:
            fcntl.flock(handle, mode | (fcntl.LOCK_NB if refusal else 0))
        except BlockingIOError:
            raise InputError(refusal) from None
        yield
    finally:
        os.close(handle)


def is_locked(folder: Path) -> bool:
    with suppress(InputError), locked(folder, shared=True, refusal="locked"):
        return False
    return True
