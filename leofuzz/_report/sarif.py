"""OUT/verdicts.sarif: a SARIF 2.1.0 result for each warning. Section numbers are the standard's."""

import json
import os
import re
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from leofuzz._jobs.results import Outcome, Result, Verdict
from leofuzz._targets.warning import Alarm
from leofuzz._targets.warning_files import VERDICTS_NAME
from leofuzz._text import printable

NAME = VERDICTS_NAME
_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/os/schemas/sarif-schema-2.1.0.json"
_NO_RULE = "warning"
# 3.27.9: nothing here is a `pass`, and all but a `fail` must have the level `none`.
_KINDS = {Outcome.CONFIRMED: "fail", Outcome.NOT_CHECKABLE: "open"}


def _uri(path: str) -> str:
    path = re.sub(r"^([A-Za-z]:/)", r"/\1", path.replace("\\", "/"))
    quoted = quote(os.fsencode(path), safe="/:" if path.startswith("/") else "/")
    return f"file://{quoted}" if path.startswith("/") else quoted


def _message(text: str) -> dict[str, str]:
    """3.11.5 and 3.11.6: braces would be placeholders, and brackets links."""
    escaped = re.sub(r"[\[\]\\]", r"\\\g<0>", printable(text, keep=""))
    return {"text": escaped.replace("{", "{{").replace("}", "}}")}


def _locations(alarm: Alarm) -> list[dict[str, Any]]:
    place = alarm.place
    if not place.path:
        named = {"logicalLocations": [{"fullyQualifiedName": printable(place.function)}]}
        return [named] if place.function else []
    physical: dict[str, Any] = {"artifactLocation": {"uri": _uri(place.path)}}
    if place.line:
        physical["region"] = {"startLine": place.line}
        physical["region"] |= {"startColumn": alarm.column} if alarm.column else {}
    return [{"physicalLocation": physical}]


def _result(alarm: Alarm, verdict: Verdict, out: Path) -> dict[str, Any]:
    kind = _KINDS.get(verdict.outcome, "review")
    result: dict[str, Any] = {
        "ruleId": printable(alarm.rule) or _NO_RULE,
        "kind": kind,
        "level": "error" if kind == "fail" else "none",
        "message": _message(f"{verdict.outcome}: {verdict.detail}"),
        "locations": _locations(alarm),
        "properties": {"verdict": verdict.outcome},
    }
    if verdict.input:
        name = verdict.input.relative_to(out).as_posix()
        result["properties"]["input"] = name
        result["attachments"] = [{"artifactLocation": {"uri": name, "uriBaseId": "OUT"}}]
    return result


def sarif_text(alarms: Sequence[Alarm], result: Result) -> str:
    results = [_result(*pair, result.out) for pair in zip(alarms, result.verdicts, strict=True)]
    rules = [{"id": name} for name in dict.fromkeys(each["ruleId"] for each in results)]
    run = {
        "tool": {"driver": {"name": "LeoFuzz", "version": version("leofuzz"), "rules": rules}},
        "originalUriBaseIds": {"OUT": {"uri": f"{result.out.resolve().as_uri()}/"}},
        "results": results,
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=1) + "\n"
