"""A job on the terminal: while it runs, and its verdicts."""

import shlex
from contextlib import AbstractContextManager

from leofuzz import api
from leofuzz._campaign.status import Status
from leofuzz._cli.display import PlainDisplay
from leofuzz._cli.terminal import columns
from leofuzz._report import sarif, summary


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


def result_text(result: api.Result) -> str:
    rows = [[v.outcome, v.subject, str(v.input or ""), v.detail] for v in result.verdicts]
    table = [columns([["verdict", "of", "input", "detail"], *rows]), ""] if rows else []
    names = (summary.NAME, sarif.NAME) if result.job == "verify" else (summary.NAME,)
    written = " and ".join(str(result.out / name) for name in names)
    more = f"Wrote {written}. For the evidence: leofuzz report {shlex.quote(str(result.out))}"
    return "\n".join([*table, *result.notes, more, result.headline])
