"""The loop and its seams: stages, budgets, and a worker's share of the work."""

import re
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from campaign_support import build_many_bugs, loaded, record, shelf, timeless_queue

from leofuzz._campaign.campaign import Budget
from leofuzz._schedule.scheduler import Turn
from leofuzz._search import loop
from leofuzz._search import search as search_module
from leofuzz._search.stages.havoc import HavocStage
from leofuzz._search.stages.stage import Stage
from leofuzz._search.stages.trim import TrimStage
from leofuzz._search.work_share import TargetAssignment


@pytest.fixture(scope="module")
def build(module_work):
    build_many_bugs(module_work)
    return module_work.path / "leofuzz-build"


@pytest.fixture
def search(build, tmp_path):
    with loaded(build, out=tmp_path / "out") as campaign:
        yield campaign.handler.search


class Host:
    def __init__(self, log, turns):
        self.log, self.turns = log, turns

    def must_stop(self):
        return self.log.count("turn") == self.turns and self.log[-1] == "last"

    def note_turn(self, turn, cee_switch):
        self.log.append("turn")

    def handle_events(self):
        self.log.append("events")

    def sync(self):
        self.log.append("sync")


def logging_stage(log, name, steps, *, is_background=False):
    """It wants that many steps in a turn; in the background, each time that it is asked anew."""

    class Logging(Stage):
        left = steps

        def start_turn(self, turn):
            log.append(name)

        def wants_time(self):
            wants, self.left = self.left > 0, self.left or steps
            return wants

        def step(self):
            self.left -= 1
            log.append(f"{name} steps")

    Logging.is_background = is_background
    return Logging


def test_background_stages_get_their_time_after_each_step_of_the_others(search):
    log = []
    stages = [
        logging_stage(log, "first", 2),
        logging_stage(log, "back", 2, is_background=True),
        logging_stage(log, "last", 0),
    ]
    loop.fuzz(search, [stage(search) for stage in stages], Host(log, turns=2))
    one_slice = ["first steps", "events", *["back steps", "events"] * 2, "sync"]
    assert log == [*["turn", "first", *one_slice * 2, "back", "last"] * 2, "events"]


def test_a_campaign_runs_for_a_budget_and_goes_on_with_a_larger_one(build, tmp_path):
    out = tmp_path / "out"
    with loaded(build, out=out, until="never") as campaign:
        assert campaign.run(Budget(execs=300)) == "execution limit"
        early = timeless_queue(out)
        assert campaign.run(Budget(deadline_s=time.monotonic())) == "time limit"
        status = campaign.finish(campaign.run(Budget(execs=20_000)))
    assert (status.execs, status.stop_reason) == (20_000, "execution limit")
    assert record(out)["status"]["execs"] == 20_000
    assert len(shelf(out)) > len(early)
    assert [name for name, _ in timeless_queue(out)][: len(early)] == [name for name, _ in early]


@pytest.mark.parametrize(("jobs", "steps"), [(1, 1), (2, 125)])
def test_a_program_that_waits_gets_short_slices_only_among_other_workers(
    search, monkeypatch, jobs, steps
):
    much_later_s = time.monotonic() + 1000
    monkeypatch.setattr(search_module, "time", SimpleNamespace(monotonic=lambda: much_later_s))
    search.options = replace(search.options, jobs=jobs)
    stage, taken = HavocStage(search), 0
    stage.start_turn(Turn(0, 1000, is_first=True, is_first_here=True, share=1))
    while stage.wants_time():
        stage.step()
        taken += 1
    assert taken == steps


def test_a_worker_trims_a_seed_that_another_has_claimed(search):
    before = search.engine.content(0)
    TrimStage(search).start_turn(Turn(0, 1, is_first=False, is_first_here=True, share=1))
    assert len(search.engine.content(0)) < len(before)
    assert search.rewritten == {0}


@pytest.mark.parametrize(
    ("is_first", "are_fresh", "then", "opens_a_target", "should_solve"),
    [
        (False, True, TargetAssignment(b"", (1, 2, 3)), False, False),
        (True, True, TargetAssignment(b"", (1, 2)), False, True),
        (False, False, TargetAssignment(b"", (1, 2)), False, True),
        (False, True, TargetAssignment(b"", (1, 3)), False, True),
        (False, True, TargetAssignment(b"", (1, 2)), True, True),
        (False, True, TargetAssignment(b"", (1, 2), lacks_a_solver=True), False, True),
    ],
    ids=["left", "own claim", "old claim", "worker lost", "target opened", "solver lost"],
)
def test_who_solves_a_claimed_seed(search, is_first, are_fresh, then, opens_a_target, should_solve):
    is_open = search.open_targets.is_open
    is_open[1] = False
    search.share.assign(is_open, 1, TargetAssignment(b"", (1, 2)))
    search.share.note_claims([0], are_fresh=are_fresh)
    is_open[1] = opens_a_target
    search.share.assign(is_open, 1, then)
    turn = Turn(0, 1, is_first, is_first_here=True, share=1)
    assert search.share.should_solve(turn) == should_solve


@pytest.mark.parametrize(("workers", "switches"), [((1,), False), ((1, 2), True)])
def test_workers_divide_the_patience_of_cee(search, workers, switches):
    search.share.assign(search.open_targets.is_open, 1, TargetAssignment(b"", workers))
    for _ in search.stats.turns:  # the user's seeds are explored before any switch
        search.scheduler.next_turn(0)
    assert bool(search.scheduler.switch_cee_stage(3000)) == switches  # th0 is 5000


def test_the_stage_in_the_guide_to_contributing_finds_a_bug_that_needs_a_long_input(
    work, monkeypatch
):
    guide, module = (Path(__file__).parents[2] / "CONTRIBUTING.md").read_text(), {}
    exec(re.search(r"(?s)```python\n(.*?)```", guide)[1], module)
    monkeypatch.setattr(loop, "STAGES", (module["RepeatStage"], HavocStage))
    code = """
        #include <stdio.h>
        #include <stdlib.h>
        int main(void) {
          int records = 0;
          for (long word; fread(&word, sizeof word, 1, stdin);)
            records += word == 0x4141414141414141;
          if (records == 64)
            abort(); // bug
        }
    """
    work.build("p.c", code, "// bug")
    options = {"out": work.path / "out", "seeds": work.write("seed", b"A" * 8)}
    with loaded(work.path / "leofuzz-build", **options) as campaign:
        [finding] = campaign.finish(campaign.run(Budget(execs=100))).findings
    assert (finding.origin, finding.confirmed) == ("repeat", True)
    assert list(work.path.glob("out/default/crashes/*op:repeat"))
