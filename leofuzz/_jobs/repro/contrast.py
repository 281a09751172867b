"""How the nearest finding differs from a report."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from leofuzz._jobs.repro.reported import Reported, ReportedFrame
from leofuzz._static.names import plain
from leofuzz._triage.findings import Finding
from leofuzz._triage.matching import has_kind
from leofuzz._triage.symbolizer import Frame

_MOST_ROWS = 12


@dataclass(frozen=True)
class _Row:
    reported: ReportedFrame | None
    found: Frame | None

    @property
    def agrees(self) -> bool:
        return bool(self.reported and self.found and self.reported.is_at(self.found))


def _text(frame: Frame | None) -> str:
    return f"{plain(frame.function)} {frame.file.rpartition('/')[2]}:{frame.line}" if frame else ""


def _aligned(reported: Sequence[ReportedFrame], found: Sequence[Frame]) -> list[_Row]:
    """Frames of one function share a row."""
    rows: list[_Row] = []
    unpaired: list[ReportedFrame] = []
    for each in reported:
        ahead = list(enumerate(found))
        same = [at for at, f in ahead if each.is_at(f)] or [
            a for a, f in ahead if each.is_around(f)
        ]
        if not same:
            unpaired.append(each)
            continue
        rows += [_Row(*pair) for pair in zip_longest(unpaired, found[: same[0]])]
        rows.append(_Row(each, found[same[0]]))
        unpaired, found = [], found[same[0] + 1 :]
    return rows + [_Row(*pair) for pair in zip_longest(unpaired, found)]


def _is_difference(at: int, row: _Row) -> bool:
    """An optimised build's stack lacks some callers."""
    return not row.agrees and (at == 0 or row.reported is not None)


def _sections(reported: Reported, finding: Finding) -> dict[str, list[_Row]]:
    stacks = {
        "": (reported.stack, finding.stack),
        "freed": (reported.freed, finding.context.freed),
        "allocated": (reported.allocated, finding.context.allocated),
    }
    return {name: _aligned(*pair) for name, pair in stacks.items() if pair[0]}


def nearest(reported: Reported, findings: Iterable[Finding]) -> Finding | None:
    """Among those that crash in the reported function or under it."""

    def likeness(finding: Finding) -> tuple[bool, bool, bool, int]:
        first, rows = reported.stack[0], _sections(reported, finding).values()
        is_of_kind = has_kind(finding.kind, finding.context, reported.kinds)
        agreeing = sum(row.agrees for each in rows for row in each)
        top = finding.stack[0]
        return first.is_at(top), first.is_around(top), is_of_kind, agreeing

    near = (each for each in findings if any(map(reported.stack[0].is_around, each.stack)))
    return max(near, key=likeness, default=None)


def difference(reported: Reported, finding: Finding) -> str:
    for name, rows in _sections(reported, finding).items():
        for at, row in enumerate(rows):
            if _is_difference(at, row):
                frame = f"frame #{at} of where it was {name}" if name else f"frame #{at}"
                theirs = row.reported or next(each.reported for each in rows if each.reported)
                ours = _text(row.found) or "nothing"
                return f"{frame} differs: the report has {theirs}, the finding {ours}"
    if not has_kind(finding.kind, finding.context, reported.kinds):
        return f"the frames agree, but the report has {reported.heading}"
    if reported.access and finding.context.access not in ("", reported.access):
        return f"the frames agree, but the report has a {reported.access.lower()}"
    return "the frames agree, but the access or its object is another"


def side_by_side(reported: Reported, finding: Finding) -> str:
    found = f"{finding.kind} {finding.context.access} {finding.context.access_bytes or ''}".strip()
    lines = [("", "reported", f"finding {finding.number}"), ("", reported.heading, found)]
    for name, rows in _sections(reported, finding).items():
        lines += [("", f"{name} at", f"{name} at")] if name else []
        for at, row in enumerate(rows):
            if at < _MOST_ROWS or _is_difference(at, row):
                mark = ">" if _is_difference(at, row) else " "
                lines.append((f"{mark} #{at}", str(row.reported or "-"), _text(row.found) or "-"))
    widths = [max(len(line[column]) for line in lines) for column in (0, 1)]
    return "\n".join(f"{a:{widths[0]}}  {b:{widths[1]}}  {c}" for a, b, c in lines)
