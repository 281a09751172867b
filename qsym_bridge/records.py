"""What passes between the solver and its caller."""

import operator
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path


@dataclass(frozen=True)
class Program:
    executable: Path  # built with the pass's job `trace`
    argv: tuple[str, ...]
    scratch: Path  # the solver's alone, made anew before each run
    input_name: str  # of the input's file in `scratch`
    reads_stdin: bool
    time_limit_ms: int  # of a traced run, pauses not counted
    memory_limit_mb: int  # a larger allocation fails; 0 for no limit
    environment: dict[str, str] | None = None  # None: the solver's own
    working_folder: Path | None = None  # None, or one that is gone: `scratch`


@dataclass(frozen=True)
class Limits:
    """The counts decide what is answered. The times are backstops. All are guesses."""

    trace_records: int = 1 << 18
    trace_unmodelled: int = 1_000_000  # by then the run is in hot loops, and tells little more
    query_terms: int = 10_000  # this and the next are for a directed query; others get less
    query_rlimit: int = 2_000_000  # z3's own count of its work
    query_cpu_s: float = 5.0  # then z3 is interrupted
    silence_cpu_s: float = 10.0  # a process that reports nothing for this long is ended
    silence_s: float = 120.0  # the same for one that uses no CPU; pauses are not counted
    memory_mb: int = 1024  # of the solver's process


@dataclass(frozen=True)
class Request:
    data: bytes
    guards: tuple[int, ...] = ()  # blocks whose branches are flipped first
    target_lines: tuple[tuple[int, int], ...] = ()  # (file, line): where bad values are asked for
    queries: int = 64
    undirected_queries: int = 64  # of those
    cpu_s: float = 10.0  # no query starts later than this, the tracing of `others` aside
    skip_plain: bool = True  # leaves an undirected `bytes == constant` to comparison feedback
    others: tuple[bytes, ...] = ()  # only traced, so that their branches count as covered
    is_quick: bool = False  # z3 works no longer on a directed query than on another


class Purpose(StrEnum):
    GUARD = "guard"
    COVERAGE = "coverage"
    ZERO_DIVISOR = "zero divisor"
    OUT_OF_BOUNDS = "out of bounds"
    OVERFLOW = "overflow"


@dataclass(frozen=True)
class Answer:
    data: bytes
    purpose: Purpose
    block: int
    is_optimistic: bool  # some of the path's constraints were left out
    flips: bool | None  # whether it took the other side when traced; None for a bad value


@dataclass(frozen=True)
class Counters:
    requests: int = 0  # finished
    outlasted: int = 0  # of those, the ones whose directed goals outlasted their budget
    traces: int = 0
    blind_traces: int = 0  # in which nothing depended on the input
    cut_traces: int = 0  # that ran into the limit on length or time
    unmodelled: int = 0  # operations on input that went on with their concrete value
    stale: int = 0  # values that code without tracing had overwritten
    queries: int = 0  # sat + unsat + unknown
    sat: int = 0
    unsat: int = 0
    unknown: int = 0
    recalled: int = 0  # queries that were not put to z3 a second time
    answers: int = 0
    optimistic: int = 0  # of the answers
    full_checked: int = 0  # answers to full queries on branches, traced again
    full_flipped: int = 0
    optimistic_checked: int = 0
    optimistic_flipped: int = 0
    tracing_cpu_s: float = 0.0  # in the traced program
    z3_cpu_s: float = 0.0

    def __add__(self, other: "Counters") -> "Counters":
        return Counters(*map(operator.add, vars(self).values(), vars(other).values()))


@dataclass(frozen=True)
class Report:
    """One step of the solver's process."""

    counters: Counters  # of this step alone
    answer: Answer | None = None


@dataclass(frozen=True)
class News:
    answers: tuple[Answer, ...]
    failure: str | None  # why the process is gone, as in "it was ended by SIGKILL"; told once
