"""Target sequences: the blocks that every run must pass, in order, on its way to a target."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

import networkx as nx
import numpy as np

from leofuzz._static.graph import ROOT, Graph
from leofuzz._static.plan import Form
from leofuzz._static.program import Program

SIMILARITY_THRESHOLD = 0.4  # from the authors' release
_MOST_GUARD_NODES = 64  # a guess

Chain = list[int]
Predecessors = Callable[[int], Iterable[int]]


def _dominator_chains(
    predecessors: Predecessors, goals: Sequence[set[int]], is_step: Callable[[int], bool]
) -> list[Chain | None]:
    """For each goal, the blocks that dominate an extra node after all its members.

    One run serves all goals, on the part of the graph that leads to them. None: unreachable.
    """
    seen = set().union(*goals)
    pending, edges = list(seen), []
    while pending:
        node = pending.pop()
        for source in predecessors(node):
            edges.append((source, node))
            if source not in seen:
                seen.add(source)
                pending.append(source)
    first_extra = 1 + max(seen, default=0)
    edges += [(node, first_extra + index) for index, goal in enumerate(goals) for node in goal]
    graph: nx.DiGraph[int] = nx.DiGraph(edges)
    graph.add_node(ROOT)
    dominator = nx.immediate_dominators(graph, ROOT)

    def chain(node: int) -> Chain:
        blocks = []
        while (node := dominator[node]) != ROOT:
            if is_step(node):
                blocks.append(node)
        return blocks[::-1]

    extras = range(first_extra, first_extra + len(goals))
    return [chain(extra) if extra in dominator else None for extra in extras]


def dominators(
    program: Program, graph: Graph, goals: Sequence[set[int]]
) -> dict[Form, list[Chain | None]]:
    """Each form's chain for each goal. A chain may end with a block of the goal itself."""

    def entry_of(node: int) -> int:
        return node if node < 0 else program.functions[program.blocks[node].function].entry

    def within_function(node: int) -> list[int]:
        return [ROOT] if node >= 0 and node == entry_of(node) else graph.flow.get(node, [])

    def callers(node: int) -> set[int]:
        return {entry_of(source) for source in graph.calls.get(node, [])}

    def is_step(node: int) -> bool:
        return node >= 0 and program.functions[program.blocks[node].function].is_probed

    entry_goals = [{entry_of(node) for node in goal} for goal in goals]
    cfg = _dominator_chains(within_function, goals, is_step)
    above = _dominator_chains(callers, entry_goals, is_step)
    return {
        Form.CFG: cfg,
        Form.CG: [
            None if entries is None or blocks is None else list(dict.fromkeys(entries + blocks))
            for entries, blocks in zip(above, cfg, strict=True)
        ],
        Form.ICFG: _dominator_chains(graph.predecessors, goals, is_step),
    }


def _common_prefix(left: Sequence[int], right: Sequence[int]) -> int:
    pairs = enumerate(zip(left, right, strict=False))
    return next((n for n, (a, b) in pairs if a != b), min(len(left), len(right)))


def priorities(sequences: Sequence[Sequence[int]]) -> list[int]:
    """How many other sequences are like each. On dominator chains the LCS is the common prefix."""
    order = sorted(range(len(sequences)), key=lambda index: list(sequences[index]))
    lengths = np.array([len(sequences[index]) for index in order])
    # In sorted order, two sequences share the least that any neighbours between them share.
    neighbours = np.array([_common_prefix(sequences[a], sequences[b]) for a, b in pairwise(order)])
    counts = np.zeros(len(order), dtype=int)
    for rank in range(len(order) - 1):
        shared = np.minimum.accumulate(neighbours[rank:])
        similar = shared / np.maximum(lengths[rank], lengths[rank + 1 :]) >= SIMILARITY_THRESHOLD
        counts[rank] += similar.sum()
        counts[rank + 1 :] += similar
    return [int(count) for _, count in sorted(zip(order, counts, strict=True))]


def approach(graph: Graph, goal: Iterable[int], previous: int | None) -> list[int]:
    """The nodes between a step and the one before it, nearest first, with both ends."""
    seen = dict.fromkeys(sorted(goal))
    pending = deque(seen)
    while pending and len(seen) < _MOST_GUARD_NODES:
        node = pending.popleft()
        for source in [] if node == previous else graph.predecessors(node)[:_MOST_GUARD_NODES]:
            if source not in seen:
                seen[source] = None
                pending.append(source)
    nodes = list(seen)[:_MOST_GUARD_NODES]
    return nodes if previous is None or previous in nodes else [*nodes, previous]
