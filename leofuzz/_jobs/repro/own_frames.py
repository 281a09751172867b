"""Tells which of this program's functions a reported frame is in, if any."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from leofuzz._static import names
from leofuzz._static.resolve import Resolver
from leofuzz._static.sources import is_system_header
from leofuzz._targets.frames import Place

_LIBRARY_PATH = re.compile(
    r"sysdeps/|compiler-rt/|libsanitizer/|vg_replace|glibc|libstdc\+\+|(^|/)(csu|nptl|libio)/"
    r"|^\./(malloc|stdlib|assert|debug|string|stdio-common)/|^malloc\.c$"
)
_SYSTEM_MODULE = re.compile(
    r"(^|/)(dyld$|lib(c|m|dyld|pthread|stdc\+\+|c\+\+(abi)?|gcc_s|[almt]san|ubsan)[.-]"
    r"|lib(system_|clang_rt)|ld-(linux|musl)|vgpreload)"
)
_DECORATED = re.compile(
    r"_*(?:(?:interceptor|asan|wrap|GI|libc|IO|platform)_+)*(?P<name>\w+?)"
    r"(?:_(?:chk|sse|ssse|avx|evex|erms|generic)\w*)?"
)
_SHARED = re.compile(r"\.(so|dylib)\b")
_LIBRARY_NAME = re.compile(
    r"_|wrap_|operator (new|delete)|(\S+ )?(std|__gnu_cxx)::"
    r"|(w?(mem|str|stp)[a-z]+|\w*printf(_common)?|c?free|[mc]alloc|realloc|abort|raise)$"
)


@dataclass(frozen=True)
class Found:
    """A frame of the program's own."""

    reported: Place
    subprograms: tuple[int, ...]
    file: int
    line: int | None  # None: somewhere in the function
    is_under_gap: bool = False  # it called a frame that is not the program's
    library_call: str = ""  # that frame's function, as a program would name it
    other_lines: tuple[int, ...] = ()  # that it may as well be at
    column: int = 0  # tells its lines apart, if given
    doubt: str = ""  # why it is not just where it was reported

    @property
    def lines(self) -> tuple[int, ...]:
        return () if self.line is None else (self.line, *self.other_lines)

    def at(self, lines: set[int], doubt: str) -> "Found":
        """With no lines, it is anywhere in its function."""
        if lines == {self.line}:
            return self
        first, *others = sorted(lines) or [0]
        return replace(self, line=first or None, other_lines=tuple(others), doubt=doubt)


class OwnFrames:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._program = resolver.program

    def of(self, stack: Sequence[Place]) -> list[Found]:
        """Their lines are still the reporter's. A recursion's frames come once."""
        frames, has_gap, library_call = [], False, ""
        for place in dict.fromkeys(stack):
            recurs = stack.count(place) > 1
            if frame := self.frame(place):
                frames.append(
                    replace(frame, is_under_gap=has_gap or recurs, library_call=library_call)
                )
            decorated = None if frame else _DECORATED.fullmatch(place.function)
            has_gap, library_call = frame is None or recurs, decorated["name"] if decorated else ""
        return frames

    def is_unknown_callee(self, place: Place) -> bool:
        """Whether a frame that was not found looks like the program's own, and so was renamed."""
        is_library = (
            _LIBRARY_PATH.search(place.path)
            or is_system_header(place.path)
            or _LIBRARY_NAME.match(place.function)
            or (not place.line and _SHARED.search(place.module))
            or any(place.function == each.symbol for each in self._program.functions)
        )
        return bool(place.function or place.line) and not is_library

    def frame(self, place: Place) -> Found | None:
        resolver = self._resolver
        is_mangled = place.function.startswith("_Z")
        namesakes = set((resolver.named if is_mangled else resolver.namesakes)(place.function))
        if _SYSTEM_MODULE.search(place.module) or (
            _LIBRARY_PATH.search(place.path) and not namesakes
        ):
            return None
        if place.module and not place.line and place.function.isidentifier() and not is_mangled:
            # A table of symbols spells C++ names in full, so a bare `read` is no method.
            namesakes = {each for each in namesakes if not self._program.subprograms[each].mangled}
        files = resolver.files_like(place.path) if place.path else []
        exact = []
        for file in filter(self._is_own, files) if place.line else ():
            there = resolver.subprograms_at(file, place.line or 0)
            if fitting := there & namesakes if place.function else there:
                exact.append(Found(place, tuple(sorted(fitting)), file, place.line))
        if len(exact) == 1:
            return exact[0]
        return self._by_function(place, files) if namesakes else None

    def _is_own(self, file: int) -> bool:
        return not is_system_header(self._program.files[file])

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
        if len({homes[index] for index in meant}) != 1 or not self._is_own(home := homes[meant[0]]):
            return None
        return Found(place, tuple(meant), home, place.line if home in files else None)
