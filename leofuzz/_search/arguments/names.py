"""Guesses from names alone which options have to do with a place in the program."""

import re
from collections.abc import Iterable

from leofuzz._static.plan import Plan, Target

_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_LETTER = re.compile(r"\b([A-Za-z])_?(?:flag|opt)|(?:flag|opt|option)_?([A-Za-z])\b|'(\w)'")
_SHORTEST_NAME = 3
OPTION = re.compile(r"(?a)--?[A-Za-z][\w-]*=?")


class Names:
    """Those in some steps: of their functions and files, and in their lines."""

    def __init__(self, plan: Plan, probes: Iterable[int]) -> None:
        steps = (plan.steps[probe] for probe in probes)
        text = " ".join({f"{s.function} {s.location} {s.branch_source}" for s in steps})
        self._parts = " " + " ".join({part.lower() for part in _PART.findall(text)})
        self._letters = {"".join(found) for found in _LETTER.findall(text)}

    def suggest(self, word: str) -> bool:
        """As `xmlValidate` does `--valid`, and `vflag` does `-v`."""
        if len(name := word.strip("-=")) == 1:
            return name in self._letters
        parts = [part.lower() for part in _PART.findall(name) if len(part) >= _SHORTEST_NAME]
        return bool(parts) and all(f" {part}" in self._parts for part in parts)


def named_options(plan: Plan, target: Target, known: Iterable[str] = ()) -> tuple[str, ...]:
    """Those that the program compares on the way to a target, nearest first, and then those of the
    `known` ones that the way's names suggest."""
    sequences = [*(target.sequences or {}).values(), *filter(None, [target.route])]
    names = Names(plan, {probe for each in sequences for probe in each.probes})
    on_the_way = filter(OPTION.fullmatch, target.words)
    return tuple(dict.fromkeys([*on_the_way, *filter(names.suggest, known)]))
