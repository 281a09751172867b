"""The program's calls, by the lines that make them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from leofuzz._static.program import Call
from leofuzz._static.resolve import Resolution, Resolver

THROUGH_A_POINTER = -1
_MOST_HIDDEN_CALLS = 4  # an optimised build's stack lacks the callers that ended in a tail call


class CallSites:
    """Functions are numbered as in the bitcode."""

    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._program = program = resolver.program
        self._calls: dict[tuple[int, int], list[Call]] = defaultdict(list)
        self._callees: dict[int, set[int]] = defaultdict(set)
        self._callers: dict[int, set[int]] = defaultdict(set)
        for call in program.calls:
            self._calls[call.file, call.line].append(call)
            self._callees[program.blocks[call.block].function].add(call.callee)
            self._callers[call.callee].add(program.blocks[call.block].function)
        self._pointed_at: dict[int, list[list[int]]] = defaultdict(list)  # by the calling block
        for number, group in enumerate(program.groups):
            node = THROUGH_A_POINTER - 1 - number  # stands between the callers and the callees
            for callee in group.callees:
                self._callers[callee].add(node)
            for block in group.callers:
                self._pointed_at[block].append(group.callees)
                self._callers[node].add(program.blocks[block].function)

    def made_in(self, place: Resolution) -> list[Call]:
        lines = sorted(place.crash_lines)
        return [call for line in lines for call in self._calls.get((place.file, line), ())]

    def holding(self, subprograms: Sequence[int]) -> set[int]:
        """The functions that hold their code."""
        blocks = self._resolver.function(subprograms).blocks
        return {self._program.blocks[block].function for block in blocks}

    def leading_to(self, functions: set[int]) -> set[int]:
        """With themselves."""
        return _within_reach(functions, self._callers)

    def under(self, place: Resolution) -> list[Resolution]:
        """The functions with source lines that its calls may lead to, within a few steps."""
        calls = self.made_in(place)
        groups = (group for call in calls for group in self._pointed_at.get(call.block, ()))
        callees = _within_reach({call.callee for call in calls}.union(*groups), self._callees)
        return list(map(self._resolver.function, self._subprograms(callees)))

    def _subprograms(self, functions: Iterable[int]) -> list[tuple[int]]:
        program = self._program
        blocks = (b for each in functions for b in program.blocks_by_function.get(each, ()))
        return sorted({(line[2],) for block in blocks for line in program.blocks[block].lines})


def _within_reach(functions: set[int], neighbours: dict[int, set[int]]) -> set[int]:
    reached = set(functions)
    for _ in range(_MOST_HIDDEN_CALLS):
        reached |= {each for function in reached for each in neighbours.get(function, ())}
    return reached
