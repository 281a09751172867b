"""The main worker, with a pool of others that follows a script."""

import time
from collections import Counter
from dataclasses import replace

import pytest
from campaign_support import build_many_bugs, loaded, record, shelf, states

from leofuzz._campaign import turns
from leofuzz._campaign.campaign import Budget
from leofuzz._campaign.target_tracker import TargetTracker
from leofuzz._engine.engine import Engine
from leofuzz._engine.events import Event, EventKind, ImportKind
from leofuzz._output.worker_folder import last_find
from leofuzz._schedule.scheduler import Scheduler
from leofuzz._search import loop
from leofuzz._search.stages.havoc import HavocStage
from leofuzz._search.stages.pursuit import PursuitStage
from leofuzz._search.stages.stage import Stage
from leofuzz._workers.messages import Find, Gone, Joined, Report

CRASH = bytes(10) + bytes([205, 2])  # bug 5
OTHER_CRASH = bytes(4) + bytes([202, 1])  # bug 2
FURTHER = bytes([200]) + CRASH[1:]  # passes the first guard of bug 0
SEED = bytes(12) + bytes([167, 7]) * 40


@pytest.fixture(scope="module")
def built(module_work):
    build_many_bugs(module_work)
    return module_work


def report(worker, kind, data, execs=0):
    event = Event(kind, "havoc", None, 0, 0, 0, 0.0, data, None)
    return Report(worker, (Find(event, None),), (), Counter(execs=execs), ())


class Script:
    def __init__(self, *news, last=()):
        self.news, self.last = [Joined((2, 3)), *news], list(last)
        self.messages, self.found_s = [], None

    def send(self, message):
        self.messages.append(message)

    def collect(self):
        return [self.dated(self.news.pop(0))] if self.news else []

    def dated(self, news):
        """Every find was made when the first news was collected."""
        self.found_s = self.found_s or time.monotonic()
        if not isinstance(news, Report):
            return news
        finds = (replace(f, event=replace(f.event, time_s=self.found_s)) for f in news.finds)
        return replace(news, finds=tuple(finds))

    def close(self):
        self.news, self.last = self.news + self.last, []


class RepeatStage(HavocStage):
    def run(self, seed, runs):
        for _ in range(runs):
            self.engine.import_input(self.engine.content(seed), ImportKind.SHARED)


@pytest.fixture
def main_worker(built, tmp_path, monkeypatch):
    """It only repeats its seeds, so that every find is the script's."""
    monkeypatch.setattr(loop, "STAGES", (PursuitStage, RepeatStage))
    monkeypatch.setattr(Engine, "pursue", lambda *_: None)

    def run(pool, execs=1000):
        monkeypatch.setattr(turns, "LocalPool", lambda *_: pool)
        build, out = built.path / "leofuzz-build", tmp_path / "out"
        with loaded(build, out=out, jobs=2, minimise=False) as campaign:
            campaign.finish(campaign.run(Budget(execs)))
        return out

    return run


def contents(paths):
    return [path.read_bytes() for path in paths]


def test_a_workers_finds_are_kept_and_the_others_are_told(main_worker):
    pool = Script(report(2, EventKind.SEED, SEED), report(3, EventKind.CRASH, CRASH))
    out = main_worker(pool, execs=5000)
    assert contents(out.glob("default-2/queue/id:*")) == [SEED]
    assert contents(out.glob("*/crashes/id:*")) == [CRASH]
    assert states(record(out)["status"]) == ["pending"] * 5 + ["triggered"]
    welcome, *later = pool.messages
    assert welcome.welcomes == (2, 3)
    assert welcome.assignment.workers == (1, 2, 3)
    assert SEED in [seed.data for message in later for seed in message.seeds]
    [after_the_crash] = [message.assignment for message in later if message.assignment]
    assert after_the_crash.open_targets != welcome.assignment.open_targets


def test_a_finding_goes_to_the_others_once_and_to_any_newcomer(main_worker):
    pool = Script(report(2, EventKind.CRASH, CRASH), Joined((4,)))
    main_worker(pool, execs=5000)
    told = [
        (message.welcomes, crash.data) for message in pool.messages for crash in message.crashes
    ]
    assert told == [((), CRASH), ((4,), CRASH)]


def test_a_workers_finding_counts_from_when_it_was_found(main_worker):
    first, later = (report(2, EventKind.CRASH, data) for data in (CRASH, OTHER_CRASH))
    status = record(main_worker(Script(first, later), execs=5000))["status"]
    [first_s, later_s] = [finding["found_s"] for finding in status["findings"]]
    assert 0 < first_s == later_s


