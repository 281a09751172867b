"""JSON in a report: macOS's .ips logs, and records or logs whose strings hold the text."""

import json
import re
from collections.abc import Iterator
from typing import Any

_START = re.compile(r'(?m)^[ \t]{0,8}(?=\{\s*"|\[\s*[{"])')
_MOST_FAILURES = 20  # each may read to the text's end
_YAML_FOLD = re.compile(r"\\\n *\\?")
_QUOTED_STATE = re.compile(r"Crash [Ss]tate:\\n")


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)


def _crash_log(log: Any) -> Iterator[str]:
    """As the Console shows it."""
    exception, images = log["exception"], log.get("usedImages", [])
    yield f"Exception Type: {exception['type']}"
    yield from _strings([exception.get("subtype"), exception.get("message"), log.get("asi")])
    for number, frame in enumerate(log["threads"][log["faultingThread"]]["frames"]):
        index = frame.get("imageIndex", len(images))
        image = images[index].get("name") if index < len(images) else None
        source = f" ({frame['sourceFile']}:{frame['sourceLine']})" if "sourceLine" in frame else ""
        yield f"{number} {image or '???'} 0x00000000 {frame.get('symbol', '???')} + 0{source}"


def _text_of(document: Any) -> str:
    try:
        return "\n".join(_crash_log(document))
    except (LookupError, TypeError, AttributeError):  # it is no crash log
        return "\n\n---\n\n".join(_strings(document))  # a rule ends a crash state


def unquoted(text: str) -> str:
    """With each JSON document replaced by the text that it holds."""
    pieces, end, failures = [], 0, 0
    decoder = json.JSONDecoder(strict=False)
    while failures < _MOST_FAILURES and (start := _START.search(text, end)):
        try:
            document, after = decoder.raw_decode(text, start.end())
            pieces += [text[end : start.end()], _text_of(document), "\n"]
        except (ValueError, RecursionError):
            after, failures = start.end() + 1, failures + 1
            pieces.append(text[end:after])
        end = after
    text = "".join((*pieces, text[end:]))
    if _QUOTED_STATE.search(unfolded := _YAML_FOLD.sub("", text)):  # in YAML, or in a part of JSON
        return unfolded.replace("\\n", "\n")
    return text
