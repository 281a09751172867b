"""Keeps a campaign and its program on one core.

They take turns, so a second core adds only the cost of waking it: on a virtual machine, a small
program ran at half the speed without this.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from leofuzz._errors import InputError
from leofuzz._locks import locked

_CORE_FOLDERS = Path("/sys/devices/system/cpu")


def _pinned_cores() -> set[int]:
    """Those that other programs, such as afl-fuzz, have made their own."""
    cores: set[int] = set()
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            allowed = os.sched_getaffinity(int(process.name))
            if len(allowed) == 1 and (process / "cmdline").read_bytes():  # not the kernel's
                cores |= allowed
    return cores


@contextmanager
def on_a_free_core() -> Iterator[None]:
    """Where there is none, the kernel goes on choosing."""
    allowed = os.sched_getaffinity(0)
    with ExitStack() as stack:
        for core in sorted(allowed - _pinned_cores(), reverse=True):
            with suppress(InputError, OSError):
                # Campaigns that start together tell each other through a lock on the core's folder.
                stack.enter_context(locked(_CORE_FOLDERS / f"cpu{core}", refusal="-"))
                os.sched_setaffinity(0, {core})
                stack.callback(os.sched_setaffinity, 0, allowed)
                break
        yield
