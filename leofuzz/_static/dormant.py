"""The functions that the graph has no way into.

They stay in the program, probes and all, in case the graph is wrong. But they are not optimised,
which is most of what compiling them would cost.
"""

from collections import defaultdict

from leofuzz._static.graph import ROOT, Graph
from leofuzz._static.program import Program


def dormant_entries(program: Program, graph: Graph) -> tuple[int, ...]:
    def owner(node: int) -> int:
        return node if node < 0 else program.functions[program.blocks[node].function].entry

    callees: dict[int, set[int]] = defaultdict(set)
    for callee, callers in graph.calls.items():
        for caller in callers:
            callees[owner(caller)].add(callee)
    awake, waiting = {ROOT}, [ROOT]
    while waiting:
        new = callees[waiting.pop()] - awake
        awake |= new
        waiting += new
    return tuple(f.entry for f in program.functions if f.entry >= 0 and f.entry not in awake)
