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


class Reruns:
    """Fresh runs of one candidate, each with a part of the user's environment.

    Most crashes need none of it, so one run shows both that and that they repeat.
    """

    def __init__(self, reproducer: Reproducer, candidate: Candidate) -> None:
        self._reproducer, self._candidate = reproducer, candidate
        self._everything = frozenset(os.environ)
        self._crashes: dict[Names, list[ReproducedCrash]] = {}

    def repeat(self, seen: ReproducedCrash) -> bool:
        return self._has(seen, frozenset()) or self._has(seen, self._everything)

    def needed_variables(self, seen: ReproducedCrash) -> list[str]:
        def crashes_with(names: Names) -> bool:
            is_spent = names not in self._crashes and len(self._crashes) >= _MOST_RUNS
            return names == self._everything or is_spent or self._has(seen, names)

        return sorted(_needed(crashes_with, frozenset(), sorted(self._everything)))

    def _has(self, seen: ReproducedCrash, names: Names) -> bool:
        if names not in self._crashes:
            case, oracle = self._candidate.case, self._candidate.oracle
            runner = self._reproducer.runner
            mode = ORACLES[oracle].mode(runner.invocation)
            run = runner.run(case, replace(mode, hidden_variables=self._everything - names))
            passed = self._candidate.passed
            self._crashes[names] = self._reproducer.crashes_in(run, case, oracle, passed)
        return any(map(seen.is_like, self._crashes[names]))
