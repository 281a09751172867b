"""`verify`, where the crash that proves a warning is not on its line, or one there is not it."""

import json
import os
import subprocess

import pytest
from jobs_support import compiled, line_of, options

from leofuzz import api

SOURCE = "lifetimes.c"
PLAIN = {**os.environ, "LC_ALL": "C"}
# The marked line, a warning, and whether it is true.
PLANTED = [
    ("lost block", "Nothing frees this block. [cpp/memory-never-freed]", True),
    ("kept block", "Nothing frees this block. [cpp/memory-never-freed]", False),
    ("both end here", "Memory leak: lost [memleak]", True),
    ("both end here", "Memory leak: kept [memleak]", False),
    ("both end here", "Memory leak: stranger [memleak]", False),
    ("second release", "Memory is freed twice. [doubleFree]", True),
    ("second release", "Potential leak of memory pointed to by 'block' [unix.Malloc]", False),
    ("second destruction", "It is used again. [deallocuse]", True),
    ("the callee's access", "It is freed twice. [doubleFree]", False),
    ("bad write", "A write. [CWE-787]", True),
    ("bad write", "A read. [CWE-125]", False),
    ("bad write", "A null pointer. [nullPointer]", False),
    ("recursion", "Endlose Rekursion [-Winfinite-recursion]", True),
]
UNNAMED = [("held block", "still held"), ("orphan", "holder gone")]


def unnamed_leak(allocation, loss):
    return (
        f"{SOURCE}:{line_of(SOURCE, loss)}: warning: an unnamed block [-Wanalyzer-malloc-leak]\n"
        f"{SOURCE}:{line_of(SOURCE, allocation)}: note: (1) allocated here\n"
    )


def infer_report():
    def step(level, marker):
        return {"level": level, "filename": SOURCE, "line_number": line_of(SOURCE, marker)}

    trace = [step(0, "null to a callee"), step(1, "the callee's access")]
    bug = {"bug_type": "NULLPTR_DEREFERENCE", "qualifier": "from Infer", "bug_trace": trace}
    return json.dumps([bug | {"file": SOURCE, "line": trace[0]["line_number"]}])


@pytest.fixture(scope="module")
def outcomes(module_work):
    """Of the warnings on a marked line that hold some words."""
    work = module_work
    compiled(work, SOURCE)
    planted = (f"{SOURCE}:{line_of(SOURCE, at)}: warning: {text}\n" for at, text, _ in PLANTED)
    work.write("w/planted.txt", "".join(planted))
    work.write("w/unnamed.txt", "".join(unnamed_leak(*each) for each in UNNAMED))
    work.write("w/report.json", infer_report())
    work.tool("clang", "--analyze", SOURCE, "-o", "w/clang.plist")
    for name, flags in {"gcc.txt": (), "gcc.json": ("-fdiagnostics-format=json",)}.items():
        with (work.path / "w" / name).open("w") as log:
            command = ["gcc", "-fanalyzer", *flags, "-c", f"./{SOURCE}" if flags else SOURCE]
            subprocess.run(command, cwd=work.path, stderr=log, env=PLAIN, check=True)
    result = api.verify(work.path / "prog.bc", work.path / "w", options(work, 60_000))

    def find(marker, words):
        subject = marker and f"{SOURCE}:{line_of(SOURCE, marker)}"
        return [
            verdict.outcome
            for verdict in result.verdicts
            if subject in ("", verdict.subject.split()[0]) and f"of: {words}" in verdict.detail
        ]

    return find


@pytest.mark.parametrize(("marker", "text", "is_true"), PLANTED)
def test_only_its_own_fault_confirms_a_warning(outcomes, marker, text, is_true):
    assert outcomes(marker, text.split(" [")[0]) == ["confirmed" if is_true else "reached"]


@pytest.mark.parametrize(
    ("marker", "words"),
    [
        ("second release", "Use of memory after"),
        ("second destruction", "Use of memory after"),
        ("escape", "Address of stack memory"),
        ("", "Potential leak of memory pointed to by 'lost'"),
        ("null to a callee", "from Infer"),
    ],
)
def test_a_fault_beneath_or_after_the_line_confirms_it(outcomes, marker, words):
    assert outcomes(marker, words) == ["confirmed"]


def test_gccs_flows_tell_blocks_from_one_wrapper_apart(outcomes):
    assert outcomes("", "leak of 'lost'") == ["confirmed"] * 2
    assert outcomes("", "leak of 'kept'") == ["reached"] * 2


def test_a_held_block_that_leaks_later_does_not_confirm_a_leak_here(outcomes):
    assert outcomes("still held", "an unnamed block") == ["not checkable"]
    assert outcomes("holder gone", "an unnamed block") == ["confirmed"]


def test_a_method_that_uses_a_null_this_confirms_a_warning_at_its_call(work):
    code = """
        #include <stdio.h>
        struct Box {
          int size;
          int get() { return size; }
        };
        static int peek(Box *box) { return box->size; }
        int main() {
          Box box = {0}, *maybe = getchar() == 'z' ? nullptr : &box, *surely = &box;
          if (getchar() == 'z')
            return surely->size + peek(maybe);
          return maybe->get();
        }
        """
    work.write("box.cpp", code)
    for seed in ("aa", "za", "zz"):
        work.write(f"seeds/{seed}", seed)
    lines = (work.line("box.cpp", marker) for marker in ("surely->size", "maybe->get"))
    path = work.write("w.txt", "".join(f"{at}: warning: null [nullPointer]\n" for at in lines))
    result = api.verify(
        work.bitcode("box.cpp"), path, options(work, 500, seeds=work.path / "seeds")
    )
    assert [verdict.outcome for verdict in result.verdicts] == ["reached", "confirmed"]
