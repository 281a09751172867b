"""From a program and target specs to the plan's steps and targets."""

from collections.abc import Sequence

from leofuzz._static import names, sequences
from leofuzz._static.graph import Graph
from leofuzz._static.plan import Form, Step, Target, TargetSequence
from leofuzz._static.program import Program
from leofuzz._static.resolve import Resolution, Resolver, Unresolved
from leofuzz._targets.spec import TargetSpec

_UNREACHABLE = "no path leads here from main, a constructor or a callback"


def place_name(program: Program, file: int, line: int) -> str:
    return f"{program.files[file].rpartition('/')[2]}:{line}"


def function_name(program: Program, block: int) -> str:
    """Of the source function that a block is in. One with no line takes after the next."""
    function = program.blocks[block].function
    for start in (block, program.functions[function].entry):
        for node in range(start, len(program.blocks)):
            if program.blocks[node].function != function:
                break
            if lines := program.blocks[node].lines:
                return names.qualified(program.subprograms[lines[0][2]])
    return names.plain(program.functions[function].demangled)


def block_places(program: Program, block: int) -> tuple[str, str]:
    """A block's first and last line."""
    lines = program.blocks[block].lines
    if not lines:
        return (function_name(program, block),) * 2
    return place_name(program, *lines[0][:2]), place_name(program, *lines[-1][:2])


class _Steps:
    """Hands out probes. One serves all the sequences that pass its block."""

    def __init__(self, program: Program, graph: Graph) -> None:
        self._program = program
        self._graph = graph
        self._probes: dict[int | Resolution, int] = {}
        self.steps: list[Step] = []

    def probes(self, chain: Sequence[int], target: Resolution) -> tuple[int, ...]:
        """A step's guards are set when it is first asked for, so ask for `icfg` chains first."""
        own = {copy.block for copy in target.copies}
        keys: list[int | Resolution] = [*(block for block in chain if block not in own), target]
        previous = None
        for key in keys:
            if key not in self._probes:
                self._probes[key] = len(self.steps)
                self.steps.append(self._step(key, previous))
            previous = key if isinstance(key, int) else None
        return tuple(self._probes[key] for key in keys)

    def _step(self, key: int | Resolution, previous: int | None) -> Step:
        program = self._program
        goal = {key} if isinstance(key, int) else {copy.block for copy in key.copies}
        guards = tuple(
            node
            for node in sorted(sequences.approach(self._graph, goal, previous))
            if node >= 0 and node != key and len(program.blocks[node].successors) > 1
        )
        function = function_name(program, min(goal))
        if isinstance(key, int):
            return Step(key, (), function, *block_places(program, key), guards)
        place = place_name(program, key.file, key.line)
        return Step(None, tuple(sorted(key.copies)), function, place, place, guards)


def _with_own_end(chain: list[int], goal: set[int], index: int) -> list[int]:
    """A target whose copies no block of its own dominates ends in a node that no other has."""
    return chain if chain and chain[-1] in goal else [*chain, -1 - index]


def analyse(
    program: Program, graph: Graph, specs: Sequence[TargetSpec]
) -> tuple[tuple[Step, ...], tuple[Target, ...]]:
    resolver = Resolver(program)
    outcomes: list[Resolution | str] = []
    for spec in specs:
        try:
            outcomes.append(resolver.resolve(spec))
        except Unresolved as reason:
            outcomes.append(str(reason))
    distinct = list(dict.fromkeys(found for found in outcomes if isinstance(found, Resolution)))
    goals = [{copy.block for copy in found.copies} for found in distinct]
    chains = sequences.dominators(program, graph, goals)
    reachable = [index for index, chain in enumerate(chains[Form.ICFG]) if chain is not None]

    steps = _Steps(program, graph)
    by_form: dict[Resolution, dict[str, TargetSequence]] = {found: {} for found in distinct}
    for form in (Form.ICFG, Form.CG, Form.CFG):
        usable = {index: chains[form][index] or [] for index in reachable}
        ended = [_with_own_end(chain, goals[index], index) for index, chain in usable.items()]
        priority = dict(zip(usable, sequences.priorities(ended), strict=True))
        for index, found in enumerate(distinct):
            probes = steps.probes(usable.get(index, []), found)
            by_form[found][form] = TargetSequence(probes, priority.get(index, 0))

    reached = {distinct[index] for index in reachable}
    targets = tuple(
        Target(spec.text, reason=found)
        if isinstance(found, str)
        else Target(
            spec.text,
            None if found in reached else _UNREACHABLE,
            found.file,
            tuple(sorted(found.crash_lines)),
            by_form[found],
        )
        for spec, found in zip(specs, outcomes, strict=True)
    )
    return tuple(steps.steps), targets
