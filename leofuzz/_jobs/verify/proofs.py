"""The crash that would prove a warning: its kinds, and where it must be."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from leofuzz._static.expected_crash import ExpectedCrash, Slack, Spot
from leofuzz._static.helpers import small_functions
from leofuzz._static.resolve import Resolution, Resolver
from leofuzz._targets import faults
from leofuzz._targets import warned_faults as warned
from leofuzz._targets.faults import Fault

_SLACK = {
    # The warning may be on the call of a wrapper such as `xfree`.
    **dict.fromkeys((faults.BAD_FREE, faults.EXHAUSTED, warned.NULL_ARGUMENT), Slack.HELPERS),
    faults.HANGING: Slack.ANY,
}
_ACCESS = {warned.READ_OUTSIDE: "READ", warned.WRITE_OUTSIDE: "WRITE"}
_UPDATE = re.compile(r"[-+*/%&|^]=|<<=|>>=|\+\+|--")  # which reads before it writes
_STORE = re.compile(r"(\]|(->|\.)\s*\w+|(^|[(;{])\s*\*\s*\w+)\s*=(?!=)")  # through a pointer
_HELD = "the block is stored in another object, so a leak of it need not come from this line"
_METHOD_CALL = re.compile(r"->\s*(\w+)\s*\(")
_FREEING = re.compile(r"free$|realloc|_Zd[la]Pv")
_ALLOCATION = re.compile(r"Memory is allocated|\ballocated (here|by)", re.IGNORECASE)
_RELEASE = re.compile(
    r"Memory is released|(freed|deleted|deallocated) here|^(\(\d+\) )?first .{1,20} here"
    r"|was invalidated by|output argument"
)
_LEAKED_NAME = re.compile(
    r"(?:leak: [\w.>-]{0,200}?|['\u2018][^'\u2019]{0,200}?)(\w+)(?:['\u2019]|$)"
)


@dataclass(frozen=True)
class Step:
    """A step of a warning's flow that has code in the program."""

    place: Resolution
    message: str
    depth: int


def _spot(place: Resolution) -> Spot:
    return Spot(place.file, tuple(sorted(place.crash_lines)))


def last_allocation(flow: Sequence[Step]) -> Resolution | None:
    return next((step.place for step in reversed(flow) if _ALLOCATION.search(step.message)), None)


