"""The oracles: the kinds of fault that a fresh run can be asked to show, and how each is told."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum

from leofuzz._build.executables import ARITHMETIC, UNINITIALISED
from leofuzz._program.checks import failed_checks
from leofuzz._program.fresh import FreshRun
from leofuzz._program.invocation import Invocation
from leofuzz._program.run_mode import PLAIN, RunMode
from leofuzz._targets.faults import EXHAUSTION, HANG, UNSET_VALUE
from leofuzz._triage.attribution import Attribution
from leofuzz._triage.crash import EXIT, Crash, LookUp, read_crash, read_leaks

HALTED = 86  # the exit status of a run that a sanitizer has ended, under Oracle.CHECK
CUT_SHORT = 87  # and of one that afl_core/uninitialised has ended
_READ = re.compile(r"(?ms)^==\d+==WARNING: MemorySanitizer: use-of.*?^SUMMARY: [^\n]*\n")
_LEAST_RESIDENT_MB = 128  # the sanitizer itself needs a part of this


class Oracle(StrEnum):
    """The names, as findings store them."""

    CRASH = "crash"
    MEMORY = "memory"
    HANG = "hang"
    LEAK = "leak"
    EXIT = "exit"  # of a harness
    CHECK = "check"  # all of UBSan's that fail, the tolerated ones too
    ARITHMETIC = "arithmetic"  # the checks that the job has added
    UNINITIALISED = "uninitialised"


def _first_crash(run: FreshRun, look_up: LookUp) -> list[Crash]:
    return [crash] if (crash := read_crash(run, look_up)) else []


def _each_check(run: FreshRun, look_up: LookUp) -> list[Crash]:
    reports = failed_checks(run.report).values()
    return [crash for text in reports for crash in _first_crash(replace(run, report=text), look_up)]


def _each_read(run: FreshRun, look_up: LookUp) -> list[Crash]:
    reports = _READ.findall(run.report)
    return [crash for text in reports for crash in _first_crash(replace(run, report=text), look_up)]


def _memory_mode(invocation: Invocation) -> RunMode:
    most_mb = max(2 * invocation.memory_limit_mb, _LEAST_RESIDENT_MB)
    limits = {"soft_rss_limit_mb": str(most_mb), "quarantine_size_mb": "1"}
    return RunMode(asan_options={"allocator_may_return_null": "0", **limits})


def _is_at_a_target(attribution: Attribution) -> bool:
    return any(link.depth <= attribution.helper_frames for link in attribution.links)


@dataclass(frozen=True, kw_only=True)
class OracleSpec:
    mode: Callable[[Invocation], RunMode]  # its build, and its sanitizer's options
    read: Callable[[FreshRun, LookUp], list[Crash]] = _first_crash
    kinds: tuple[str, ...] = ()  # that it looks for; with none, all that `read` finds
    # Whether such a fault is a finding though no report describes it and no patch is blamed for it.
    # Nearly every program can be made slow or greedy somewhere, and few free everything.
    is_finding: Callable[[Attribution], bool] = lambda _: False


ORACLES = {
    Oracle.CRASH: OracleSpec(mode=lambda _: PLAIN, is_finding=lambda _: True),
    Oracle.MEMORY: OracleSpec(mode=_memory_mode, kinds=EXHAUSTION, is_finding=_is_at_a_target),
    Oracle.HANG: OracleSpec(
        mode=lambda _: RunMode(aborts_hang=True),
        kinds=(HANG,),
        is_finding=lambda attribution: bool(attribution.links),
    ),
    Oracle.LEAK: OracleSpec(
        mode=lambda _: RunMode(asan_options={"detect_leaks": "1"}), read=read_leaks
    ),
    Oracle.EXIT: OracleSpec(
        mode=lambda _: RunMode(variables={"LEOFUZZ_REPORT_EXIT": "1"}), kinds=(EXIT,)
    ),
    Oracle.CHECK: OracleSpec(
        mode=lambda _: RunMode(asan_options={"exitcode": str(HALTED)}, reports_all_checks=True),
        read=_each_check,
        is_finding=lambda _: True,
    ),
    Oracle.ARITHMETIC: OracleSpec(
        mode=lambda _: RunMode(build=ARITHMETIC, reports_all_checks=True), read=_each_check
    ),
    Oracle.UNINITIALISED: OracleSpec(
        mode=lambda _: RunMode(
            build=UNINITIALISED, asan_options={"halt_on_error": "0", "poison_in_free": "0"}
        ),
        read=_each_read,
        kinds=(UNSET_VALUE,),
    ),
}
