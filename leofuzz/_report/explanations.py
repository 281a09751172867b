"""Explanations in a line each, for the summary and the page."""

from leofuzz._explain.records import Explanation, FindingGroup, TargetExplanation
from leofuzz._explain.stored import quoted
from leofuzz._report.rows import grouped
from leofuzz._text import listed

_MOST_NUMBERS = 30


def line_of(target: TargetExplanation) -> str:
    """All of a chain of branches, or the first of a reached line's values."""
    parts = [target.summary]
    for each in target.evidence if target.stuck_at else target.evidence[:1]:
        parts.append(each.text if each.at == target.stuck_at else f"At {each.at}: {each.text}")
    return " ".join(parts)


def alike(explanation: Explanation) -> list[tuple[TargetExplanation, ...]]:
    """Targets behind one branch have one explanation."""
    return grouped(explanation.targets, lambda each: (each.state, line_of(each), each.advice))


def group_line(group: FindingGroup) -> str:
    numbers = listed(list(map(str, group.findings)), _MOST_NUMBERS)
    return (
        f"Findings {numbers} have one likely cause: their bad {group.value} is made at "
        f"{quoted(group.store, group.source)}."
    )
