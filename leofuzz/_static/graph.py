"""The graph of all CFG edges and all calls, from a root over the ways into the program.

An edge means "may run only after": each block that runs has a predecessor that ran before it.
That is all that dominators need, so a callback's edge may start where it was registered, and
returns, exceptions and `longjmp` need no edges of their own. In doubt there is an edge.

Nodes are block ids, and negative numbers for the root and for hubs, which stand for sets of
possible callees.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import count

from leofuzz._static.program import Program

ROOT = -1


@dataclass(frozen=True)
class Graph:
    """Lists of predecessors: every question here is about how one gets to a node."""

    flow: dict[int, list[int]]  # CFG edges alone
    calls: dict[int, list[int]]  # into entry blocks and hubs

    def predecessors(self, node: int) -> list[int]:
        return self.flow.get(node) or self.calls.get(node, [])  # an entry block has no CFG edge in


def build_graph(program: Program) -> Graph:
    entries = [function.entry for function in program.functions]
    flow: dict[int, list[int]] = defaultdict(list)
    calls: dict[int, list[int]] = defaultdict(list)
    for node, block in enumerate(program.blocks):
        for successor in block.successors:
            flow[successor].append(node)
        for callee in block.callees:
            if entries[callee] >= 0:
                calls[entries[callee]].append(node)
    for root in program.roots:
        calls[entries[root]].append(ROOT)
    for hub, group in zip(count(ROOT - 1, -1), program.groups):
        calls[hub] = sorted(set(group.callers))
        for callee in group.callees:
            calls[entries[callee]].append(hub)
    return Graph(dict(flow), dict(calls))
