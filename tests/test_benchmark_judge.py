"""How the benchmark reads a sanitizer's report, names its site and counts the result."""

from dataclasses import asdict, replace
from pathlib import Path

import pytest

from benchmarks.builds import JUDGE
from benchmarks.comparison import load_comparisons
from benchmarks.generated import puzzle_space
from benchmarks.judge import first_crashes, judge_inputs, program_frames, site_name
from benchmarks.leofuzz_driver import has_crashed_at_all, largest_share_s, sharing_a_core
from benchmarks.machine import Machine
from benchmarks.plots import plot_bugs_over_time
from benchmarks.prepare import prepare
from benchmarks.programs import PROGRAMS, XLS2CSV
from benchmarks.reach import build_tripwire, first_reaches
from benchmarks.recipes import Site
from benchmarks.report import report
from benchmarks.result_file import ResultFile
from benchmarks.results import LeoFuzzDetails, Replay, Result, load_results
from benchmarks.run import pending_trials
from benchmarks.sites import crash_lines
from benchmarks.suites import SUITES
from benchmarks.summary import summary
from benchmarks.survival import Times
from benchmarks.trial import Campaign, SavedInput, saved_inputs
from benchmarks.workspace import Workspace

TREE = Path("/my work/tree")
OVERFLOW = """\
==7==WARNING: AddressSanitizer failed to allocate 0x7fffffff bytes
"cell"==7==ERROR: AddressSanitizer: heap-buffer-overflow on address 0x5020 at pc 0x55 bp 0x7f
READ of size 1 at 0x5020 thread T0
    #0 0x5501 in __asan_memcpy (/my work/tree/judge+0xc1) (BuildId: 12ab)
    #1 0x5502 in void std::fill<int*>(int*, int*) /usr/include/c++/12/bits/stl_algobase.h:9:3
    #2 0x5503 in Codec::run(int, char const*) /my work/tree/lib/./Codec.h:22:9
    #3 0x5504 in decode /my work/tree/lib/decode.c
    #4 0x5505 in main /my work/tree/main.c:40
    #5 0x7f06 in __libc_start_main csu/../csu/libc-start.c:360:3

0x5020 is located 0 bytes after 4-byte region
allocated by thread T0 here:
    #0 0x5507 in malloc (/my work/judge+0xc2)
    #1 0x5508 in load /my work/tree/load.c:8:2
"""
MACHINE = Machine("cpu", 2, 2, "3.11", "19", "4.04c", "14", "abc")
BASELINE = Result("xls2csv", "aflpp", 1, 120, 120.0, 12_000, 0, 0, {}, MACHINE, None)


def test_frames_are_the_programs_own_on_the_crashing_stack() -> None:
    assert program_frames(OVERFLOW, TREE) == ("Codec.h:22", "decode.c:0", "main.c:40")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "not an OLE file\n",
        OVERFLOW.replace("ERROR: AddressSanitizer", "ERROR: LeakSanitizer"),
        OVERFLOW.replace("/my work/tree", "/my work/tree2"),
        OVERFLOW.replace("/my work/tree", "/elsewhere", 4),  # Only the allocation is ours.
    ],
)
def test_other_output_has_no_frames(text: str) -> None:
    assert program_frames(text, TREE) == ()


@pytest.mark.parametrize(
    ("frames", "name"),
    [
        (["ole.c:450", "xls2csv.c:100"], "ole.c:450"),
        (["numutils.c:22", "ole.c:254"], "numutils.c:22 from ole.c:254"),
        (["numutils.c:22", "ole.c:1", "ole.c:254"], "numutils.c:22 from ole.c:1"),
        (["numutils.c:22"], "numutils.c:22"),
        (["sheet.c:5", "ole.c:450"], "sheet.c:5"),
        ([], None),
    ],
)
def test_a_site_is_the_first_frame_and_a_helpers_caller(
    frames: list[str], name: str | None
) -> None:
    assert site_name(frames, XLS2CSV.sites) == name


def test_a_helpers_target_is_its_caller_and_targets_are_distinct() -> None:
    assert "ole.c:254" in XLS2CSV.targets
    assert "numutils.c:22" not in XLS2CSV.targets
    for program in PROGRAMS.values():
        assert len(set(program.targets)) == len(program.targets)
        assert any(program.seeds.iterdir())


def test_both_lines_of_a_site_in_a_helper_must_resolve() -> None:
    assert {"numutils.c:22", "ole.c:254", "ole.c:450"} <= set(crash_lines(XLS2CSV))


def test_only_a_harness_gets_libfuzzer_and_a_trial_with_a_result_is_done(tmp_path: Path) -> None:
    spaces = [Workspace(tmp_path, PROGRAMS[name]) for name in ("xls2csv", "stb_vorbis")]
    suite = replace(SUITES["quick"], trials=1)
    results = ResultFile(tmp_path, "quick")
    trials = pending_trials(spaces, suite, results)
    assert [t.fuzzer for t in trials] == [*["leofuzz", "aflpp", "aflpp-cmplog"] * 2, "libfuzzer"]
    results.add(trials[0].label, asdict(BASELINE))
    assert pending_trials(spaces, suite, results) == trials[1:]


