"""From warnings to targets."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from leofuzz._errors import InputError
from leofuzz._jobs.labels import Labels
from leofuzz._jobs.record import Subject
from leofuzz._jobs.verify.proofs import Proofs, Step, last_allocation
from leofuzz._static.expected_crash import ExpectedCrash, Spot
from leofuzz._static.namesakes import Namesakes
from leofuzz._static.resolve import Resolution, Resolver, Unresolved, path_parts
from leofuzz._static.resolved_targets import ResolvedTarget
from leofuzz._static.sources import is_system_header
from leofuzz._targets import faults
from leofuzz._targets.faults import Fault
from leofuzz._targets.frames import Place
from leofuzz._targets.spec import TargetSpec
from leofuzz._targets.warned_faults import LINT
from leofuzz._targets.warning import Alarm

_MOST_LINT_TARGETS = 100  # a guess: more would draw the search from what can be confirmed
_LONGEST_HEADING_LINES = 10  # of a function


def _short_paths(paths: Sequence[str]) -> dict[str, str]:
    """Each file's name, with as many folders as tell it from the others."""
    parts = {path: tuple(path_parts(path)) for path in paths}
    owners: dict[tuple[str, ...], set[tuple[str, ...]]] = defaultdict(set)
    for whole in parts.values():
        for start in range(len(whole)):
            owners[whole[start:]].add(whole)

    def short(whole: tuple[str, ...]) -> tuple[str, ...]:
        ends = (whole[start:] for start in reversed(range(len(whole))))
        return next((end for end in ends if len(owners[end]) == 1), whole)

    return {path: "/".join(short(whole)) for path, whole in parts.items()}


class _WarningResolver:
    def __init__(self, resolver: Resolver, paths: Sequence[str]) -> None:
        self._resolver = resolver
        self._namesakes = Namesakes(resolver, paths)
        self._proofs = Proofs(resolver)

    def source_of(self, place: Place) -> str:
        try:
            return self._resolver.program.files[self._namesakes.file_of(place.path)]
        except Unresolved:
            return ""

    def resolved(self, place: Place) -> Resolution | str:
        try:
            file = self._namesakes.file_of(place.path) if place.path else None
            if file is not None and place.line:
                return self._resolver.line(file, place.line)
            if place.function:
                spec = TargetSpec("", self.source_of(place) or None, None, place.function)
                return self._resolver.resolve(spec)
        except Unresolved as reason:
            return str(reason)
        return "it names no line or function"

    def _flow(self, alarm: Alarm) -> list[Step]:
        files = self._resolver.program.files
        return [
            Step(place, step.message, step.depth)
            for step in alarm.flow
            if isinstance(place := self.resolved(step.place), Resolution)
            and not is_system_header(files[place.file])
        ]

    def _body_after(self, heading: Place) -> Resolution | None:
        first = heading.line or 0
        lines = range(first, first + _LONGEST_HEADING_LINES)
        places = (self.resolved(replace(heading, line=line)) for line in lines)
        return next((place for place in places if isinstance(place, Resolution)), None)

    def _waypoints(self, places: Sequence[Resolution]) -> tuple[Resolution, ...]:
        """A flow names a line again for each thing that happens on it, and when a call returns."""

        def functions(place: Resolution) -> set[int]:
            return self._resolver.subprograms_at(place.file, place.line)

        route: list[Resolution] = []
        for place in places:
            own = functions(place)
            last = next((each for each in reversed(route) if functions(each) & own), None)
            if last is None or (last.file, last.crash_lines) != (place.file, place.crash_lines):
                route.append(place)
        return tuple(route) if len(route) > 1 else ()

    def target(
        self, label: str, alarm: Alarm, fault: Fault, *, is_checkable: bool
    ) -> ResolvedTarget:
        """One that cannot be confirmed still looks for a crash, to show beside it."""
        place, flow = self.resolved(alarm.place), self._flow(alarm)
        if isinstance(place, str) and self.source_of(alarm.place):
            if fault is faults.LEAKING:  # it may be on a brace
                place = last_allocation(flow) or place
            elif fault is faults.RECURSION:
                place = self._body_after(alarm.place) or place
        if isinstance(place, str):
            return ResolvedTarget(label, place)
        if is_checkable or fault is faults.LEAKING:
            wanted = self._proofs.wanted(fault, alarm.message, place, flow)
        else:
            spot = Spot(place.file, tuple(sorted(place.crash_lines)))
            wanted = ExpectedCrash(faults.ANY_CRASH.kinds, (spot,))
        return ResolvedTarget(
            label, place, self._waypoints([*(step.place for step in flow), place]), wanted
        )

    def excuse(self, alarm: Alarm, fault: Fault) -> str:
        has_checks = self._resolver.program.checks_undefined_behaviour
        excuse, place = fault.why_not_checkable(has_checks=has_checks), self.resolved(alarm.place)
        if excuse or isinstance(place, str):
            return excuse
        return self._proofs.doubt(fault, alarm.message, place, self._flow(alarm))

    def located(self, alarm: Alarm) -> Alarm:
        """As the job stores it."""
        alarm, place = replace(alarm, flow=()), self.resolved(alarm.place)
        if isinstance(place, str):
            return replace(alarm, source=self.source_of(alarm.place))
        source = self._resolver.program.files[place.file]
        return replace(alarm, source=source, lines=tuple(sorted(place.crash_lines)))


def _labels(alarms: Sequence[Alarm]) -> list[str]:
    paths = [alarm.source or alarm.place.path for alarm in alarms]
    labels, short = Labels(), _short_paths(paths)
    return [
        labels.unique(f"{short[path]}:{a.place.line}" if path and a.place.line else str(a.place))
        for path, a in zip(paths, alarms, strict=True)
    ]


def targets_of(
    alarms: Sequence[Alarm], resolver: Resolver
) -> tuple[list[Subject], list[ResolvedTarget]]:
    paths = list(dict.fromkeys(alarm.place.path for alarm in alarms if alarm.place.path))
    if paths and not any(map(resolver.files_named, paths)):
        raise InputError(
            f"no warning is in a file of this program; the first is in {paths[0]}. Give the "
            "bitcode of the program that was analysed."
        )
    warnings, subjects, resolved = _WarningResolver(resolver, paths), [], []
    located, warned = list(map(warnings.located, alarms)), [alarm.fault for alarm in alarms]
    lints = sum(f is LINT and bool(a.lines) for a, f in zip(located, warned, strict=True))
    for label, alarm, stored, fault in zip(_labels(located), alarms, located, warned, strict=True):
        excuse = warnings.excuse(alarm, fault)
        is_target = fault is not LINT or (bool(stored.lines) and lints <= _MOST_LINT_TARGETS)
        subjects.append(Subject(label, is_target, fault.name, excuse, (), stored))
        if is_target:
            resolved.append(warnings.target(label, alarm, fault, is_checkable=not excuse))
    return subjects, resolved
