"""A private folder for the program to run in, in memory where possible."""

import itertools
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from leofuzz._errors import InputError
from leofuzz._files import locked

IN_MEMORY = Path("/dev/shm")


def emptied(folder: Path) -> Path:
    """Makes the folder, or removes all that is in it, whatever modes the program gave that."""
    folder.mkdir(exist_ok=True)
    folder.chmod(0o700)
    for path in folder.iterdir():
        if path.is_dir() and not path.is_symlink():
            with suppress(OSError, RecursionError):
                emptied(path)
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)
    return folder


def _is_ours(folder: Path) -> bool:
    status = folder.lstat()
    return (
        stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid() and not status.st_mode & 0o77
    )


@contextmanager
def scratch_space() -> Iterator[Path]:
    """Takes the first free one of a numbered series.

    The program sees the path, so a random name would make campaigns unrepeatable. And what a killed
    campaign left behind is cleared by the next.
    """
    base = IN_MEMORY if os.access(IN_MEMORY, os.W_OK) else Path(tempfile.gettempdir())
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
