"""The parts of SARIF 2.1.0 that are read, with the standard's names.

Tools are sloppy. So every field has a default, and what may go unused, such as a rule that no
result refers to, is `Unchecked` or `object` here, and is converted where it is used.
"""

from msgspec import Struct, field

from leofuzz._targets.analysers.schema import Unchecked


class Message(Struct, frozen=True):
    text: str = ""
    markdown: str = ""
    id: str = ""
    arguments: tuple[object, ...] = ()


class ArtifactLocation(Struct, frozen=True, rename="camel"):
    uri: str = ""
    uri_base_id: str = ""
    index: object = -1


class Artifact(Struct, frozen=True):
    location: ArtifactLocation = ArtifactLocation()


class Region(Struct, frozen=True, rename="camel"):
    start_line: int = 0
    start_column: object = 0


class PhysicalLocation(Struct, frozen=True, rename="camel"):
    artifact_location: ArtifactLocation = ArtifactLocation()
    region: Region = Region()


class LogicalLocation(Struct, frozen=True, rename="camel"):
    name: str = ""
    fully_qualified_name: str = ""


class Location(Struct, frozen=True, rename="camel"):
    physical_location: PhysicalLocation = PhysicalLocation()
    logical_locations: tuple[Unchecked, ...] = ()
    message: object = None


class ThreadFlowLocation(Struct, frozen=True, rename="camel"):
    index: int = -1
    location: Location = Location()
    nesting_level: int = 0


class ThreadFlow(Struct, frozen=True):
    locations: tuple[Unchecked, ...] = ()


class CodeFlow(Struct, frozen=True, rename="camel"):
    thread_flows: tuple[Unchecked, ...] = ()


class Reference(Struct, frozen=True, rename="camel"):
    """To a rule, a taxon or a tool's component."""

    index: int = -1
    guid: object = None
    id: str = ""
    name: object = ""
    tool_component: "Reference | None" = None


class Relationship(Struct, frozen=True):
    target: Unchecked = field(default_factory=dict)
    kinds: tuple[object, ...] = ("relevant",)


class Configuration(Struct, frozen=True):
    level: str = "warning"


class Rule(Struct, frozen=True, rename="camel"):
    id: object = ""
    default_configuration: Configuration = Configuration()
    message_strings: Unchecked = field(default_factory=dict)
    relationships: tuple[Relationship, ...] = ()
    properties: Unchecked = field(default_factory=dict)


class ToolComponent(Struct, frozen=True, rename="camel"):
    name: str = ""
    rules: tuple[Unchecked, ...] = ()
    taxa: tuple[Unchecked, ...] = ()
    global_message_strings: Unchecked = field(default_factory=dict)


class Tool(Struct, frozen=True):
    driver: ToolComponent = ToolComponent()
    extensions: tuple[Unchecked, ...] = ()


class Suppression(Struct, frozen=True):
    status: str = "accepted"


class ResultState(Struct, frozen=True, rename="camel"):
    """The fields of a result that say whether it is an open problem."""

    kind: str = ""
    baseline_state: str = ""
    suppressions: tuple[Suppression, ...] = ()


class Result(Struct, frozen=True, rename="camel"):
    rule_id: str = ""
    rule_index: int = -1
    rule: Reference = Reference()
    level: str | None = None
    message: Message = Message()
    locations: tuple[Unchecked, ...] = ()
    code_flows: tuple[Unchecked, ...] = ()
    taxa: tuple[Reference, ...] = ()
    properties: Unchecked = field(default_factory=dict)


class Run(Struct, frozen=True, rename="camel"):
    tool: Tool = Tool()
    results: tuple[Unchecked, ...] = ()
    artifacts: tuple[Unchecked, ...] = ()
    original_uri_base_ids: Unchecked = field(default_factory=dict)
    thread_flow_locations: tuple[Unchecked, ...] = ()
    taxonomies: tuple[Unchecked, ...] = ()


class Log(Struct, frozen=True):
    runs: tuple[Run, ...]
