"""What OUT/job.json holds of a patch."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Replayed:
    """What a program does on an input."""

    kind: str = ""  # empty if it survives
    place: str = ""
    is_alike: bool = False  # to what the other version does
    may_be_later: bool = True  # this fault may come after the point of the other version's


@dataclass(frozen=True)
class KnownCrash:
    label: str  # also its target's text, if it has one
    before: Replayed
    is_claimed: bool  # the user has said that the patch stops it
    after: Replayed | None = None


@dataclass(frozen=True)
class RegressionTest:
    input: str  # in OUT
    before: Replayed


@dataclass(frozen=True)
class PatchFacts:
    changed: tuple[str, ...] = ()  # path:line
    reworked: tuple[str, ...] = ()  # likewise: all lines of the functions that have changed
    has_before: bool = False
    before: dict[str, Replayed] = field(default_factory=dict)  # by the finding's input
    known: tuple[KnownCrash, ...] = ()
    foreign: tuple[str, ...] = ()  # the diff's source files that are not in the program
    gaps: tuple[str, ...] = ()  # why the old program is missing, or may not be all of the old one
    allows_untested: bool = False
    pair: str = ""  # a digest of the two programs, for which `before` holds
    regression_tests: tuple[RegressionTest, ...] = ()
