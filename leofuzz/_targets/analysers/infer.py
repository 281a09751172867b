"""Infer's report.json."""

from collections.abc import Iterator

from leofuzz._targets.analysers.fields import Fields, field, parts, place_in, position
from leofuzz._targets.warning import Alarm, FlowStep


def _step(step: Fields) -> FlowStep:
    place = place_in(step, "filename", "line_number")
    return FlowStep(place, field(step, "description", ""), field(step, "level", 0))


def read_infer(bug: Fields) -> Iterator[Alarm]:
    if not (bug.get("suppressed") or bug.get("censored_reason")):
        yield Alarm(
            place=place_in(bug, "file", "line"),
            message=field(bug, "qualifier", ""),
            rule=field(bug, "bug_type", ""),
            level=field(bug, "severity", "warning").lower(),
            column=position(bug, "column"),
            flow=tuple(map(_step, parts(bug, "bug_trace"))),
        )
