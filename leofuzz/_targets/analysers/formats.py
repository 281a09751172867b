"""Tells a text's format by what it holds, and has that format's reader read it."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import msgspec

from leofuzz._targets.analysers.cppcheck import read_cppcheck
from leofuzz._targets.analysers.gcc import read_gcc
from leofuzz._targets.analysers.infer import read_infer
from leofuzz._targets.analysers.plist import read_plist
from leofuzz._targets.analysers.sarif import read_sarif
from leofuzz._targets.analysers.schema import Unchecked
from leofuzz._targets.analysers.semgrep import read_semgrep
from leofuzz._targets.analysers.text import read_text
from leofuzz._targets.pasted import without_colours
from leofuzz._targets.warning import Alarm


class Broken(Exception):
    """Its message names a format that we read, and what is wrong."""


class Foreign(Exception):
    """Its message names a format that we do not read."""


class NoWarning(Exception):
    """The text is in no format that we know."""


@dataclass(frozen=True)
class _JsonFormat:
    name: str
    mark: re.Pattern[str]  # which tells it even where it is cut short
    read: Callable[[object], Iterable[Alarm]]


@dataclass(frozen=True)
class _XmlFormat:
    name: str
    root: str
    mark: re.Pattern[str]
    read: Callable[[bytes], Iterable[Alarm]]


def _key(names: str) -> re.Pattern[str]:
    return re.compile(rf'"(?:{names})"\s*:')


_JSON_FORMATS = (
    _JsonFormat("SARIF", _key(r'runs|\$schema(?=":\s*"[^"]{0,300}sarif)'), read_sarif),
    _JsonFormat("JSON from gcc", _key("caret|column-origin|escape-source"), read_gcc),
    _JsonFormat("JSON from Infer", _key("qualifier|bug_trace"), read_infer),
    _JsonFormat("JSON from Semgrep", _key("check_id|scanned"), read_semgrep),
)
_XML_FORMATS = (
    _XmlFormat("plist", "plist", re.compile("<key>(diagnostics|clang_version)<"), read_plist),
    _XmlFormat(
        "XML from cppcheck", "results", re.compile('<cppcheck |<results version="2"'), read_cppcheck
    ),
)
_BINARY = {
    "PK\3\4": "a zip archive",
    "\x1f\udc8b": "a gzip archive",
    "bplist": "a binary plist",
    "%PDF": "a PDF document",
}
_FOREIGN_JSON = {
    "mergeKey": "JSON from Coverity",
    "check_name": "a Code Climate report",
    "checker_name": "JSON from CodeChecker",
    "directory": "a compilation database",
}
_FOREIGN_TEXT = {
    r"\s*<(?i:!doctype html|html)": "HTML",
    r"\s*<[?!]?[A-Za-z]": "XML, but not clang's plist or cppcheck's version 2",
    r"---\s+MainSourceFile:": "clang-tidy's YAML of fixes",
    r"(?i)(?=.*\b(file|path))(?=.*\bline)(.*?[,;\t]){2}": "a table such as CSV",
}
_STAMP = re.compile(r"(?m)^\d{4}-\d\d-\d\dT[\d:.]{8,20}Z ")  # of a CI job's log
_JSON_START = r'(?=\[\s*[{\]]|\{\s*["}])'
_JSON_HERE, _JSON_LINE = re.compile(rf"\s*{_JSON_START}"), re.compile(rf"(?m)^[ \t]*{_JSON_START}")
_JSON_OBJECT = re.compile(r'(?m)^[ \t]*(?:\[\s*)?\{\s*"[^"\n]{1,80}"\s*:')
_OLD_SARIF = re.compile(r"[01]\..{0,20}")


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, msgspec.ValidationError) as error:
        raise Broken(f"{name}: {error}") from None
    except RecursionError:
        raise Broken(f"{name}: it is nested too deeply") from None


def _json_format(text: str) -> _JsonFormat | None:
    marks = {form: mark.start() for form in _JSON_FORMATS if (mark := form.mark.search(text))}
    return min(marks, key=marks.__getitem__, default=None)


def _without_nulls(fields: Unchecked) -> Unchecked:
    """Tools write null for a field that they have no value for."""
    if None not in fields.values():
        return fields
    return {name: value for name, value in fields.items() if value is not None}


def _read_json(document: object, form: _JsonFormat) -> Iterable[Alarm]:
    version = str(document.get("version")) if isinstance(document, dict) else ""
    if form.read is read_sarif and _OLD_SARIF.fullmatch(version):
        raise Foreign(f"SARIF {version}")
    return form.read(document)


def _take_json(text: str, alarms: list[Alarm]) -> str:
    """Reads its documents into `alarms`, and returns what is around them."""
    if not (_JSON_OBJECT.search(text) and (first := _json_format(text))):
        return text
    decoder, at, rest = json.JSONDecoder(object_hook=_without_nulls), 0, []
    while start := _JSON_HERE.match(text, at) or _JSON_LINE.search(text, at):
        rest.append(text[at : start.end()])
        with _reading(first.name):
            document, at = decoder.raw_decode(text, start.end())
        if form := _json_format(text[start.end() : at]):
            with _reading(form.name):
                alarms += _read_json(document, form)
    around = "\n".join([*rest, text[at:]])
    if first.mark.search(around):
        raise Broken(f"{first.name}: the start of a document is missing")
    return around


def _take_xml(text: str, form: _XmlFormat, alarms: list[Alarm]) -> str:
    """Readers get only the root element. Entities are declared before it, so none can expand."""
    start, end = re.compile(rf"<{form.root}[\s>]"), f"</{form.root}>"
    if not (start.search(text) and form.mark.search(text)):
        return text
    *documents, last = text.split(end)
    rest = []
    with _reading(form.name):
        if "<!ENTITY" in text:
            raise ValueError("it declares an entity, which no analyser does")
        if start.search(last):
            raise ValueError(f"it ends before {end}")
        for document in documents:
            if not (root := start.search(document)):
                raise ValueError("the start of a document is missing")
            rest.append(document[: root.start()])
            alarms += form.read((document[root.start() :] + end).encode(errors="replace"))
    return "\n".join([*rest, last])


def _foreign_name(text: str) -> str | None:
    if _JSON_HERE.match(text):
        names = (name for key, name in _FOREIGN_JSON.items() if f'"{key}"' in text)
        return next(names, "JSON, but not SARIF or that of gcc, Infer or Semgrep")
    start = text[:1000]
    return next((name for form, name in _FOREIGN_TEXT.items() if re.match(form, start)), None)


def read_any(text: str) -> list[Alarm]:
    """It may join several reports, or be a build's log. Raises Broken, Foreign or NoWarning."""
    if name := next((name for magic, name in _BINARY.items() if text.startswith(magic)), None):
        raise Foreign(name)
    rest = text = _STAMP.sub("", without_colours(text))
    alarms: list[Alarm] = []
    for form in _XML_FORMATS:
        rest = _take_xml(rest, form, alarms)
    if (rest := _take_json(rest, alarms)) != text:
        return alarms + read_text(rest)
    is_document = _JSON_OBJECT.match(text.lstrip()) or text.lstrip().startswith(("<?xml", "<!"))
    if not is_document and (alarms := read_text(text)):
        return alarms
    if not is_document and re.search(
        r"(?m)^[ \t]*\[\s*\][ \t]*$", text
    ):  # gcc and Infer, with nothing to say
        return []
    if name := "a binary file" if "\0" in text else _foreign_name(text):
        raise Foreign(name)
    raise NoWarning
