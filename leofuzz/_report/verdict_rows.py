"""A job's verdicts as the terminal, the summary and the page show them: failures first."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from leofuzz._jobs.results import Outcome, Result, Verdict
from leofuzz._report.rows import Row, grouped, shared
from leofuzz._report.words import clipped, listed
from leofuzz._text import printable

_FAULTS = (
    Outcome.NEW_CRASH,
    Outcome.UNDECIDED,
    Outcome.NOT_FIXED,
    Outcome.PARTLY_FIXED,
    Outcome.CONFIRMED,
)
_MISSES = (Outcome.SAME_LINE, Outcome.REACHED_ONLY)
_UNTESTED = (Outcome.NOT_REACHED, Outcome.UNREACHABLE, Outcome.NOT_CHECKABLE)
_PASSES = (Outcome.OLD_CRASH, Outcome.FIXED, Outcome.REGRESSION_TEST, Outcome.REACHED)
_RANKS = {each: at for at, each in enumerate((*_FAULTS, *_MISSES, *_UNTESTED, *_PASSES))}
_MOST_REMARKS = 5
_LONGEST_REMARK = 160
_MOST_EXHIBIT_LINES = 60
_LONGEST_EXHIBIT_LINE = 240


@dataclass(frozen=True)
class VerdictRow(Row):
    members: tuple[Verdict, ...]
    example: Verdict  # whose input is shown


def _rank(outcome: Outcome, job: str) -> int:
    """Outcomes without a rank, such as "no code", come after all but a reproduced crash."""
    if job == "ci" and outcome is Outcome.NOT_IN_PROGRAM:  # no harness has the file
        return _RANKS[Outcome.UNREACHABLE]
    return _RANKS.get(outcome, len(_RANKS) + (outcome is Outcome.SAME_CRASH))


def _is_failure(outcome: Outcome, job: str) -> bool:
    return outcome is not Outcome.SAME_CRASH if job == "repro" else outcome in _FAULTS


def _remark(verdict: Verdict) -> str:
    return verdict.detail.removeprefix(verdict.cause).lstrip(";,: ")


def _detail(members: Sequence[Verdict]) -> str:
    """The cause, and the members' own remarks: all of a few, or else those about findings."""
    if len({member.detail for member in members}) == 1:
        return members[0].detail or members[0].cause
    cause = shared(members[0].cause)
    alike = grouped(filter(_remark, members), _remark)
    if len(alike) > _MOST_REMARKS:
        alike = grouped((m for m in members if m.finding is not None and _remark(m)), _remark)
    remarks = [
        f"{listed([member.subject for member in group])}: "
        + clipped(_remark(group[0]), _LONGEST_REMARK)
        for group in alike[:_MOST_REMARKS]
    ]
    if untold := sum(map(len, alike[_MOST_REMARKS:])):
        remarks.append(f"{untold:,} more with a finding")
    return "; ".join([cause, *remarks])


def _row(members: tuple[Verdict, ...], job: str) -> VerdictRow:
    outcome = members[0].outcome
    return VerdictRow(
        outcome,
        tuple(member.subject for member in members),
        _detail(members),
        _is_failure(outcome, job),
        any(member.finding is not None for member in members),
        members,
        min(members, key=lambda member: (member.input is None, member.finding is None)),
    )


def verdict_rows(result: Result) -> list[VerdictRow]:
    groups = grouped(result.verdicts, lambda v: (v.outcome, shared(v.cause)) if v.cause else None)
    rows = (_row(members, result.job) for members in groups)
    return sorted(
        rows,
        key=lambda row: (_rank(row.example.outcome, result.job), row.state, not row.has_finding),
    )


def exhibitors(rows: Iterable[VerdictRow]) -> list[Verdict]:
    return [member for row in rows for member in row.members if member.exhibit]


def exhibit_lines(verdict: Verdict) -> list[str]:
    """Safe to show, and of a bounded size."""
    lines = verdict.exhibit.rstrip("\n").expandtabs().split("\n")
    shown = [clipped(printable(x), _LONGEST_EXHIBIT_LINE) for x in lines[:_MOST_EXHIBIT_LINES]]
    return shown + [f"and {len(lines) - len(shown):,} more lines"] * (len(lines) > len(shown))
