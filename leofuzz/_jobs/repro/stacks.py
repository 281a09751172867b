"""Finds a report's lines in this build. The reporter's was optimised, or of another version."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise, takewhile

from leofuzz._jobs.repro.call_sites import THROUGH_A_POINTER, CallSites
from leofuzz._jobs.repro.drift import WIDEST_MARGIN, Drift, Landmark, margin_for
from leofuzz._jobs.repro.fault_lines import FaultLines
from leofuzz._jobs.repro.own_frames import Found, OwnFrames
from leofuzz._static import names
from leofuzz._static.expected_crash import Spot
from leofuzz._static.resolve import Copy, Resolution, Resolver
from leofuzz._targets.frames import Place

DRIFTED, MISSING, DISPLACED = "lines have drifted", "lines are missing", "its line has no such code"
Holders = Callable[[Resolution], set[int]]  # the lines of a function that could hold the fault


class StackFinder:
    def __init__(self, resolver: Resolver) -> None:
        self.resolver = resolver
        self.own, self.calls = OwnFrames(resolver), CallSites(resolver)
        self.source = FaultLines(resolver)
        self._function = cache(self._function_in)

    def find(self, *stacks: Sequence[Place], holders: Holders) -> list[list[Found]]:
        """The last stack is the crash's. The others end in a call, such as that of `free`."""
        found = [self._unsplit(self._uninlined(stack)) for stack in stacks]
        marks = [list(map(self._landmark, stack, [None, *stack])) for stack in found]
        if marks[-1]:
            marks[-1][0] = None  # a crashing line is no landmark
        by_file: dict[int, list[Landmark]] = defaultdict(list)
        for stack, landmarks in zip(found, marks, strict=True):
            for frame, landmark in zip(stack, landmarks, strict=True):
                by_file[frame.file] += [landmark] if landmark else []
        drifts = {file: Drift(landmarks) for file, landmarks in by_file.items()}
        edits = sum(drift.edits for drift in drifts.values())

        def placed(frame: Found, landmark: Landmark | None) -> Found:
            if frame.line is None:
                return replace(frame, doubt=DRIFTED if frame.reported.line else MISSING)
            if landmark:
                lines = drifts[frame.file].calls(landmark, margin_for(edits))
                return frame.at(self._with_column(frame, lines) or lines, DRIFTED)
            able = self.source.whole_statements(frame.file, holders(self.function(frame)))
            return self._placed_fault(frame, drifts[frame.file], edits, set(able))

        return [list(map(placed, *each)) for each in zip(found, marks, strict=True)]

    def function(self, frame: Found) -> Resolution:
        return self._function(frame.subprograms, frame.file)

    def _function_in(self, subprograms: tuple[int, ...], file: int) -> Resolution:
        """A generated parser's function has lines in two files."""
        resolver = self.resolver
        if (whole := resolver.function(subprograms)).file == file:
            return whole
        there = (
            n
            for n in resolver.code_lines(file)
            if resolver.subprograms_at(file, n) & {*subprograms}
        )
        lines = frozenset(there)
        return Resolution(whole.copies, file, min(lines), lines)

    def spot(self, frame: Found) -> Spot:
        return Spot(frame.file, tuple(sorted(self.place(frame).crash_lines)))

    def place(self, frame: Found) -> Resolution:
        if frame.line is None:
            return self.function(frame)
        places = [self.resolver.line(frame.file, n) for n in frame.lines]
        copies = frozenset(copy for each in places for copy in each.copies)
        lines = frozenset(line for each in places for line in each.crash_lines)
        return Resolution(copies, frame.file, places[0].line, lines)

    def function_name(self, frame: Found) -> str:
        return names.qualified(self.resolver.program.subprograms[frame.subprograms[0]])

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
        functions = self.calls.holding(callee.subprograms)
        calls = [call for call in self.calls.made_in(place) if call.callee in functions]
        if not calls:
            return place
        copies = frozenset(Copy(call.block, call.file, call.line) for call in calls)
        return Resolution(copies, frame.file, calls[0].line, place.crash_lines)

    def _landmark(self, frame: Found, callee: Found | None) -> Landmark | None:
        """With no callee, the frame has called a library."""
        if frame.line is None:
            return None
        function = self.function(frame)
        calls = self.calls.made_in(function)
        if callee is None:
            likely = self.source.calling(function, frame.library_call)
            possible = {call.line for call in calls} | likely
        else:
            wanted = self.calls.holding(callee.subprograms)
            leading = {THROUGH_A_POINTER, *self.calls.leading_to(wanted)}
            likely = {call.line for call in calls if call.callee in wanted}
            possible = {call.line for call in calls if frame.is_under_gap or call.callee in leading}
            is_other = callee.subprograms != frame.subprograms
            if is_other and wanted & self.calls.holding(frame.subprograms):  # inlined
                possible = set(function.crash_lines)
        lines = (self.source.whole_statements(frame.file, each) for each in (likely, possible))
        return Landmark(frame.line, *lines)

    def _uninlined(self, stack: Sequence[Place]) -> list[Found]:
        """Some tools give an inlined function's line, with the name of the one that it is in.

        A line that has drifted into its neighbour looks the same, so the callers must be in place.
        """
        plain = self.own.of(stack)
        readings = list(map(self._with_inlined, plain))
        frames = [frame for each in readings for frame in each]
        if len(frames) == len(plain):
            return plain
        callers = [(frame, self._landmark(frame, callee)) for callee, frame in pairwise(frames)]
        doubted = {each[0].file for each in readings if each[1:] and each[0].file == each[1].file}
        is_witnessed = doubted <= {frame.file for frame, mark in callers if mark}
        is_in_place = all(mark.line in mark.possible for _, mark in callers if mark)
        return frames if is_witnessed and is_in_place else plain

    def _with_inlined(self, frame: Found) -> list[Found]:
        place, outer = frame.reported, self.function(frame)
        if not place.line or frame.line in self.source.span(outer):
            return [frame]
        inner = self.own.frame(replace(place, function=""))
        if inner is None or inner.subprograms == frame.subprograms:
            return [frame]
        callers = self.calls.leading_to(self.calls.holding(inner.subprograms))
        if callers.isdisjoint(self.calls.holding(frame.subprograms)):
            return [frame]
        inner = replace(frame, subprograms=inner.subprograms, file=inner.file, line=inner.line)
        return [inner, Found(Place(place.function), frame.subprograms, frame.file, None)]

    def _unsplit(self, frames: list[Found]) -> list[Found]:
        """gcc splits a function in two, and both get a frame: the outer at no call of itself."""

        def is_half(frame: Found, callee: Found | None) -> bool:
            if callee is None or callee.subprograms != frame.subprograms:
                return False
            landmark = self._landmark(frame, callee)
            return landmark is None or landmark.line not in landmark.possible

        pairs = zip(frames, [None, *frames], strict=False)
        return [frame for frame, callee in pairs if not is_half(frame, callee)]

    def _with_column(self, frame: Found, lines: set[int]) -> set[int]:
        column = frame.reported.column
        return {n for n in lines if not column or self.source.has_column(frame.file, n, column)}

    def _placed_fault(self, frame: Found, drift: Drift, edits: int, holders: set[int]) -> Found:
        """A line that can hold the fault is believed, so its neighbour's bug stays apart."""
        assert frame.line is not None
        guesses = drift.guesses(frame.line) & set(self.source.span(self.function(frame)))
        held, margin, column = guesses & holders, margin_for(edits), frame.reported.column
        if held and not margin:
            if fitting := self._with_column(frame, held):
                return frame.at(fitting, DRIFTED)
            if drift.has_landmarks and not drift.edits:  # another compiler's column
                return frame
        if (
            not held
            and not margin
            and (displaced := self._displaced(frame, guesses, holders, edits))
        ):
            return displaced
        lines = self._with_column(frame, holders) or holders
        if drift.has_landmarks or (guesses and not column):  # or else nothing says how far it is
            lines = drift.among(frame.line, lines, margin if held and not column else WIDEST_MARGIN)
        is_alone = holders <= self.source.whole_statements(frame.file, sorted(holders)[:1])
        return replace(frame.at(lines | held, DRIFTED), column=0 if is_alone else column)

    def _displaced(
        self, frame: Found, guesses: set[int], holders: set[int], edits: int
    ) -> Found | None:
        """At the lines whose fault an optimiser may have put there, unless an edit is likelier."""
        function, source = self.function(frame), self.source
        fitting = self._with_column(frame, guesses)
        written = {line for line in fitting if source.text(frame.file, line).strip()}
        if any(source.is_outline(function, line) for line in written):
            return frame.at(set(), DISPLACED)
        lines = {each for line in written for each in source.beside(frame.file, line, holders)}
        lines = (self._with_column(frame, lines) or lines) | (written & function.crash_lines)
        return frame.at(lines, DISPLACED) if lines and not edits else None
