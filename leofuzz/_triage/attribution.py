"""Where in the program a crash is, which targets it belongs to, and when two are the same bug."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from leofuzz._static.plan import Plan, Target
from leofuzz._static.sources import is_system_header
from leofuzz._targets.faults import EXHAUSTION, HANG, LEAK
from leofuzz._triage.crash import NO_CONTEXT, CrashContext
from leofuzz._triage.matching import Matcher
from leofuzz._triage.symbolizer import Frame

# One bad index shows as any of these, depending on where it happens to land.
_BAD_ACCESS = re.compile(
    r"SEGV|BUS|unknown-crash|.*-(buffer-(over|under)flow|use-after-\w+|param-overlap)"
    r"|use-after-poison|negative-size-param"
)


@dataclass(frozen=True)
class Link:
    target: str
    depth: int  # in frames of the program's own; 0 triggers the target


@dataclass(frozen=True)
class Attribution:
    location: str | None
    function: str | None
    links: tuple[Link, ...]  # nearest first
    identity: tuple[str, ...]  # equal for crashes of one bug
    # Of a bad access. Two crashes that both have one of these, and differ in it, are two bugs.
    blamed_caller: str = ""  # the line that handed the object to the helper function that crashed
    access: str = ""  # READ or WRITE
    matches: tuple[str, ...] = ()  # the targets that want just this crash
    helper_frames: int = 0  # at the top of its stack: those of small functions
    callers: tuple[str, ...] = ()  # the nearest, and any more up to the first that is no helper

    def is_same_bug(self, other: "Attribution") -> bool:
        pairs = (self.blamed_caller, other.blamed_caller), (self.access, other.access)
        return self.identity == other.identity and all(a == b or not (a and b) for a, b in pairs)


def family_of(kind: str) -> str:
    if kind in EXHAUSTION:
        return EXHAUSTION[0]
    return "bad access" if _BAD_ACCESS.fullmatch(kind) else kind


def first_line(plan: Plan, target: Target) -> Frame:
    """Stands for the target in a crash's context."""
    assert target.file is not None
    return Frame("", posixpath.normpath(plan.files[target.file]), target.crash_lines[0], 0)


def _place(frame: Frame) -> str:
    return f"{frame.file}:{frame.line}"


def _repeating_frames(kind: str, frames: Sequence[Frame], context: CrashContext) -> list[Frame]:
    """Where a loop is stopped, or a recursion uses up the stack, is chance. These are the bug."""
    if kind == HANG:
        return list(context.passed)
    if kind != "stack-overflow":
        return []
    repeated = (frame for frame, count in Counter(frames).items() if count > 2)
    return sorted(repeated, key=lambda frame: (frame.file, frame.line))


def _site(kind: str, loop: Sequence[Frame], first: Frame, links: Sequence[Link]) -> list[str]:
    """A crash in a helper function is another bug for each target that calls the function."""
    if loop:
        return [family_of(kind), _place(first)]
    nearest = [link.target for link in links if link.depth == links[0].depth]
    return [family_of(kind), *([] if kind == HANG else [_place(first)]), *nearest]


class Attributor:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        files = [posixpath.normpath(path) for path in plan.files]
        self._targets: dict[tuple[str, int], list[str]] = defaultdict(list)
        for target in plan.targets:
            for line in target.crash_lines:
                assert target.file is not None
                self._targets[files[target.file], line].append(target.text)
        self._conditions = {target.text: target.condition for target in plan.targets}
        with_targets = {file for file, _ in self._targets}
        self._own_files = {f for f in files if f in with_targets or not is_system_header(f)}
        self._helper_lines = {(files[s.file], line) for s in plan.helpers for line in s.lines}
        self._matcher = Matcher(files, self._helpers)
        self._expecting = [(target, target.expected) for target in plan.targets if target.expected]

    def own_frames(self, stack: Sequence[Frame]) -> tuple[Frame, ...]:
        return tuple(frame for frame in stack if frame.file in self._own_files)

    def own_context(self, context: CrashContext) -> CrashContext:
        allocated, freed = map(self.own_frames, (context.allocated, context.freed))
        return replace(context, allocated=allocated, freed=freed)

    def attribute(
        self, kind: str, stack: Sequence[Frame], context: CrashContext = NO_CONTEXT
    ) -> Attribution:
        frames, context = self.own_frames(stack), self.own_context(context)
        if not frames:
            return Attribution(None, None, (), (family_of(kind),))
        loop = _repeating_frames(kind, frames, context)
        matches = self._matches(kind, [*loop, *frames], context)
        links = self._links(kind, loop, frames, matches)
        links = tuple(each for each in links if self._conditions[each.target] in (0, *context.held))
        held = [each.target for each in links if each.depth == 0 and self._conditions[each.target]]
        if context.is_wild:  # the block that it has hit says nothing of the bug
            context = CrashContext(context.access)
        is_bad_access = family_of(kind) == "bad access"
        first, helpers = (loop or frames)[0], self._helpers(frames)
        return Attribution(
            location=_place(first),
            function=first.function or frames[0].function,
            links=links,
            identity=(*_site(kind, loop, first, links), *self._free_site(context), *held),
            blamed_caller=self._blamed_caller(frames, context) if is_bad_access else "",
            access=context.access if is_bad_access else "",
            matches=matches,
            helper_frames=helpers,
            callers=tuple(map(_place, frames[1 : 1 + max(helpers, 1)])),
        )

    def _matches(
        self, kind: str, frames: Sequence[Frame], context: CrashContext
    ) -> tuple[str, ...]:
        """The targets whose report or warning describes this crash."""
        return tuple(
            target.text
            for target, expected in self._expecting
            if self._matcher.fits(expected, kind, frames, context)
            and (kind != LEAK or first_line(self._plan, target) in context.passed)
        )

    def _links(
        self, kind: str, loop: Sequence[Frame], frames: Sequence[Frame], matches: Sequence[str]
    ) -> tuple[Link, ...]:
        """The targets on the stack. A leak's stack is its allocation's, which is not at fault."""
        if kind == LEAK:
            return tuple(Link(target, 0) for target in dict.fromkeys(matches))
        depths: dict[str, int] = {}
        for depth, frame in [*((0, frame) for frame in loop), *enumerate(frames)]:
            for target in self._targets.get((frame.file, frame.line), ()):
                depths.setdefault(target, depth)
        return tuple(Link(target, depth) for target, depth in depths.items())

    def _free_site(self, context: CrashContext) -> list[str]:
        """Uses of a block that was freed in different places are different bugs."""
        return [_place(frame) for frame in context.freed[self._helpers(context.freed) :][:1]]

    def _helpers(self, frames: Sequence[Frame]) -> int:
        """How many of the first frames are in small functions. The last is nobody's helper."""
        large = (at for at, f in enumerate(frames) if (f.file, f.line) not in self._helper_lines)
        return next(large, max(len(frames) - 1, 0))

    def _blamed_caller(self, frames: Sequence[Frame], context: CrashContext) -> str:
        """A helper function is not to blame for an object that it was handed."""
        if context.is_global or context.freed:
            return ""
        owners = {frame.function for frame in context.allocated}
        handed = frames[: self._helpers(frames)]
        depth = next((at for at, f in enumerate(handed) if f.function in owners), len(handed))
        return _place(frames[depth]) if depth else ""
