"""Finds the variables of the user's environment without which a crash does not happen."""

import os
from collections.abc import Callable
from dataclasses import replace

from leofuzz._triage.candidate import Candidate
from leofuzz._triage.oracles import ORACLES
from leofuzz._triage.reproducer import ReproducedCrash, Reproducer

_MOST_RUNS = 64  # enough for five among a hundred; a crash that depends on chance would take more

Names = frozenset[str]


def _needed(crashes_with: Callable[[Names], bool], given: Names, others: list[str]) -> Names:
    """The fewest of `others` to add to `given`, by halving (Junker's QuickXplain)."""
    if not others or crashes_with(given):
        return frozenset()
    if len(others) == 1:
        return frozenset(others)
    first, second = others[: len(others) // 2], others[len(others) // 2 :]
    of_first = _needed(crashes_with, given.union(second), first)
    return of_first | _needed(crashes_with, given | of_first, second)


def needed_variables(
    reproducer: Reproducer, candidate: Candidate, seen: ReproducedCrash
) -> list[str]:
    """Their names. Most crashes need none, which one run shows."""
    runner, everything = reproducer.runner, frozenset(os.environ)
    mode = ORACLES[candidate.oracle].mode(runner.invocation)
    answers = {everything: True}

    def crashes_with(names: Names) -> bool:
        if names not in answers and len(answers) <= _MOST_RUNS:
            run = runner.run(candidate.case, replace(mode, hidden_variables=everything - names))
            crashes = reproducer.crashes_in(run, candidate.case, candidate.oracle)
            answers[names] = any(map(seen.is_like, crashes))
        return answers.get(names, True)

    return sorted(_needed(crashes_with, frozenset(), sorted(everything)))
