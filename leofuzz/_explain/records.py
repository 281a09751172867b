"""What `leofuzz explain --json` prints."""

from dataclasses import dataclass
from enum import StrEnum

from leofuzz._output.status import TargetState

FORMAT = 1


class Feed(StrEnum):
    INPUT = "input"
    ARGUMENTS = "arguments"
    ENVIRONMENT = "environment"
    NOTHING = "nothing"


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """One value that runs have had, at its nearest to what a target needs."""

    at: str  # file.c:LINE
    source: str = ""
    text: str  # in a sentence
    wanted: str | None = None
    seen: str | None = None
    set_at: str | None = None
    fed_by: Feed | None = None  # None: not known
    offsets: tuple[int, ...] = ()  # in `input`
    argument: int | None = None  # as in argv
    variable: str | None = None  # of the environment
    input: str | None = None  # a path in OUT, or pursuit.zip:MEMBER, or the file that was given
    input_hex: str | None = None  # unless it is long
    advice: str = ""


@dataclass(frozen=True, kw_only=True)
class TargetExplanation:
    target: str
    state: TargetState
    summary: str
    advice: str
    stuck_at: str | None = None
    # These three are the first evidence's.
    source: str = ""
    wanted: str | None = None
    seen: str | None = None
    set_at: str | None = None
    # And these are of the first that something feeds.
    fed_by: Feed | None = None
    offsets: tuple[int, ...] = ()
    argument: int | None = None
    input: str | None = None
    args: tuple[str, ...] | None = None  # that go with `input`
    evidence: tuple[Evidence, ...] = ()
    remarks: tuple[str, ...] = ()
    is_measured: bool = False  # or else it is told from the campaign's records alone
    input_reaches: bool | None = None  # of a given input


@dataclass(frozen=True)
class FindingGroup:
    store: str  # file.c:LINE
    source: str
    value: str  # pointer or index
    findings: tuple[int, ...]


@dataclass(frozen=True, kw_only=True)
class Explanation:
    format: int = FORMAT
    targets: tuple[TargetExplanation, ...]
    groups: tuple[FindingGroup, ...] = ()
    runs: int = 0  # inputs that were run again
    kept_inputs: int = 0  # that could have been
    notes: tuple[str, ...] = ()
