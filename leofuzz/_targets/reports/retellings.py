"""One crash is often told twice: by a message, a sanitizer, a debugger, or all of them."""

import re
from collections.abc import Sequence
from dataclasses import replace

from leofuzz._targets import faults
from leofuzz._targets.frames import Place
from leofuzz._targets.reports.report import CrashReport

_VAGUE = (faults.ANY_CRASH, faults.BAD_ACCESS, faults.ABORT)
_REPORTING = re.compile(
    r"^__(sanitizer::(Die|Abort)|[almt]san::|ubsan::|asan_report_|ubsan_handle_|msan_warning)"
)
_RUNTIME = re.compile(r"lib(clang_rt\.)?[almt]san|lib(clang_rt\.)?ubsan")
_ACCESS = re.compile(r"(?:__asan::)?__asan_report_(load|store)")


def _is_vague(report: CrashReport) -> bool:
    return report.fault in _VAGUE and not report.access


def _has_lines(report: CrashReport) -> bool:
    return any(place.line and place.function for place in report.stack)


def _is_sanitizers_exit(report: CrashReport) -> bool:
    """Whether it is a debugger's view of a sanitizer that has made its report."""
    if report.fault not in (faults.ANY_CRASH, faults.ABORT):
        return False
    if any(_REPORTING.match(place.function) for place in report.stack):
        return True
    return sum(bool(_RUNTIME.search(place.module)) for place in report.stack) > 1  # it is stripped


def _named_by_its_frames(report: CrashReport) -> CrashReport:
    """Where the sanitizer's own report was not pasted."""
    access = next(filter(None, (_ACCESS.match(place.function) for place in report.stack)), None)
    if not access:
        return replace(report, fault=faults.ANY_CRASH)
    return replace(
        report, fault=faults.BAD_ACCESS, access="READ" if access[1] == "load" else "WRITE"
    )


def _joined(first: CrashReport, second: CrashReport) -> CrashReport | None:
    """None if they are of two crashes."""
    if _is_sanitizers_exit(second):
        return first if _has_lines(first) else replace(first, stack=second.stack)
    lines, others = ({str(place) for place in each.stack if place.line} for each in (first, second))
    if _is_vague(first) and lines and lines <= others and second.fault is not faults.LEAKING:
        return replace(first, stack=second.stack) if second.fault is faults.ANY_CRASH else second
    if _is_vague(second) and others and others <= lines and first.fault is not faults.LEAKING:
        return first
    is_stop = len(first.stack) == 1 and first.stack[0] in second.stack  # lldb's, before `bt`
    # Its frames say less than the allocator's message did.
    if is_stop and second.fault in (first.fault, faults.CORRUPT_HEAP, *_VAGUE):
        return replace(first, stack=second.stack)
    return second if is_stop and _is_vague(first) else None


def each_once(reports: Sequence[CrashReport]) -> list[CrashReport]:
    joined: list[CrashReport] = []
    for report in reports:
        if joined and (both := _joined(joined[-1], report)):
            joined[-1] = both
        else:
            joined.append(_named_by_its_frames(report) if _is_sanitizers_exit(report) else report)
    with_stacks = {(each.fault, str(p)) for each in joined if each.stack[1:] for p in each.stack}
    kept: dict[CrashReport, None] = {}
    stacks: set[tuple[Place, ...]] = set()
    for each in joined:
        is_quoted = len(each.stack) == 1 and (each.fault, str(each.stack[0])) in with_stacks
        if not is_quoted and not (_is_vague(each) and each.stack in stacks):
            kept[each] = None
            stacks.add(each.stack)
    return list(kept)
