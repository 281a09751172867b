"""`repro`, from golden reports to verdicts."""

import subprocess
import sys

import pytest
from jobs_support import PROGRAMS, REPEATABLE, REPORTS, compiled, golden, line_of, options

from leofuzz import api
from leofuzz._jobs.repro.targets import targets_of
from leofuzz._static.resolve import Resolver
from leofuzz._targets.crash_reports import parse_reports
from leofuzz._triage.findings import read_findings
from tests.static.static_support import program_of

NAMES = ["asan-use", "valgrind-double", "asan-overflow", "gdb-division", "valgrind-null"]
NAMES += ["gdb-assertion", "asan-recursion", "asan-leak", "gcc-asan-use", "ubsan-no-stack"]


def at(marker):
    return f"notes.c:{line_of('notes.c', marker)}"


@pytest.fixture(scope="module")
def built(module_work):
    compiled(module_work, "notes.c")
    return module_work


@pytest.fixture(scope="module")
def result(built):
    paths = [REPORTS / f"{name}.txt" for name in NAMES]
    return api.repro(built.path / "prog.bc", paths, options(built, 400_000, arguments=("@@",)))


def test_one_campaign_reproduces_every_tools_report(result):
    assert [verdict.outcome for verdict in result.verdicts] == ["same crash"] * len(NAMES)
    assert (result.exit_status, result.headline) == (0, f"Reproduced: {len(NAMES)} same crash.")


def test_the_use_follows_the_reported_free(result):
    [finding] = [f for f in read_findings(result.out) if f.number == result.verdicts[0].finding]
    assert finding.context.freed[0].line == line_of("notes.c", "second free")
    assert result.verdicts[0].input.read_bytes()[::2] == b"ces"  # and nothing else is left


def test_the_helper_is_called_as_reported(result):
    script = result.verdicts[2].input.with_name("reproduce.sh")
    printed = subprocess.run([script], capture_output=True, text=True).stderr
    assert "heap-buffer-overflow" in printed
    assert at("body") in printed


def test_a_leak_replays(built, result):
    script = result.verdicts[7].input.with_name("reproduce.sh")
    assert at("leak") in subprocess.run([script], capture_output=True, text=True).stderr
    replayed = built.leofuzz("replay", result.out, result.verdicts[7].finding).stdout
    assert "crashed (memory-leak)" in replayed


def test_a_route_counts_only_steps_in_their_order(built):
    def passed(name, seed):
        built.write(name, seed)
        settings = options(built, 1, "order", seeds=built.path / name, arguments=("@@",))
        api.repro(built.path / "prog.bc", REPORTS / "asan-use.txt", settings)
        [target] = built.status("order")["targets"]
        return target["route_passed"], target["route_steps"]

    backwards, _ = passed("backwards", "s.eEc.")
    forwards, steps = passed("forwards", "c.eE..")
    assert 0 < backwards < forwards < steps


def test_the_other_verdicts(built):
    """No input takes these ways: the frames are real, but are not of these faults."""
    impossible = golden("asan-overflow").replace("heap-buffer-overflow", "stack-buffer-overflow")
    harmless = f"#0  create () at {at('allocation')}\n"
    foreign = "#0  inflate (s=0x0) at zlib/inflate.c:12\n"
    unchecked = golden("ubsan-overflow").replace("signed integer overflow", "misaligned address")
    built.write("report", impossible + harmless + foreign + unchecked)
    arguments = ("prog.bc", "--report", "report", "-E", 30_000, *REPEATABLE, "--", "@@")
    printed = built.leofuzz("repro", *arguments, status=1).stdout
    assert "Not reproduced: 1 same line by another way, 1 reached only, 2 not checkable." in printed
    assert "-fsanitize=undefined" in printed
    assert "| reached only |" in (built.path / "leofuzz-out/summary.md").read_text()


def test_drifted_lines_are_found_again(work):
    work.write("notes.c", b"\n" * 3 + (PROGRAMS / "notes.c").read_bytes())
    bitcode, report = work.bitcode("notes.c"), REPORTS / "asan-overflow.txt"
    [verdict] = api.repro(bitcode, report, options(work, 100_000, arguments=("@@",))).verdicts
    moved = f"notes.c:{line_of('notes.c', 'peek') + 3}"
    assert (verdict.subject, verdict.outcome) == (moved, "same crash")
    assert "lines have drifted" in verdict.detail
    assert "in in_body" in verdict.input.with_name("report.txt").read_text()


@pytest.mark.parametrize("name", ["asan-cxx", "gdb-cxx-narrow", "valgrind-cxx"])
def test_cxx_frames_are_found_past_the_librarys(module_work, name):
    compiled(module_work, "shapes.cpp", output="shapes.bc")
    resolver = Resolver(program_of(module_work, "shapes.bc"))
    [subject], [aim] = targets_of(parse_reports(golden(name)), resolver)
    assert subject.remarks == ()
    assert [each.line for each in aim.waypoints] == [33, 20, 21, 13]


@pytest.mark.parametrize("name", ["asan-unsymbolised", "asan-cxx"])
def test_a_report_with_no_usable_frame_is_refused(built, name):
    arguments = ("prog.bc", "--report", REPORTS / f"{name}.txt", "-o", "refused")
    assert "no usable frame" in built.leofuzz("repro", *arguments, status=2).stderr
    assert not (built.path / "refused").exists()


def test_the_example_script(built):
    script = PROGRAMS.parent.parent / "examples/reproduce.py"
    built.write("seeds/a", "/1")
    command = [sys.executable, script, "prog.bc", REPORTS / "gdb-division.txt", "seeds"]
    done = subprocess.run(command, cwd=built.path, capture_output=True, text=True)
    assert (done.returncode, f"{at('division')}: same crash" in done.stdout) == (0, True)


@pytest.mark.parametrize("bad", [{"time_s": 0}, {"arguments": "@@"}, {"until": "soon"}])
def test_the_api_refuses_bad_options(built, bad):
    with pytest.raises(api.InputError):
        api.repro(built.path / "prog.bc", REPORTS / "asan-use.txt", api.Options(**bad))
