"""A table's rows, each of all the verdicts or targets with one cause, and which to leave out."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from leofuzz._report.words import listed

_T = TypeVar("_T")
_OWN_LINE = re.compile(r"^line [0-9]+ has no code")


@dataclass(frozen=True)
class Row:
    state: str  # an outcome, or a target's state
    subjects: tuple[str, ...]
    detail: str
    is_failure: bool
    has_finding: bool

    @property
    def name(self) -> str:
        return listed(self.subjects)


_R = TypeVar("_R", bound=Row)


def shared(cause: str) -> str:
    """The cause without what only repeats its subject, so that a stretch with no code has one."""
    return _OWN_LINE.sub("the lines have no code", cause)


def grouped(items: Iterable[_T], cause: Callable[[_T], Hashable | None]) -> list[tuple[_T, ...]]:
    """In the order of their first members. An item whose cause is None stays alone."""
    groups: dict[Hashable, list[_T]] = defaultdict(list)
    for item in items:
        key = cause(item)
        groups[object() if key is None else key].append(item)
    return list(map(tuple, groups.values()))


def _in_turns(rows: Sequence[Row]) -> list[int]:
    """The other rows than failures, each state's weightiest first, so that no state is lost."""
    others = (at for at, row in enumerate(rows) if not row.is_failure)
    turns: list[tuple[int, int]] = []
    for places in grouped(others, lambda at: rows[at].state):
        ranked = sorted(places, key=lambda at: (not rows[at].has_finding, -len(rows[at].subjects)))
        turns += enumerate(ranked)
    return [at for _, at in sorted(turns)]


def shortened(rows: Sequence[_R], most: int, most_failures: int = 0) -> tuple[list[_R], str]:
    """The rows to show, and a count of what the rest holds, such as `and 60 reached`.

    Failures are served first, and may outnumber `most` up to `most_failures`.
    """
    failures = [at for at, row in enumerate(rows) if row.is_failure][: max(most, most_failures)]
    kept = {*failures, *_in_turns(rows)[: max(most - len(failures), 0)]}
    hidden: Counter[str] = Counter()
    for at, row in enumerate(rows):
        if at not in kept:
            hidden[row.state] += len(row.subjects)
    counts = ", ".join(f"{count:,} {state}" for state, count in hidden.items())
    return [rows[at] for at in sorted(kept)], counts and f"and {counts}"
