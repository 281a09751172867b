"""A campaign's targets as the live display, `status` and the page show them: triggered first."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from leofuzz._output.status import TargetState, TargetStatus
from leofuzz._report.rows import Row, grouped, shared
from leofuzz._report.words import counted

STUCK = "stuck at "
MOST_APART = 10  # of the targets of one state that nothing holds up
_ORDER = list(reversed(TargetState))


@dataclass(frozen=True)
class TargetRow(Row):
    members: tuple[TargetStatus, ...]
    example: TargetStatus  # whose sequence, time and input are shown


def _obstacle(target: TargetStatus) -> str:
    if target.state is TargetState.PENDING:
        return STUCK + target.stuck_at if target.stuck_at else ""
    return target.reason or ""


def _cause(target: TargetStatus, unhindered: Counter[TargetState]) -> Hashable | None:
    if obstacle := _obstacle(target):
        return target.state, shared(obstacle)
    if unhindered[target.state] <= MOST_APART:
        return None
    if target.state is TargetState.TRIGGERED:
        return target.state, target.input
    return target.state, target.findings[:1]


def _detail(target: TargetStatus) -> str:
    if target.state is TargetState.REACHED and target.findings:
        link = target.findings[0]
        return f"finding {link.finding} is {counted(link.depth, 'call')} deeper; {target.input}"
    return _obstacle(target) or target.input or ""


def _row(members: tuple[TargetStatus, ...]) -> TargetRow:
    """The example is the target that runs came nearest to, or reached last."""
    example = max(members, key=lambda t: (t.sequence_coverage, t.reached_s or 0, t.steps))
    return TargetRow(
        example.state,
        tuple(member.target for member in members),
        shared(_detail(example)) if len(members) > 1 else _detail(example),
        example.state is TargetState.TRIGGERED,
        bool(example.findings),
        members,
        example,
    )


def _rank(row: TargetRow) -> tuple[int, int]:
    """Crashes at a target, crashes below one, what is untested, and last what merely ran."""
    state = row.example.state
    return state is TargetState.REACHED and not row.has_finding, _ORDER.index(state)


def target_rows(targets: Sequence[TargetStatus]) -> list[TargetRow]:
    unhindered = Counter(target.state for target in targets if not _obstacle(target))
    groups = grouped(targets, lambda target: _cause(target, unhindered))
    return sorted(map(_row, groups), key=_rank)
