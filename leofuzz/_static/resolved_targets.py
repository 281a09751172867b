"""Targets whose code has been looked for, with what a report or a warning adds to them."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from leofuzz._listener import Listener
from leofuzz._static.expected_crash import ExpectedCrash
from leofuzz._static.resolve import Resolution, Resolver, Unresolved
from leofuzz._targets.spec import TargetSpec


@dataclass(frozen=True)
class Condition:
    """One that is in the program."""

    number: int  # from 1
    tests: Mapping[int, str]  # by block, what its branch asks


@dataclass(frozen=True)
class ResolvedTarget:
    text: str
    place: Resolution | str  # or why it has none
    waypoints: tuple[Resolution, ...] = ()  # in the order that a run should pass them
    expected: ExpectedCrash | None = None
    condition: Condition | None = None  # with one, `place` is the code that runs when it holds


def resolve_target(resolver: Resolver, spec: TargetSpec) -> ResolvedTarget:
    try:
        return ResolvedTarget(spec.text, resolver.resolve(spec))
    except Unresolved as reason:
        return ResolvedTarget(spec.text, str(reason))


def as_counted(resolver: Resolver, spec: TargetSpec, listener: Listener) -> TargetSpec:
    """After a lone carriage return a typed number fits two lines. One with code is meant."""
    if spec.path is None or spec.line is None:
        return spec
    with suppress(Unresolved):
        file = resolver.file(spec.path)
        if (line := resolver.sources.compilers_line(file, spec.line)) == spec.line:
            return spec
        other = resolver.line(file, line)
        cause = f"{spec.text} follows a lone carriage return, which ends a line for the compiler"
        if not resolver.subprograms_at(file, spec.line):
            listener.note(f"{cause}. Taking its line {line}, which grep and git call {spec.line}.")
            return replace(spec, line=line)
        if spec.line not in other.crash_lines:
            quote = resolver.sources.quote(file, spec.line)
            listener.warn(f"{cause}, so it is `{quote}`. If you count as grep does, write {line}.")
    return spec
