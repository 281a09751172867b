"""What `ci` adds under GitHub Actions: annotations, and the step's summary."""

import os
from itertools import islice
from pathlib import Path

from leofuzz._cli.terminal import print_line, without_commands
from leofuzz._jobs.results import Result
from leofuzz._report import summary
from leofuzz._report.annotations import Annotation, annotations_of
from leofuzz._report.words import clipped
from leofuzz._text import printable

_COMMANDS = {"error": "error", "warning": "warning", "note": "notice"}  # by SARIF's level
_MOST_OF_A_LEVEL = 10  # that GitHub shows for a step
_LONGEST_MESSAGE = 1000


def _escaped(text: str, special: str = "%") -> str:
    safe = without_commands(printable(text, keep=""))
    return "".join(f"%{ord(each):02X}" if each in special else each for each in safe)


def command_of(annotation: Annotation) -> str:
    place = {"file": annotation.path, "line": annotation.first, "endLine": annotation.last}
    properties = {**(place if annotation.path else {}), "title": annotation.rule.title}
    listed = ",".join(f"{name}={_escaped(str(v), '%:,')}" for name, v in properties.items())
    message = _escaped(clipped(annotation.message, _LONGEST_MESSAGE))
    return f"::{_COMMANDS[annotation.rule.level]} {listed}::{message}"


def publish(result: Result) -> None:
    if os.environ.get("GITHUB_ACTIONS") != "true":
        return
    annotations = list(annotations_of(result))
    for level in _COMMANDS:
        for each in islice((a for a in annotations if a.rule.level == level), _MOST_OF_A_LEVEL):
            print_line(command_of(each))
    if (path := os.environ.get("GITHUB_STEP_SUMMARY")) and (result.out / summary.NAME).is_file():
        with Path(path).open("ab") as file:
            file.write(b"\n" + (result.out / summary.NAME).read_bytes())
