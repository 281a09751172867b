"""A target's sequence and route, as the report lists them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from leofuzz._output.status import TargetStatus
from leofuzz._static.plan import Form, Plan, Step, Target

_MOST_WHOLE = 40  # steps; a longer way shows only its ends and where runs got stuck
_AT_ENDS, _AROUND_STOP = 4, 8


@dataclass(frozen=True)
class Row:
    state: str  # passed, blocking, ahead, or skipped for those that are left out
    place: str = ""
    function: str = ""
    source: str = ""


@dataclass(frozen=True)
class Way:
    title: str
    rows: tuple[Row, ...]


def _blocker(plan: Plan, last_passed: Step, stuck_at: str | None) -> Step:
    """It may be an optional step, after the last one passed."""
    steps = chain([last_passed], plan.steps)
    return next((step for step in steps if step.branch == stuck_at), last_passed)


def _rows(plan: Plan, probes: Sequence[int], passed: int, stuck_at: str | None) -> Iterator[Row]:
    count, skipped, last = len(probes), 0, None
    for at, step in enumerate(plan.steps[probe] for probe in probes):
        is_near = min(at, count - 1 - at) < _AT_ENDS or abs(at - passed) <= _AROUND_STOP
        if count > _MOST_WHOLE and not is_near:
            skipped += 1
            continue
        if skipped:
            yield Row("skipped", source=f"{skipped} steps more")
            skipped = 0
        row = Row("passed" if at < passed else "ahead", step.location, step.function, step.source)
        stop = _blocker(plan, step, stuck_at) if at == passed - 1 and passed < count else None
        if row != last and not (stop and stop.branch == step.location):
            yield row
        if stop:
            yield Row("blocking", stop.branch, stop.function, stop.branch_source)
        last = row


def ways_of(plan: Plan, target: Target, status: TargetStatus) -> Iterator[Way]:
    sequences = target.sequences or {}
    forms = (sequences[form] for form in (plan.form, *reversed(Form)) if form in sequences)
    if followed := next((each for each in forms if len(each.probes) == status.steps), None):
        title = (
            f"Every run to it passes these: {status.steps_passed} of {status.steps} steps passed"
        )
        yield Way(title, tuple(_rows(plan, followed.probes, status.steps_passed, status.stuck_at)))
    if target.route and len(target.route.probes) == status.route_steps:
        title = f"The way that was reported: {status.route_passed} of {status.route_steps} passed"
        rows = _rows(plan, target.route.probes, status.route_passed, status.route_stuck_at)
        yield Way(title, tuple(rows))
