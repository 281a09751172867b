"""The crash that a target waits for, as the plan stores it."""

from dataclasses import dataclass
from enum import StrEnum


@dataclass(frozen=True)
class Spot:
    """A statement's lines, or a function's."""

    file: int
    lines: tuple[int, ...]


class Slack(StrEnum):
    """The frames that may lie above the first of a wanted stack."""

    NONE = "none"
    HELPERS = "helpers"
    ANY = "any"


@dataclass(frozen=True)
class ExpectedCrash:
    """The crash that a report or a warning describes. No other settles its target."""

    kinds: tuple[str, ...]  # as shell patterns; with none, reaching the target settles it
    stack: tuple[Spot, ...] = ()  # innermost first; a crash may have other frames in between
    slack: Slack = Slack.NONE
    freed: tuple[Spot, ...] = ()
    allocated: tuple[Spot, ...] = ()
    access: str = ""  # READ or WRITE
    is_callee: bool = False  # the second frame called the first itself
    direction: str = ""  # as `access`, but it holds for a library's calls too
    # These tell a function's bugs apart where no one line is wanted.
    column: int = 0
    access_bytes: int = 0
    variable: str = ""
    alternatives: tuple["ExpectedCrash", ...] = ()  # other ways in which the same bug may show
