"""The results of SARIF 2.1.0. Section numbers are the standard's."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from urllib.parse import unquote

from msgspec import convert
from msgspec.structs import replace

from leofuzz._targets.analysers import sarif_schema as sarif
from leofuzz._targets.analysers.schema import Unchecked, one_or_many, position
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


def _is_open(result: sarif.ResultState) -> bool:
    """3.35.3: a suppression that is rejected or under review does not hold."""
    return not (
        result.kind in _NO_PROBLEM
        or result.baseline_state == "absent"
        or any(each.status == "accepted" for each in result.suppressions)
    )


def _entry(table: Sequence[Unchecked], index: int = 0) -> Unchecked:
    return table[index] if 0 <= index < len(table) else {}


def _referent(table: Sequence[Unchecked], reference: sarif.Reference | None) -> Unchecked:
    """3.52.3 and 3.54.2: by its index, or else by what else the reference gives."""
    if reference is None:
        return {}
    given = {"guid": reference.guid, "id": reference.id, "name": reference.name}
    named = (each for key, want in given.items() if want for each in table if each.get(key) == want)
    return _entry(table, reference.index) or next(named, {})


def _plain(template: str, arguments: Sequence[object]) -> str:
    """3.11.5 and 3.11.6: with its placeholders filled, and its links as their text."""

    def filled(match: re.Match[str]) -> str:
        if not match[1]:
            return match[0][0]
        return str(arguments[int(match[1])]) if int(match[1]) < len(arguments) else match[0]

    return _ESCAPED.sub(r"\1", _LINK.sub(r"\1", _PLACEHOLDER.sub(filled, template)))


def _text(message: sarif.Message, rule: sarif.Rule, component: sarif.ToolComponent) -> str:
    """3.11.7: it may be one of the rule's, or of its tool's."""
    found = rule.message_strings.get(message.id) or component.global_message_strings.get(message.id)
    stored = convert(found or {}, sarif.Message)
    template = message.text or stored.text or message.markdown or stored.markdown
    return _plain(template, message.arguments)


class _RunReader:
    def __init__(self, run: sarif.Run) -> None:
        self._run = run
        self._rules: dict[str, tuple[sarif.Rule, sarif.ToolComponent]] = {}  # by reference

    def _path(self, artifact: sarif.ArtifactLocation) -> str:
        """3.4.4: a base that the run does not define leaves the path relative."""
        if not artifact.uri:
            listed = _entry(self._run.artifacts, convert(artifact.index, int))
            artifact = convert(listed, sarif.Artifact).location
        uri = artifact.uri
        for _ in range(_MOST_BASES):
            base = self._run.original_uri_base_ids.get(artifact.uri_base_id)
            if not (uri and base) or _SCHEME.match(uri) or _DRIVE.match(uri):
                break
            artifact = convert(base, sarif.ArtifactLocation)
            uri = posixpath.join(artifact.uri, uri)
        scheme = _SCHEME.match(uri)
        return unquote(uri[scheme.end() if scheme else 0 :], errors="surrogateescape")

    def _place(self, location: sarif.Location) -> Place:
        physical = location.physical_location
        logical = convert(_entry(location.logical_locations), sarif.LogicalLocation)
        return Place(
            logical.fully_qualified_name or logical.name,
            self._path(physical.artifact_location),
            position(physical.region.start_line),
        )

    def _flow(self, result: sarif.Result) -> Iterator[FlowStep]:
        flow = convert(_entry(result.code_flows), sarif.CodeFlow)
        for own in convert(_entry(flow.thread_flows), sarif.ThreadFlow).locations:
            step = convert(own, sarif.ThreadFlowLocation)
            if shared := _entry(self._run.thread_flow_locations, step.index):  # 3.38.2
                step = convert(shared | own, sarif.ThreadFlowLocation)
            message = convert(step.location.message or {}, sarif.Message)
            yield FlowStep(self._place(step.location), message.text, step.nesting_level)

    def _find_rule(self, reference: sarif.Reference) -> tuple[sarif.Rule, sarif.ToolComponent]:
        """Some tools leave out the extension that holds the rule."""
        tool = self._run.tool
        named = _referent(tool.extensions, reference.tool_component)
        extensions = (
            convert(e, sarif.ToolComponent) for e in ([named] if named else tool.extensions)
        )
        for component in chain([] if named else [tool.driver], extensions):
            if rule := _referent(component.rules, reference):
                return convert(rule, sarif.Rule), component
            reference = replace(reference, index=-1)
        return sarif.Rule(), tool.driver

    def _rule(self, result: sarif.Result) -> tuple[sarif.Rule, sarif.ToolComponent]:
        index = result.rule.index if result.rule.index >= 0 else result.rule_index
        reference = replace(result.rule, id=result.rule.id or result.rule_id, index=index)
        if (key := repr(reference)) not in self._rules:
            self._rules[key] = self._find_rule(reference)
        return self._rules[key]

    def _taxon(self, reference: sarif.Reference) -> str:
        """As a tag. gcc's are bare numbers, in a taxonomy that is named CWE."""
        component = reference.tool_component or sarif.Reference()
        taxonomy = _referent(self._run.taxonomies, component) or {"name": component.name}
        if reference.id:
            return f"{taxonomy.get('name', '')} {reference.id}"
        taxon = _referent(convert(taxonomy, sarif.ToolComponent).taxa, reference)
        return f"{taxonomy.get('name', '')} {taxon.get('id', '')}"

    def _tags(self, result: sarif.Result, rule: sarif.Rule) -> list[object]:
        related = [
            convert(each.target, sarif.Reference)
            for each in rule.relationships
            if any(kind in _KINSHIPS for kind in each.kinds)
        ]
        tags: list[object] = [*map(self._taxon, (*result.taxa, *related))]
        for properties in (result.properties, rule.properties):
            tags += one_or_many(properties.get("tags"))
            tags += [f"CWE-{each}" for each in one_or_many(properties.get("cwe"))]
        return tags

    def alarm(self, result: sarif.Result) -> Alarm:
        rule, component = self._rule(result)
        flow = tuple(self._flow(result))
        location = convert(_entry(result.locations), sarif.Location)
        if (
            self._run.tool.driver.name.lower().startswith("cppcheck")
            and result.locations
            and not flow
        ):
            *steps, location = convert(result.locations, list[sarif.Location])  # these are its flow
            flow = tuple(FlowStep(self._place(each)) for each in steps)
        tags = self._tags(result, rule)
        level = rule.default_configuration.level if result.level is None else result.level
        is_lint = any(tag in _LINT_TAGS for tag in tags) and not cwes_in(*tags)
        return Alarm(
            place=self._place(location),
            message=_text(result.message, rule, component),
            rule=result.rule_id or result.rule.id or convert(rule.id, str),
            level="style" if is_lint else level,
            column=position(convert(location.physical_location.region.start_column, int)),
            flow=flow,
            cwes=cwes_in(*tags),
        )


def read_sarif(document: object) -> Iterator[Alarm]:
    for run in convert(document, sarif.Log).runs:
        reader = _RunReader(run)
        for result in run.results:
            if _is_open(convert(result, sarif.ResultState)):
                yield reader.alarm(convert(result, sarif.Result))
