"""A private folder for the program's input and all that it writes, in memory where possible."""

import errno
import itertools
import os
import shutil
import stat
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from leofuzz._errors import InputError
from leofuzz._locks import locked

IN_MEMORY = Path("/dev/shm")
# Room for a decoded picture or an unpacked archive. A guess, well over the 64 MB of a container.
LEAST_ROOM_MB = 512
_MOST_WAITS, _WAIT_S = 200, 0.05

Written = TypeVar("Written")


def emptied(folder: Path) -> Path:
    """Makes the folder, or removes all that is in it, whatever modes the program gave that."""
    folder.mkdir(exist_ok=True)
    folder.chmod(0o700)
    for path in folder.iterdir():
        if path.is_dir() and not path.is_symlink():
            _remove_tree(path)
        else:
            path.unlink(missing_ok=True)
    return folder


def _remove_tree(folder: Path) -> None:
    with suppress(RecursionError):
        shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():  # locked, or deeper than Python goes
        for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
            subprocess.run([*command, "--", folder], stderr=subprocess.DEVNULL, check=False)


def once_there_is_room(write: Callable[[], Written]) -> Written:
    """Another worker's program may have filled the file system, for as long as its run lasts."""
    for _ in range(_MOST_WAITS):
        try:
            return write()
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
        time.sleep(_WAIT_S)
    return write()


def _is_ours(folder: Path) -> bool:
    status = folder.lstat()
    return (
        stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid() and not status.st_mode & 0o77
    )


def _roomy_base() -> Path:
    def room(folder: Path) -> int:
        free = shutil.disk_usage(folder).free if os.access(folder, os.W_OK) else -1
        return min(free, LEAST_ROOM_MB << 20)

    if room(IN_MEMORY) == LEAST_ROOM_MB << 20:
        return IN_MEMORY
    with suppress(FileNotFoundError):  # a container's only writable folder may be /dev/shm
        return max(IN_MEMORY, Path(tempfile.gettempdir()), key=room)
    return IN_MEMORY


@contextmanager
def scratch_space(*, in_memory: bool = True) -> Iterator[Path]:
    """Takes the first free one of a numbered series.

    The program sees the path, so a random name would make campaigns unrepeatable. And what a killed
    campaign left behind is cleared by the next.
    """
    base = _roomy_base() if in_memory else Path(tempfile.gettempdir())
    with ExitStack() as stack:
        for number in itertools.count():
            folder = base / f"leofuzz-{os.getuid()}-{number:03}"
            with suppress(FileExistsError):
                folder.mkdir(mode=0o700)
            with suppress(InputError):
                if _is_ours(folder):
                    stack.enter_context(locked(folder, refusal="taken"))
                    break
        stack.callback(emptied, folder)
        yield emptied(folder)
