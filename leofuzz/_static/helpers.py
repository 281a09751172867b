"""Functions so small that a bad access in one is its caller's fault."""

from collections import defaultdict

from leofuzz._static.expected_crash import Spot
from leofuzz._static.program import Program

_MOST_LINES = 6  # with code; a guess


def small_functions(program: Program) -> tuple[Spot, ...]:
    lines: dict[tuple[int, int], set[int]] = defaultdict(set)
    for block in program.blocks:
        for file, line, subprogram in block.lines:
            lines[subprogram, file].add(line)
    small = (
        Spot(file, tuple(sorted(numbers)))
        for (_, file), numbers in lines.items()
        if len(numbers) <= _MOST_LINES
    )
    return tuple(dict.fromkeys(small))
