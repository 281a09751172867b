"""The property lists of clang's analyser, which cppcheck and CodeChecker write too."""

import plistlib
from collections.abc import Iterator
from xml.parsers.expat import ExpatError

from leofuzz._targets.analysers.fields import Fields, field, part, parts, position
from leofuzz._targets.frames import Place
from leofuzz._targets.warning import Alarm, FlowStep


def _loaded(xml: bytes) -> Fields:
    try:
        log = plistlib.loads(xml, fmt=plistlib.FMT_XML)
    except (ExpatError, LookupError, AttributeError, TypeError) as error:
        raise ValueError(f"it is not well formed ({error})") from None
    if not isinstance(log, dict):
        raise ValueError("it holds no dictionary")
    return log


def read_plist(xml: bytes) -> Iterator[Alarm]:
    log = _loaded(xml)
    files: dict[int, object] = dict(enumerate(field(log, "files", [])))

    def place(owner: Fields) -> Place:
        location = part(owner, "location")
        path = files.get(field(location, "file", -1))
        if not isinstance(path, str):
            raise ValueError("a location's file is not in `files`")
        return Place("", path, position(location, "line"))

    for diagnostic in parts(log, "diagnostics"):
        yield Alarm(
            place=place(diagnostic),
            message=field(diagnostic, "description", ""),
            rule=field(diagnostic, "check_name", ""),
            level=field(diagnostic, "category", "warning").lower(),  # cppcheck's severity
            column=position(part(diagnostic, "location"), "col"),
            flow=tuple(
                FlowStep(place(step), field(step, "message", ""), field(step, "depth", 0))
                for step in parts(diagnostic, "path")
                if step.get("kind") == "event"
            ),
        )
