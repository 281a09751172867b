"""The solver in a campaign."""

import os
import signal
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from campaign_support import Warnings, loaded
from hypothesis import given
from hypothesis import strategies as st

from leofuzz._campaign.campaign import Budget
from leofuzz._schedule.scheduler import Turn
from leofuzz._schedule.strategies import SolverSettings, find_strategy
from leofuzz._search import loop
from leofuzz._search.stages import solver
from leofuzz._search.stages.compare import CompareStage
from leofuzz._search.stages.havoc import HavocStage
from leofuzz._search.stages.solver import SolverStage
from leofuzz._search.stages.solver_agenda import SolverAgenda
from leofuzz._search.stages.solver_share import SolverShare
from leofuzz._search.stages.stage import Stage
from leofuzz._search.stages.trim import TrimStage

GUARDS = (Path(__file__).parents[1] / "programs/guards.c").read_text()
ARITHMETIC = ["// product", "// checksum", "// string", "// length", "// divisor"]
PUZZLES = ["// chain", *ARITHMETIC]
BUDGET = 60_000
NO_PURSUIT = ("--set", "pursuit_share=0")  # it can close in on the length without any solver


class PatientSolverStage(SolverStage):
    """The solver's slices are times. This finishes all its work, however slow the machine is."""

    def wants_time(self):
        super().wants_time()
        self._share.credit_s = 1
        return self._has_work()


@contextmanager
def solving(work, build, out, solver_stage=PatientSolverStage, **options):
    """Without pursuit. Yields the campaign and its warnings."""
    stages, listener = (TrimStage, CompareStage, solver_stage, HavocStage), Warnings()
    options |= {"out": work.path / out, "concolic": True, "time_limit_ms": 5000}
    with (
        patch.object(loop, "STAGES", stages),
        loaded(work.path / build, listener, **options) as opened,
    ):
        yield opened, listener.told


def solve(*where, execs=BUDGET, **options):
    """Returns the status and the warnings."""
    with solving(*where, **options) as (campaign, warnings):
        return campaign.finish(campaign.run(Budget(execs))), "\n".join(warnings)


@pytest.fixture(scope="module", params=["c", "cpp"])
def guarded(request, module_work):
    build = f"build-{request.param}"
    module_work.write("seeds/zeros", bytes(96))
    module_work.build(f"guards.{request.param}", GUARDS, *PUZZLES, arguments=("-o", build))
    return module_work, build


@pytest.mark.parametrize("route", [(), ("@@",)], ids=["stdin", "file"])
def test_every_puzzle_falls(guarded, route):
    work, build = guarded
    out = f"{build}-{len(route)}"
    solve(work, build, out, seeds=work.path / "seeds", arguments=route)
    status = work.status(out)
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


def test_killing_the_solver_in_mid_campaign_costs_a_warning_and_a_restart(guarded):
    class KilledOnce(PatientSolverStage):
        is_killed = False

        def step(self):
            if self.search.finds["solver"] and not self.is_killed:
                self.is_killed = True
                os.kill(self.solver.pid, signal.SIGKILL)
            super().step()

    work, build = guarded
    status, warnings = solve(work, build, f"{build}-killed", KilledOnce, seeds=work.path / "seeds")
    assert len(warnings.splitlines()) == warnings.count("the solver is started anew") == 1
    assert (status.stop_reason, status.solver.restarts) == ("all targets triggered", 1)


def test_a_solver_that_keeps_dying_is_left_out(guarded):
    class AlwaysKilled(PatientSolverStage):
        def _has_work(self):
            if has_work := super()._has_work():
                os.kill(self.solver.pid, signal.SIGKILL)
            return has_work

    work, build = guarded
    status, warnings = solve(work, build, f"{build}-dying", AlwaysKilled, seeds=work.path / "seeds")
    assert warnings.count("going on without the solver") == 1
    assert (status.execs, status.solver.restarts) == (BUDGET, 4)


def test_the_solver_steps_only_once_it_has_earned_the_time_and_never_twice(guarded, monkeypatch):
    work, build = guarded
    with solving(work, build, f"{build}-share", Stage) as (campaign, _):
        clock = SimpleNamespace(ticks=count(0, 0.005), monotonic=lambda: next(clock.ticks))
        monkeypatch.setattr(solver, "time", clock)
        stage = SolverStage(campaign.handler.search)
        stage.start_turn(Turn(0, 1, is_first=True, is_first_here=True, share=1))
        assert not stage.wants_time()
        clock.ticks = count(60, 0.005)
        assert stage.wants_time()
        stage.step()
        assert not stage.wants_time()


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
    _, warnings = solve(work, "leofuzz-build", "out", execs=150_000)
    assert warnings.count("gave no input worth keeping") == 1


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
    _, warnings = solve(work, "leofuzz-build", "out", execs=50_000)
    assert warnings.count("the solver sees no input") == 1
    assert "solver: 0 queries, 0 answers, 0 kept" in work.leofuzz("status", "out").stdout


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
    share = SolverShare(SolverSettings())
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
