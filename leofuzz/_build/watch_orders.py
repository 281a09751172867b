"""What the pass shows to each step's pursuit, in the form that llvm_pass/probes.cpp reads."""

from collections.abc import Iterator
from itertools import pairwise

from leofuzz._static.expected_crash import ExpectedCrash
from leofuzz._static.plan import Form, Plan, Target

# Guesses. A watch costs every run a little, so many targets share a total.
_WATCHED_GUARDS = 8  # of a step, the last ones
_STORES, _ALL_STORES = 48, 2048  # of a target's slice
_SLICED_STEPS = 4  # before a target; each gets a quarter as many stores
_USES, _ALL_USES = 12, 1024  # of what a changed line writes
_ALL_REPORTS = 64
_FRAMES = 6  # of each of a report's stacks, as in afl_core/runtime/run/frames.c


def _ways(target: Target) -> list[tuple[int, ...]]:
    """The probes of its sequence, and of its route."""
    ways = [(target.sequences or {}).get(Form.ICFG), target.route]
    return [way.probes for way in ways if way]


def _line_orders(targets: list[Target]) -> Iterator[str]:
    """Of the targets that share a line, the narrowest gets it, and each with a condition."""
    widest_first = sorted(targets, key=lambda each: -len(each.crash_lines))
    owners = {(t.file, line, t.condition): t for t in widest_first for line in t.crash_lines}
    for (file, line, _), target in owners.items():
        yield from (f"watch {way[-1]} {file} {line}" for way in _ways(target))


def _guard_orders(plan: Plan, ways: list[tuple[int, ...]]) -> Iterator[str]:
    links = {link for way in ways for link in pairwise(way)}
    guards = {(at, b) for at, goal in links for b in plan.steps[goal].guards[-_WATCHED_GUARDS:]}
    blocks = ((at, step.block) for at, step in enumerate(plan.steps) if step.is_optional_branch)
    guards |= {(at, block) for at, block in blocks if block is not None}
    return (f"guard {probe} {block}" for probe, block in sorted(guards))


def _slice_orders(plan: Plan, ways: list[tuple[int, ...]]) -> Iterator[str]:
    """A condition's tests are sliced as fully as a target's line: the user has pointed at them."""
    ends, is_patch = {way[-1] for way in ways}, bool(plan.kept)
    ends.update(probe for way in ways for probe in way if plan.steps[probe].is_test)
    stores = min(_STORES, _ALL_STORES // max(len(ends), 1))
    uses = min(_USES, _ALL_USES // max(len(ends), 1)) if is_patch else 0
    limits = {probe: (stores // 4, 0) for way in ways for probe in way[-1 - _SLICED_STEPS : -1]}
    limits.update(dict.fromkeys(sorted(ends), (stores, uses)))
    return (f"slice {probe} {most[0]} {most[1]}" for probe, most in limits.items() if most[0])


def _frame_orders(probe: int, crash: ExpectedCrash) -> Iterator[str]:
    for index, stack in enumerate((crash.stack[1:], crash.freed, crash.allocated)):
        for frame, spot in enumerate(stack[:_FRAMES], index * _FRAMES):
            yield from (f"frame {probe} {frame} {spot.file} {line}" for line in spot.lines)


def watch_orders(plan: Plan) -> Iterator[str]:
    targets = [target for target in plan.targets if target.sequences]
    ways = [way for target in targets for way in _ways(target)]
    yield from _line_orders(targets)
    yield from _guard_orders(plan, ways)
    yield from _slice_orders(plan, ways)
    reports = {way[-1]: each.expected for each in targets if each.expected for way in _ways(each)}
    for probe, crash in list(reports.items())[:_ALL_REPORTS]:
        yield from _frame_orders(probe, crash)
