"""Targets whose code has been looked for, with what a report or a warning adds to them."""

from dataclasses import dataclass

from leofuzz._static.expected_crash import ExpectedCrash
from leofuzz._static.resolve import Resolution, Resolver, Unresolved
from leofuzz._targets.spec import TargetSpec


@dataclass(frozen=True)
class ResolvedTarget:
    text: str
    place: Resolution | str  # or why it has none
    waypoints: tuple[Resolution, ...] = ()  # in the order that a run should pass them
    expected: ExpectedCrash | None = None


def resolve_target(resolver: Resolver, spec: TargetSpec) -> ResolvedTarget:
    try:
        return ResolvedTarget(spec.text, resolver.resolve(spec))
    except Unresolved as reason:
        return ResolvedTarget(spec.text, str(reason))
