"""Where the pass puts probes, in the form that llvm_pass/probes.cpp reads."""

from leofuzz._build.watch_orders import watch_orders
from leofuzz._static.baselines import DistanceMap
from leofuzz._static.plan import Plan


def probe_count(plan: Plan, distance_map: DistanceMap | None) -> int:
    return len(plan.steps) + (len(distance_map.blocks) if distance_map else 0)


def probe_orders(plan: Plan, distance_map: DistanceMap | None) -> str:
    blocks = distance_map.blocks if distance_map else ()
    orders = [f"count {probe_count(plan, distance_map)}"]
    orders += [f"block {probe} {block}" for probe, block in enumerate(blocks, len(plan.steps))]
    orders += [f"end {block}" for block in (distance_map.ends if distance_map else ())]
    # A route's later steps come first, so that one pass of a line advances it by one step.
    for probe, step in reversed(list(enumerate(plan.steps))):
        if step.after is not None:
            orders.append(f"after {probe} {step.after}")
        if step.block is not None:
            orders.append(f"block {probe} {step.block}")
        orders += [f"line {probe} {block} {file} {line}" for block, file, line in step.line_copies]
    orders += [f"keep {t.file} {line}" for t in plan.targets for line in t.crash_lines]
    orders += [f"keep {spot.file} {line}" for spot in plan.kept for line in spot.lines]
    orders += watch_orders(plan)
    orders += [check.order for check in plan.added_checks]
    orders += [f"dormant {entry}" for entry in plan.dormant]
    return "\n".join(orders) + "\n"
