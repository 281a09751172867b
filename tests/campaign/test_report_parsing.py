"""Reading sanitizer reports, and laying their stacks to targets."""

from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from leofuzz._program.fresh import FreshRun
from leofuzz._static.plan import Target
from leofuzz._triage.attribution import Attributor, Link
from leofuzz._triage.crash import read_crash
from leofuzz._triage.symbolizer import Frame

USE_AFTER_FREE = """\
=================================================================
==7==ERROR: AddressSanitizer: heap-use-after-free on address 0x502000000010 at pc 0x5601 bp 0x7f
READ of size 1 at 0x502000000010 thread T0
    #0 0x5601  (/my (old) c++/prog+0x10) (BuildId: 0a1b)
    #1 0x5602  (/my (old) c++/prog+0x20) (BuildId: 0a1b)
    #2 0x7f03  (<unknown module>)

0x502000000010 is located 0 bytes inside of 4-byte region [0x502000000010,0x502000000014)
freed by thread T0 here:
    #0 0x5604  (/my (old) c++/prog+0x30) (BuildId: 0a1b)

SUMMARY: AddressSanitizer: heap-use-after-free (/my (old) c++/prog+0x10) (BuildId: 0a1b)
"""


def look_up(module, offset):
    return (Frame("f", module, offset, 3),)


def read(report, status=1, output=""):
    return read_crash(FreshRun(status, report, output, True), look_up)


def test_the_stack_is_that_of_the_access():
    crash = read(USE_AFTER_FREE)
    assert crash.kind == "heap-use-after-free"
    assert [(f.file, f.line) for f in crash.stack] == [("/my (old) c++/prog", n) for n in (16, 32)]
    assert "    #0 0x5604 in f /my (old) c++/prog:48:3\n" in crash.report
    assert "heap-use-after-free /my (old) c++/prog:16:3 in f\n" in crash.report


def test_a_failed_new_is_a_crash_as_it_is_in_the_users_own_build():
    assert read("SUMMARY: AddressSanitizer: out-of-memory (/prog+0x10)\n").kind == "out-of-memory"


def test_a_failed_check_for_undefined_behaviour_is_a_crash():
    crash = read(
        "a.c:4:24: runtime error: shift exponent 40 is too large for 32-bit type 'int'\n"
        "    #0 0x5601  (/prog+0x10) (BuildId: 0a1b)\n\n"
        "SUMMARY: UndefinedBehaviorSanitizer: invalid-shift-exponent a.c:4:24 in \n"
    )
    assert (crash.kind, [frame.line for frame in crash.stack]) == ("invalid-shift-exponent", [16])


def test_an_empty_stack_does_not_borrow_the_next():
    lines = USE_AFTER_FREE.split("\n")
    assert read("\n".join([*lines[:3], "    <empty stack>", *lines[6:]])).stack == ()


@pytest.mark.parametrize(
    "report",
    [
        "",
        "==7==WARNING: AddressSanitizer failed to allocate 0xffffffff bytes\n",
        "==7==AddressSanitizer: hard rss limit exhausted (3584Mb vs 3600Mb)\n",
        "SUMMARY: AddressSanitizer: 24 byte(s) leaked in 1 allocation(s).\n",
        "SUMMARY: ThreadSanitizer: data race a.c:1:2\n",
        "quoting SUMMARY: AddressSanitizer: SEGV\n",
    ],
)
def test_other_reports_are_no_crash(report):
    assert read(report) is None


@pytest.mark.parametrize("status", [0, 1, 139, None, -9, -13, -15])
def test_neither_an_exit_status_nor_the_programs_own_output_is_a_crash(status):
    assert read("", status, output=USE_AFTER_FREE) is None


def test_a_fatal_signal_without_a_report_is_a_crash():
    assert read("", status=-11).kind == "SEGV"


@given(
    kind=st.sampled_from(["SEGV", "FPE", "ABRT", "stack-overflow", "double-free"]),
    places=st.lists(st.tuples(st.text("/ab +()é.-0x", min_size=1), st.integers(0, 2**48))),
    suffix=st.sampled_from(["", " (BuildId: 12ab)"]),
)
def test_any_stack_is_read_back(kind, places, suffix):
    stack = [f"    #{n} 0x55  ({module}+{at:#x}){suffix}" for n, (module, at) in enumerate(places)]
    later = ["", "allocated here:", "    #0 0x1  (/other+0x1)", ""]
    summary = f"SUMMARY: AddressSanitizer: {kind}"
    crash = read("\n".join(["==1==ERROR", *(stack or ["    <empty stack>"]), *later, summary]))
    assert crash.kind == kind
    assert [(frame.file, frame.line) for frame in crash.stack] == places


@given(st.lists(st.sampled_from(USE_AFTER_FREE.split("\n")) | st.text(max_size=20)))
def test_a_garbled_report_is_a_crash_just_if_it_has_a_summary(lines):
    has_summary = any(line.startswith("SUMMARY: AddressSanitizer: heap") for line in lines)
    assert (read("\n".join(lines)) is not None) == has_summary


def attribute(kind, *lines):
    targets = [
        Target("a.c:11", file=0, crash_lines=(10, 11)),
        Target("a.c:20", file=0, crash_lines=(20,)),
        Target("parse", file=0, crash_lines=(30, 31, 32)),
    ]
    attributor = Attributor(SimpleNamespace(files=["/src/a.c"], targets=targets, helpers=()))
    return attributor.attribute(kind, [Frame("f", "/src/a.c", line, 1) for line in lines])


@pytest.mark.parametrize(
    ("one", "other", "are_same"),
    [
        (("SEGV", 10), ("SEGV", 11), False),  # two accesses in one statement
        (("SEGV", 20), ("heap-buffer-overflow", 20), True),  # one bad index
        (("SEGV", 20, 50), ("SEGV", 20, 60), True),
        (("SEGV", 5, 50), ("SEGV", 5, 60), True),  # no caller is a target
        (("SEGV", 5, 10), ("SEGV", 5, 11), True),
        (("SEGV", 5, 30), ("SEGV", 5, 31), True),  # one calling target
        (("stack-overflow", 20, 7, 8, 7, 8, 7, 8), ("stack-overflow", 8, 7, 8, 7, 8, 7), True),
        (("SEGV", 5, 10), ("SEGV", 5, 20), False),
        (("SEGV", 30), ("SEGV", 31), False),  # two bugs in a function
        (("SEGV", 20), ("FPE", 20), False),
    ],
)
def test_when_two_crashes_are_one_bug(one, other, are_same):
    assert attribute(*one).is_same_bug(attribute(*other)) == are_same


def test_links_are_nearest_first():
    assert attribute("SEGV", 5, 20, 6, 31, 20).links == (Link("a.c:20", 1), Link("parse", 3))
