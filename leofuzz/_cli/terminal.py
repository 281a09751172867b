"""Printing. Text from programs, paths and files stays text: the terminal gets no escapes,
and a CI service no commands."""

import errno
import os
import re
import sys
from pathlib import Path
from typing import TextIO

from leofuzz._text import printable


def without_commands(text: str) -> str:
    """GitHub takes `::` at a line's start for one, and `##[` anywhere. JSON keeps its meaning."""
    return re.sub(r"#(?=#(?:vso)?\[)", r"\\u0023", re.sub(r"(?m)^(\s*)::", r"\1\\::", text))


def say(text: str, stream: TextIO | None = None) -> None:
    print_line(without_commands(printable(text)), stream)


def print_line(text: str, stream: TextIO | None = None) -> None:
    """A reader that has gone, such as `head` or a closed terminal, does not stop the work."""
    stream = stream or sys.stdout
    encoding = stream.encoding or "ascii"
    try:
        print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream)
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
