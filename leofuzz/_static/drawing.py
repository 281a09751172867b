"""Draws a target's sequence, in DOT, among the blocks that lead to it and turn away from it."""

from leofuzz._static import sequences
from leofuzz._static.graph import Graph
from leofuzz._static.plan import Form, Plan, Target
from leofuzz._static.program import Program
from leofuzz._static.steps import block_places, function_name


def _label(*lines: str) -> str:
    escaped = (
        "".join(c if c.isprintable() else "?" for c in line)
        .replace("&", "&amp;")
        .replace("\\", "\\\\")
        .replace('"', '\\"')
        for line in lines
    )
    return '"' + "\\n".join(escaped) + '"'


def _surroundings(program: Program, graph: Graph, plan: Plan, probes: tuple[int, ...]) -> set[int]:
    nodes: set[int] = set()
    previous = None
    for step in (plan.steps[probe] for probe in probes):
        goal = [step.block] if step.block is not None else [copy[0] for copy in step.line_copies]
        nodes.update(sequences.approach(graph, goal, previous))
        previous = step.block
    return nodes | {after for n in nodes if n >= 0 for after in program.blocks[n].successors}


def draw(program: Program, graph: Graph, plan: Plan, target: Target) -> str:
    assert target.sequences is not None
    probes = target.sequences[plan.form or Form.ICFG].probes
    numbers = {plan.steps[probe].block: number for number, probe in enumerate(probes, start=1)}
    own = {copy[0] for copy in plan.steps[probes[-1]].line_copies}
    nodes = _surroundings(program, graph, plan, target.sequences[Form.ICFG].probes)
    lines = ["digraph sequence {", f"  label={_label(target.text)};", "  node [shape=box];"]
    for node in sorted(nodes):
        if node < 0:
            lines.append(f'  "{node}" [shape=point];')
            continue
        number = len(probes) if node in own else numbers.get(node)
        title = (f"{number}. " if number else "") + function_name(program, node)
        colour = "salmon" if node in own else "lightblue" if number else "white"
        label = _label(title, block_places(program, node)[0])
        lines.append(f'  "{node}" [label={label}, style=filled, fillcolor={colour}];')
    for node in sorted(nodes):
        style = "solid" if node in graph.flow else "dashed"
        for source in sorted(nodes.intersection(graph.predecessors(node))):
            lines.append(f'  "{source}" -> "{node}" [style={style}];')
    return "\n".join([*lines, "}\n"])
