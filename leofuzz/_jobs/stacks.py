"""Finds a reported stack in this build, whose lines may have drifted from the reporter's."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from leofuzz._static import names
from leofuzz._static.program import Call
from leofuzz._static.resolve import Copy, Resolution, Resolver
from leofuzz._static.sources import is_system_header
from leofuzz._static.wanted import Spot
from leofuzz._targets.frames import Place

_LIBRARY_PATH = re.compile(
    r"sysdeps/|compiler-rt/|libsanitizer/|vg_replace|glibc|libstdc\+\+|(^|/)(csu|nptl|libio)/"
    r"|^\./(malloc|stdlib|assert|debug|string|stdio-common)/"
)
_MOST_HIDDEN_CALLS = 3  # an optimised build's stack lacks the callers that ended in a tail call


@dataclass(frozen=True)
class Found:
    """A frame of the program's own."""

    reported: Place
    subprograms: tuple[int, ...]
    file: int
    line: int | None  # None: somewhere in the function
    is_under_gap: bool = False  # it called a frame that is not the program's


class StackFinder:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._program = program = resolver.program
        self._calls: dict[tuple[int, int], list[Call]] = defaultdict(list)
        self._callees: dict[int, set[int]] = defaultdict(set)
        for call in program.calls:
            self._calls[call.file, call.line].append(call)
            self._callees[program.blocks[call.block].function].add(call.callee)

    def find(self, *stacks: Sequence[Place]) -> list[list[Found]]:
        """Where one line of a file has moved, the others cannot be trusted either."""
        found = [list(self._own_frames(stack)) for stack in stacks]
        drifted = {
            frame.file
            for stack in found
            for callee, frame in zip([None, *stack], stack, strict=False)
            if frame.reported.line and not self._is_in_place(frame, callee)
        }
        return [
            [replace(frame, line=None) if frame.file in drifted else frame for frame in stack]
            for stack in found
        ]

    def spot(self, frame: Found) -> Spot:
        return Spot(frame.file, tuple(sorted(self.place(frame).crash_lines)))

    def place(self, frame: Found) -> Resolution:
        if frame.line is None:
            return self._resolver.function(frame.subprograms)
        return self._resolver.line(frame.file, frame.line)

    def function_name(self, frame: Found) -> str:
        return names.qualified(self._program.subprograms[frame.subprograms[0]])

    def waypoints(self, stacks: Sequence[Sequence[Found]]) -> tuple[Resolution, ...]:
        """Each stack from the outside in, less the frames that are still there from the last."""
        route: list[Resolution] = []
        last: list[Resolution] = []
        for stack in filter(None, stacks):
            inward = list(map(self._waypoint, stack, [None, *stack]))[::-1]
            shared = len(list(takewhile(lambda p: p[0] == p[1], zip(last, inward, strict=False))))
            route += inward[min(shared, len(inward) - 1) :]
            last = inward
        return tuple(route)

    def _waypoint(self, frame: Found, callee: Found | None) -> Resolution:
        place = self.place(frame)
        if frame.line is not None or callee is None:
            return place
        functions = self._functions(callee)
        calls = [call for call in self._calls_in(place) if call.callee in functions]
        if not calls:
            return place
        copies = frozenset(Copy(call.block, call.file, call.line) for call in calls)
        return Resolution(copies, frame.file, calls[0].line, place.crash_lines)

    def _calls_in(self, place: Resolution) -> list[Call]:
        lines = sorted(place.crash_lines)
        return [call for line in lines for call in self._calls.get((place.file, line), ())]

    def _functions(self, frame: Found) -> set[int]:
        """Those of the bitcode that hold its code."""
        blocks = self._resolver.function(frame.subprograms).blocks
        return {self._program.blocks[block].function for block in blocks}

    def _is_in_place(self, frame: Found, callee: Found | None) -> bool:
        """A caller's line must hold a call that can lead to its callee."""
        if frame.line is None or callee is None:
            return frame.line is not None
        called = {call.callee for call in self._calls_in(self.place(frame))}
        if -1 in called or (called and frame.is_under_gap):
            return True
        wanted = self._functions(callee)
        if callee.subprograms != frame.subprograms and wanted & self._functions(frame):
            return True  # inlined
        for _ in range(_MOST_HIDDEN_CALLS):
            called |= {deeper for function in called for deeper in self._callees[function]}
        return not called.isdisjoint(wanted)

    def _own_frames(self, stack: Sequence[Place]) -> Iterator[Found]:
        """A recursion's frames come once."""
        has_gap = False
        for place in dict.fromkeys(stack):
            if frame := self._frame(place):
                yield replace(frame, is_under_gap=has_gap or stack.count(place) > 1)
            has_gap = frame is None or stack.count(place) > 1

    def is_unknown_callee(self, place: Place) -> bool:
        """Whether a frame that was not found looks like the program's own, and so was renamed."""
        is_outside = _LIBRARY_PATH.search(place.path) or is_system_header(place.path)
        is_linked = any(place.function == each.symbol for each in self._program.functions)
        return bool(place.line) and not (is_outside or is_linked or place.function.startswith("_"))

    def _is_own(self, file: int) -> bool:
        return not is_system_header(self._program.files[file])

    def _frame(self, place: Place) -> Found | None:
        resolver = self._resolver
        if _LIBRARY_PATH.search(place.path) and not resolver.namesakes(place.function):
            return None
        files = resolver.files_like(place.path) if place.path else []
        namesakes = set(resolver.namesakes(place.function))
        exact = []
        for file in filter(self._is_own, files) if place.line else ():
            there = resolver.subprograms_at(file, place.line or 0)
            if fitting := there & namesakes if place.function else there:
                exact.append(Found(place, tuple(sorted(fitting)), file, place.line))
        if len(exact) == 1:
            return exact[0]
        return self._by_function(place, files) if namesakes else None

    def _by_function(self, place: Place, files: list[int]) -> Found | None:
        resolver = self._resolver
        homes = {index: resolver.home(index) for index in resolver.named(place.function)}
        # A function may have moved to another file. But every program has a `main`.
        may_have_moved = not place.path or not (
            _LIBRARY_PATH.search(place.path)
            or is_system_header(place.path)
            or names.key(place.function) == self._program.entry_symbol
        )
        meant = [index for index in homes if homes[index] in files]
        meant = meant or (list(homes) if may_have_moved else [])
        if len({homes[index] for index in meant}) != 1 or not self._is_own(homes[meant[0]]):
            return None
        return Found(place, tuple(meant), homes[meant[0]], None)
