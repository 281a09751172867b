"""Tells a text's format by what it holds, and has that format's reader read it."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from leofuzz._targets.analysers.cppcheck import read_cppcheck
from leofuzz._targets.analysers.fields import Fields
from leofuzz._targets.analysers.gcc import read_gcc
from leofuzz._targets.analysers.infer import read_infer
from leofuzz._targets.analysers.plist import read_plist
from leofuzz._targets.analysers.sarif import read_sarif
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
    read: Callable[[Fields], Iterable[Alarm]]  # an array comes as the field `items`


@dataclass(frozen=True)
class _XmlFormat:
    name: str
    root: str
    mark: re.Pattern[str]
    read: Callable[[bytes], Iterable[Alarm]]


def _key(*names: str) -> re.Pattern[str]:
    return re.compile(rf'(?<!\\)"(?:{"|".join(names)})"\s*:')


_SARIF = _JsonFormat("SARIF", _key("runs", r'\$schema(?=":\s*"[^"]{0,300}sarif)'), read_sarif)
_JSON_FORMATS = (
    _SARIF,
    _JsonFormat("JSON from gcc", _key("caret", "column-origin", "escape-source"), read_gcc),
    _JsonFormat(
        "JSON from Infer", _key(r'bug_type(?=":[^{}]{0,300}"qualifier")', "bug_trace"), read_infer
    ),
    _JsonFormat("JSON from Semgrep", _key("check_id", "scanned"), read_semgrep),
)
_XML_FORMATS = (
    _XmlFormat("plist", "plist", re.compile("<key>(diagnostics|clang_version)<"), read_plist),
    _XmlFormat(
        "XML from cppcheck", "results", re.compile(r"<cppcheck |<error [^<>]*\bmsg="), read_cppcheck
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
    r"\s*<[?!]?[A-Za-z]": "XML, but not cppcheck's or clang's",
    r"---\s+MainSourceFile:": "clang-tidy's YAML of fixes",
    r"(?i)(?=.*\b(file|path))(?=.*\bline)(.*?[,;\t]){2}": "a table such as CSV",
}
_STAMP = re.compile(r"(?m)^\d{4}-\d\d-\d\dT[\d:.]{8,20}Z ")  # of a CI job's log
_JSON_START = r'(?=\[\s*[{\]]|\{\s*["}])'
_JSON_HERE, _JSON_LINE = re.compile(rf"\s*{_JSON_START}"), re.compile(rf"(?m)^[ \t]*{_JSON_START}")
_JSON_OBJECT = re.compile(r'(?m)^[ \t]*(?:\[\s*)?\{\s*"[^"\n]{1,80}"\s*:')
_OLD_SARIF = re.compile(r"[01]\..{0,20}")


def _json_documents(text: str) -> Iterator[Any]:
    """Several, where files were joined, and among whatever else a build has printed."""
    decoder, at = json.JSONDecoder(), 0
    while start := _JSON_HERE.match(text, at) or _JSON_LINE.search(text, at):
        try:
            document, at = decoder.raw_decode(text, start.end())
        except RecursionError:
            raise ValueError("it is nested too deeply") from None
        yield document


def _read_json(text: str, form: _JsonFormat) -> Iterator[Alarm]:
    has_document = False
    for document in _json_documents(text):
        has_document = True
        is_own = isinstance(document, dict) and "runs" in document
        if is_own and _OLD_SARIF.fullmatch(version := str(document.get("version"))):
            raise Foreign(f"SARIF {version}")
        if not is_own and form is _SARIF:
            raise ValueError("it has no array `runs`")
        yield from form.read({"items": document} if isinstance(document, list) else document)
    if not has_document:
        raise ValueError("its start is missing")


def _read_xml(text: str, form: _XmlFormat) -> Iterator[Alarm]:
    """Readers get only the root element. Entities are declared before it, so none can expand."""
    if "<!ENTITY" in text:
        raise ValueError("it declares an entity, which no analyser does")
    *documents, rest = text.split(end := f"</{form.root}>")
    start = re.compile(rf"<{form.root}[\s>]")
    if not documents or start.search(rest):
        raise ValueError(f"it ends before {end}")
    for document in documents:
        if not (root := start.search(document)):
            raise ValueError("its start is missing")
        yield from form.read((document[root.start() :] + end).encode(errors="replace"))


def _read_structured(text: str) -> tuple[str, Iterator[Alarm]] | None:
    for xml in _XML_FORMATS:
        if re.search(rf"(?m)(^|>)[ \t]*<{xml.root}[\s>]", text) and xml.mark.search(text):
            return xml.name, _read_xml(text, xml)
    marked = [(mark.start(), f) for f in _JSON_FORMATS if (mark := f.mark.search(text))]
    if marked and _JSON_OBJECT.search(text):
        form = min(marked, key=lambda each: each[0])[1]
        return form.name, _read_json(text, form)
    return None


def _foreign_name(text: str) -> str | None:
    if _JSON_HERE.match(text):
        names = (name for key, name in _FOREIGN_JSON.items() if f'"{key}"' in text)
        return next(names, "JSON, but not SARIF or that of gcc, Infer or Semgrep")
    start = text[:1000]
    return next((name for form, name in _FOREIGN_TEXT.items() if re.match(form, start)), None)


def read_any(text: str) -> list[Alarm]:
    """Raises Broken, Foreign or NoWarning."""
    if name := next((name for magic, name in _BINARY.items() if text.startswith(magic)), None):
        raise Foreign(name)
    text = _STAMP.sub("", without_colours(text))
    if structured := _read_structured(text):
        try:
            return list(structured[1])
        except ValueError as error:
            raise Broken(f"{structured[0]}: {error}") from None
    is_document = _JSON_OBJECT.match(text.lstrip()) or text.lstrip().startswith(("<?xml", "<!"))
    if not is_document and (alarms := read_text(text)):
        return alarms
    if re.search(r"(?m)^[ \t]*\[\s*\][ \t]*$", text):  # gcc and Infer, with nothing to say
        return []
    if name := "a binary file" if "\0" in text else _foreign_name(text):
        raise Foreign(name)
    raise NoWarning