class Proofs:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        program = resolver.program
        self._callees: dict[tuple[int, int], set[int]] = defaultdict(set)
        for call in program.calls:
            self._callees[call.file, call.line].add(call.callee)
        self._small = {(s.file, line) for s in small_functions(program) for line in s.lines}

    def wanted(
        self, fault: Fault, message: str, place: Resolution, flow: Sequence[Step]
    ) -> ExpectedCrash:
        if fault is faults.LEAKING:
            stack = self._stack_at(_ALLOCATION, place, flow) or (self._allocation(message, place),)
            return ExpectedCrash(fault.kinds, stack, Slack.ANY)
        if fault is warned.ESCAPE:  # the crash comes later, and names the local's function
            return ExpectedCrash(fault.kinds, allocated=(self._whole_function(place),))
        if fault is faults.RECURSION:
            return ExpectedCrash(fault.kinds, (self._whole_function(place),), Slack.ANY)
        if fault in (faults.USE_AFTER_FREE, faults.DOUBLE_FREE):
            return self._after_free(fault, place, flow)
        stack = (*self._site_beneath(place, flow), _spot(place))
        slack = _SLACK.get(fault, Slack.NONE)
        if fault is faults.NULL_USE and self._calls_a_method(place):  # which is what uses `this`
            slack = Slack.HELPERS
        return ExpectedCrash(fault.kinds, stack, slack, access=self._access(fault, place))

    def doubt(self, fault: Fault, message: str, place: Resolution, flow: Sequence[Step]) -> str:
        """Why even the wanted finding would prove nothing.

        gcc often loses sight of a block that is stored through a pointer, and says that it leaks
        there. Unless its holder is freed on the way, any leak of it comes about somewhere else.
        """
        stack = self._stack_at(_ALLOCATION, place, flow) if fault is faults.LEAKING else ()
        if not stack or _LEAKED_NAME.search(message):
            return ""
        between = range(max(stack[-1].lines) + 1, max(place.crash_lines) + 1)
        is_held = _STORE.search(self._text(stack[-1])) and not self._may_free(place.file, between)
        return _HELD if is_held else ""

    def _functions(self, place: Resolution) -> set[int]:
        return self._resolver.subprograms_at(place.file, place.line)

    def _called(self, place: Resolution) -> set[int]:
        return {each for n in place.crash_lines for each in self._callees.get((place.file, n), ())}

    def _calls_own_code(self, place: Resolution) -> bool:
        functions = self._resolver.program.functions
        return any(callee < 0 or functions[callee].entry >= 0 for callee in self._called(place))

    def _text(self, spot: Spot) -> str:
        return " ".join(self._resolver.sources.quote(spot.file, line) for line in spot.lines)

    def _calls_a_method(self, place: Resolution) -> bool:
        functions = self._resolver.program.functions
        names = (functions[callee].demangled for callee in self._called(place) if callee >= 0)
        methods = _METHOD_CALL.findall(self._text(_spot(place)))
        return any(f"::{method}(" in name for name in names for method in methods)

    def _may_free(self, file: int, lines: Iterable[int]) -> bool:
        functions = self._resolver.program.functions
        callees = {callee for line in lines for callee in self._callees.get((file, line), ())}
        return any(
            callee < 0 or functions[callee].entry >= 0 or _FREEING.search(functions[callee].symbol)
            for callee in callees
        )

    def _access(self, fault: Fault, place: Resolution) -> str:
        is_update = fault is warned.WRITE_OUTSIDE and _UPDATE.search(self._text(_spot(place)))
        return "" if is_update else _ACCESS.get(fault, "")

    def _whole_function(self, place: Resolution) -> Spot:
        """From the end of the one before it, since its heading may have no code."""
        lines = self._resolver.function_around(place).crash_lines
        earlier = [line for line in self._resolver.code_lines(place.file) if line < min(lines)]
        return Spot(place.file, tuple(range(1 + max(earlier, default=0), 1 + max(lines))))

    def _site_beneath(self, place: Resolution, flow: Sequence[Step]) -> tuple[Spot, ...]:
        """Infer warns at a call, and its flow goes on to the fault in the callee."""
        depths = [step.depth for step in flow if _spot(step.place) == _spot(place)]
        is_beneath = depths and flow[-1].depth > depths[-1] and self._calls_own_code(place)
        if is_beneath and self._functions(flow[-1].place).isdisjoint(self._functions(place)):
            return (_spot(flow[-1].place),)
        return ()

    def _stack_at(
        self, event: re.Pattern[str], place: Resolution, flow: Sequence[Step]
    ) -> tuple[Spot, ...]:
        """The line of the flow's last such event, and its callers out to the warning's function.

        The line alone would not tell one block from another that has come through the same wrapper.
        """
        last = next((at for at in reversed(range(len(flow))) if event.search(flow[at].message)), -1)
        stack: list[Resolution] = []  # innermost first
        for step in flow[: last + 1]:
            own = self._functions(step.place)
            back = next((at for at, each in enumerate(stack) if self._functions(each) & own), -1)
            stack = [step.place, *filter(self._calls_own_code, stack[back + 1 :])]
        own = self._functions(place)
        ends = [at for at, each in enumerate(stack) if self._functions(each) & own]
        ends += [at for at, each in enumerate(stack) if (each.file, each.line) not in self._small]
        return tuple(map(_spot, stack[: ends[0] + 1] if ends else stack))

    def _allocation(self, message: str, place: Resolution) -> Spot:
        """Without a flow: where the function sets the variable that is named, or else this call.

        A warning at an exit that names nothing may be of any block from its function.
        """
        sources = self._resolver.sources
        lines = sorted(self._resolver.function_around(place).crash_lines)
        if not (name := _LEAKED_NAME.search(message)):
            return _spot(place) if self._called(place) else Spot(place.file, tuple(lines))
        setting = re.compile(rf"\b{name[1]}\b[\s)]*=(?!=)|&\s*{name[1]}\b")
        sets = [line for line in lines if setting.search(sources.quote(place.file, line))]
        whole = {n for line in sets for n in sources.statement(place.file, line)}
        return Spot(place.file, tuple(sorted(whole or place.crash_lines)))

    def _after_free(self, fault: Fault, place: Resolution, flow: Sequence[Step]) -> ExpectedCrash:
        """To analysers, handing a freed block to a function is a use, even if that frees it."""
        may_free = self._may_free(place.file, place.crash_lines)
        kinds = tuple(dict.fromkeys((*fault.kinds, *(faults.DOUBLE_FREE.kinds * may_free))))
        if site := self._site_beneath(place, flow):
            return ExpectedCrash(kinds, (*site, _spot(place)))
        if not self._calls_own_code(place):
            return ExpectedCrash(kinds, (_spot(place),))
        # A crash far beneath the call must be of the block that is meant: the flow's, or else one
        # that this function has freed.
        freed = self._stack_at(_RELEASE, place, flow)
        others = self._resolver.function_around(place).crash_lines - place.crash_lines
        if not freed and self._may_free(place.file, others):
            freed = (Spot(place.file, tuple(sorted(others))),)
        return ExpectedCrash(
            kinds, (_spot(place),), Slack.ANY if freed else Slack.HELPERS, freed=freed
        )
