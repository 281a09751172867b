"""`patch` on each kind of fault. The job makes the old program itself."""

import subprocess

import pytest
from jobs_support import options

from leofuzz import api
from tests.wrapper.wrapper_support import Project

HARNESS = """\
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
volatile int sink;
char *volatile kept;
static char cells[8];
%s
int LLVMFuzzerTestOneInput(const uint8_t *d, size_t n) {
  if (n < 4)
    return 0;
%s
  return 0;
}
"""
NEW, OLD = "laid to the patch", "laid to the old code"


def change(work, old, new, seeds, flags=""):
    """Each version is a harness's body, or that with what stands before it."""
    for name, version in (("old", old), ("new", new)):
        parts = ("", version) if isinstance(version, str) else version
        work.write(f"{name}/p.c", HARNESS % parts)
    for number, seed in enumerate(seeds):
        work.write(f"seeds/{number}", seed)
    script = "diff -ru old new > p.diff || true"
    Project(work, {}).sh(f"{script}\n$CC -w -fsanitize=fuzzer {flags} new/p.c -o prog")


def gate(work, execs=30_000, crashes=(), **more):
    settings = options(work, execs, seeds=work.path / "seeds", **more)
    result = api.patch(work.path / "prog.bc", work.path / "p.diff", settings, crashes=crashes)
    faults = [each for each in result.verdicts if each.outcome in (NEW, OLD, "undecided")]
    return result, {(each.subject.split()[0], each.outcome) for each in faults}


def test_every_kind_of_fault_is_the_patchs_where_the_old_program_survives(work):
    old = """\
  size_t step = d[0] == 'h' ? 1 : 2;
  size_t size = d[0] == 'm' ? 9 : 1;
  char *copy = malloc(4);
  if (d[0] == 'e')
    sink = 1;
  if (d[0] != 'z' || sink < 5)
    free(copy);
  for (size_t at = 0; at < n; at += step)
    sink += d[at];
  free(kept = malloc(size));"""
    new = old.replace("? 1 :", "? 0 :").replace("? 9 :", "? 1ul << 33 :")
    new = new.replace("sink = 1", "exit(3)").replace("'z' || sink < 5", "'l'")
    change(work, old, new, [b"abcd", b"hang", b"memo", b"exit", b"leak"])
    result, faults = gate(work, 300, until="never", time_limit_ms=500, minimise=False)
    kinds = ("hang", "allocation-size-too-big", "exit", "memory-leak")
    assert (result.exit_status, faults) == (1, {(kind, NEW) for kind in kinds})
    [exiting] = [each for each in result.verdicts if each.subject.startswith("exit")]
    done = subprocess.run([exiting.input.with_name("reproduce.sh")], capture_output=True, text=True)
    assert "the harness called exit" in done.stderr
    assert "p.c:16" in done.stderr


def test_faults_that_the_old_program_has_too_fail_nothing(work):
    shared = """\
  char *copy = malloc(4);
  if (d[0] == 'e')
    exit(1);
  if (d[0] != 'l')
    free(copy);
  free(kept = malloc(d[0] == 'm' ? SIZE << 20 : 1));
  while (d[0] == 'h' && d[1] == 'a' && d[2] == 'n')
    sink++;
  NAME(d);"""
    helper = (
        "static void NAME(const uint8_t *d) {\n  if (d[0] == 'c')\n    sink = 1 / (d[1] - 'r');\n}"
    )

    def version(name, size, first):
        body = first + shared.replace("NAME", name).replace("SIZE", size)
        return helper.replace("NAME", name), body

    old, new = version("pick", "60", ""), version("choose", "70", "  sink = d[3];\n")
    change(work, old, new, [b"abcd", b"exit", b"leak", b"memo", b"hang", b"cras"])
    result, faults = gate(work, 200, time_limit_ms=500, memory_limit_mb=64, minimise=False)
    assert ("FPE", OLD) in faults
    assert (result.exit_status, {outcome for _, outcome in faults}) == (0, {OLD})


def test_an_old_crash_on_the_changed_line_ends_nothing_but_a_new_one_does(work):
    old = """\
  size_t width = 4 / (d[0] != 'a') + d[1] % 4;
  if (memcmp(d + 2, "hd", 2) == 0)
    memset(cells, 0, width);"""
    change(work, old, old.replace("% 4", "% 64"), [b"aaaa", b"bbbb"])
    result, faults = gate(work, 300_000)
    assert (result.exit_status, faults) == (1, {("FPE", OLD), ("global-buffer-overflow", NEW)})
    status = work.status("out")
    assert status["stop_reason"] == "fault laid to the patch"
    assert gate(work, 1000)[1] == faults  # resumed


