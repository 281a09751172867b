"""Files of warnings: SARIF, or the text of compilers and analysers."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from leofuzz._errors import InputError
from leofuzz._targets.frames import Place
from leofuzz._targets.pasted import read_tool_output, without_colours
from leofuzz._targets.sarif import parse_sarif
from leofuzz._targets.warning import Alarm, FlowStep

VERDICTS_NAME = "verdicts.sarif"  # ours, so it holds no warnings
MOST_MIB = 256
MOST_WARNINGS = 100_000
_LONGEST_LINE = 4000
_LONGEST_FLOW = 1000
_LEVEL = r"(?P<level>warning|error|note|style|performance|portability|information)"
_FORMS = (
    re.compile(rf":(?P<line>\d{{1,9}})(?::(?P<column>\d{{1,9}}))?: *{_LEVEL}: *"),
    re.compile(rf"\((?P<line>\d{{1,9}})(?:,(?P<column>\d{{1,9}}))?\) ?: {_LEVEL}(?: \w+)?: *"),
    re.compile(rf":(?P<line>\d{{1,9}})(?P<column>)\]: \({_LEVEL}\) *"),  # cppcheck 1
)
_PREFIX = re.compile(r".*(?:\] (?:-> )?|\dZ |[|>] | (?=/)(?<!\w ))|^[\s`*-]*\[?")
_RULE = re.compile(r" *\[([^\[\] ]{1,200})\]\W*$")
_ASIDE = re.compile(r"expanded from|declared|defined here|definition|instantiation|in expansion")


def _alarm_in(line: str) -> Alarm | None:
    if not (match := next(filter(None, (form.search(line) for form in _FORMS)), None)):
        return None
    path, message = _PREFIX.sub("", line[: match.start()], count=1), line[match.end() :].strip()
    rule = _RULE.search(message)
    return Alarm(
        place=Place("", path.lstrip("["), int(match["line"]) or None),
        message=message[: rule.start()] if rule else message,
        rule=rule[1] if rule else "",
        level=match["level"],
        column=int(match["column"] or 0) or None,
    )


def parse_text(text: str) -> list[Alarm]:
    """The notes after a warning are its flow."""
    alarms: list[tuple[Alarm, list[FlowStep]]] = []
    for line in without_colours(text).replace("\xa0", " ").split("\n"):
        alarm = _alarm_in(line[:_LONGEST_LINE])
        if alarm and alarm.level != "note":
            alarms.append((alarm, []))
        elif alarm and alarms and not _ASIDE.search(alarm.message):
            alarms[-1][1].append(FlowStep(alarm.place, alarm.message))
    # cppcheck speaks of its own run at line 0.
    return [replace(a, flow=tuple(flow[-_LONGEST_FLOW:])) for a, flow in alarms if a.place.line]


def _read_file(path: Path) -> list[Alarm]:
    text = read_tool_output(path, "the warnings file", MOST_MIB).strip()
    if text.startswith("{") or path.suffix in (".sarif", ".json"):
        try:
            return parse_sarif(text)
        except ValueError as error:
            raise InputError(
                f"{path} is broken SARIF: {error}. Have the analyser write SARIF 2.1.0 again."
            ) from None
    if alarms := parse_text(text):
        return alarms
    raise InputError(
        f"{path} holds no warning. Give SARIF 2.1.0, or lines such as `a.c:12:3: warning: ...`; "
        "most tools write those to standard error."
    )


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if found := sorted(each for each in path.rglob("*.sarif") if each.name != VERDICTS_NAME):
        return found
    raise InputError(f"the folder {path} holds no .sarif file. Name a file of warnings.")


def read_warnings(paths: Iterable[Path]) -> list[Alarm]:
    """Each once: a header's warnings come again with every file that includes it."""
    alarms: dict[Alarm, Alarm] = {}
    for path in (file for each in paths for file in _files(each)):
        for alarm in _read_file(path):
            alarms.setdefault(replace(alarm, flow=()), alarm)
        if len(alarms) > MOST_WARNINGS:
            raise InputError(
                f"{path} takes the warnings past the limit of {MOST_WARNINGS:,}. Split them."
            )
    return list(alarms.values())
