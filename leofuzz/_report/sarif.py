"""OUT/verdicts.sarif: SARIF 2.1.0, with a result for each warning or each annotation of `ci`.

Section numbers are the standard's. GitHub's code scanning refuses a whole file if a result has no
file, or if there are too many.
"""

import json
import os
import re
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from leofuzz._jobs.results import Outcome, Result, Verdict
from leofuzz._report.annotations import Annotation, Rule
from leofuzz._targets.warning import Alarm
from leofuzz._targets.warning_files import VERDICTS_NAME
from leofuzz._text import printable

NAME = VERDICTS_NAME
MOST_RESULTS = 25_000  # GitHub's limit
_LONGEST_RULE, _LONGEST_MESSAGE = 255, 1000
_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/os/schemas/sarif-schema-2.1.0.json"
_NO_RULE = "warning"
_ROOT = "%SRCROOT%"
# 3.27.9: nothing here is a `pass`, and all but a `fail` must have the level `none`.
_KINDS = {Outcome.CONFIRMED: "fail", Outcome.NOT_CHECKABLE: "open"}
_HELP = (
    "LeoFuzz looked for an input that shows the fault which this rule warns of. Only a confirmed "
    "result is proved; the others may still be true."
)
_Json = dict[str, Any]


def _uri(path: str) -> str:
    path = re.sub(r"^/*([A-Za-z]:/)|^/+", r"/\1", path.replace("\\", "/"))
    quoted = quote(os.fsencode(path), safe="/:" if path.startswith("/") else "/")
    return f"file://{quoted}" if path.startswith("/") else quoted


def _folder_uri(folder: Path) -> str:
    return f"{folder.resolve().as_uri().removesuffix('/')}/"


def _checkout() -> Path:
    here = Path.cwd()
    return next((each for each in (here, *here.parents) if (each / ".git").exists()), here)


def _artifact(root: Path, path: str, source: str) -> _Json:
    """GitHub finds a file by its path in the repository, and follows no link."""
    for each in (path, source):
        if os.path.isfile(each) and (real := Path(each).resolve()).is_relative_to(root):  # noqa: PTH113
            return {"uri": _uri(real.relative_to(root).as_posix()), "uriBaseId": _ROOT}
    return {"uri": _uri(path or source)}


def _message(text: str) -> _Json:
    """3.11.5 and 3.11.6: braces would be placeholders, and brackets links."""
    escaped = re.sub(r"[\[\]\\]", r"\\\g<0>", printable(text[:_LONGEST_MESSAGE], keep=""))
    return {"text": escaped.replace("{", "{{").replace("}", "}}")}


def _rule(name: str) -> _Json:
    return {
        "id": name,
        "shortDescription": _message(name),
        "fullDescription": _message(f"An analyser's warning {name}, with LeoFuzz's verdict."),
        "help": {"text": _HELP},
    }


def _result(alarm: Alarm, verdict: Verdict, artifact: _Json, out: Path) -> _Json:
    kind = _KINDS.get(verdict.outcome, "review")
    line = alarm.place.line or min(alarm.lines, default=1)
    region = {"startLine": line, "startColumn": alarm.column or 1, "endLine": line}
    result: _Json = {
        "ruleId": printable(alarm.rule, keep="")[:_LONGEST_RULE] or _NO_RULE,
        "kind": kind,
        "level": "error" if kind == "fail" else "none",
        "message": _message(f"{verdict.outcome}: {verdict.detail}"),
        "locations": [{"physicalLocation": {"artifactLocation": artifact, "region": region}}],
    }
    return result | _evidence(verdict, out)


def _evidence(verdict: Verdict, out: Path) -> _Json:
    result: _Json = {"properties": {"verdict": verdict.outcome}}
    if verdict.program:
        result["properties"]["program"] = verdict.program
    if verdict.finding is not None:
        result["properties"]["finding"] = verdict.finding
    if verdict.input:
        name = verdict.input.relative_to(out).as_posix()
        result["properties"]["input"] = name
        result["attachments"] = [{"artifactLocation": {"uri": name, "uriBaseId": "OUT"}}]
    return result


def _weightiest(pairs: Sequence[tuple[Alarm, Verdict]]) -> list[tuple[Alarm, Verdict]]:
    """As many as GitHub takes, in their own order."""

    def rank(at: int) -> tuple[bool, int]:
        return pairs[at][1].finding is None, list(Outcome).index(pairs[at][1].outcome)

    return [pairs[at] for at in sorted(sorted(range(len(pairs)), key=rank)[:MOST_RESULTS])]


def sarif_text(alarms: Sequence[Alarm], result: Result) -> str:
    pairs, root = list(zip(alarms, result.verdicts, strict=True)), _checkout()
    placed = [(alarm, verdict) for alarm, verdict in pairs if alarm.place.path or alarm.source]
    artifact = cache(_artifact)
    results = [
        _result(alarm, verdict, artifact(root, alarm.place.path, alarm.source), result.out)
        for alarm, verdict in _weightiest(placed)
    ]
    notes = [f"{v.outcome}: {v.detail}" for a, v in pairs if not (a.place.path or a.source)]
    if len(placed) > len(results):
        notes.append(f"`leofuzz report` has the other {len(placed) - len(results):,} verdicts.")
    rules = [_rule(name) for name in dict.fromkeys(each["ruleId"] for each in results)]
    return _log(results, rules, notes, result, root)


def _change_rule(rule: Rule) -> _Json:
    descriptions = {
        "shortDescription": _message(rule.title),
        "fullDescription": _message(rule.help),
    }
    return {"id": rule.id, **descriptions, "help": {"text": rule.help}}


def _change_result(annotation: Annotation, out: Path) -> _Json:
    artifact = {"uri": _uri(annotation.path), "uriBaseId": _ROOT}
    region = {"startLine": annotation.first, "startColumn": 1, "endLine": annotation.last}
    return {
        "ruleId": annotation.rule.id,
        "level": annotation.rule.level,
        "message": _message(annotation.message),
        "locations": [{"physicalLocation": {"artifactLocation": artifact, "region": region}}],
        **_evidence(annotation.verdict, out),
    }


def change_text(annotations: Sequence[Annotation], result: Result, root: Path) -> str:
    placed = [each for each in annotations if each.path][:MOST_RESULTS]
    results = [_change_result(each, result.out) for each in placed]
    rules = list(map(_change_rule, dict.fromkeys(each.rule for each in placed)))
    notes = [each.message for each in annotations if not each.path]
    return _log(results, rules, [*notes, *result.notes], result, root)


def _log(
    results: list[_Json], rules: list[_Json], notes: Sequence[str], result: Result, root: Path
) -> str:
    notifications = [{"level": "note", "message": _message(note)} for note in notes]
    run = {
        "tool": {"driver": {"name": "LeoFuzz", "version": version("leofuzz"), "rules": rules}},
        "invocations": [
            {
                "executionSuccessful": not result.is_interrupted,
                "toolExecutionNotifications": notifications,
            }
        ],
        "originalUriBaseIds": {
            "OUT": {"uri": _folder_uri(result.out)},
            _ROOT: {"uri": _folder_uri(root)},
        },
        "results": results,
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=1) + "\n"
