"""Whether a crash is the one that a report or a warning describes."""

from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase

from leofuzz._static.expected_crash import ExpectedCrash, Slack, Spot
from leofuzz._targets.faults import (
    DOUBLE_FREE,
    EXHAUSTION,
    HANG,
    LEAK,
    NEAR_NULL,
    UNSET_VALUE,
    USE_AFTER_FREE,
    WILD,
)
from leofuzz._triage.crash import CrashContext
from leofuzz._triage.symbolizer import Frame

_TEMPORAL = frozenset((*USE_AFTER_FREE.kinds, *DOUBLE_FREE.kinds))


def _is_expected_kind(kind: str, patterns: Sequence[str]) -> bool:
    """`*` stands for any crash, which these are not."""
    if kind in (HANG, LEAK, UNSET_VALUE, *EXHAUSTION):
        return kind in patterns
    return any(fnmatchcase(kind, pattern) for pattern in patterns)


def has_kind(kind: str, context: CrashContext, patterns: Sequence[str]) -> bool:
    if context.is_near_null:
        return _is_expected_kind(NEAR_NULL, patterns)
    is_wild = context.is_wild or kind in ("SEGV", "BUS", "unknown-crash")
    return (is_wild and WILD in patterns) or _is_expected_kind(kind, patterns)


def _agree(expected: object, seen: object) -> bool:
    """Either may be unknown."""
    return expected == seen or not (expected and seen)


class Matcher:
    def __init__(self, files: Sequence[str], helpers: Callable[[Sequence[Frame]], int]) -> None:
        """`helpers` counts the frames of small functions at the top of a stack."""
        self._files = files
        self._helpers = helpers

    def fits(
        self, expected: ExpectedCrash, kind: str, frames: Sequence[Frame], context: CrashContext
    ) -> bool:
        return any(
            self._is(each, kind, frames, context) for each in (expected, *expected.alternatives)
        )

    def _is(
        self, expected: ExpectedCrash, kind: str, frames: Sequence[Frame], context: CrashContext
    ) -> bool:
        above = {Slack.NONE: 0, Slack.HELPERS: self._helpers(frames), Slack.ANY: len(frames)}
        # A wild index into a freed block proves nothing, unless a report had that very block.
        is_temporal = _TEMPORAL.issuperset(expected.kinds)
        if context.is_wild and is_temporal and not (expected.freed and expected.allocated):
            return False
        return (
            has_kind(kind, context, expected.kinds)
            and _agree(expected.access, context.access)
            and _agree(expected.direction, context.direction)
            and _agree(expected.column, frames[0].column if frames else 0)
            and _agree(expected.access_bytes, context.access_bytes)
            and _agree(expected.variable, context.variable)
            and self._follows(frames, expected.stack, above[expected.slack])
            and (not expected.is_callee or self._follows(frames[1:], expected.stack[1:], 0))
            and self._follows(context.freed, expected.freed, len(context.freed))
            and self._follows(context.allocated, expected.allocated, len(context.allocated))
        )

    def _follows(self, frames: Sequence[Frame], spots: Sequence[Spot], most_above: int) -> bool:
        def is_at(frame: Frame, spot: Spot) -> bool:
            return frame.file == self._files[spot.file] and frame.line in spot.lines

        if spots and not any(is_at(frame, spots[0]) for frame in frames[: most_above + 1]):
            return False
        rest = iter(frames)
        return all(any(is_at(frame, spot) for frame in rest) for spot in spots)
