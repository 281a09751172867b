"""The blocks between a sequence's steps: each lies on some way to a target, but not on all.

They are found by walking the control dependence graph backwards. A block's *deciders* are the
branches that it depends on, or its function's entry; those of an entry are its calls.
"""

import heapq
import math
from collections.abc import Iterable, Iterator

import networkx as nx

from leofuzz._static.graph import ROOT, Graph
from leofuzz._static.program import Program

_START, _EXIT = -1, -2  # of one function
_CALL_LENGTH = 4  # in branches; a guess


def _call_depths(program: Program, graph: Graph) -> dict[int, int]:
    """For each entry block that can run, the fewest calls that lead there."""

    def entry_of(node: int) -> int:
        return node if node < 0 else program.functions[program.blocks[node].function].entry

    calls: nx.DiGraph[int] = nx.DiGraph()
    calls.add_node(ROOT)
    for callee, sources in graph.calls.items():
        callers = set(map(entry_of, sources))
        calls.add_edges_from(((each, callee) for each in callers), weight=int(callee >= 0))
    lengths = nx.single_source_dijkstra_path_length(calls, ROOT)
    return {entry: int(length) for entry, length in lengths.items()}


def _control_dependences(program: Program, function: int) -> dict[int, set[int]]:
    """The dominance frontiers of the reversed CFG."""
    blocks, entry = program.blocks_by_function[function], program.functions[function].entry
    backwards: nx.DiGraph[int] = nx.DiGraph([(entry, _START), (_EXIT, _START)])
    for block in blocks:
        backwards.add_edges_from((to, block) for to in program.blocks[block].successors or [_EXIT])
    endless = set(blocks) - nx.descendants(backwards, _EXIT)
    backwards.add_edges_from((_EXIT, block) for block in endless)
    return dict(nx.dominance_frontiers(backwards, _EXIT))


class Deciders:
    def __init__(self, program: Program, graph: Graph) -> None:
        self._program, self._graph = program, graph
        self._depths = _call_depths(program, graph)
        self._dependences: dict[int, set[int]] = {}

    def _entry(self, block: int) -> int:
        return self._program.functions[self._program.blocks[block].function].entry

    def _calls_of(self, node: int) -> Iterator[int]:
        for source in self._graph.calls.get(node, ()):
            if source < 0:
                yield from self._calls_of(source)
            elif self._entry(source) in self._depths:
                yield source

    def of(self, block: int) -> set[int]:
        program, entry = self._program, self._entry(block)
        if block == entry:
            found = set(self._calls_of(entry))
        else:
            if block not in self._dependences:
                self._dependences |= _control_dependences(program, program.blocks[block].function)
            found = {entry if each == _START else each for each in self._dependences[block]}
            # clang numbers a loop's head before its body, which cannot be the first way to it.
            found = {each for each in found if each < block} or found
        return {
            each
            for each in found - {block}
            if program.functions[program.blocks[each].function].is_probed
        }

    def nearest(self, starts: Iterable[set[int]], steps: set[int], count: int) -> list[int]:
        """Up to `count` blocks that are no steps yet, from sets of deciders backwards.

        Narrow ways go first, and those that lead towards `main`: a run has to get to them.
        """
        pending: list[tuple[float, int]] = []

        def push(blocks: set[int], distance: float) -> None:
            depths = {each: self._depths.get(self._entry(each), 0) for each in blocks - steps}
            least = min(depths.values(), default=0)
            for block, depth in depths.items():
                detour = math.log2(len(blocks)) + _CALL_LENGTH * (depth - least)
                heapq.heappush(pending, (distance + 1 + detour, block))

        for blocks in starts:
            push(blocks, 0)
        found: dict[int, None] = {}
        while pending and len(found) < count:
            distance, block = heapq.heappop(pending)
            if block not in found:
                found[block] = None
                push(self.of(block), distance - _CALL_LENGTH * (block == self._entry(block)))
        return list(found)
