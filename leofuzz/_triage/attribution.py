"""Where in the program a crash is, which targets it belongs to, and when two are the same bug."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from leofuzz._static.plan import Plan
from leofuzz._triage.symbolizer import Frame

_SYSTEM_HEADER = re.compile(r"/usr/(local/)?include/|.*/include/c\+\+/|.*/(clang|gcc)/.*/include/")

# One bad index shows as any of these, depending on where it happens to land.
_BAD_ACCESS = re.compile(
    r"SEGV|BUS|unknown-crash|.*-(buffer-(over|under)flow|use-after-\w+|param-overlap)"
    r"|use-after-poison|negative-size-param"
)

Identity = tuple[str, ...]


@dataclass(frozen=True)
class Link:
    target: str
    depth: int  # in frames of the program's own; 0 triggers the target


@dataclass(frozen=True)
class Attribution:
    location: str | None
    function: str | None
    links: tuple[Link, ...]  # nearest first
    identity: Identity  # equal for crashes of one bug


class Attributor:
    def __init__(self, plan: Plan) -> None:
        files = [posixpath.normpath(path) for path in plan.files]
        self._targets: dict[tuple[str, int], list[str]] = defaultdict(list)
        for target in plan.targets:
            for line in target.crash_lines:
                assert target.file is not None
                self._targets[files[target.file], line].append(target.text)
        with_targets = {file for file, _ in self._targets}
        self._own_files = {f for f in files if f in with_targets or not _SYSTEM_HEADER.match(f)}

    def own_frames(self, stack: Sequence[Frame]) -> tuple[Frame, ...]:
        return tuple(frame for frame in stack if frame.file in self._own_files)

    def attribute(self, kind: str, stack: Sequence[Frame]) -> Attribution:
        frames = self.own_frames(stack)
        family = "bad access" if _BAD_ACCESS.fullmatch(kind) else kind
        if not frames:
            return Attribution(None, None, (), (family,))
        # Which line of a recursion uses up the stack is chance; the calls that repeat are the bug.
        cycle = _cycle(frames) if kind == "stack-overflow" else []
        depths: dict[str, int] = {}
        for depth, frame in [*((0, frame) for frame in cycle), *enumerate(frames)]:
            for target in self._targets.get((frame.file, frame.line), []):
                depths.setdefault(target, depth)
        links = tuple(Link(target, depth) for target, depth in depths.items())
        first = cycle[0] if cycle else frames[0]
        location = f"{first.file}:{first.line}"
        # A helper's crash is another bug for each target that calls it.
        callers = [] if cycle else [link.target for link in links if link.depth == links[0].depth]
        return Attribution(location, first.function, links, (family, location, *callers))


def _cycle(frames: Sequence[Frame]) -> list[Frame]:
    repeated = (frame for frame, count in Counter(frames).items() if count > 2)
    return sorted(repeated, key=lambda frame: (frame.file, frame.line))
