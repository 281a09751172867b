"""From a program and its targets to the plan's steps and sequences."""

from collections.abc import Sequence

from leofuzz._static import sequences
from leofuzz._static.graph import Graph
from leofuzz._static.plan import Form, Step, Target, TargetSequence
from leofuzz._static.program import Program
from leofuzz._static.resolve import Resolution
from leofuzz._static.resolved_targets import ResolvedTarget
from leofuzz._static.sources import Sources
from leofuzz._static.steps import Steps
from leofuzz._static.words import in_turns, target_words

_UNREACHABLE = "no path leads here from main, a constructor or a callback"


def _with_own_end(chain: list[int], goal: set[int], index: int) -> list[int]:
    """A target whose copies no block of its own dominates ends in a node that no other has."""
    return chain if chain and chain[-1] in goal else [*chain, -1 - index]


def analyse(
    program: Program, graph: Graph, sources: Sources, resolved: Sequence[ResolvedTarget]
) -> tuple[tuple[Step, ...], tuple[Target, ...]]:
    distinct = list(
        dict.fromkeys(target.place for target in resolved if isinstance(target.place, Resolution))
    )
    places = list(
        dict.fromkeys([*distinct, *(each for target in resolved for each in target.waypoints)])
    )
    goals = [place.blocks for place in places]
    chains = sequences.dominators(program, graph, goals)
    reachable = [at for at in range(len(distinct)) if chains[Form.ICFG][at] is not None]

    conditions = [target.condition for target in resolved if target.condition]
    tests = {block: text for each in conditions for block, text in each.tests.items()}
    steps = Steps(program, graph, sources, tests)
    by_form: dict[Resolution, dict[str, TargetSequence]] = {found: {} for found in distinct}
    for form in (Form.ICFG, Form.CG, Form.CFG):
        usable = {index: chains[form][index] or [] for index in reachable}
        ended = [_with_own_end(chain, goals[index], index) for index, chain in usable.items()]
        priority = dict(zip(usable, sequences.priorities(ended), strict=True))
        for index, found in enumerate(distinct):
            probes = steps.necessary(usable.get(index, []), found)
            by_form[found][form] = TargetSequence(probes, priority.get(index, 0))

    reached = {distinct[index] for index in reachable}
    # Each waypoint's own dominators also fill the gaps in a stack that was cut short.
    leading = {place: chain or [] for place, chain in zip(places, chains[Form.ICFG], strict=True)}
    words = dict(zip(places, target_words(program, graph, goals), strict=True))
    targets = tuple(
        Target(target.text, reason=target.place)
        if isinstance(target.place, str)
        else Target(
            target.text,
            None if target.place in reached else _UNREACHABLE,
            target.place.file,
            tuple(sorted(target.place.crash_lines)),
            by_form[target.place],
            TargetSequence(steps.route(target.waypoints, leading), 0) if target.waypoints else None,
            target.expected,
            words=in_turns([words[each] for each in (target.place, *target.waypoints[::-1])]),
            condition=target.condition.number if target.condition else 0,
        )
        for target in resolved
    )
    steps.add_optional([by_form[distinct[index]][Form.ICFG].probes for index in reachable])
    return tuple(steps.steps), targets
