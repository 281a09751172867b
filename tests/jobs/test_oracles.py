"""Uninitialised reads, signed overflow and bad shifts, from bitcode that has no checks for them."""

import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jobs_support import PROGRAMS, compiled, line_of, options

from leofuzz import api
from leofuzz._jobs.added_checks import left_operand, may_be_unsigned

LIBRARY = """
#include <stdlib.h>
char library_buffer[8];
void library_fill(char *to, size_t size) { for (to[--size] = 0; size--;) to[size] = 'x'; }
char *library_text(void) { char *text = malloc(8); library_fill(text, 8); return text; }
void library_each(int (*visit)(const char *)) { char own[200]; library_fill(own, 200); visit(own); }
"""
UNSET, OVERFLOW, SHIFT = "uninitvar", "integerOverflow", "shiftTooManyBits"
WARNINGS = {
    "unset argument": (UNSET, "confirmed"),
    "unset block": (UNSET, "confirmed"),
    "library's buffer": (UNSET, "reached"),
    "library's block": (UNSET, "reached"),
    "callback": (UNSET, "reached"),
    "product": (OVERFLOW, "confirmed"),
    "wraps": (OVERFLOW, "reached"),
    "too far": (SHIFT, "confirmed"),
    "sign bit": (SHIFT, "confirmed"),
    "cast": (SHIFT, "reached"),
}


@pytest.fixture(scope="module")
def built(module_work):
    module_work.write("library.c", LIBRARY)
    module_work.tool("clang", "-c", "-fPIC", "library.c")
    compiled(module_work, "unseen.c")
    return module_work


def linked(work, execs, out):
    return options(work, execs, out, link_flags=(str(work.path / "library.o"),))


def test_true_warnings_are_confirmed_and_a_library_causes_no_false_one(built):
    lines = (
        f"unseen.c:{line_of('unseen.c', m)}:1: error: x [{w[0]}]\n" for m, w in WARNINGS.items()
    )
    warnings = built.write("warnings.txt", "".join(lines))
    result = api.verify(built.path / "prog.bc", warnings, linked(built, 15_000, "verified"))
    verdicts = dict(zip(WARNINGS, result.verdicts, strict=True))
    assert {m: v.outcome for m, v in verdicts.items()} == {m: w[1] for m, w in WARNINGS.items()}
    for marker, said in {
        "unset block": "use-of-uninitialized",
        "product": "signed integer",
    }.items():
        script = verdicts[marker].input.with_name("reproduce.sh")
        done = subprocess.run([script], capture_output=True, text=True)
        assert done.returncode == 1 and said in done.stderr
        assert f"unseen.c:{line_of('unseen.c', marker)}" in done.stderr
    replayed = built.leofuzz("replay", "verified").stdout
    assert "crashed (use-of-uninitialized-value)" in replayed and "no crash" not in replayed


GLOBALS = """#include <string.h>
void library_fill(char *to, size_t size);
extern char library_buffer[8];
static char own[8], untouched[8];
static _Thread_local char per_thread[8];
volatile int sink;
int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  char unset[8], *each[] = {own, per_thread, library_buffer, untouched};
  for (int at = 0; at < 4; at++) memcpy(each[at], unset, 8);
  for (int at = 0; at < 3; at++) library_fill(each[at], 8);
  if (own[1] == 'x') sink++;
  if (per_thread[1] == 'x') sink++;
  if (library_buffer[1] == 'x') sink++;
  if (untouched[1] == 'x') sink++;
  return 0;
}
"""


def test_a_global_is_initialised_by_a_library_that_overwrites_it(built):
    built.write("globals.c", GLOBALS.encode())
    program = built.bitcode("globals.c", output="globals.bc")
    lines = "".join(f"globals.c:{line}:1: error: x [{UNSET}]\n" for line in range(11, 15))
    result = api.verify(program, built.write("globals.txt", lines), linked(built, 500, "globals"))
    assert [each.outcome for each in result.verdicts] == [*["reached"] * 3, "confirmed"]


