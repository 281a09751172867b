"""The results of SARIF 2.1.0. Section numbers are the standard's."""

import posixpath
import re
from collections.abc import Iterator
from urllib.parse import unquote

from leofuzz._targets.analysers.fields import (
    Fields,
    field,
    item,
    one_or_many,
    part,
    parts,
    position,
)
from leofuzz._targets.frames import Place
from leofuzz._targets.warning import Alarm, FlowStep, cwes_in

_NO_PROBLEM = ("pass", "notApplicable", "informational")  # 3.27.9
_KINSHIPS = ("equal", "superset", "subset", "relevant")  # 3.53.3: others name another weakness
_LINT_TAGS = ("maintainability", "readability", "style")
_SCHEME = re.compile(r"file:(//[^/]*)?|[a-z][a-z+]+://[^/]*", re.IGNORECASE)
_DRIVE = re.compile(r"[A-Za-z]:[/\\]")
_MOST_BASES = 20  # in a chain, which could be a circle
_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{(\d{1,3})\}")
_LINK = re.compile(r"(?<!\\)\[((?:[^\[\]\\]|\\.){1,500})\]\((?:\d+|[a-z]+:/[^\s()]{0,500})\)")
_ESCAPED = re.compile(r"\\([\[\]\\])")


def _is_open(result: Fields) -> bool:
    """3.35.3: a suppression that is rejected or under review does not hold."""
    states = (field(each, "status", "accepted") for each in parts(result, "suppressions"))
    return not (
        field(result, "kind", "") in _NO_PROBLEM
        or field(result, "baselineState", "") == "absent"
        or "accepted" in states
    )


def _referent(items: list[Fields], reference: Fields) -> Fields:
    """3.52.3 and 3.54.2: by its index, or else by what else the reference gives."""
    if found := item(items, field(reference, "index", -1)):
        return found
    keys = [key for key in ("guid", "id", "name") if reference.get(key)]
    return next((each for key in keys for each in items if each.get(key) == reference[key]), {})


def _plain(template: str, arguments: list[object]) -> str:
    """3.11.5 and 3.11.6: with its placeholders filled, and its links as their text."""

    def filled(match: re.Match[str]) -> str:
        if not match[1]:
            return match[0][0]
        return str(arguments[int(match[1])]) if int(match[1]) < len(arguments) else match[0]

    return _ESCAPED.sub(r"\1", _LINK.sub(r"\1", _PLACEHOLDER.sub(filled, template)))


