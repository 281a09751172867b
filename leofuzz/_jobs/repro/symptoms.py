"""The overflows that can be behind a smashed stack or a corrupt heap.

The sanitizer stops at the overflow, so no run of ours ends where such a report does.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from leofuzz._jobs.repro.own_frames import Found
from leofuzz._jobs.repro.stacks import StackFinder
from leofuzz._static.expected_crash import ExpectedCrash, Slack, Spot
from leofuzz._static.helpers import small_functions
from leofuzz._targets import faults

_WRITE = ExpectedCrash((), access="WRITE", direction="WRITE")
_HEAP_WRITE = replace(_WRITE, kinds=("heap-buffer-overflow", "heap-use-after-free"))
_ALLOCATES = r"(?:(?:alloc\w*|dup)\s*\(|\bnew\b)"
_FREED = re.compile(
    r"(?:free\w*\s*\((?:[^(),]*,)*|realloc\w*\s*\(|\bdelete\b(?:\s*\[\])?)\s*(?:\([^()]*\))?\s*"
    r"(?P<owner>(?:[\w\[\]]+(?:->|\.))*)(?P<name>\w+)",
    re.IGNORECASE,
)


def _by_file(spots: Iterable[Spot]) -> list[Spot]:
    lines: dict[int, set[int]] = defaultdict(set)
    for spot in spots:
        lines[spot.file].update(spot.lines)
    return [Spot(file, tuple(sorted(lines[file]))) for file in sorted(lines)]


def smashing(finder: StackFinder, frames: Sequence[Found]) -> ExpectedCrash:
    """A write past a local of the function whose return failed, by it or by what it called.

    If it has no array, the one that overflowed came with a function that was inlined.
    """
    function = finder.function(frames[0])
    owners = [function]
    if not finder.source.has_local_array(function):
        owners += finder.calls.under(function)
    stack = tuple(map(finder.spot, (replace(frames[0], line=None), *frames[1:])))
    under = replace(_WRITE, kinds=faults.SMASHED_STACK.kinds, stack=stack, slack=Slack.ANY)
    first, *others = (
        replace(under, allocated=(spot,))
        for spot in _by_file(Spot(each.file, tuple(finder.source.span(each))) for each in owners)
    )
    return replace(first, alternatives=tuple(others))


def _lines_before(finder: StackFinder, frame: Found) -> Spot:
    """Those of its function from which a run can get to it."""
    if frame.line is None:
        return finder.spot(frame)
    program, place = finder.resolver.program, finder.place(frame)
    sources: dict[int, set[int]] = defaultdict(set)
    for function in {program.blocks[block].function for block in place.blocks}:
        for block in program.blocks_by_function[function]:
            for successor in program.blocks[block].successors:
                sources[successor].add(block)
    earlier, frontier = set[int](), place.blocks
    while frontier := {source for block in frontier for source in sources[block]} - earlier:
        earlier |= frontier
    lines = {
        line
        for block in earlier | place.blocks
        for file, line, _ in program.blocks[block].lines
        if file == frame.file and (block in earlier or line <= max(place.crash_lines))
    }
    return Spot(frame.file, tuple(sorted(lines)))


def _freed(finder: StackFinder, frame: Found) -> re.Match[str] | None:
    return _FREED.search(finder.source.statement(frame.file, frame.line)) if frame.line else None


def _is_only_handed_it(finder: StackFinder, frame: Found) -> bool:
    """Whether the block is its caller's: it is a small wrapper, or it frees a parameter."""
    function, source = finder.function(frame), finder.source
    if source.saying(function, re.compile(_ALLOCATES)) - set(finder.spot(frame).lines):
        return False
    freed, heading = _freed(finder, frame), source.statement(frame.file, source.span(function)[0])
    if freed and not freed["owner"] and re.search(rf"\b{freed['name']}\s*[,)]", heading):
        return True
    whole = Spot(function.file, tuple(sorted(function.crash_lines)))
    return not freed and whole in small_functions(finder.resolver.program)


def _allocations_beside(finder: StackFinder, frame: Found) -> Iterator[Spot]:
    """Of the member or the global that it frees, and the others of the function that sets it."""
    resolver, source = finder.resolver, finder.source
    if not (freed := _freed(finder, frame)):
        return
    name, own = freed["name"], source.span(finder.function(frame))
    declares = re.compile(rf"\w[\s*]+{name}\s*[=;,)]")
    if not freed["owner"] and any(declares.search(source.text(frame.file, n)) for n in own):
        return
    start = r"(?:->|\.)" if freed["owner"] else r"(?:^|[;(){])\s*"
    setting = re.compile(rf"{start}{name}\s*=[^=;]*{_ALLOCATES}")
    for file in range(len(resolver.program.files)):
        for line in resolver.code_lines(file):
            if name in source.text(file, line) and setting.search(source.statement(file, line)):
                function = resolver.function_around(resolver.line(file, line))
                yield Spot(function.file, tuple(source.saying(function, re.compile(_ALLOCATES))))


def _own_allocations(finder: StackFinder, frame: Found) -> Spot:
    """The function's lines that allocate, or that set the variable which it frees."""
    freed = _freed(finder, frame)
    pattern = _ALLOCATES + (rf"|\b{freed['name']}\s*=(?!=)" if freed else "")
    lines = finder.source.saying(finder.function(frame), re.compile(pattern))
    return Spot(frame.file, tuple(sorted(lines)))


def corrupting(finder: StackFinder, frames: Sequence[Found]) -> Iterator[ExpectedCrash]:
    """A bad write to the heap, earlier in the function that owns the block, or to such a block.

    Any other may be the cause too, but only a run without the sanitizer can show that.
    """
    for depth, frame in enumerate(frames):
        stack = (_lines_before(finder, frame), *map(finder.spot, frames[depth + 1 :]))
        earlier = replace(_HEAP_WRITE, stack=stack)
        yield earlier
        yield replace(earlier, slack=Slack.ANY, allocated=(_own_allocations(finder, frame),))
        for spot in _by_file(_allocations_beside(finder, frame)):
            yield replace(_HEAP_WRITE, allocated=(spot,))
        if not _is_only_handed_it(finder, frame):
            return
