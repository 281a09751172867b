"""Printing. Text from programs, paths and files stays text: the terminal gets no escapes."""

import errno
import os
import sys
from pathlib import Path
from typing import TextIO

from leofuzz._text import printable


def say(text: str, stream: TextIO | None = None) -> None:
    """A reader that has gone, such as `head` or a closed terminal, does not stop the work."""
    stream = stream or sys.stdout
    encoding = stream.encoding or "ascii"
    try:
        print(printable(text).encode(encoding, "backslashreplace").decode(encoding), file=stream)
        stream.flush()
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.EIO):
            raise
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())


def columns(rows: list[list[str]]) -> str:
    rows = [[printable(cell, keep="") for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
