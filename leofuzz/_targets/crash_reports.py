"""Finds the crash reports in a text."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from leofuzz._errors import InputError
from leofuzz._targets import faults, headings
from leofuzz._targets.faults import Fault
from leofuzz._targets.frames import (
    FrameLine,
    Place,
    frame_in,
    gdb_place,
    is_unfinished,
    sanitizer_place,
)
from leofuzz._targets.headings import Role
from leofuzz._targets.pasted import plain_lines, read_tool_output

MOST_MIB = 16
MOST_REPORTS = 1000
_MOST_FRAMES = 300
_RECURSION_FRAMES = 16  # of one line, in a stack that ends in a bad access
_MOST_WRAPPED_LINES = 20
_UNDEFINED = re.compile(r"(?<![^\s:'\"`])([^\s:'\"`]++):(\d{1,9})(?::\d+)?: runtime error: (.*)")
_SUMMARY = re.compile(r"SUMMARY: \w+Sanitizer: ([\w-]+) (\S.*?:\d+(?::\d+)?)(?: in (.*))?$")
_ACCESS = re.compile(r"\b(READ|WRITE) (?:of size|memory access)|Invalid (read|write) of size")
_CRASHED_THREAD = re.compile(r"\bThread (\d+) .{0,80}received signal|Current thread is (\d+) ")
_THREAD = re.compile(r"\bThread (\d+) \((?:Thread|LWP|process) ")
_STOPPED_AT = re.compile(r"(?:0x[0-9a-f]+ in )?(?<!\S)([^\s(<]++(?:<.*>[^\s>]*+)?) \(")
_PROCESS = re.compile(r"==\d+==")


@dataclass(frozen=True)
class CrashReport:
    fault: Fault
    stack: tuple[Place, ...]  # innermost first
    freed: tuple[Place, ...] = ()
    allocated: tuple[Place, ...] = ()
    access: str = ""  # READ or WRITE
    is_sequel: bool = field(default=False, compare=False)  # Valgrind went on after a bad access


@dataclass
class _Draft:
    fault: Fault
    stacks: dict[Role, list[Place]] = field(default_factory=lambda: defaultdict(list))
    role: Role = Role.CRASH
    access: str = ""
    stand_in: Place | None = None  # from a heading or a summary, in case no stack follows
    thread: str = "1"  # gdb's number for the one that crashed
    is_sequel: bool = False
    has_top: bool = True  # gdb's `up` shows a frame without those above it

    def report(self) -> CrashReport:
        stack = self.stacks[Role.CRASH] or ([self.stand_in] if self.stand_in else [])
        fault, lines = self.fault, Counter(place for place in stack if place.line)
        is_unnamed = fault in (faults.BAD_ACCESS, faults.ANY_CRASH) and not self.access
        is_endless = bool(stack) and lines[stack[-1]] > 1  # it was cut off inside the recursion
        if is_unnamed and is_endless and max(lines.values(), default=0) >= _RECURSION_FRAMES:
            fault = faults.RECURSION
        freed, allocated = self.stacks[Role.FREED], self.stacks[Role.ALLOCATED]
        stacks = (tuple(stack), tuple(freed), tuple(allocated))
        return CrashReport(fault, *stacks, self.access, self.is_sequel)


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

    def read(self, line: str) -> None:
        draft = self.drafts[-1]
        if frame := frame_in(line):
            self._add(frame)
        elif fault := headings.fault_announced(line):
            process = match[0] if (match := _PROCESS.search(line)) else None
            self.drafts.append(_Draft(fault, is_sequel=process in self._past_a_fault))
            if process and "Sanitizer" not in line and not fault.beyond:
                self._past_a_fault.add(process)
            self._awaits_stop = " signal SIG" in line
        elif ": runtime error: " in line and (match := _UNDEFINED.search(line)):
            place = Place("", match[1], int(match[2]))
            self.drafts.append(_Draft(headings.undefined_fault(match[3]), stand_in=place))
        elif match := _SUMMARY.search(line):
            self._summarise(match)
        elif match := _THREAD.search(line):
            draft.role = Role.CRASH if match[1] == draft.thread else Role.OTHER
        elif self._awaits_stop and gdb_place(line) and (start := _STOPPED_AT.search(line[:500])):
            draft.stand_in, self._awaits_stop = gdb_place(line[start.start(1) :]), False
        else:
            draft.fault = headings.refined(draft.fault, line)
            draft.role = headings.role_announced(line) or draft.role
        draft = self.drafts[-1]
        if not frame and not draft.stacks[Role.CRASH] and (match := _ACCESS.search(line)):
            draft.access = (match[1] or match[2]).upper()
        if match := _CRASHED_THREAD.search(line):
            draft.thread = match[1] or match[2]

    def _summarise(self, match: re.Match[str]) -> None:
        draft = self.drafts[-1]
        if draft.fault is faults.ANY_CRASH:  # the heading was not pasted
            draft.fault = headings.sanitizers_fault(match[1])
        place = sanitizer_place(match[2])
        draft.stand_in = draft.stand_in or Place(match[3] or "", place.path, place.line)
        self.drafts.append(_Draft(faults.ANY_CRASH))

    def _add(self, frame: FrameLine) -> None:
        draft, self._awaits_stop = self.drafts[-1], False
        stack = draft.stacks[draft.role]
        if frame.number == 0 and stack and draft.role is not Role.OTHER:
            # gdb shows single frames before `bt`, too.
            if draft.role is Role.CRASH and (stack == [frame.place] or not draft.has_top):
                stack.clear()
            else:
                self.drafts.append(draft := _Draft(faults.ANY_CRASH, thread=draft.thread))
                stack = draft.stacks[Role.CRASH]
        if not stack and draft.role is Role.CRASH:
            draft.has_top = frame.number == 0
        if len(stack) < _MOST_FRAMES:
            stack.append(frame.place)


def parse_reports(text: str) -> list[CrashReport]:
    """Those with a frame, each once. A stack that is told again with less detail is left out."""
    reader = _Reader()
    for line in _unwrapped(plain_lines(text)):
        reader.read(line)
    reports: dict[CrashReport, None] = {}
    stacks: set[tuple[Place, ...]] = set()
    for report in (draft.report() for draft in reader.drafts):
        is_vague = report.fault in (faults.ANY_CRASH, faults.BAD_ACCESS) and not report.access
        if report.stack and not (is_vague and report.stack in stacks):
            reports[report] = None
            stacks.add(report.stack)
    return list(reports)


def read_reports(path: Path) -> list[CrashReport]:
    reports = parse_reports(read_tool_output(path, "the report", MOST_MIB))
    if not reports:
        raise InputError(
            f"{path} holds no stack frame. Give the text of an AddressSanitizer, UBSan or Valgrind "
            "report, or of gdb's `bt`."
        )
    if len(reports) > MOST_REPORTS:
        raise InputError(
            f"{path} holds {len(reports):,} reports, and the limit is {MOST_REPORTS:,}. Split it."
        )
    return reports
