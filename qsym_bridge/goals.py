"""Which of a trace's options and hazards are worth a query, and in what order."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

from qsym_bridge.layout import HAZARDS, OPS
from qsym_bridge.path import Path
from qsym_bridge.records import Purpose, Request
from qsym_bridge.trace import Event, Trace

_BAD_VALUES = {
    HAZARDS["ZERO_DIVISOR"]: Purpose.ZERO_DIVISOR,
    HAZARDS["JUST_OUTSIDE"]: Purpose.OUT_OF_BOUNDS,
    HAZARDS["OUTSIDE"]: Purpose.OUT_OF_BOUNDS,
    HAZARDS["OVERFLOW"]: Purpose.OVERFLOW,
}
# Guesses: how many passes of one branch are tried in a trace, and for how many seeds in a row
# before the back-off begins.
_DIRECTED_PASSES, _HAZARD_PASSES, _UNDIRECTED_PASSES = 4, 2, 2
_DIRECTED_SEEDS, _UNDIRECTED_SEEDS = 8, 2
_MOST_HAZARDS = 6  # for one seed, since they are the slowest queries; a guess

_Group = list[Event]  # the passes of one side of a branch, or of one hazard


def _side(event: Event) -> tuple[int, int]:
    return event.site, event.outcome


def _grouped(events: Iterable[Event]) -> list[_Group]:
    groups = defaultdict(list)
    for event in events:
        groups[_side(event)].append(event)
    return list(groups.values())


def _ends(group: _Group, count: int) -> list[Event]:
    """The last pass is where a loop was left. The first ones have the fewest constraints."""
    return [group[-1], *group[:-1][: count - 1]]


def purpose_of(goal: Event, request: Request) -> Purpose:
    if goal.op == OPS["HAZARD"]:
        return _BAD_VALUES[goal.outcome]
    return Purpose.GUARD if goal.block in request.guards else Purpose.COVERAGE


class Goals:
    """The iterators are lazy, so they skip what the answers to earlier goals have covered."""

    def __init__(self) -> None:
        self._covered: set[tuple[int, int]] = set()
        self._seeds: Counter[tuple[int, int, Purpose]] = Counter()  # that offered each goal
        self._owed: set[tuple[int, int, Purpose]] = set()  # last tried in a quick request

    def note(self, trace: Trace) -> None:
        self._covered |= trace.sides()

    def directed(self, path: Path, request: Request) -> Iterator[Event]:
        guards = set(request.guards)
        options = _grouped(each for each in path.trace.events("OPTION") if each.block in guards)
        options.sort(key=lambda group: -group[-1].position)
        known = [group for group in options if not self._is_new(group[0])]
        for group in [group for group in options if self._is_new(group[0])]:
            if self._is_due(group[0], request):
                yield from filter(self._is_new, _ends(group, _DIRECTED_PASSES))
        hazards = self._least_offered_first(_grouped(path.trace.events("HAZARD")), request)
        for group in islice((g for g in hazards if self._is_due(g[0], request)), _MOST_HAZARDS):
            yield from _ends(group, _HAZARD_PASSES)
        # Another input has taken that side, but perhaps not on its way to the target.
        yield from (group[-1] for group in known if self._is_due(group[0], request))

    def undirected(self, path: Path, request: Request) -> Iterator[Event]:
        guards = set(request.guards)
        options = (
            option
            for option in path.trace.events("OPTION")
            if option.block not in guards and self._is_new(option)
            if not (request.skip_plain and path.terms.is_plain(option.condition))
        )
        for group in self._least_offered_first(_grouped(options), request):
            if self._is_new(group[0]) and self._is_due(group[0], request):
                yield from filter(self._is_new, _ends(group, _UNDIRECTED_PASSES))

    def sequels(self, trace: Trace, flipped: Event, request: Request) -> list[Event]:
        """What stops the run after a flip: the same branch in a loop's later round, or a new guard.

        Edge coverage cannot tell a loop's ninth round from its tenth, so the caller would not keep
        the answers in between.
        """
        start, guards = trace.position_of(flipped) or len(trace.records), set(request.guards)
        later = [option for option in trace.events("OPTION") if option.position > start]
        again = [option for option in later if _side(option) == _side(flipped)][:1]
        new = _grouped(each for each in later if each.block in guards and self._is_new(each))
        return again + [group[-1] for group in new]

    def _least_offered_first(self, groups: list[_Group], request: Request) -> list[_Group]:
        return sorted(groups, key=lambda g: self._seeds[*_side(g[0]), purpose_of(g[0], request)])

    def _is_new(self, option: Event) -> bool:
        return _side(option) not in self._covered

    def _is_due(self, goal: Event, request: Request) -> bool:
        """Counts the offer. After the first few, only every 2ⁿ-th is tried.

        A quick try of a directed goal earns a thorough one.
        """
        purpose = purpose_of(goal, request)
        key = (*_side(goal), purpose)
        self._seeds[key] += 1
        in_a_row = _UNDIRECTED_SEEDS if purpose is Purpose.COVERAGE else _DIRECTED_SEEDS
        is_due = self._seeds[key] <= in_a_row or self._seeds[key].bit_count() == 1
        if not request.is_quick and key in self._owed:
            self._owed.remove(key)
            return True
        if request.is_quick and is_due and purpose is not Purpose.COVERAGE:
            self._owed.add(key)
        return is_due
