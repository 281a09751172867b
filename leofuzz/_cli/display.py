"""What a running command shows: a live picture on a terminal, plain lines anywhere else."""

import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager

from rich.console import Console
from rich.live import Live
from rich.text import Text

from leofuzz._cli import tables
from leofuzz._cli.repeats import Repeats
from leofuzz._cli.screen import picture
from leofuzz._cli.tasks import TaskRows, told_in_lines
from leofuzz._cli.terminal import say
from leofuzz._output.status import Status
from leofuzz._text import printable

_LINE_INTERVAL_S = 10


def _is_terminal() -> bool:
    return sys.stdout.isatty() and os.environ.get("TERM", "dumb") != "dumb"


class PlainListener:
    def note(self, message: str) -> None:
        say(message)

    def warn(self, message: str) -> None:
        say(f"warning: {message}", sys.stderr)

    def busy(self, task: str) -> AbstractContextManager[None]:
        return told_in_lines(task, self.note)


class TerminalListener(PlainListener):
    def __init__(self) -> None:
        self._rows = TaskRows()

    def busy(self, task: str) -> AbstractContextManager[None]:
        return self._rows.showing(printable(task))


def build_listener() -> PlainListener:
    return TerminalListener() if _is_terminal() else PlainListener()


class PlainDisplay(PlainListener):
    def __init__(self) -> None:
        self._due_s: float | None = None
        self._repeats = Repeats()

    def note(self, message: str) -> None:
        self._repeats.pass_on(message, self._note)

    def warn(self, message: str) -> None:
        self._repeats.pass_on(message, self._warn)

    def _note(self, message: str) -> None:
        super().note(message)

    def _warn(self, message: str) -> None:
        super().warn(message)

    def _is_due(self, status: Status) -> bool:
        is_due = self._due_s is not None and status.elapsed_s >= self._due_s
        if is_due or self._due_s is None:
            self._due_s = status.elapsed_s + _LINE_INTERVAL_S
        return is_due and not status.stop_reason

    def show(self, status: Status) -> None:
        if self._is_due(status):
            self._repeats.release()
            say(f"{tables.pace(status)}: {tables.tally(status)}")

    def close(self) -> None:
        self._repeats.release()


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
def campaign_display() -> Iterator[PlainDisplay]:
    if not _is_terminal():
        with closing(PlainDisplay()) as plain:
            yield plain
        return
    with (
        Live(console=Console(), auto_refresh=False, transient=True) as live,
        closing(LiveDisplay(live)) as display,
    ):
        yield display
