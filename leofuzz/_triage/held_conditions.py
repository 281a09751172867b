"""Which targets' conditions held at a crash, as afl_core/conditions/flags.c reports it."""

import re

_HELD = re.compile(r"(?m)^LeoFuzz: conditions that hold:((?: [0-9]{1,4})*)$")


def held_conditions(report: str) -> tuple[int, ...]:
    """Their numbers. An earlier line is that of a failed check after which the run went on."""
    return tuple(map(int, "".join(_HELD.findall(report)[-1:]).split()))
