"""Infer's report.json."""

from collections.abc import Iterator

from msgspec import Struct, convert

from leofuzz._targets.analysers.schema import position
from leofuzz._targets.frames import Place
from leofuzz._targets.warning import Alarm, FlowStep


class _Step(Struct, frozen=True):
    filename: str = ""
    line_number: int = 0
    description: str = ""
    level: int = 0


class _Bug(Struct, frozen=True):
    file: str = ""
    line: int = 0
    column: int = 0
    qualifier: str = ""
    bug_type: str = ""
    severity: str = "warning"
    bug_trace: tuple[_Step, ...] = ()
    suppressed: object = None
    censored_reason: object = None


def _step(step: _Step) -> FlowStep:
    place = Place("", step.filename, position(step.line_number))
    return FlowStep(place, step.description, step.level)


def read_infer(document: object) -> Iterator[Alarm]:
    for bug in convert(document, list[_Bug]):
        if not (bug.suppressed or bug.censored_reason):
            yield Alarm(
                place=Place("", bug.file, position(bug.line)),
                message=bug.qualifier,
                rule=bug.bug_type,
                level=bug.severity.lower(),
                column=position(bug.column),
                flow=tuple(map(_step, bug.bug_trace)),
            )