def test_the_judge_tells_reaching_a_line_from_crashing_there(tmp_path):
    space = puzzle_space(tmp_path / "work", harness=False, magic=True)
    lines = (space.source / "overflow.c").read_text().split("\n")
    [guard] = [f"overflow.c:{at}" for at, line in enumerate(lines, 1) if "word != " in line]
    sites = (Site(guard), Site("overflow.c:100"), Site("overflow.c:101"))
    [space] = prepare([replace(space, program=replace(space.program, sites=sites))], [JUDGE])
    head = b"\xa0\xc0"
    inputs = []
    for time_s, data in enumerate((b"Hello World", head + b"1234", head + b"\x80\x56\x2c\x9d")):
        inputs.append(SavedInput(tmp_path / str(time_s), time_s))
        inputs[-1].path.write_bytes(data)

    assert first_crashes(judge_inputs(space, inputs)) == {"overflow.c:100": 2}
    reaches = first_reaches(space, inputs[::-1], build_tripwire(space.work))
    assert reaches == {guard: 1, "overflow.c:100": 2}


def test_a_time_out_is_censored_and_not_counted_as_the_limit():
    assert Times([1, 2, 9, None, None], 10).median_s() == 9
    assert Times([1, 2, None, None, None], 10).median_s() is None
    assert Times([None], 10).log_rank_p(Times([None], 10)) is None
    # One event at each of two times: O - E = 1/2 + 2/3, V = 1/4 + 2/9, chi-squared = 49/17.
    assert Times([1, 2], 10).log_rank_p(Times([None, None], 10)) == pytest.approx(0.0896, abs=1e-4)


def test_campaigns_for_one_target_each_share_the_clock():
    short, long = (Campaign(s, 10, (SavedInput(TREE, s - 1),), ()) for s in (2, 6))
    shared = sharing_a_core([short, long])
    assert (shared.wall_s, [crash.found_s for crash in shared.crashes]) == (8, [1 + 1, 2 + 5])


@pytest.mark.parametrize(
    ("others_s", "share_s"), [([], 60), ([2, 4], 54), ([60], 30), ([3, 60, 30], 19)]
)
def test_a_campaign_gets_the_time_that_others_leave(others_s, share_s):
    assert largest_share_s(others_s, 60) == share_s


def test_the_earliest_crash_that_replays_counts() -> None:
    sites = [(9.0, "a.c:1"), (2.0, "a.c:1"), (1.0, None)]
    assert first_crashes((SavedInput(TREE, s), site) for s, site in sites) == {"a.c:1": 2.0}


def test_afl_crashes_are_timed_by_their_names(tmp_path: Path) -> None:
    crash = tmp_path / "id:000000,sig:06,src:000002,time:1500,execs:70,op:havoc,rep:2"
    crash.touch()
    (tmp_path / "README.txt").touch()
    assert saved_inputs(tmp_path) == (SavedInput(crash, 1.5),)


def test_the_report_uses_the_faster_baseline_and_no_late_crash(tmp_path: Path) -> None:
    core = {site.name: 3.0 for site in XLS2CSV.sites if site.core}
    replays = (Replay("a.c:1", "a.c:1"), Replay("a.c:2", "a.c:3"), Replay("a.c:4", None))
    solver = dict.fromkeys(("queries", "answers", "kept", "findings", "restarts"), 7)
    solver |= {"time_s": 6.0, "full_answers": 10, "full_answers_flipped": 9}
    details = LeoFuzzDetails(2.4, "in-process", 0, replays, solver)
    ours = replace(BASELINE, fuzzer="leofuzz", execs=120_000, first_crash_s=core, leofuzz=details)
    late = replace(ours, trial=2, first_crash_s={**core, "ole.c:450": 120.5})
    faster = replace(BASELINE, fuzzer="aflpp-cmplog", execs=24_000)
    results = ResultFile(tmp_path, "peers")
    for number, result in enumerate((ours, late, BASELINE, faster)):
        results.add(str(number), asdict(result))

    [comparison] = load_comparisons(results)
    text = report([comparison])
    plot_bugs_over_time(comparison, tmp_path)

    assert load_results(results)[0] == ours
    assert "| leofuzz | 1,000 | 7.5 of 11 | 40.2 | 1 of 2 |" in text
    assert "5.00 times aflpp-cmplog" in text
    assert "| 2.0% |" in text
    assert "location | 2 of 6 |" in text
    assert "| ole.c:450 | core | 3.0 (1/2) | >120 (0/1, p=0.48) |" in text
    assert "aflpp-cmplog" in (tmp_path / "xls2csv-120s.svg").read_text()
    assert "| solver's share of the time | 5.0% |" in text
    assert "| answers to full queries that flip their branch | 18 of 20 |" in text


def test_a_trial_is_done_once_every_site_has_crashed_also_in_a_helper():
    sites = (Site("a.c:4"), Site("util.c:2", "a.c:9"))
    own = "[0.2 s] triggered b.c:1, a.c:4: FPE, finding 1\n"
    helper = "[1.6 s] finding 2: SEGV at /src/util.c:2; called from a.c:9\n"
    assert has_crashed_at_all(sites, own + helper)
    for old, new in (("a.c:4", "a.c:44"), ("a.c:9", "a.c:99"), ("/util", "/fileutil")):
        assert not has_crashed_at_all(sites, (own + helper).replace(old, new))


def test_the_summary_marks_only_a_fuzzer_whose_trials_stand_apart(tmp_path):
    results = ResultFile(tmp_path, "paper")
    # Five trials all above five others have p = 2 / 252.
    for fuzzer, offset_s in (("paper", 1), ("qsym", 1.5), ("lolly", 118)):
        for trial in range(5):
            times_s = {site.name: offset_s + trial for site in XLS2CSV.sites}
            result = replace(BASELINE, fuzzer=fuzzer, trial=trial, first_crash_s=times_s)
            results.add(f"{fuzzer}-{trial}", asdict(result))
    rows = summary(load_comparisons(results)).splitlines()[-3:]
    assert rows == ["| paper | 3.0 |", "| qsym | 3.5 |", "| lolly | **119.4** |"]
