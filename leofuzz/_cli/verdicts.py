"""A job on the terminal: while it runs, and its verdicts."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager

from leofuzz import api
from leofuzz._cli.plain import PlainDisplay
from leofuzz._cli.terminal import columns
from leofuzz._output.joint_folder import PROGRAMS_FOLDER
from leofuzz._output.status import Status
from leofuzz._report import sarif, summary
from leofuzz._report.rows import shortened
from leofuzz._report.verdict_rows import VerdictRow, exhibit_lines, exhibitors, verdict_rows
from leofuzz._report.words import counted
from leofuzz._text import printable

_MOST_ROWS = 30
_MOST_FAILURE_ROWS = 60
_MOST_EXHIBITS = 3


class JobListener(api.Listener):
    def __init__(self, display: PlainDisplay) -> None:
        self._display = display

    def note(self, message: str) -> None:
        self._display.note(message)

    def warn(self, message: str) -> None:
        self._display.warn(message)

    def _busy(self, task: str) -> AbstractContextManager[None]:
        return self._display.busy(task)

    def _show(self, status: Status) -> None:
        self._display.show(status)


def _table(rows: Sequence[VerdictRow]) -> Iterator[str]:
    shown, rest = shortened(rows, _MOST_ROWS, _MOST_FAILURE_ROWS)
    cells = [[row.state, row.name, str(row.example.input or ""), row.detail] for row in shown]
    yield columns([["verdict", "of", "input", "detail"], *cells])
    if rest:
        yield f"{rest}; `leofuzz report` has every verdict"
    yield ""


def _exhibits(rows: Sequence[VerdictRow]) -> Iterator[str]:
    """Indented, so that none of their lines passes for a row."""
    verdicts = exhibitors(rows)
    for verdict in verdicts[:_MOST_EXHIBITS]:
        yield f"For {printable(verdict.subject, keep='')}:"
        yield from (f"  {line}" for line in exhibit_lines(verdict))
        yield ""
    if rest := verdicts[_MOST_EXHIBITS:]:
        yield f"`leofuzz report` has the like for {counted(len(rest), 'more verdict')}."
        yield ""


def result_text(result: api.Result) -> str:
    rows = verdict_rows(result)
    table = [*_table(rows), *_exhibits(rows)] if rows else []
    names = (summary.NAME, sarif.NAME) if result.job in ("verify", "ci") else (summary.NAME,)
    written = " and ".join(str(result.out / name) for name in names)
    more = f"Wrote {written}. For the evidence: leofuzz report {shlex.quote(str(result.out))}"
    if misses := summary.misses(result):
        program = next(each.program for each in result.verdicts if each.subject in misses)
        out = result.out / PROGRAMS_FOLDER / program if program else result.out
        more += f"\nFor why a line was missed: leofuzz explain {shlex.quote(str(out))}"
    return "\n".join([*table, *result.notes, more, result.headline])
