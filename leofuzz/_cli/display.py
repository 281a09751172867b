"""What a running command shows: a live picture on a terminal, plain lines anywhere else."""

import os
import sys
from contextlib import AbstractContextManager, closing

from leofuzz._cli.plain import PlainDisplay, PlainListener


def _is_terminal() -> bool:
    return sys.stdout.isatty() and os.environ.get("TERM", "dumb") != "dumb"


def build_listener() -> PlainListener:
    if not _is_terminal():
        return PlainListener()
    from leofuzz._cli.live import TerminalListener  # rich is slow to load

    return TerminalListener()


def campaign_display() -> AbstractContextManager[PlainDisplay]:
    if not _is_terminal():
        return closing(PlainDisplay())
    from leofuzz._cli.live import live_display

    return live_display()