def test_the_reports_of_the_sanitizers_own_builds_are_reproduced(built):
    built.write("quiet.c", LIBRARY)
    reports = []
    for sanitizer, data in {"memory": b"H1234567", "undefined": b"M123\xff\xff\0\0"}.items():
        built.tool(
            "clang", "-g", f"-fsanitize=fuzzer,{sanitizer}", "unseen.c", "quiet.c", "-o", "own"
        )
        environment = {"UBSAN_OPTIONS": "print_stacktrace=1:halt_on_error=1"}
        environment["PATH"] = str(built.toolchain.bin_folder)
        command = [built.path / "own", built.write("input", data)]
        done = subprocess.run(command, env=environment, cwd=built.path, capture_output=True)
        reports.append(built.write(f"{sanitizer}.txt", done.stderr))
    result = api.repro(built.path / "prog.bc", reports, linked(built, 30_000, "reproduced"))
    assert [each.detail.partition(" at ")[0] for each in result.verdicts] == [
        "use-of-uninitialized-value",
        "signed-integer-overflow",
    ]
    assert result.exit_status == 0


def test_a_patch_is_blamed_for_its_own_uninitialised_read_alone(built):
    source = (PROGRAMS / "unseen.c").read_text()
    line = "  memset(block, 0, data[0] == 'H' ? 4 : 8);\n"
    old_line, number = "  memset(block, 0, 8);\n", line_of("unseen.c", "unset block") - 1
    built.write("old/unseen.c", source.replace(line, old_line).encode())
    old = built.bitcode("old/unseen.c", output="old.bc")
    hunk = f"--- a/unseen.c\n+++ b/unseen.c\n@@ -{number} +{number} @@\n-{old_line}+{line}"
    paths = built.path / "prog.bc", built.write("change.diff", hunk.encode())
    result = api.patch(*paths, linked(built, 5000, "patched"), before=old)
    faults = [(v.subject, v.outcome) for v in result.verdicts if v.subject.startswith("use-of")]
    assert faults == [(f"use-of-uninitialized-value at unseen.c:{number + 1}", "laid to the patch")]


@pytest.mark.parametrize(
    ("before", "is_doubtful"),
    [
        ("x = (unsigned)a | p[1]", False),
        ("return f((size_t)n, (int)p[OFFSET]", False),
        ("x = (a + b)", False),
        ("x = (u32) p[1]", True),
        ("x = ((word)(a | b))", True),
        ("x = 1UL", True),
        ("x = 0x80000000", True),
        ("x = READ32(p)", True),
        ("x = static_cast<T>(a)", True),
    ],
)
def test_a_shift_is_signed_only_if_its_text_cannot_say_otherwise(before, is_doubtful):
    assert may_be_unsigned(left_operand(before + " ")) == is_doubtful


@given(st.text("a(),|= []"), st.text("ab+* 1"))
def test_a_cast_of_the_operand_is_never_missed(earlier, operand):
    assert may_be_unsigned(left_operand(f"{earlier}(unsigned)a{operand}"))


def test_a_patch_that_drops_an_initialiser_fails_though_the_optimiser_would_hide_it(work):
    code = "volatile int sink;\nint LLVMFuzzerTestOneInput(const char *data, long size) {\n%s"
    code += (
        "  if (size < 4 || data[3] != 'u')\n    value = 1;\n  if (value) sink++;\n  return 0;\n}\n"
    )
    old, new = "  int value = 1;\n", "  int value;\n"
    for name, line in {"old.bc": old, "new.bc": new}.items():
        work.write("p.c", (code % line).encode())
        work.bitcode("p.c", output=name)
    diff = work.write("change.diff", f"--- a/p.c\n+++ b/p.c\n@@ -3 +3 @@\n-{old}+{new}".encode())
    result = api.patch(work.path / "new.bc", diff, options(work, 5000), before=work.path / "old.bc")
    first = result.verdicts[0]
    assert (first.subject, first.outcome) == (
        "use-of-uninitialized-value at p.c:6",
        "laid to the patch",
    )
