"""The hard suite: its bugs, the trials that it resumes, and its tables."""

import argparse
import os
import re
from dataclasses import asdict, replace

import pytest

from benchmarks.checkouts import Checkout, checkout_at
from benchmarks.cores import on_cores
from benchmarks.errors import BenchmarkError
from benchmarks.hard.command import add_options, measure_hard
from benchmarks.hard.programs import ARJ, HARD_PROGRAMS
from benchmarks.hard.tables import by_program, tables
from benchmarks.hard.trials import CHOOSING_SEEDS, Plan, Versions, hard_trials
from benchmarks.judge import program_frames
from benchmarks.machine import Machine
from benchmarks.result_file import ResultFile
from benchmarks.results import Result, load_results
from benchmarks.run import run_trials, without_result
from benchmarks.variants import fuzz_command, variant_of
from benchmarks.workspace import Workspace

MACHINE = Machine("cpu", 2, 2, "3.11", "19", "4.04c", "14", "abc")
BUGS = [site.name for site in ARJ.sites]


def result(fuzzer, seed, times_s, seconds=100, execs=1000, version=""):
    """Of arj, with a time or None for each of its three bugs."""
    crashes = {bug: time_s for bug, time_s in zip(BUGS, times_s, strict=True) if time_s}
    fields = ("arj", fuzzer, seed, seconds, seconds, execs, 0, 0, crashes, MACHINE, None)
    return Result(*fields, version=version)


def choosing(*trials):
    seeded = zip(CHOOSING_SEEDS, trials, strict=False)
    return [result("afl", seed, times_s, seconds=10) for seed, times_s in seeded]


def checkout(root, code, docs=""):
    (root / "leofuzz").mkdir(parents=True)
    (root / "leofuzz/main.py").write_text(code)
    (root / "README.md").write_text(docs)
    return Checkout(root)


def test_each_of_the_23_bugs_has_a_report_that_crashes_at_its_line():
    assert sum(len(program.sites) for program in HARD_PROGRAMS.values()) == 23
    for program in HARD_PROGRAMS.values():
        lines = [program_frames(path.read_text(), "/src")[0] for path in program.reports]
        assert sorted(lines) == sorted(program.targets)
        assert program.source_seeds or any(program.seeds.iterdir())


def test_a_fuzzers_name_says_how_it_is_run(tmp_path):
    space = Workspace(tmp_path, ARJ, Checkout(tmp_path / "old"))

    def words(fuzzer):
        return " ".join(map(str, fuzz_command(space, fuzzer, "BUILD", "OUT", ())))

    assert words("afl+slices=0+j2").startswith(f"{tmp_path}/old/.venv/bin/leofuzz fuzz BUILD ")
    assert " --strategy afl --set slices=0 -j 2 -- t " in words("afl+slices=0+j2")
    assert f" repro {space.bitcode} " in words("8e8dd88+reports")
    assert words("8e8dd88+reports").count(" --report=") == 3
    assert (variant_of("8e8dd88+j2").commit, variant_of("8e8dd88+j2").workers) == ("8e8dd88", 2)


@pytest.mark.parametrize("name", ["", "leo", "leofuzz+", "leofuzz+j0", "leofuzz+slices", "+j2"])
def test_a_name_that_means_nothing_is_refused(name):
    with pytest.raises(BenchmarkError):
        variant_of(name)


def test_a_commit_that_the_history_lacks_is_named(tmp_path):
    with pytest.raises(BenchmarkError, match="knows no commit '0000000'"):
        checkout_at("0000000", tmp_path)


def test_a_change_to_the_product_alone_makes_its_trials_stale(tmp_path):
    first, documented, changed = (
        Versions(tmp_path, checkout(tmp_path / name, *files))
        for name, files in (("a", ["x = 1"]), ("b", ["x = 1", "docs"]), ("c", ["x = 2"]))
    )
    plan, results = Plan(("arj",), ("leofuzz", "aflpp"), (1, 2), 100), ResultFile(tmp_path, "hard")
    for trial in hard_trials(plan, first)[:3]:
        done = result(trial.fuzzer, trial.number, (1, 2, 3), version=trial.version)
        results.add(trial.label, asdict(done))

    def due(versions):
        return [(t.fuzzer, t.number) for t in without_result(hard_trials(plan, versions), results)]

    def shown(versions):
        return [(each.fuzzer, each.trial) for each in versions.current(load_results(results))]

    assert due(first) == due(documented) == [("leofuzz", 2)]
    assert due(changed) == [("leofuzz", 1), ("leofuzz", 2)]
    assert shown(documented) == [("leofuzz", 1), ("aflpp", 1), ("aflpp", 2)]
    assert shown(changed) == [("aflpp", 1), ("aflpp", 2)]


def test_the_undirected_engine_brings_the_trials_that_choose_slow_bugs(tmp_path):
    plan = Plan(("arj",), ("afl",), (1,), 100)
    trials = hard_trials(plan, Versions(tmp_path, checkout(tmp_path, "")))
    expected = [*((seed, 10) for seed in CHOOSING_SEEDS), (1, 100)]
    assert [(each.number, each.seconds) for each in trials] == expected


