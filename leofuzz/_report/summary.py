"""OUT/summary.md: the verdicts, for a CI job's page or a review."""

import re

from leofuzz._jobs.results import Outcome, Result, Verdict
from leofuzz._text import printable

NAME = "summary.md"
_MOST_ROWS = 200  # with cells this long, it fits the 1 MiB that GitHub allows a step
_LONGEST_CELL = 500


def _code(text: str) -> str:
    """In a code span, nothing is markup, a link or a mention."""
    text = printable(text[:_LONGEST_CELL], keep="").replace("\\|", "\\ |").replace("|", "\\|")
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`" * bool(text)


def _row(verdict: Verdict, result: Result) -> str:
    evidence = verdict.input.relative_to(result.out).as_posix() if verdict.input else ""
    cells = (verdict.outcome, *map(_code, (verdict.subject, verdict.detail, evidence)))
    return f"| {' | '.join(cells)} |"


def summary_text(result: Result) -> str:
    verdicts = sorted(result.verdicts, key=lambda each: list(Outcome).index(each.outcome))
    lines = [f"## LeoFuzz {result.job}", "", f"**{result.headline}**", ""]
    if verdicts:
        lines += ["| verdict | of | detail | input |", "|---|---|---|---|"]
        lines += [*(_row(verdict, result) for verdict in verdicts[:_MOST_ROWS]), ""]
    if len(verdicts) > _MOST_ROWS:
        lines += [f"`leofuzz report` has the other {len(verdicts) - _MOST_ROWS:,} rows.", ""]
    for note in result.notes:
        lines += [note if re.fullmatch(r"[A-Za-z ,.:-]*", note) else _code(note), ""]
    return "\n".join(lines)
