"""Where the blocks that runs have entered border on the ways to a goal that none has.

Unlike a campaign's frontier, this knows every block. A way counts only while it leads through
blocks that no run has entered, so a loop that merely comes before the goal is never named.
"""

import heapq
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice

from leofuzz._explain.layout import Kind, Trait
from leofuzz._explain.survey import Survey
from leofuzz._static.program import Program

# In branches, and all guesses.
_POINTER_CALL = 40  # the graph has many that cannot happen
_UNSTEERED = 6  # a branch whose value no input has changed, or a library's failure
_SLACK = 8  # how much longer than the shortest way another may be
_MOST_NODES, _MOST_CALLEES = 20_000, 50


@dataclass(frozen=True, order=True)
class Blocker:
    length: int
    block: int  # entered
    missed: int  # its successor or callee's entry, not entered
    goal: int
    is_pointer_call: bool


def is_unwinding(survey: Survey, block: int, successor: int) -> bool:
    """Whether that is where an exception from the block's call goes."""
    successors = survey.program.blocks[block].successors
    return successors[1:] == [successor] and not survey.observer.sites.decider(block)


def _throws_under(program: Program, block: int) -> Iterator[int]:
    """In the nearest of the functions that it calls, directly or not."""
    called = list(dict.fromkeys(program.blocks[block].callees))
    for function in islice(called, _MOST_CALLEES):
        for each in program.blocks_by_function.get(function, ()):
            callees = program.blocks[each].callees
            called += [callee for callee in dict.fromkeys(callees) if callee not in called]
            if any(program.functions[callee].symbol == "__cxa_throw" for callee in callees):
                yield each


def _ways_into(survey: Survey, node: int) -> Iterator[tuple[int, int, bool]]:
    """Each block before, the way's length, and whether it is a call through a pointer."""
    blocks, graph, observer = survey.program.blocks, survey.graph, survey.observer
    for before in graph.predecessors(node):
        if before in observer.entered and is_unwinding(survey, before, node):
            throws = _throws_under(survey.program, before)
            yield from ((each, 1, False) for each in throws if each not in observer.entered)
            yield before, _POINTER_CALL, False
            continue
        if before >= 0:
            yield before, int(node in graph.calls or len(blocks[before].successors) > 1), False
            continue
        takers = observer.sites.takers_of(node)
        if not any(map(observer.has_run, takers)):  # the pointer has yet to be made
            yield from ((s.block, 1, False) for s in takers if s.block not in observer.entered)
        yield from ((caller, _POINTER_CALL, True) for caller in graph.calls.get(before, ()))


def _detour(survey: Survey, block: int) -> int:
    site = survey.observer.sites.decider(block)
    if not site or not (seen := survey.observer.observation(site)):
        return _UNSTEERED
    origin = survey.observer.sites.origin(seen.labels[0])
    if origin and origin.kind is Kind.CALL and origin.callee:
        return _UNSTEERED
    is_fixed = not origin or (origin.has(Trait.CONSTANT) and origin.kind is Kind.STORE)
    return _UNSTEERED * (is_fixed and seen.lowest == seen.highest)


def blockers_of(survey: Survey, goals: Collection[int]) -> list[Blocker]:
    """The likeliest first. No run has entered a goal."""
    entered, found = survey.observer.entered, dict[int, Blocker]()
    pending, done = sorted((0, goal, goal) for goal in goals), set[int]()
    limit = None
    while pending and len(done) < _MOST_NODES:
        length, node, goal = heapq.heappop(pending)
        if limit is not None and length > limit:
            break
        if node in done:
            continue
        done.add(node)
        for before, step, is_pointer_call in _ways_into(survey, node):
            if before not in entered:
                heapq.heappush(pending, (length + step, before, goal))
                continue
            whole = length + step + (0 if is_pointer_call else _detour(survey, before))
            blocker = Blocker(whole, before, node, goal, is_pointer_call)
            found[before] = min(blocker, found.get(before, blocker))
            limit = whole + _SLACK if limit is None else min(limit, whole + _SLACK)
    return sorted(each for each in found.values() if limit is not None and each.length <= limit)
