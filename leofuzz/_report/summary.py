"""OUT/summary.md: the verdicts, for a CI job's page or a review."""

import re
from collections.abc import Iterator, Sequence

from leofuzz._explain.records import Explanation
from leofuzz._jobs.results import STOPPED_EARLY, Outcome, Result
from leofuzz._report.explanations import alike, group_line, line_of
from leofuzz._report.rows import shortened
from leofuzz._report.verdict_rows import VerdictRow, exhibit_lines, exhibitors, verdict_rows
from leofuzz._report.words import clipped, counted, listed
from leofuzz._text import printable

NAME = "summary.md"
_MOST_ROWS = 200  # with cells this long, it fits the 1 MiB that GitHub allows a step
_LONGEST_CELL = 1000
_MOST_EXHIBITS = 10
_MOST_EXPLAINED = 20


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def _span(text: str, *, is_cell: bool = False) -> str:
    """In a code span, nothing is markup, a link or a mention."""
    text = clipped(printable(text, keep=""), _LONGEST_CELL)
    if is_cell:
        text = text.replace("\\|", "\\ |").replace("|", "\\|")
    fence = _fence(text, 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`" * bool(text)


def _code(text: str) -> str:
    return _span(text, is_cell=True)


def _row(row: VerdictRow, result: Result) -> str:
    path = row.example.input
    evidence = path.relative_to(result.out).as_posix() if path else ""
    cells = (row.state, *map(_code, (row.name, row.detail, evidence)))
    return f"| {' | '.join(cells)} |"


def _table(rows: Sequence[VerdictRow], result: Result) -> Iterator[str]:
    shown, rest = shortened(rows, _MOST_ROWS)
    yield from ("| verdict | of | detail | input |", "|---|---|---|---|")
    yield from (*(_row(row, result) for row in shown), "")
    if rest:
        yield from (f"{rest}; `leofuzz report` has every verdict.", "")


def _exhibits(rows: Sequence[VerdictRow]) -> Iterator[str]:
    verdicts = exhibitors(rows)
    for verdict in verdicts[:_MOST_EXHIBITS]:
        text = "\n".join(exhibit_lines(verdict))
        fence = _fence(text, 3)
        yield from (f"For {_code(verdict.subject)}:", "", fence, text, fence, "")
    if rest := verdicts[_MOST_EXHIBITS:]:
        yield from (f"`leofuzz report` has the like for {counted(len(rest), 'more verdict')}.", "")


def misses(result: Result) -> set[str]:
    """The subjects that are worth explaining. For a patch, a line that has run is no miss."""
    outcomes = {Outcome.NOT_REACHED, Outcome.REACHED_ONLY, Outcome.SAME_LINE}
    outcomes |= {Outcome.REACHED} if result.job in ("repro", "verify") else set()
    return {
        v.subject for v in result.verdicts if v.outcome in outcomes and v.cause != STOPPED_EARLY
    }


def _explanations(explanation: Explanation) -> Iterator[str]:
    groups = sorted(alike(explanation), key=lambda group: -len(group))
    for group in groups[:_MOST_EXPLAINED]:
        names, first = listed([each.target for each in group]), group[0]
        yield f"- {_span(names)}: {_span(line_of(first))} Next: {_span(first.advice)}"
    yield from (f"- {_span(group_line(each))}" for each in explanation.groups[:_MOST_EXPLAINED])
    if groups or explanation.groups:
        yield from ("", "`leofuzz explain` has more.", "")


def summary_text(result: Result, explanation: Explanation | None = None) -> str:
    lines = [f"## LeoFuzz {result.job}", "", f"**{result.headline}**", ""]
    if rows := verdict_rows(result):
        lines += [*_table(rows, result), *_exhibits(rows)]
    if explanation:
        lines += _explanations(explanation)
    for note in result.notes:
        lines += [note if re.fullmatch(r"[A-Za-z ,.:-]*", note) else _code(note), ""]
    return "\n".join(lines)
