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
    traits: tuple[str, str] = ("", "")  # likewise, where both crashes show them
    matches: tuple[str, ...] = ()  # the targets that want just this crash
    helper_frames: int = 0  # at the top of its stack
    callers: tuple[str, ...] = ()  # the nearest, and any more up to the first that is no helper

    def is_same_bug(self, other: "Attribution") -> bool:
        pairs = zip(self.traits, other.traits, strict=True)
        return self.identity == other.identity and all(a == b or not (a and b) for a, b in pairs)


def family_of(kind: str) -> str:
    if kind in EXHAUSTION:
        return EXHAUSTION[0]
    return "bad access" if _BAD_ACCESS.fullmatch(kind) else kind


def first_line(plan: Plan, target: Target) -> Frame:
    """Stands for the target in a crash's scene."""
    assert target.file is not None
    return Frame("", posixpath.normpath(plan.files[target.file]), target.crash_lines[0], 0)


def _place(frame: Frame) -> str:
    return f"{frame.file}:{frame.line}"


def _cycle(frames: Sequence[Frame]) -> list[Frame]:
    repeated = (frame for frame, count in Counter(frames).items() if count > 2)
    return sorted(repeated, key=lambda frame: (frame.file, frame.line))


class Attributor:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        files = [posixpath.normpath(path) for path in plan.files]
        self._targets: dict[tuple[str, int], list[str]] = defaultdict(list)
        for target in plan.targets:
            for line in target.crash_lines:
                assert target.file is not None
                self._targets[files[target.file], line].append(target.text)
        with_targets = {file for file, _ in self._targets}
        self._own_files = {f for f in files if f in with_targets or not is_system_header(f)}
        self._helper_lines = {(files[s.file], line) for s in plan.helpers for line in s.lines}
        self._matcher = Matcher(files, self._helpers)
        self._wanting = [(target, target.wanted) for target in plan.targets if target.wanted]

    def own_frames(self, stack: Sequence[Frame]) -> tuple[Frame, ...]:
        return tuple(frame for frame in stack if frame.file in self._own_files)

    def own_context(self, scene: CrashContext) -> CrashContext:
        allocated, freed = map(self.own_frames, (scene.allocated, scene.freed))
        return replace(scene, allocated=allocated, freed=freed)

    def attribute(
        self, kind: str, stack: Sequence[Frame], scene: CrashContext = NO_CONTEXT
    ) -> Attribution:
        frames, scene, family = self.own_frames(stack), self.own_context(scene), family_of(kind)
        if not frames:
            return Attribution(None, None, (), (family,))
        # Which line of a recursion uses up the stack is chance; the calls that repeat are the bug.
        # So is the line at which a loop is stopped.
        cycle = _cycle(frames) if kind == "stack-overflow" else []
        cycle += scene.passed if kind == HANG else ()
        matches = tuple(
            target.text
            for target, wanted in self._wanting
            if self._matcher.fits(wanted, kind, [*cycle, *frames], scene)
            and (kind != LEAK or first_line(self._plan, target) in scene.passed)
        )
        depths = dict.fromkeys(matches if kind == LEAK else (), 0)
        for depth, frame in [*((0, frame) for frame in cycle), *enumerate(frames)]:
            for target in () if kind == LEAK else self._targets.get((frame.file, frame.line), ()):
                depths.setdefault(target, depth)
        links = tuple(Link(target, depth) for target, depth in depths.items())
        first = cycle[0] if cycle else frames[0]
        # A helper's crash is another bug for each target that calls it.
        nearest = [link.target for link in links if link.depth == links[0].depth]
        identity = [family, _place(first), *([] if cycle else nearest)]
        if kind == HANG and not cycle:
            identity = [family, *nearest]
        # Uses of a block that was freed in different places are different bugs.
        scene = CrashContext(scene.access) if scene.is_wild else scene
        identity += [_place(frame) for frame in scene.freed[self._helpers(scene.freed) :][:1]]
        traits = self._traits(frames, scene) if family == "bad access" else ("", "")
        function = first.function or frames[0].function
        helpers = self._helpers(frames)
        callers = tuple(map(_place, frames[1 : 1 + max(helpers, 1)]))
        facts = (tuple(identity), traits, matches, helpers, callers)
        return Attribution(_place(first), function, links, *facts)

    def _helpers(self, frames: Sequence[Frame]) -> int:
        """How many of the first frames are in small functions. The last is nobody's helper."""
        large = (at for at, f in enumerate(frames) if (f.file, f.line) not in self._helper_lines)
        return next(large, max(len(frames) - 1, 0))

    def _traits(self, frames: Sequence[Frame], scene: CrashContext) -> tuple[str, str]:
        """The line that is to blame, and whether it reads or writes.

        A helper is not to blame for an object that it was handed.
        """
        if scene.is_global or scene.freed:
            return "", scene.access
        owners = {frame.function for frame in scene.allocated}
        handed = frames[: self._helpers(frames)]
        depth = next((at for at, f in enumerate(handed) if f.function in owners), len(handed))
        return (_place(frames[depth]) if depth else ""), scene.access
