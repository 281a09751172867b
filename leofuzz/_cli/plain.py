"""What a running command shows in a pipe or a file: plain lines."""

import sys
from contextlib import AbstractContextManager

from leofuzz._cli import tables
from leofuzz._cli.repeats import Repeats
from leofuzz._cli.tasks import told_in_lines
from leofuzz._cli.terminal import say
from leofuzz._output.status import Status

_LINE_INTERVAL_S = 10


class PlainListener:
    def note(self, message: str) -> None:
        say(message)

    def warn(self, message: str) -> None:
        say(f"warning: {message}", sys.stderr)

    def busy(self, task: str) -> AbstractContextManager[None]:
        return told_in_lines(task, self.note)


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