def test_a_new_way_to_an_old_crash_is_the_patchs(work):
    old = "  int at = d[0] == 'o' ? 8 : d[1] % 8;\n  cells[at] = 1;"
    change(work, old, old.replace("% 8", "% 9"), [b"oooo", b"aaaa"])
    result, faults = gate(work)
    assert faults == {("global-buffer-overflow", OLD), ("global-buffer-overflow", NEW)}
    data = result.verdicts[0].input.read_bytes()
    assert (data[:1] != b"o", data[1] % 9) == (True, 8)


def test_a_wild_index_that_lands_elsewhere_now_is_still_old(work):
    def version(size):
        tables = f"char a[24] = {{1}}, b[{size}] = {{1}}, c[24] = {{1}}, e[900] = {{1}};"
        return tables, "  sink = b[0] + c[0] + e[0];\n  sink = a[d[0] + d[1]];"

    change(work, version(100), version(20), [b"\0\0\0\0"])
    result, faults = gate(work)
    assert (result.exit_status, faults) == (0, {("global-buffer-overflow", OLD)})


def test_a_crash_behind_the_one_that_is_fixed_is_not_the_fixs(work):
    old = "  int at = d[0] % 9;\n  cells[at] = 1;\n  sink = 1 / (at - 8);"
    change(work, old, old.replace("  cells[at]", "  if (at < 8)\n    cells[at]"), [b"\0\0\0\0"])
    result, faults = gate(work, 3000)
    assert (result.exit_status, faults) == (0, {("FPE", OLD)})


def test_a_known_crash_that_now_hangs_is_not_fixed(work):
    old = "  int at = d[0] == 'p' ? 8 : 0;\n  cells[at] = 1;"
    change(work, old, old.replace("  cells", "  while (at > 7)\n    sink++;\n  cells"), [b"abcd"])
    result, _ = gate(work, 20, crashes=work.write("poc", b"pppp"), time_limit_ms=100)
    [known] = [each for each in result.verdicts if each.subject == "known crash poc"]
    assert (result.exit_status, known.outcome) == (1, "not fixed")
    assert "hang" in known.detail


def test_a_patch_that_fails_on_every_seed_is_no_mistake_of_the_user(work):
    change(work, "  cells[7] = 1;", "  cells[7 + (n > 0)] = 1;", [b"abcd"])
    result, faults = gate(work, until="never")
    assert (result.exit_status, faults) == (1, {("global-buffer-overflow", NEW)})


def test_a_run_that_is_cut_short_on_a_changed_line_gets_its_whole_time(work):
    old = "  for (size_t at = 0; at < n; at++)\n    if (d[at] > 200)\n      sink++;"
    change(work, old, old.replace("sink++", "at--"), [b"abcd"])
    result, faults = gate(work, 300, time_limit_ms=500, minimise=False)
    assert (result.exit_status, faults) == (1, {("hang", NEW)})
    work.write("new/p.c", (work.path / "new/p.c").read_bytes() + b"// later\n")
    with pytest.raises(api.InputError, match="Build it again"):
        gate(work)


def test_a_check_that_every_run_fails_hides_no_fault(work):
    old = "  sink = (int)n << 31;\n  sink = 10 / (d[0] | 1);"
    change(work, old, old.replace("| 1", "- 'x'"), [b"abcd"], "-fsanitize=undefined")
    _, faults = gate(work)
    assert faults == {("invalid-shift-base", OLD), ("integer-divide-by-zero", NEW)}


@pytest.mark.parametrize("name", ["Makefile", "tool.c"])
def test_files_that_no_compile_read(work, name):
    """An old crash may be the work of new flags, but not of another program's source."""
    work.write(f"old/{name}", "FLAGS = -DA=1\n")
    work.write(f"new/{name}", "FLAGS = -DA=2\n")
    crash = "  sink = 1 / (d[0] - 'c');"
    change(work, crash, f"  sink++;\n{crash}", [b"abcd", b"cccc"])
    result, faults = gate(work, 100)
    if name == "Makefile":
        assert (result.exit_status, faults) == (1, {("FPE", "undecided")})
        assert "Makefile" in result.notes[0]
    else:
        assert (result.exit_status, faults) == (0, {("FPE", OLD)})
        assert result.verdicts[-1].outcome == "not in the program"
