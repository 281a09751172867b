"""`fedata extract`: a skeleton from bitcode, by way of each function's dominator tree."""

from pathlib import Path

import networkx as nx

from leofuzz._fedata.skeleton import (
    DEEPEST_NESTING,
    FORMAT,
    Item,
    Nest,
    Skeleton,
    Statement,
    spell,
)
from leofuzz._listener import Listener
from leofuzz._static import bitcode
from leofuzz._static.program import Program, export
from leofuzz._toolchain import cache, llvm

# The nests around a block, outermost first, each with its blocks if it is a loop.
_Context = list[tuple[Nest, set[int] | None]]


def _numbers(program: Program) -> dict[int, int]:
    """Of the functions that the entry point leads to. A call to an earlier one closes a cycle."""
    entry = next(at for at, f in enumerate(program.functions) if f.symbol == program.entry_symbol)
    calls: nx.DiGraph[int] = nx.DiGraph()
    calls.add_node(entry)
    for block in program.blocks:
        defined = (callee for callee in block.callees if program.functions[callee].entry >= 0)
        calls.add_edges_from((block.function, callee) for callee in defined)
    finished = list(nx.dfs_postorder_nodes(calls, entry))
    return {function: number for number, function in enumerate(reversed(finished))}


def _loop(flow: "nx.DiGraph[int]", tree: "nx.DiGraph[int]", head: int) -> set[int]:
    latches = [node for node in flow.pred[head] if node >= head and node in tree]
    if not latches:
        return set()
    inside = flow.subgraph({head, *nx.descendants(tree, head)})
    return {head, *nx.ancestors(inside, head)} if inside.pred[head] else set()


def _is_arm(flow: "nx.DiGraph[int]", node: int, parent: int) -> bool:
    """Of an `if`. Where both ways are arms, the later is what follows a return or an `else`."""
    arms = [each for each in flow.succ[parent] if len(flow.pred[each]) == 1]
    return len(flow.succ[parent]) == 2 and node == min(arms, default=None)


def _body(program: Program, blocks: list[int], numbers: dict[int, int]) -> list[Item]:
    entry, own_number = blocks[0], numbers[program.blocks[blocks[0]].function]
    flow: nx.DiGraph[int] = nx.DiGraph()
    flow.add_nodes_from(blocks)
    flow.add_edges_from((node, to) for node in blocks for to in program.blocks[node].successors)
    parents = {
        n: parent for n, parent in nx.immediate_dominators(flow, entry).items() if n != entry
    }
    tree: nx.DiGraph[int] = nx.DiGraph([(parents[node], node) for node in sorted(parents)])
    tree.add_node(entry)
    whole = Nest("if")
    contexts: dict[int, _Context] = {}
    loop_heads = set()
    for node in nx.dfs_preorder_nodes(tree, entry):
        parent = parents.get(node)
        context: _Context = [(whole, None)] if parent is None else list(contexts[parent])
        opened: _Context = []
        if parent is not None and parent not in loop_heads and _is_arm(flow, node, parent):
            opened.append((Nest("if"), None))
        else:
            left = (at for at, (_, loop) in enumerate(context) if loop and node not in loop)
            del context[next(left, len(context)) :]
        if loop := _loop(flow, tree, node):
            loop_heads.add(node)
            opened.append((Nest("while"), loop))
        for nest, loop_blocks in opened[: 1 + DEEPEST_NESTING - len(context)]:
            context[-1][0].body.append(nest)
            context.append((nest, loop_blocks))
        contexts[node] = context
        block = program.blocks[node]
        callees = [numbers[f] for f in block.callees if numbers.get(f, -1) > own_number]
        plain = len({line[1] for line in block.lines}) - len(callees) - (len(flow.succ[node]) > 1)
        context[-1][0].body.extend([*[Statement()] * plain, *map(Statement, callees)])
    return whole.body


def skeleton_of(program: Program, credit: str) -> Skeleton:
    numbers = _numbers(program)
    blocks = program.blocks_by_function
    bodies = (_body(program, blocks[function], numbers) for function in numbers)
    return Skeleton(FORMAT, credit, tuple(map(spell, bodies)))


def extract(path: Path, credit: str | None, listener: Listener) -> Skeleton:
    path = bitcode.locate(path)
    toolchain = llvm.choose(bitcode.producer_major(path))
    bitcode.check(path, toolchain)
    plugin = cache.pass_plugin(toolchain, listener)
    with listener.busy("Reading the program's graphs"):
        return skeleton_of(export(path, toolchain, plugin), credit or path.stem)
