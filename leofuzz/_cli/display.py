"""What a running campaign shows: a live table on a terminal, plain lines anywhere else."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from leofuzz._campaign.status import Status, TargetState, TargetStatus
from leofuzz._cli import tables
from leofuzz._cli.terminal import PlainListener, printable, say

_LINE_INTERVAL_S = 10
_BAR_CELLS = 10
_SPARE_ROWS = 6
# In the order in which rows keep their place on a short screen.
_STYLES = {
    TargetState.PENDING: "",
    TargetState.REACHED: "yellow",
    TargetState.TRIGGERED: "bold red",
    TargetState.UNREACHABLE: "dim",
    TargetState.UNRESOLVED: "dim",
}


class PlainDisplay(PlainListener):
    def __init__(self) -> None:
        self._due_s: float | None = None

    def show(self, status: Status) -> None:
        if self._due_s is not None and status.elapsed_s >= self._due_s and not status.stop_reason:
            say(tables.headline(status))
            self._due_s = None
        self._due_s = self._due_s or status.elapsed_s + _LINE_INTERVAL_S


def _cells(target: TargetStatus) -> list[Text]:
    name, state, steps, time, detail = map(printable, tables.target_row(target))
    filled = int(_BAR_CELLS * target.sequence_coverage)
    bar = f"{'#' * filled}{'-' * (_BAR_CELLS - filled)} {steps}" if steps else ""
    return [Text(name), Text(state, _STYLES[target.state]), Text(bar), Text(time), Text(detail)]


class LiveDisplay(PlainDisplay):
    def __init__(self, live: Live) -> None:
        super().__init__()
        self._live = live

    def note(self, message: str) -> None:
        self._live.console.print(Text(printable(message)))

    def warn(self, message: str) -> None:
        self._live.console.print(Text(printable(f"warning: {message}"), "yellow"))

    def show(self, status: Status) -> None:
        room = max(self._live.console.height - _SPARE_ROWS, 1)
        targets = list(status.targets)
        if len(targets) > room:
            targets.sort(key=lambda target: list(_STYLES).index(target.state))
        table = Table(*tables.TARGET_HEADINGS, box=None, pad_edge=False)
        for column in table.columns[1:-1]:
            column.no_wrap = True
        for target in targets[:room]:
            cells = _cells(target)
            for cell in cells:
                cell.no_wrap = True
            table.add_row(*cells)
        lines = [tables.headline(status), tables.search_line(status)]
        if len(targets) > room:
            lines[1] += f"; {len(targets) - room} more targets in `leofuzz status`"
        self._live.update(Group(Text(), *map(Text, lines), table), refresh=True)


@contextmanager
def campaign_display() -> Iterator[PlainDisplay]:
    if not sys.stdout.isatty() or os.environ.get("TERM", "dumb") == "dumb":
        yield PlainDisplay()
        return
    with Live(console=Console(), auto_refresh=False, transient=True) as live:
        yield LiveDisplay(live)
