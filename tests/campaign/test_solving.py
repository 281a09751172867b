"""The solver in a campaign."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from leofuzz._schedule.strategies import find_strategy
from leofuzz._search.stages.solver_agenda import SolverAgenda
from leofuzz._search.stages.solver_share import ShareSettings, SolverShare

GUARDS = (Path(__file__).parents[1] / "programs/guards.c").read_text()
ARITHMETIC = ["// product", "// checksum", "// string", "// length", "// divisor"]
PUZZLES = ["// chain", *ARITHMETIC]
BUDGET = 60_000
# The solver's slices are times. With this share, the budget leaves it many times what it needs.
GENEROUS = ("--set", "most_share=0.95", "--set", "least_share=0.95")
NO_PURSUIT = ("--set", "pursuit_share=0")  # it can close in on the length without any solver


@pytest.fixture(scope="module", params=["c", "cpp"])
def guarded(request, module_work):
    build = f"build-{request.param}"
    module_work.write("seeds/zeros", bytes(96))
    module_work.build(f"guards.{request.param}", GUARDS, *PUZZLES, arguments=("-o", build))
    return module_work, build


@pytest.mark.parametrize("route", [(), ("--", "@@")], ids=["stdin", "file"])
def test_every_puzzle_falls(guarded, route):
    work, build = guarded
    out = f"{build}-{len(route)}"
    options = ("-i", "seeds", *GENEROUS, *NO_PURSUIT, *route)
    status = work.fuzz(build, *options, execs=BUDGET, out=out, solver=True)
    assert status["stop_reason"] == "all targets triggered"
    origins = {finding["targets"][0]: finding["origin"] for finding in status["findings"]}
    assert {origins[target["target"]] for target in status["targets"][1:]} == {"solver"}
    solver = status["solver"]
    assert solver["queries"] >= solver["answers"] >= solver["kept"] >= len(ARITHMETIC)
    assert f"{solver['kept']} kept" in work.leofuzz("status", out).stdout


def test_the_arithmetic_puzzles_stand_without_the_solver(guarded):
    work, build = guarded
    status = work.fuzz(build, "-i", "seeds", *NO_PURSUIT, execs=BUDGET, out=f"{build}-alone")
    assert status["solver"] is None
    assert [target["state"] == "triggered" for target in status["targets"]] == [
        puzzle not in ARITHMETIC for puzzle in PUZZLES
    ]


def solver_of(campaign):
    children = Path(f"/proc/{campaign.pid}/task/{campaign.pid}/children")
    while campaign.poll() is None:
        for pid in children.read_text().split():
            try:
                if b"qsym_bridge" in Path(f"/proc/{pid}/cmdline").read_bytes():
                    return int(pid)
            except OSError:
                continue
    pytest.fail("the campaign ended without starting its solver")


def started(work, build, out):
    options = ["-i", "seeds", "-o", out, "-E", str(BUDGET), "-s", "1", "-t", "5000", *GENEROUS]
    command = [sys.executable, "-m", "leofuzz", "fuzz", build, *options]
    return subprocess.Popen(command, cwd=work.path, stderr=subprocess.PIPE, text=True)


def test_killing_the_solver_in_mid_campaign_costs_a_warning_and_a_restart(guarded):
    work, build = guarded
    out = work.path / f"{build}-killed"
    with started(work, build, out) as campaign:
        solver = solver_of(campaign)
        while campaign.poll() is None and not any(out.glob("default/*/*op:solver*")):
            time.sleep(0.001)
        os.kill(solver, signal.SIGKILL)
        warnings = campaign.stderr.read()
    assert campaign.returncode == 0
    assert warnings.count("warning") == warnings.count("the solver is started anew") == 1
    status = work.status(out)
    assert (status["stop_reason"], status["solver"]["restarts"]) == ("all targets triggered", 1)


def test_a_solver_that_keeps_dying_is_left_out(guarded):
    work, build = guarded
    out, killed = f"{build}-dying", set()
    with started(work, build, out) as campaign:
        while len(killed) < 5:
            if (solver := solver_of(campaign)) not in killed:
                os.kill(solver, signal.SIGKILL)
                killed.add(solver)
        warnings = campaign.stderr.read()
    assert (campaign.returncode, warnings.count("going on without the solver")) == (0, 1)
    status = work.status(out)
    assert (status["execs"], status["solver"]["restarts"]) == (BUDGET, 4)


def test_a_solver_that_keeps_nothing_is_reported(work):
    code = r"""
        #include <stdio.h>
        volatile int sink;
        int main(int argc, char **argv) {
          volatile float untraced = getchar();
          BRANCHES
          if (argc == 99)
            sink = 1; // never
        }
    """
    branches = "".join(f"if (untraced == {value}) sink++;" for value in range(100))
    work.build("float.c", code.replace("BRANCHES", branches), "// never")
    done = work.leofuzz("fuzz", "-E", 150_000, "-s", 1, "-t", 5000, *GENEROUS)
    assert done.stderr.count("gave no input worth keeping") == 1


def test_a_solver_that_sees_no_input_is_reported(work):
    code = r"""
        #include <sys/syscall.h>
        #include <unistd.h>
        volatile int sink;
        int main(int argc, char **argv) {
          unsigned char in[64];
          for (long at = syscall(SYS_read, 0, in, sizeof in); at > 0; at--)
            if (in[at - 1] & 1)
              sink++;
          if (argc == 99)
            sink = 1; // never
        }
    """
    work.build("blind.c", code, "// never")
    done = work.leofuzz("fuzz", "-E", 50_000, "-s", 1, "-t", 5000, *GENEROUS)
    assert done.stderr.count("the solver sees no input") == 1
    assert "solver: 0 queries, 0 answers, 0 kept" in done.stdout


def test_the_afl_strategy_has_no_solver(guarded):
    work, build = guarded
    status = work.fuzz(build, "--strategy", "afl", execs=100, out=f"{build}-afl", solver=True)
    assert status["solver"] is None


def share_taken(engine_finds_per_s, solver_finds_per_s, strategy="paper"):
    """In the second half of a simulated campaign, where the solver always has work."""
    share, solver_s = SolverShare(find_strategy(strategy).solver), 0.0
    for tick in range(40_000):
        if share.credit_s > 0:
            share.note_solver(0.01, 0.01 * solver_finds_per_s)
            solver_s += 0.01 * (tick >= 20_000)
        else:
            share.note_engine(0.01, 0.01 * engine_finds_per_s)
    return solver_s / 200


@pytest.mark.parametrize(
    ("engine", "solver", "expected"),
    [(100, 0, 0.02), (0, 0, 0.1), (300, 100, 0.25), (0, 10, 0.5)],
)
def test_the_share_follows_the_yield(engine, solver, expected):
    assert share_taken(engine, solver) == pytest.approx(expected, abs=0.005)


def test_leofuzz_gives_a_barren_solver_less_until_it_finds_something():
    assert share_taken(0, 10, "leofuzz") == pytest.approx(0.5, abs=0.005)
    share = SolverShare(find_strategy("leofuzz").solver)
    share.note_engine(60, 0)
    share.note_solver(60, 0)
    assert share.share == pytest.approx(0.1 / 4)
    share.note_solver(0.1, 1)
    assert share.share == 0.5


def test_an_idle_solver_does_not_save_up():
    share = SolverShare(ShareSettings())
    share.note_engine(3600, 0)
    assert share.credit_s <= 0.5


def agenda_of(frontiers):
    agenda = SolverAgenda(frontiers.__getitem__)
    for seed in frontiers:
        agenda.offer(seed)
    return agenda


def served(agenda, directed_s=1):
    """An undirected task takes a second."""
    for task in iter(agenda.take, None):
        agenda.charge(directed_s if task.is_directed else 1)
        yield task


def test_directed_seeds_come_first_and_no_line_starves_another():
    stuck, other = [(0, 3)], [(1, 1)]
    agenda = agenda_of({0: other, 1: stuck, 2: stuck, 3: stuck, 4: [], 5: []})
    assert [task.seed for task in served(agenda)][:5] == [0, 3, 5, 4, 2]


def test_slow_queries_at_a_harmless_target_leave_coverage_half_the_time():
    agenda = agenda_of({seed: [(0, 9)] * (seed < 4) for seed in range(40)})
    tasks = list(served(agenda, directed_s=5))[:18]
    assert [task.is_directed for task in tasks] == [True, *[False] * 5] * 3


def test_time_on_a_seed_counts_for_every_sequence_that_it_leads():
    both = [(0, 3), (1, 1)]
    agenda = agenda_of({0: both, 1: both, 2: []})
    assert list(served(agenda)) == [(1, True), (2, False), (0, True)]


def test_a_step_that_has_been_passed_loses_its_line():
    frontiers = {0: [(0, 1)], 1: []}
    agenda = agenda_of(frontiers)
    frontiers[0] = []
    assert list(served(agenda)) == [(1, False), (0, False)]


@given(st.lists(st.lists(st.tuples(st.integers(0, 3), st.integers(1, 2)), unique=True)))
def test_every_seed_is_taken_and_no_task_twice(frontiers):
    agenda = agenda_of(dict(enumerate(frontiers)))
    tasks = list(served(agenda))
    for task in tasks:
        agenda.offer(task.seed)
    assert {task.seed for task in tasks} == set(range(len(frontiers)))
    assert (len(set(tasks)), agenda.take()) == (len(tasks), None)
