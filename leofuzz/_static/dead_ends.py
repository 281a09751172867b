"""The blocks from which a run can get to no target, not by returning either."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from leofuzz._static.graph import ROOT, Graph
from leofuzz._static.program import Program

_ENTRY_POINTS = ("main", "LLVMFuzzerTestOneInput")
_RETURN_TWICE = ("setjmp", "sigsetjmp", "getcontext", "swapcontext", "vfork")


def _closure(start: Iterable[int], neighbours: Callable[[int], Iterable[int]]) -> set[int]:
    found = set(start)
    pending = list(found)
    while pending:
        new = set(neighbours(pending.pop())) - found
        found |= new
        pending += new
    return found


def _leading(program: Program, graph: Graph, goal: set[int]) -> set[int]:
    """The blocks that lead to the goal before their function returns."""

    def earlier(node: int) -> Iterator[int]:
        yield from graph.predecessors(node)
        callees = program.blocks[node].callees if node >= 0 else ()
        if any(program.functions[each].symbol.lstrip("_") in _RETURN_TWICE for each in callees):
            yield from program.blocks_by_function[program.blocks[node].function]

    return _closure(goal, earlier) - {ROOT}


def _needed_calls(program: Program, leading: set[int], goal: set[int]) -> Iterator[int]:
    """The functions after whose return the caller may go on to the goal."""
    for node in leading:
        if node < 0:
            continue
        block = program.blocks[node]
        leads = [program.functions[callee].entry in leading for callee in block.callees]
        goes_on = node in goal or not leading.isdisjoint(block.successors)
        yield from (f for at, f in enumerate(block.callees) if goes_on or any(leads[at + 1 :]))
    for group in program.groups:
        callers = leading.intersection(group.callers)
        if callers:  # in an unknown order, and perhaps many times
            yield from group.callees
            yield from (f for caller in callers for f in program.blocks[caller].callees)


def dead_ends(program: Program, graph: Graph, goal: set[int]) -> list[int]:
    """Only the first of them on each path."""
    leading = _leading(program, graph, goal)
    untimely = {*program.late_callbacks}
    untimely.update(f for f in program.roots if program.functions[f].symbol not in _ENTRY_POINTS)
    if any(program.functions[function].entry in leading for function in untimely):
        return []  # the goal may come after any block
    callees: dict[int, set[int]] = defaultdict(set)
    for block in program.blocks:
        callees[block.function].update(block.callees)
    for group in program.groups:
        for function in {program.blocks[caller].function for caller in group.callers}:
            callees[function].update(group.callees)
    must_return = _closure({*untimely, *_needed_calls(program, leading, goal)}, callees.__getitem__)
    return [
        node
        for node, block in enumerate(program.blocks)
        if node not in leading
        and block.function not in must_return
        and not leading.isdisjoint(graph.flow.get(node, ()))
    ]
