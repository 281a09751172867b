"""Reads the results of SARIF 2.1.0. Section numbers are the standard's."""

import json
import re
from collections.abc import Iterator
from typing import Any, TypeVar
from urllib.parse import unquote

from leofuzz._targets.frames import Place
from leofuzz._targets.warning import Alarm, FlowStep

VERSION = "2.1.0"
_Json = dict[str, Any]
_Value = TypeVar("_Value")
_TYPE_NAMES = {dict: "an object", list: "an array", str: "a string", int: "an integer"}


def _get(owner: _Json, name: str, default: _Value) -> _Value:
    value = owner.get(name)
    if value is None:
        return default
    if type(value) is not type(default):
        raise ValueError(f"`{name}` is not {_TYPE_NAMES[type(default)]}")
    return value


def _object(owner: _Json, *names: str) -> _Json:
    for name in names:
        owner = _get(owner, name, {})
    return owner


def _objects(owner: _Json, name: str) -> list[_Json]:
    items: list[_Json] = _get(owner, name, [])
    if not all(isinstance(item, dict) for item in items):
        raise ValueError(f"`{name}` holds something that is not an object")
    return items


def _item(items: list[_Json], index: int) -> _Json:
    return items[index] if 0 <= index < len(items) else {}


class _Run:
    def __init__(self, run: _Json) -> None:
        self._artifacts = _objects(run, "artifacts")
        self._shared_steps = _objects(run, "threadFlowLocations")
        self._tool = _get(_object(run, "tool", "driver"), "name", "")
        self._rules = _objects(_object(run, "tool", "driver"), "rules")
        self._rules_by_id = {_get(rule, "id", ""): rule for rule in self._rules}

    def _place(self, location: _Json) -> Place:
        """Paths match by their ends, so a `uriBaseId` does not matter."""
        artifact = _object(location, "physicalLocation", "artifactLocation")
        listed = _object(_item(self._artifacts, _get(artifact, "index", -1)), "location")
        uri = _get(artifact, "uri", "") or _get(listed, "uri", "")
        path = unquote(re.sub(r"^file:(//[^/]*)?", "", uri), errors="surrogateescape")
        line = _get(_object(location, "physicalLocation", "region"), "startLine", 0)
        logical = _item(_objects(location, "logicalLocations"), 0)
        function = _get(logical, "fullyQualifiedName", "") or _get(logical, "name", "")
        return Place(function, path, line if line > 0 else None)

    def _flow(self, result: _Json) -> Iterator[FlowStep]:
        threads = _objects(_item(_objects(result, "codeFlows"), 0), "threadFlows")
        for step in _objects(_item(threads, 0), "locations"):
            shared = _item(self._shared_steps, _get(step, "index", -1))  # 3.38.2
            location = _object(step, "location") or _object(shared, "location")
            yield FlowStep(self._place(location), _get(_object(location, "message"), "text", ""))

    def _message(self, result: _Json, rule: _Json) -> str:
        """3.11.7: it may be one of the rule's, with arguments."""
        message = _object(result, "message")
        stored = _object(rule, "messageStrings", _get(message, "id", ""))
        text = _get(message, "text", "") or _get(stored, "text", "")
        arguments: dict[int, object] = dict(enumerate(_get(message, "arguments", [])))
        return re.sub(r"\{(\d{1,3})\}", lambda m: str(arguments.get(int(m[1]), m[0])), text)

    def alarm(self, result: _Json) -> Alarm:
        reference = _object(result, "rule")
        name = _get(result, "ruleId", "") or _get(reference, "id", "")
        index = _get(result, "ruleIndex", _get(reference, "index", -1))
        rule = self._rules_by_id.get(name) or _item(self._rules, index)
        locations, flow = _objects(result, "locations"), tuple(self._flow(result))
        location = _item(locations, 0)
        if self._tool.lower().startswith("cppcheck") and not flow:  # these are its flow
            location = _item(locations, len(locations) - 1)
            flow = tuple(FlowStep(self._place(each)) for each in locations[:-1])
        column = _get(_object(location, "physicalLocation", "region"), "startColumn", 0)
        return Alarm(
            place=self._place(location),
            message=self._message(result, rule),
            rule=name or _get(rule, "id", ""),
            level=_get(result, "level", "warning"),
            column=column if column > 0 else None,
            flow=flow,
        )


def _documents(text: str) -> Iterator[Any]:
    """Several, where files were joined with `cat`."""
    decoder, at = json.JSONDecoder(), 0
    while start := re.compile(r"\S").search(text, at):
        try:
            document, at = decoder.raw_decode(text, start.start())
        except RecursionError:
            raise ValueError("it is nested too deeply") from None
        yield document


def parse_sarif(text: str) -> list[Alarm]:
    """Raises ValueError with what is wrong."""
    alarms = []
    for log in _documents(text):
        if not isinstance(log, dict) or not isinstance(log.get("runs"), list):
            raise ValueError("it has no array `runs`")
        if not str(log.get("version", VERSION)).startswith("2."):
            raise ValueError(f"its version is {str(log['version'])[:20]}, not {VERSION}")
        for run in _objects(log, "runs"):
            reader = _Run(run)
            alarms += [
                reader.alarm(result)
                for result in _objects(run, "results")
                if result.get("kind") not in ("pass", "notApplicable")
                and result.get("baselineState") != "absent"
            ]
    return alarms
