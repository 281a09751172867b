"""What a search counts, as the status shows it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RunCounts:
    crashed: int = 0
    cut_short: int = 0
    hung: int = 0
    out_of_memory: int = 0


@dataclass(frozen=True)
class SolverStatus:
    seeds: int = 0  # that it has been given
    queries: int = 0
    answers: int = 0
    kept: int = 0  # answers that became a seed or a finding
    full_answers: int = 0  # to queries for a branch that held all the path's constraints
    full_answers_flipped: int = 0  # of those, the ones that really took the other side
    unmodelled: int = 0  # operations on the input that went on with their concrete value
    restarts: int = 0
    time_s: float = 0.0
