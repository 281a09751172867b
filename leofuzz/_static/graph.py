"""The graph of all CFG edges and all calls, from a root over the ways into the program.

An edge means "may run only after": each block that runs has a predecessor that ran before it.
That is all that dominators need, so a callback's edge may start where it was registered, and
returns, exceptions and `longjmp` need no edges of their own. In doubt there is an edge.

Nodes are block ids, and negative numbers for the root and for hubs, which stand for sets of
possible callees.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass

from leofuzz._static import outside
from leofuzz._static.program import Block, Program

ROOT = -1
_OUTSIDE = -2  # code without bitcode, which may call any stored function
_ANY_INDIRECT_CALL = -3
_FIRST_SIGNATURE = -4


@dataclass(frozen=True)
class Graph:
    """Lists of predecessors: every question here is about how one gets to a node."""

    flow: dict[int, list[int]]  # CFG edges alone
    calls: dict[int, list[int]]  # into entry blocks and hubs

    def predecessors(self, node: int) -> list[int]:
        return self.flow.get(node) or self.calls.get(node, [])  # an entry block has no CFG edge in


def _callees(program: Program, block: Block, hubs: dict[str, int]) -> Iterator[int]:
    for index, opaque_arguments in block.calls:
        callee = program.functions[index]
        if callee.entry >= 0:
            yield callee.entry
        elif outside.may_call_back(callee.symbol, opaque_arguments):
            yield _OUTSIDE
    for signature in block.indirect_signatures:
        yield hubs.setdefault(signature, _FIRST_SIGNATURE - len(hubs))
    for index in block.callbacks:
        callback = program.functions[index]
        if callback.entry >= 0:
            yield callback.entry
        elif outside.may_call_back(callback.symbol):  # as std::call_once hands on a proxy
            yield _OUTSIDE


def _root_entries(program: Program, wanted: Container[str]) -> Iterable[int]:
    startup = set(program.startup)
    return (
        function.entry
        for index, function in enumerate(program.functions)
        if function.entry >= 0
        and (
            index in startup or function.symbol in wanted or outside.is_entry_point(function.symbol)
        )
    )


def build_graph(program: Program, wanted: Container[str] = ()) -> Graph:
    """`wanted` holds the symbols that the program's libraries refer to."""
    flow: dict[int, list[int]] = defaultdict(list)
    calls: dict[int, list[int]] = defaultdict(list)
    hubs: dict[str, int] = {}
    for node, block in enumerate(program.blocks):
        for successor in block.successors:
            flow[successor].append(node)
        if block.calls or block.indirect_signatures or block.callbacks:
            for callee in _callees(program, block, hubs):
                calls[callee].append(node)
    for entry in _root_entries(program, wanted):
        calls[entry].append(ROOT)
    calls[_ANY_INDIRECT_CALL] = list(hubs.values())
    for function in program.functions:
        if function.is_stored and function.entry >= 0:
            calls[function.entry] += [_OUTSIDE, *_matching_hubs(function.signature, hubs)]
        elif function.is_stored and outside.may_call_back(function.symbol):
            calls[_OUTSIDE] += _matching_hubs(function.signature, hubs)
    return Graph(dict(flow), dict(calls))


def _matching_hubs(signature: str, hubs: dict[str, int]) -> list[int]:
    """A call may pass more than the callee takes: it is variadic, or was cast."""
    matching = [hub for passed, hub in hubs.items() if passed.startswith(signature)]
    return matching or [_ANY_INDIRECT_CALL]
