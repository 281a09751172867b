"""What the baseline strategies need beyond the plan. It is worked out when a campaign asks."""

from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from leofuzz._listener import Listener
from leofuzz._static.dead_ends import dead_ends
from leofuzz._static.graph import build_graph
from leofuzz._static.plan import Form, Plan
from leofuzz._static.program import Program, export
from leofuzz._toolchain import cache
from leofuzz._toolchain.llvm import Toolchain

if TYPE_CHECKING:
    from leofuzz._static.distances import Distances


class Distance(Enum):
    ALL_BLOCKS = auto()
    DEVIATIONS = auto()


@dataclass(frozen=True)
class DistanceMap:
    """Each block that has a distance gets a probe, after those of the plan's steps."""

    distances: "Distances"
    kind: Distance
    first_probe: int
    ends: tuple[int, ...]  # the blocks at which a run is ended

    @property
    def blocks(self) -> tuple[int, ...]:
        return tuple(self.distances.of_block)

    def measure(self, probes: bytes) -> float | None:
        blocks, hits = self.blocks, np.frombuffer(probes, np.uint8)[self.first_probe :]
        passed = {blocks[index] for index in np.flatnonzero(hits)}
        return self.distances.of_run(passed, deviations_only=self.kind is Distance.DEVIATIONS)


def _target_blocks(program: Program, plan: Plan) -> set[int]:
    """All in which a crash would count: a function's whole body, not only its entry."""
    lines = {(target.file, line) for target in plan.targets for line in target.crash_lines}
    return {
        node
        for node, block in enumerate(program.blocks)
        if any((file, line) in lines for file, line, _ in block.lines)
    }


def make_distance_map(
    folder: Path, plan: Plan, toolchain: Toolchain, listener: Listener, kind: Distance, prunes: bool
) -> DistanceMap:
    from leofuzz._static.distances import Distances  # networkx takes 0.2 s to load

    plugin = cache.pass_plugin(toolchain, listener)
    with listener.busy("Measuring the distances to the targets"):
        program = export(folder / plan.bitcode_name, toolchain, plugin, plan.wanted_symbols)
        graph = build_graph(program)
        last_probes = {t.sequences[Form.ICFG].probes[-1] for t in plan.targets if t.sequences}
        goals = [{copy[0] for copy in plan.steps[last].line_copies} for last in sorted(last_probes)]
        ends = dead_ends(program, graph, _target_blocks(program, plan)) if prunes else []
        return DistanceMap(Distances(program, graph, goals), kind, len(plan.steps), tuple(ends))
