"""gcc's -fdiagnostics-format=json."""

from collections.abc import Iterator

from leofuzz._targets.analysers.fields import Fields, field, item, part, parts, place_in, position
from leofuzz._targets.warning import Alarm, FlowStep


def _alarm(diagnostic: Fields) -> Alarm:
    caret = part(item(parts(diagnostic, "locations"), 0), "caret")
    cwe = position(part(diagnostic, "metadata"), "cwe")
    return Alarm(
        place=place_in(caret, "file", "line"),
        message=field(diagnostic, "message", ""),
        rule=field(diagnostic, "option", ""),
        level=field(diagnostic, "kind", "warning"),
        column=position(caret, "column"),
        flow=tuple(
            FlowStep(
                place_in(part(event, "location"), "file", "line"),
                field(event, "description", ""),
                field(event, "depth", 0),
            )
            for event in parts(diagnostic, "path")
        ),
        cwes=(cwe,) if cwe else (),
    )


def read_gcc(parent: Fields) -> Iterator[Alarm]:
    """gcc makes a warning the child of another that it gave at the same moment."""
    for diagnostic in (parent, *parts(parent, "children")):
        if field(diagnostic, "kind", "") != "note":
            yield _alarm(diagnostic)
