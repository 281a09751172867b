"""Shows long work while it lasts: a ticking row on a terminal, plain lines anywhere else."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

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


class TaskRows:
    """The rows are there only while a task is, and lines printed meanwhile go above them."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        text = TextColumn("{task.description}", markup=False)
        self._rows = Progress(SpinnerColumn("line"), text, TimeElapsedColumn(), transient=True)

    @contextmanager
    def showing(self, task: str) -> Iterator[None]:
        with self._lock:
            row = self._rows.add_task(task, total=None)
            self._rows.start()
        try:
            yield
        finally:
            with self._lock:
                self._rows.remove_task(row)
                if not self._rows.tasks:
                    self._rows.stop()
