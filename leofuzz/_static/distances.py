"""How far a run stayed from the targets, as AFLGo and WindRanger measure it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import reduce
from operator import or_
from statistics import fmean

import networkx as nx

from leofuzz._static.graph import ROOT, Graph
from leofuzz._static.program import Program


def _backwards(graph: Graph, *, loops: bool) -> "nx.DiGraph[int]":
    """A hub adds nothing to a distance. clang numbers a loop's head before its body."""
    backwards: nx.DiGraph[int] = nx.DiGraph()
    for node, sources in graph.flow.items():
        backwards.add_edges_from((node, source) for source in sources if loops or source < node)
    for node, sources in graph.calls.items():
        edges = ((node, source) for source in sources if source != ROOT)
        backwards.add_edges_from(edges, weight=int(node >= 0))
    return backwards


def _lengths(backwards: "nx.DiGraph[int]", goal: set[int]) -> dict[int, float]:
    backwards.add_nodes_from(goal)
    lengths = nx.multi_source_dijkstra_path_length(backwards, goal)
    return {node: length for node, length in lengths.items() if node >= 0}


class Distances:
    def __init__(self, program: Program, graph: Graph, goals: Sequence[set[int]]) -> None:
        """A goal is the blocks that hold a target."""
        self._program = program
        with_loops, onwards = _backwards(graph, loops=True), _backwards(graph, loops=False)
        lengths: dict[int, list[float]] = defaultdict(list)
        self._ahead: dict[int, int] = defaultdict(int)  # by block, a bit for each goal
        for index, goal in enumerate(goals):
            for block, length in _lengths(with_loops, goal).items():
                lengths[block].append(length)
            for block in _lengths(onwards, goal):
                self._ahead[block] |= 1 << index
        # The harmonic mean over the targets that a block leads to.
        self.of_block = {
            block: len(each) / sum(1 / length for length in each) if all(each) else 0.0
            for block, each in sorted(lengths.items())
        }

    def _goals_ahead(self, blocks: Iterable[int]) -> int:
        return reduce(or_, (self._ahead[block] for block in blocks), 0)

    def _is_deviation(self, block: int, passed: Collection[int]) -> bool:
        successors = self._program.blocks[block].successors
        taken = self._goals_ahead(each for each in successors if each in passed)
        return len(successors) > 1 and bool(self._goals_ahead(successors) & ~taken)

    def of_run(self, passed: Collection[int], *, deviations_only: bool) -> float | None:
        """The mean over the blocks that a run passed, all of them in `of_block`."""
        blocks = passed
        if deviations_only and passed:
            blocks = [block for block in passed if self._is_deviation(block, passed)]
            if not blocks:  # it missed no turn
                return min(self.of_block[block] for block in passed)
        return fmean(self.of_block[block] for block in blocks) if blocks else None
