"""What a running command shows on a terminal: ticking rows for long work, and a live picture."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager

from rich.console import Console
from rich.live import Live
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.text import Text

from leofuzz._cli.plain import PlainDisplay, PlainListener
from leofuzz._cli.screen import picture
from leofuzz._output.status import Status
from leofuzz._text import printable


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


class TerminalListener(PlainListener):
    def __init__(self) -> None:
        self._rows = TaskRows()

    def busy(self, task: str) -> AbstractContextManager[None]:
        return self._rows.showing(printable(task))


class LiveDisplay(PlainDisplay):
    """Notes scroll by above the picture. They wait for its next drawing, which costs much more."""

    def __init__(self, live: Live) -> None:
        super().__init__()
        self._live = live
        self._notes: list[Text] = []
        self._is_drawn = False

    def _note(self, message: str) -> None:
        self._tell(Text(printable(message)))

    def _warn(self, message: str) -> None:
        self._tell(Text(printable(f"warning: {message}"), "yellow"))

    def _tell(self, text: Text) -> None:
        self._notes.append(text)
        if not self._is_drawn:
            self._flush()

    def _flush(self) -> None:
        notes, self._notes = self._notes, []
        if notes:
            self._live.console.print(Text("\n").join(notes), soft_wrap=True)

    def show(self, status: Status) -> None:
        self._is_drawn = True
        if self._is_due(status):
            self._repeats.release()
        self._flush()
        self._live.update(picture(status, *self._live.console.size), refresh=True)

    def close(self) -> None:
        super().close()
        self._flush()


@contextmanager
def live_display() -> Iterator[PlainDisplay]:
    with (
        Live(console=Console(), auto_refresh=False, transient=True) as live,
        closing(LiveDisplay(live)) as display,
    ):
        yield display
