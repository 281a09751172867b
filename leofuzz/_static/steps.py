"""Hands out probes, and describes the step that each stands for."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from leofuzz._static import names, sequences
from leofuzz._static.graph import Graph
from leofuzz._static.optional_steps import Deciders
from leofuzz._static.plan import Step
from leofuzz._static.program import Program
from leofuzz._static.resolve import Resolution
from leofuzz._static.sources import Sources

_Key = int | Resolution  # a block, or a line
_LONGEST_ROUTE = 1000
_OPTIONAL_STEPS, _ALL_OPTIONAL_STEPS = 128, 2048  # for each target, and in all; guesses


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


def _blocks_of(key: _Key) -> set[int]:
    return {key} if isinstance(key, int) else key.blocks


class Steps:
    def __init__(
        self, program: Program, graph: Graph, sources: Sources, tests: Mapping[int, str]
    ) -> None:
        """`tests` has the blocks of targets' conditions, with what each one's branch asks."""
        self._tests = tests
        self._program = program
        self._graph = graph
        self._sources = sources
        self._probes: dict[tuple[_Key, int | None], int] = {}
        self.steps: list[Step] = []

    def necessary(self, chain: Sequence[int], target: Resolution) -> tuple[int, ...]:
        """A step's guards are set when it is first asked for, so ask for `icfg` chains first.

        One probe serves all the sequences that pass its block.
        """
        blocks = [block for block in chain if block not in target.blocks]
        keys: list[_Key] = [*blocks, target]
        return tuple(map(self._probe, keys, [None, *blocks]))

    def route(
        self, waypoints: Sequence[Resolution], chains: Mapping[Resolution, Sequence[int]]
    ) -> tuple[int, ...]:
        """The waypoints, each after those of its dominators that the route has not passed yet.

        A step counts only after the one before it, so routes share just their common start.
        """
        keys: list[_Key] = []
        passed: set[int] = set()
        for waypoint in waypoints:
            passed |= waypoint.blocks
            keys += [*(block for block in chains[waypoint] if block not in passed), waypoint]
            passed.update(chains[waypoint])
        probes: list[int] = []
        previous = None
        for key in keys[-_LONGEST_ROUTE:]:
            probes.append(self._probe(key, previous, probes[-1] if probes else None))
            previous = min(_blocks_of(key))
        return tuple(probes)

    def add_optional(self, finest: Sequence[Sequence[int]]) -> None:
        """Adds the steps between those of the `icfg` sequences, and gives all their deciders."""
        deciders = Deciders(self._program, self._graph)
        probes = {key: probe for (key, after), probe in self._probes.items() if after is None}
        keys = {probe: key for key, probe in probes.items()}

        def deciders_of(probe: int) -> set[int]:
            return set().union(*map(deciders.of, _blocks_of(keys[probe])))

        links = dict.fromkeys(link for sequence in finest for link in pairwise(sequence))
        found: dict[int, set[int]] = {}
        for previous, probe in links:
            # What has let a run get to the previous step cannot be what keeps it from this one.
            found[probe] = deciders_of(probe) - deciders_of(previous) or _blocks_of(keys[previous])
        blocks = {key for key in probes if isinstance(key, int)}
        count = min(_OPTIONAL_STEPS * len(finest), _ALL_OPTIONAL_STEPS)
        for block in deciders.nearest(found.values(), blocks, count):
            probes[block], found[len(self.steps)] = len(self.steps), deciders.of(block)
            is_branch = len(self._program.blocks[block].successors) > 1
            self.steps.append(replace(self._step(block, (), None), is_optional_branch=is_branch))
        for probe, before in found.items():
            known = sorted(probes[block] for block in before if block in probes)
            self.steps[probe] = replace(self.steps[probe], deciders=tuple(known))

    def _probe(self, key: _Key, previous: int | None, after: int | None = None) -> int:
        if (key, after) not in self._probes:
            self._probes[key, after] = len(self.steps)
            self.steps.append(self._step(key, self._guards(key, previous), after))
        return self._probes[key, after]

    def _guards(self, key: _Key, previous: int | None) -> tuple[int, ...]:
        return tuple(
            node
            for node in sorted(sequences.approach(self._graph, _blocks_of(key), previous))
            if node >= 0 and node != key and len(self._program.blocks[node].successors) > 1
        )

    def _step(self, key: _Key, guards: tuple[int, ...], after: int | None) -> Step:
        program = self._program
        function = function_name(program, min(_blocks_of(key)))
        if isinstance(key, int):
            lines = program.blocks[key].lines
            texts = [self._sources.quote(*line[:2]) for line in lines[:1] + lines[-1:]] or ["", ""]
            places = block_places(program, key)
            step = Step(key, (), function, *places, guards, after, texts[0], texts[1])
            test = self._tests.get(key)
            return replace(step, branch_source=test, is_test=True) if test else step
        place = place_name(program, key.file, key.line)
        text = self._sources.quote(key.file, key.line)
        copies = tuple(sorted(key.copies))
        return Step(None, copies, function, place, place, guards, after, text, text)