def test_slow_bugs_follow_from_the_choosing_trials_alone():
    reported = [result("afl", seed, (50, 1, 1), seconds=10) for seed in (1, 2, 3, 4)]
    chosen = choosing((1, 9, None), (None, 10.5, None), (2, None, None))
    [program] = by_program([*reported, *chosen], 10)
    assert program.slow_bugs == BUGS[1:]
    assert program.trials == {"afl": reported}
    assert by_program([*reported, *chosen[:2]], 10)[0].slow_bugs == []


def test_the_tables_count_a_miss_at_the_limit():
    ours = [result("leofuzz", seed, (1, s, None)) for seed, s in ((1, 4), (2, 5), (3, 6))]
    theirs = [result("afl", seed, (2, s, None)) for seed, s in ((1, 40), (2, None), (3, 100.5))]
    longer = result("afl", 1, (1, 1, 1), seconds=200)
    text = tables([*ours, *theirs, longer, *choosing(*[(1, None, None)] * 3)], 100, "leofuzz")

    assert "| leofuzz | 3 | 2 of 3 | 2 of 3 |\n| afl | 3 | 1 of 3 | 2 of 3 |" in text
    assert "| decode.c:459 (slow) | 5.0 (3/3) | >100 (1/3) |" in text
    # The bugs' means are 1, 5 and 100 s against 2, 80 and 100 s.
    assert re.findall(r"\| (afl.*?) \| (\d) \| 3 \| .* \| ([\d.]+) \(", text) == [
        ("afl", "3", f"{32 ** (1 / 3):.2f}"),
        ("afl, on slow bugs", "2", "4.00"),
        ("afl, on slow bugs that either triggered", "1", "16.00"),
    ]
    assert "A miss counts as 100 s" in text


def test_the_start_of_a_longer_trial_stands_in_for_a_missing_one():
    long = [result("leofuzz", seed, (5, 50, None)) for seed in (1, 2)]
    [arj] = by_program([*long, result("leofuzz", 1, (7, None, None), seconds=20)], 20)
    times_s = [[trial.found_s(bug) for bug in BUGS] for trial in arj.trials["leofuzz"]]
    assert times_s == [[7, None, None], [5, None, None]]


@pytest.mark.parametrize(
    ("words", "cell"), [([], "20.0 (3/3)"), (["--seeds", "3"], "30.0 (1/1)")], ids=["all", "named"]
)
def test_the_tables_keep_to_the_random_seeds_that_are_named(tmp_path, words, cell):
    results = ResultFile(tmp_path, "hard")
    reported = [result("aflpp", seed, (10 * seed, None, None)) for seed in (1, 2, 3)]
    for each in reported:
        results.add(str(each.trial), asdict(each))
    add_options(parser := argparse.ArgumentParser())
    args = parser.parse_args(["--tables", *words], argparse.Namespace(seconds=100))
    assert f"| decode.c:318 | {cell} |" in measure_hard(args, tmp_path, results)


def test_half_of_the_trials_are_not_most():
    trials = [result("leofuzz", 1, (1, 1, None)), result("leofuzz", 2, (1, None, None))]
    assert "| leofuzz | 2 | 1 of 3 | 2 of 3 |" in tables(trials, 100, "leofuzz")


def test_each_program_meets_its_best_aflpp():
    sooner, faster = (
        result("aflpp421", 1, (9, None, None)),
        result("aflpp", 1, [None] * 3, execs=9999),
    )
    assert by_program([sooner, faster], 100)[0].best_aflpp == "aflpp421"
    assert by_program([replace(sooner, first_crash_s={}), faster], 100)[0].best_aflpp == "aflpp"
    text = tables([result("leofuzz", 1, (1, 100, 100)), sooner, faster], 100, "leofuzz")
    assert f"| the best AFL++ | 3 | 1 | 21.5 | 44.8 | {9 ** (1 / 3):.2f} " in text


@pytest.mark.parametrize(("width", "shares"), [(1, [[4], [5], [6]]), (2, [[4, 5]])])
def test_a_trial_has_a_core_for_each_worker(monkeypatch, width, shares):
    pinned, done = [], []
    monkeypatch.setattr(os, "sched_setaffinity", lambda _, cores: pinned.append(cores))
    on_cores([4, 5, 6], "abcd", done.append, width)
    assert (sorted(pinned), sorted(done)) == (shares, list("abcd"))


def test_two_workers_are_not_squeezed_onto_one_core(tmp_path):
    plan = Plan(("arj",), ("leofuzz+j2",), (1,), 1)
    trials = hard_trials(plan, Versions(tmp_path, checkout(tmp_path, "")))
    with pytest.raises(BenchmarkError, match="Use --jobs 2"):
        run_trials(trials, 1, ResultFile(tmp_path, "hard"), None)
