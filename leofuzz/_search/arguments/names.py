"""Guesses from names alone which options have to do with a place in the program."""

import re
from collections.abc import Iterable

from leofuzz._static.plan import Plan, Target

_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_LETTER = re.compile(r"\b([A-Za-z])_?(?:flag|opt)|(?:flag|opt|option)_?([A-Za-z])\b|'(\w)'")
_SHORTEST_NAME, _IN_BRANCH, _AS_PREFIX = 3, 0.4, 0.75  # guesses
OPTION = re.compile(r"(?a)--?[A-Za-z][\w-]*=?")


def _parts(text: str) -> list[str]:
    return [part.lower() for part in _PART.findall(text) if len(part) >= _SHORTEST_NAME]


class Names:
    """Those in some steps: of their functions and files, and in their branches."""

    def __init__(self, plan: Plan, probes: Iterable[int]) -> None:
        steps = [plan.steps[probe] for probe in probes]
        places = " ".join({f"{step.function} {step.location}" for step in steps})
        branches = " ".join({step.branch_source for step in steps})
        self._texts = [f" {' '.join(set(_parts(each)))} " for each in (places, branches)]
        self._letters = {"".join(found) for found in _LETTER.findall(branches)}

    def likeness(self, word: str) -> float:
        """From 0 to 1. `xmlValidate` is much like `--valid`, and `vflag` is like `-v`."""
        if len(name := word.strip("-=")) == 1:
            return _IN_BRANCH * (name in self._letters)
        parts = _parts(name)
        return max(
            worth * share * bool(parts and all(f" {part}{end}" in text for part in parts))
            for text, worth in zip(self._texts, (1, _IN_BRANCH), strict=True)
            for end, share in ((" ", 1), ("", _AS_PREFIX))
        )


def named_options(plan: Plan, target: Target, known: Iterable[str] = ()) -> tuple[str, ...]:
    """Those that the program compares on the way to a target, nearest first, and then those of the
    `known` ones that the way's names suggest."""
    sequences = [*(target.sequences or {}).values(), *filter(None, [target.route])]
    names = Names(plan, {probe for each in sequences for probe in each.probes})
    on_the_way = filter(OPTION.fullmatch, target.words)
    return tuple(dict.fromkeys([*on_the_way, *filter(names.likeness, known)]))
