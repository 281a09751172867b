"""Reads what sanitizers, debuggers, Valgrind and crash logs print, line by line."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from pathlib import PurePath

from leofuzz._targets import faults
from leofuzz._targets.faults import Fault
from leofuzz._targets.frames import (
    FrameLine,
    Place,
    frame_in,
    gdb_place,
    is_unfinished,
    sanitizer_place,
)
from leofuzz._targets.reports import headings, kinds
from leofuzz._targets.reports.aborts import Abort, abort_shown, abort_told, assertion_passed
from leofuzz._targets.reports.details import Details
from leofuzz._targets.reports.headings import Role
from leofuzz._targets.reports.report import CrashReport

_MOST_FRAMES = 300
_RECURSION_FRAMES = 16  # of one line, in a stack that ends in a bad access
_MOST_WRAPPED_LINES = 20
_UNDEFINED = re.compile(r"(?<![^\s:'\"`])([^\s:'\"`]++):(\d{1,9})(?::\d+)?: runtime error: (.*)")
_SUMMARY = re.compile(r"SUMMARY: \w+Sanitizer: ([\w-]+) (\S.*?:\d+(?::\d+)?)(?: in (.*))?$")
_CRASHED_THREAD = re.compile(r"\bThread (\d+) .{0,80}received signal|Current thread is (\d+) ")
_THREAD = re.compile(r"\bThread (\d+) \((?:Thread|LWP|process) ")
_IDLE_THREAD = re.compile(r"(?<!\* )\bthread #\d+[,:]")  # lldb marks the one that crashed
_STOPPED_AT = re.compile(r"(?:0x[0-9a-f]+ in )?(?<!\S)([^\s(<]++(?:<.*>[^\s>]*+)?) \(")
_PROCESS = re.compile(r"==\d+==")
_INDIRECT = re.compile(r"Indirect leak of|indirectly lost in")
_LEAK_CHECK = re.compile(r"detected memory leaks|HEAP SUMMARY:")
_UNEXPLAINED = (faults.ABORT, faults.ANY_CRASH)


@dataclass
class _Draft:
    fault: Fault
    stacks: dict[Role, list[Place]] = field(default_factory=lambda: defaultdict(list))
    role: Role = Role.CRASH
    details: Details = field(default_factory=Details)
    stand_in: Place | None = None  # from a heading or a summary, in case no stack follows
    is_check: bool = False  # the stand-in is the place that a check has compiled in
    assertion: str = ""
    thread: str = "1"  # gdb's number for the one that crashed
    is_sequel: bool = False
    has_top: bool = True  # gdb's `up` shows a frame without those above it
    leak_check: int = 0  # of a leak: counts the runs that were checked for them
    is_indirect: bool = False  # of a leak: only other leaked blocks point to it

    def explain(self, abort: Abort) -> None:
        self.fault, self.stand_in, self.assertion = abort.fault, abort.place, abort.assertion
        self.is_check = abort.place is not None

    def _stack(self) -> list[Place]:
        """A check's message has its line even where the stack has none, or the optimiser's."""
        stack, told = self.stacks[Role.CRASH], self.stand_in
        if told is None or not stack:
            return stack or ([told] if told else [])
        name = re.sub(r"\(.*", "", told.function).rpartition(" ")[2]
        file = PurePath(told.path).name
        for at, place in enumerate(stack if self.is_check else ()):
            is_named = bool(name) and re.search(rf"(^|[ :]){re.escape(name)}\b", place.function)
            if is_named or (not name and PurePath(place.path).name == file):
                is_there = place.line == told.line or (place.line and self.assertion)
                own = place if is_there else Place(place.function, told.path, told.line)
                return [*stack[:at], own, *stack[at + 1 :]]
        return stack if any(place.line for place in stack) else [told]

    def _fault(self, stack: list[Place]) -> Fault:
        if self.fault not in (*_UNEXPLAINED, faults.BAD_ACCESS) or self.details.access:
            return self.fault
        lines = Counter(place for place in stack if place.line)
        is_endless = bool(stack) and lines[stack[-1]] > 1  # it was cut off inside the recursion
        is_deep = is_endless and max(lines.values()) >= _RECURSION_FRAMES
        if is_deep and self.fault is not faults.ABORT:
            return faults.RECURSION
        return abort_shown(stack) or self.fault

    def report(self) -> CrashReport:
        stack, details = self._stack(), self.details
        freed, allocated = self.stacks[Role.FREED], self.stacks[Role.ALLOCATED]
        return CrashReport(
            self._fault(stack),
            tuple(stack),
            tuple(freed),
            tuple(allocated if freed or details.is_beside_block else ()),
            details.access,
            self.is_sequel,
            details.access_bytes,
            details.variable,
            self.assertion,
            details.block_bytes,
            details.refused_bytes,
        )


def _unwrapped(lines: list[str]) -> list[str]:
    """Joins what gdb has broken to fit a terminal."""
    joined: list[str] = []
    room = 0
    for line in lines:
        if "--Type <RET> for more" in line:
            line = re.sub(r"--Type <RET> for more.{0,60}?paging--c?", "", line)
        continues = re.search(r"(^|  )(at \S|from /|[\w$@]+=|\(\w+=)", line)
        if room and continues and not frame_in(line):
            joined[-1] += " " + line[continues.start() :].strip()[:500]
            room = room - 1 if is_unfinished(joined[-1]) else 0
        elif line:
            joined.append(line)
            room = _MOST_WRAPPED_LINES if is_unfinished(line) else 0
    return joined


class _Reader:
    def __init__(self) -> None:
        self.drafts = [_Draft(faults.ANY_CRASH)]
        self._past_a_fault: set[str] = set()
        self._awaits_stop = False  # gdb says where the program stopped just after its signal
        self._is_told = False  # the last draft is an abort's message, whose signal is still to come
        self._leak_checks = 0

    def read(self, line: str) -> None:
        if frame := frame_in(line):
            self._add(frame)
            if not self.drafts[-1].is_check and (abort := assertion_passed(line)):
                self.drafts[-1].explain(abort)
        elif self.drafts[-1].stacks[Role.CRASH] and _IDLE_THREAD.search(line):
            self.drafts[-1].role = Role.OTHER
        else:
            self._read_text(line)
            draft = self.drafts[-1]
            draft.details.read(line)
            if not draft.stacks[Role.CRASH]:
                draft.details.read_access(line)
            if match := _CRASHED_THREAD.search(line):
                draft.thread = match[1] or match[2]

    def _read_text(self, line: str) -> None:
        draft = self.drafts[-1]
        self._leak_checks += bool(_LEAK_CHECK.search(line))
        if fault := headings.fault_announced(line):
            self._begin(fault, line)
        elif ": runtime error: " in line and (match := _UNDEFINED.search(line)):
            place = Place("", match[1], int(match[2]))
            self._open(_Draft(kinds.undefined_fault(match[3]), stand_in=place, is_check=True))
        elif match := _SUMMARY.search(line):
            self._summarise(match)
        elif match := _THREAD.search(line):
            draft.role = Role.CRASH if match[1] == draft.thread else Role.OTHER
        elif self._awaits_stop and gdb_place(line) and (start := _STOPPED_AT.search(line[:500])):
            draft.stand_in = draft.stand_in or gdb_place(line[start.start(1) :])
            self._awaits_stop = False
        elif abort := abort_told(line):
            self._tell(abort)
        else:
            draft.fault = headings.refined(draft.fault, line)
            draft.role = headings.role_announced(line) or draft.role

    def _open(self, draft: _Draft) -> None:
        self.drafts.append(draft)
        self._is_told = False

    def _begin(self, fault: Fault, line: str) -> None:
        self._awaits_stop = " signal SIG" in line
        if self._is_told and fault in _UNEXPLAINED:
            self.drafts[-1].role = Role.CRASH
            return
        process = match[0] if (match := _PROCESS.search(line)) else None
        draft = _Draft(fault, is_sequel=process in self._past_a_fault)
        if fault is faults.LEAKING:
            draft.leak_check, draft.is_indirect = self._leak_checks, bool(_INDIRECT.search(line))
        self._open(draft)
        if process and "Sanitizer" not in line and not fault.beyond:
            self._past_a_fault.add(process)

    def _tell(self, abort: Abort) -> None:
        """A crash log has the message after its signal, and a terminal before."""
        draft = self.drafts[-1]
        if draft.fault not in _UNEXPLAINED or draft.stacks[Role.CRASH] or draft.stand_in:
            self._open(draft := _Draft(abort.fault))
        draft.explain(abort)
        self._is_told = True

    def _summarise(self, match: re.Match[str]) -> None:
        draft = self.drafts[-1]
        if self._is_told and kinds.sanitizers_fault(match[1]) not in _UNEXPLAINED:
            self._open(draft := _Draft(faults.ANY_CRASH))
        if draft.fault is faults.ANY_CRASH:  # the heading was not pasted
            draft.fault = kinds.sanitizers_fault(match[1])
        place = replace(sanitizer_place(match[2]), function=match[3] or "")
        draft.stand_in = draft.stand_in or place
        self._open(_Draft(faults.ANY_CRASH))

    def _add(self, frame: FrameLine) -> None:
        draft, self._awaits_stop, self._is_told = self.drafts[-1], False, False
        stack = draft.stacks[draft.role]
        if frame.number == 0 and stack and draft.role is not Role.OTHER:
            # gdb shows single frames before `bt`, too.
            if draft.role is Role.CRASH and (stack == [frame.place] or not draft.has_top):
                stack.clear()
            else:
                self._open(draft := _Draft(faults.ANY_CRASH, thread=draft.thread))
                stack = draft.stacks[Role.CRASH]
        if not stack and draft.role is Role.CRASH:
            draft.has_top = frame.number == 0
        if len(stack) < _MOST_FRAMES:
            stack.append(frame.place)


def transcribed_reports(lines: list[str]) -> list[CrashReport]:
    """Those with a frame. A run's indirect leaks count only if it has no direct one to blame."""
    reader = _Reader()
    for line in _unwrapped(lines):
        reader.read(line)
    leaks = (each for each in reader.drafts if each.fault is faults.LEAKING)
    blamed = {each.leak_check for each in leaks if each.stacks[Role.CRASH] and not each.is_indirect}
    drafts = (d for d in reader.drafts if not (d.is_indirect and d.leak_check in blamed))
    return [report for report in map(_Draft.report, drafts) if report.stack]
