"""Tells of long work while it lasts, in plain lines."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_FIRST_LINE_S = 3
_LINE_INTERVAL_S = 20


@contextmanager
def told_in_lines(task: str, tell: Callable[[str], None]) -> Iterator[None]:
    """A short task says nothing."""
    started_s, done = time.monotonic(), threading.Event()

    def watch() -> None:
        wait_s = _FIRST_LINE_S
        while not done.wait(wait_s):
            tell(f"{task} ({time.monotonic() - started_s:.0f} s so far)")
            wait_s = _LINE_INTERVAL_S

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