def test_a_target_is_reached_no_later_than_a_finding_that_was_heard_late(main_worker, monkeypatch):
    note_run = TargetTracker.note_run
    monkeypatch.setattr(TargetTracker, "note_run", lambda *given: note_run(*given[:-1], 1000.0))
    target = record(main_worker(Script(report(2, EventKind.CRASH, CRASH))))["status"]["targets"][5]
    assert target["reached_s"] == target["triggered_s"] < 1000


def test_a_crash_that_gets_further_goes_to_the_others_though_its_bug_is_known(main_worker):
    pool = Script(*(report(2, EventKind.CRASH, data) for data in (CRASH, FURTHER)))
    assert len(record(main_worker(pool, execs=5000))["status"]["findings"]) == 1
    assert [crash.data for message in pool.messages for crash in message.crashes] == [
        CRASH,
        FURTHER,
    ]


def test_the_favoured_seeds_follow_the_cores_choice(main_worker, monkeypatch):
    choices, choose = [], Engine.choose_favoured

    def noting(engine):
        choose(engine)
        seeds = range(engine.seed_count)
        flagged = [n for n in seeds if engine._c.lf_engine_seed(engine._handle, n).favoured]
        assert engine.favoured() == list(filter(engine.is_favoured, seeds)) == flagged
        choices.append(flagged)

    monkeypatch.setattr(Engine, "choose_favoured", noting)
    main_worker(Script(Joined((4,)), report(2, EventKind.SEED, SEED)), execs=5000)
    assert choices[0] != choices[-1]


def test_the_main_worker_aims_at_its_own_part(main_worker, monkeypatch):
    shares = []
    monkeypatch.setattr(
        "leofuzz._schedule.scheduler.Scheduler.assign", lambda _, share: shares.append(share)
    )
    main_worker(Script())
    assert [int(share.sum()) for share in shares] == [2]


@pytest.mark.parametrize(
    ("kind", "data", "place"),
    [(EventKind.SEED, SEED, "queue"), (EventKind.CRASH, CRASH, "crashes")],
    ids=["seed", "crash"],
)
def test_a_find_in_a_last_report_is_kept(main_worker, kind, data, place):
    out = main_worker(Script(last=[report(2, kind, data)]))
    assert data in contents(shelf(out, place))


def test_a_hang_that_another_worker_had_is_dropped(main_worker):
    hangs = [report(w, EventKind.HANG, data) for w, data in ((2, b"a"), (3, b"b"), (2, b"c"))]
    assert contents(shelf(main_worker(Script(*hangs), execs=5000), "hangs")) == [b"a", b"c"]


def test_a_resume_does_not_count_the_others_runs_on_the_schedulers_clock(main_worker, monkeypatch):
    main_worker(Script(last=[report(2, EventKind.SEED, SEED, execs=10**6)]))
    clock, next_turn = [], Scheduler.next_turn
    monkeypatch.setattr(Scheduler, "next_turn", lambda s, n: clock.append(n) or next_turn(s, n))
    assert record(main_worker(Script()))["status"]["execs"] == 10**6 + 2000
    assert 1000 <= clock[0] <= clock[-1] <= 2000


def test_the_budget_is_for_all_workers_together(main_worker):
    pool = Script(Report(2, (), (), Counter(execs=499_999), ()))
    status = record(main_worker(pool, execs=500_000))["status"]
    own, other = (worker["execs"] for worker in status["workers"])
    assert (status["stop_reason"], other) == ("execution limit", 499_999)
    assert status["execs"] == own + other
    assert 0 < own < 50_000


def lacks(pool):
    return [message.assignment.lacks_a_solver for message in pool.messages if message.assignment]


def test_the_campaign_lacks_a_solver_until_that_worker_is_gone(main_worker):
    pool = Script(Report(2, (), (), Counter(), (), has_lost_solver=True), Gone((2,), "it died"))
    main_worker(pool, execs=5000)
    assert lacks(pool) == [False, True, False]


def test_the_others_hear_that_the_main_worker_has_lost_its_solver(main_worker, monkeypatch):
    class LostSolver(Stage):
        def __init__(self, search):
            search.share.has_lost_solver = True

    monkeypatch.setattr(loop, "STAGES", (LostSolver, RepeatStage))
    main_worker(pool := Script())
    assert lacks(pool) == [True]


def test_a_resume_goes_on_from_the_latest_time_and_the_most_executions(tmp_path):
    """A worker's find is saved later than it was made."""
    (tmp_path / "queue").mkdir()
    for name in ("id:0,time:2000,execs:10,op:havoc", "id:1,time:1500,execs:20,op:havoc"):
        (tmp_path / "queue" / name).touch()
    assert last_find(tmp_path) == (2.0, 20)