class _Run:
    def __init__(self, run: Fields) -> None:
        self._artifacts = parts(run, "artifacts")
        self._bases = part(run, "originalUriBaseIds")
        self._shared_steps = parts(run, "threadFlowLocations")
        self._taxonomies = parts(run, "taxonomies")
        self._driver = part(run, "tool", "driver")
        self._extensions = parts(part(run, "tool"), "extensions")
        self._rules: dict[str, tuple[Fields, Fields]] = {}  # with their components, by reference

    def _path(self, artifact: Fields) -> str:
        """3.4.4: a base that the run does not define leaves the path relative."""
        if not field(artifact, "uri", ""):
            artifact = part(item(self._artifacts, field(artifact, "index", -1)), "location")
        uri = field(artifact, "uri", "")
        for _ in range(_MOST_BASES):
            artifact = part(self._bases, field(artifact, "uriBaseId", ""))
            if not (uri and artifact) or _SCHEME.match(uri) or _DRIVE.match(uri):
                break
            uri = posixpath.join(field(artifact, "uri", ""), uri)
        scheme = _SCHEME.match(uri)
        return unquote(uri[scheme.end() if scheme else 0 :], errors="surrogateescape")

    def _place(self, location: Fields) -> Place:
        physical = part(location, "physicalLocation")
        logical = item(parts(location, "logicalLocations"), 0)
        return Place(
            field(logical, "fullyQualifiedName", "") or field(logical, "name", ""),
            self._path(part(physical, "artifactLocation")),
            position(part(physical, "region"), "startLine"),
        )

    def _flow(self, result: Fields) -> Iterator[FlowStep]:
        threads = parts(item(parts(result, "codeFlows"), 0), "threadFlows")
        for step in parts(item(threads, 0), "locations"):
            step = item(self._shared_steps, field(step, "index", -1)) | step  # 3.38.2
            location = part(step, "location")
            text = field(part(location, "message"), "text", "")
            yield FlowStep(self._place(location), text, field(step, "nestingLevel", 0))

    def _find_rule(self, reference: Fields) -> tuple[Fields, Fields]:
        """Some tools leave out the extension that holds the rule."""
        components = [self._driver, *self._extensions]
        if named := _referent(self._extensions, part(reference, "toolComponent")):
            components = [named]
        for component in components:
            if rule := _referent(parts(component, "rules"), reference):
                return rule, component
            reference = reference | {"index": -1}
        return {}, self._driver

    def _rule(self, result: Fields) -> tuple[Fields, Fields]:
        own = {"id": field(result, "ruleId", ""), "index": field(result, "ruleIndex", -1)}
        reference = own | part(result, "rule")
        if (key := repr(reference)) not in self._rules:
            self._rules[key] = self._find_rule(reference)
        return self._rules[key]

    def _taxon(self, reference: Fields) -> str:
        """As a tag. gcc's are bare numbers, in a taxonomy that is named CWE."""
        component = part(reference, "toolComponent")
        taxonomy = _referent(self._taxonomies, component) or component
        name = field(reference, "id", "") or field(
            _referent(parts(taxonomy, "taxa"), reference), "id", ""
        )
        return f"{field(taxonomy, 'name', '')} {name}"

    def _tags(self, result: Fields, rule: Fields) -> list[object]:
        related = [
            part(each, "target")
            for each in parts(rule, "relationships")
            if any(kind in _KINSHIPS for kind in field(each, "kinds", ["relevant"]))
        ]
        tags: list[object] = [*map(self._taxon, (*parts(result, "taxa"), *related))]
        for properties in (part(result, "properties"), part(rule, "properties")):
            tags += one_or_many(properties, "tags")
            tags += [f"CWE-{each}" for each in one_or_many(properties, "cwe")]
        return tags

    def _message(self, result: Fields, rule: Fields, component: Fields) -> str:
        """3.11.7: it may be one of the rule's, or of its tool's."""
        message = part(result, "message")
        name = field(message, "id", "")
        stored = part(rule, "messageStrings", name) or part(component, "globalMessageStrings", name)
        texts = (
            field(each, form, "") for form in ("text", "markdown") for each in (message, stored)
        )
        return _plain(next(filter(None, texts), ""), field(message, "arguments", []))

    def alarm(self, result: Fields) -> Alarm:
        rule, component = self._rule(result)
        locations, flow = parts(result, "locations"), tuple(self._flow(result))
        location = item(locations, 0)
        if field(self._driver, "name", "").lower().startswith("cppcheck") and not flow:
            location = item(locations, len(locations) - 1)  # these are its flow
            flow = tuple(FlowStep(self._place(each)) for each in locations[:-1])
        tags = self._tags(result, rule)
        level = field(
            result, "level", field(part(rule, "defaultConfiguration"), "level", "warning")
        )
        is_lint = any(tag in _LINT_TAGS for tag in tags) and not cwes_in(*tags)
        name = field(result, "ruleId", "") or field(part(result, "rule"), "id", "")
        return Alarm(
            place=self._place(location),
            message=self._message(result, rule, component),
            rule=name or field(rule, "id", ""),
            level="style" if is_lint else level,
            column=position(part(location, "physicalLocation", "region"), "startColumn"),
            flow=flow,
            cwes=cwes_in(*tags),
        )


def read_sarif(run: Fields) -> Iterator[Alarm]:
    return map(_Run(run).alarm, filter(_is_open, parts(run, "results")))
