"""`patch`, on a fix and on its reversal. An older bug is in every version."""

import subprocess
import zipfile
from dataclasses import replace

import pytest
from jobs_support import REPEATABLE, options

from leofuzz import api
from leofuzz._jobs.record import Job, JobRecord
from leofuzz._jobs.running import result_of
from leofuzz._locks import locked
from leofuzz._output.status import Status

CODE = """\
#include <stdio.h>
#include <stdlib.h>
volatile int sink;
static void store(const unsigned char *in) {
  char *table = malloc(8);
  int at = in[1] % 10;
%s  table[at] = 1;
  free(table);
}
int main(void) {
  unsigned char in[4] = {0};
  fread(in, 1, sizeof in, stdin);
  if (in[0] == 'd')
    sink = 10 / in[1];
  if (in[0] == 's')
    store(in);
  return 0;
}
"""
GUARDS = {
    "broken": "",
    "fixed": "  if (at >= 8)\n    at = 0;\n",
    "half": "  if (at == 8)\n    at = 0;\n",
}


def write_diff(work, old, new):
    done = subprocess.run(["diff", "-ru", old, new, "-x*.bc"], cwd=work.path, capture_output=True)
    work.write(f"{new}.diff", done.stdout)


@pytest.fixture(scope="module")
def built(module_work):
    work = module_work
    for name, guard in GUARDS.items():
        work.write(f"{name}/p.c", CODE.replace("%s", guard))
        work.bitcode(f"{name}/p.c", output=f"{name}.bc")
    for old, new in (("fixed", "broken"), ("broken", "fixed"), ("broken", "half")):
        write_diff(work, old, new)
    work.write("crash", b"s\x08")
    return work


def patched(work, name, before=None, **more):
    """The bitcode is plain clang's, so without `before` there is no old program."""
    old = work.path / f"{before}.bc" if before else None
    paths = (work.path / f"{name}.{suffix}" for suffix in ("bc", "diff"))
    result = api.patch(
        *paths, options(work, 20_000, f"{name}-{before}", until="never"), before=old, **more
    )
    return result, {verdict.subject: verdict.outcome for verdict in result.verdicts}


@pytest.mark.parametrize("before", [None, "fixed"])
def test_a_removed_check_is_blamed_and_the_older_bug_is_not(built, before):
    result, outcomes = patched(built, "broken", before)
    assert result.exit_status == 1
    assert outcomes == {
        "heap-buffer-overflow at p.c:7": "laid to the patch",
        "FPE at p.c:14": "laid to the old code",
        "broken/p.c:6": "reached",
        "broken/p.c:7": "reached",
    }


def test_a_later_crash_of_the_old_program_does_not_hide_a_new_one(work):
    code = CODE.replace("sink;", "sink; static void put(volatile char *to, int at) { to[at] = 1; }")
    code = code.replace("%s  table[at] = 1;", "%s  sink = at;\n  put(table, at);")
    code = code.replace("free(table);", "free(table); sink = 10 / (in[1] % 10 < 8);")
    for name in ("broken", "fixed"):
        work.write(f"{name}/p.c", code.replace("%s", GUARDS[name]))
        work.bitcode(f"{name}/p.c", output=f"{name}.bc")
    write_diff(work, "fixed", "broken")
    result, outcomes = patched(work, "broken", "fixed")
    assert outcomes["heap-buffer-overflow at p.c:3"] == "laid to the patch"
    assert "the old program crashes elsewhere" in result.verdicts[0].detail


def test_a_fix_is_reached_and_stops_its_crash(built):
    result, outcomes = patched(built, "fixed", "broken", crashes=built.path / "crash")
    assert result.exit_status == 0
    assert outcomes == {
        "FPE at p.c:16": "laid to the old code",
        "known crash crash": "fixed",
        "fixed/p.c:7": "reached",
        "fixed/p.c:8": "reached",
    }
    [deepest] = [verdict for verdict in result.verdicts if verdict.subject == "fixed/p.c:8"]
    assert deepest.input.read_bytes()[1] % 10 >= 8


def test_half_a_fix_leaves_a_neighbour(built):
    result, outcomes = patched(built, "half", "broken", crashes=built.path / "crash")
    assert (result.exit_status, outcomes["known crash crash"]) == (
        1,
        "fixed, but not its neighbours",
    )
    assert outcomes["heap-buffer-overflow at p.c:9"] == "laid to the old code"


def test_a_line_that_is_not_reached_says_where_runs_are_stuck(built):
    arguments = ("fixed.bc", "--diff", "fixed.diff", "-E", 1, *REPEATABLE)
    assert "Changes: 2 not reached." in built.leofuzz("patch", *arguments, status=4).stdout
    summary = (built.path / "leofuzz-out/summary.md").read_text()
    assert "| not reached | `fixed/p.c:7-8` | `stuck at p.c:17` |" in summary
    assert "**The patch is untested" in summary
    assert "untested" in built.leofuzz("patch", *arguments, "--allow-untested").stdout


def test_a_diff_with_no_code_passes_at_once(built):
    built.write("docs.diff", "--- a/NEWS\n+++ b/NEWS\n@@ -1 +1 @@\n-old\n+new\n")
    printed = built.leofuzz("patch", "fixed.bc", "--diff", "docs.diff", "-o", "docs").stdout
    assert "There was nothing to fuzz. Changes: 1 no code." in printed
    built.leofuzz("report", "docs")
    assert "NEWS" in (built.path / "docs/report.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--crash", "crash"], "Give --before"),
        (["--before", "fixed.bc"], "is the same as the new"),
        (["--before", "half.bc", "--crash", "crash"], "does not crash the old program"),
    ],
)
def test_mistakes_are_refused(built, arguments, cause):
    command = ("patch", "fixed.bc", "--diff", "fixed.diff", "-o", "refused", *arguments)
    assert cause in built.leofuzz(*command, status=2).stderr


def test_a_folder_in_use_is_refused_untouched(built, tmp_path):
    command = ("patch", "fixed.bc", "--diff", "fixed.diff", "--before", "half.bc", "-o", tmp_path)
    with locked(tmp_path):
        assert "a campaign is running" in built.leofuzz(*command, status=2).stderr
    assert not list(tmp_path.iterdir())


def test_the_members_of_a_zip_are_run_on_both_programs(built):
    with zipfile.ZipFile(archive := built.path / "p_seed_corpus.zip", "w") as seeds:
        seeds.writestr("past-the-end", b"s\x08")
    paths, old = (built.path / "fixed.bc", built.path / "fixed.diff"), built.path / "broken.bc"
    result = api.patch(*paths, replace(options(built, 50, "zipped"), seeds=archive), before=old)
    assert ("known crash past-the-end", "fixed") in [
        (v.subject, v.outcome) for v in result.verdicts
    ]


def test_a_patch_whose_leaks_cannot_be_checked_does_not_pass(tmp_path):
    record = JobRecord(Job.PATCH, "p", ())
    assert result_of(record, tmp_path, Status()).exit_status == 0
    result = result_of(record, tmp_path, Status(leaks_unchecked=True))
    assert result.exit_status == 4 and "untested for leaks" in result.headline
