"""System calls that Python has only if it was built against a recent C library.

The Pythons of conda and uv are built against an old one, so they lack these on any kernel.
"""

import ctypes
import os

_MEMFD_CREATE, _PIDFD_SEND_SIGNAL, _PIDFD_OPEN = 319, 424, 434
_MFD_CLOEXEC = 1

_libc = ctypes.CDLL(None, use_errno=True)


def _call(*words: int | bytes) -> int:
    result: int = _libc.syscall(*(ctypes.c_long(w) if isinstance(w, int) else w for w in words))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def memfd_create(name: str) -> int:
    return _call(_MEMFD_CREATE, name.encode(), _MFD_CLOEXEC)


def pidfd_open(pid: int) -> int:
    return _call(_PIDFD_OPEN, pid, 0)


def pidfd_send_signal(handle: int, number: int) -> None:
    _call(_PIDFD_SEND_SIGNAL, handle, number, 0, 0)
