"""The leader's side of a team, with a crew that follows a script."""

import time
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
from campaign_support import build_many_bugs, record, shelf, states

from leofuzz._campaign import start
from leofuzz._campaign.target_tracker import TargetTracker
from leofuzz._engine.engine import Engine
from leofuzz._engine.events import Event, EventKind, ImportKind
from leofuzz._listener import Silence
from leofuzz._options import FuzzOptions
from leofuzz._output.worker_folder import last_find
from leofuzz._schedule.scheduler import Turn
from leofuzz._search.search import Search
from leofuzz._workers.messages import Find, Gone, Joined, Report, TargetAssignment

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
        self.orders, self.found_s = [], None

    def send(self, orders):
        self.orders.append(orders)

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


@pytest.fixture
def lead(built, tmp_path, monkeypatch):
    """The leader only repeats its seeds, so that every find is the script's."""

    def repeat(engine, seed, runs):
        for _ in range(runs):
            engine.import_input(engine.content(seed), ImportKind.SHARED)

    monkeypatch.setattr(Engine, "havoc", repeat)
    monkeypatch.setattr(Engine, "pursue", lambda *_: None)

    def run(pool, execs=1000):
        monkeypatch.setattr(start, "LocalPool", lambda *_: pool)
        limits = {"execs": execs, "random_seed": 1, "time_limit_ms": 60_000}
        plain = {"concolic": False, "compare": False, "program_tokens": False, "minimise": False}
        build = built.path / "leofuzz-build"
        options = FuzzOptions(build=build, out=tmp_path / "out", jobs=2, **limits, **plain)
        start.fuzz(options, Silence(), lambda _: None)
        return tmp_path / "out"

    return run


def contents(paths):
    return [path.read_bytes() for path in paths]


def test_a_helpers_finds_are_kept_and_the_helpers_are_told(lead):
    pool = Script(report(2, EventKind.SEED, SEED), report(3, EventKind.CRASH, CRASH))
    out = lead(pool, execs=5000)
    assert contents(out.glob("default-2/queue/id:*")) == [SEED]
    assert contents(out.glob("*/crashes/id:*")) == [CRASH]
    assert states(record(out)["status"]) == ["pending"] * 5 + ["triggered"]
    welcome, *later = pool.orders
    assert welcome.welcomes == (2, 3)
    assert welcome.division.workers == (1, 2, 3)
    assert SEED in [seed.data for orders in later for seed in orders.seeds]
    [after_the_crash] = [orders.division for orders in later if orders.division]
    assert after_the_crash.needs != welcome.division.needs


def test_a_finding_goes_to_the_helpers_once_and_to_any_newcomer(lead):
    pool = Script(report(2, EventKind.CRASH, CRASH), Joined((4,)))
    lead(pool, execs=5000)
    told = [(orders.welcomes, crash.data) for orders in pool.orders for crash in orders.crashes]
    assert told == [((), CRASH), ((4,), CRASH)]


def test_a_helpers_finding_counts_from_when_it_was_found(lead):
    first, later = (report(2, EventKind.CRASH, data) for data in (CRASH, OTHER_CRASH))
    status = record(lead(Script(first, later), execs=5000))["status"]
    [first_s, later_s] = [finding["found_s"] for finding in status["findings"]]
    assert 0 < first_s == later_s


def test_a_target_is_reached_no_later_than_a_finding_that_was_heard_late(lead, monkeypatch):
    note_run = TargetTracker.note_run
    monkeypatch.setattr(TargetTracker, "note_run", lambda *given: note_run(*given[:-1], 1000.0))
    target = record(lead(Script(report(2, EventKind.CRASH, CRASH))))["status"]["targets"][5]
    assert target["reached_s"] == target["triggered_s"] < 1000


def test_a_crash_that_gets_further_goes_to_the_helpers_though_its_bug_is_known(lead):
    pool = Script(*(report(2, EventKind.CRASH, data) for data in (CRASH, FURTHER)))
    assert len(record(lead(pool, execs=5000))["status"]["findings"]) == 1
    assert [crash.data for orders in pool.orders for crash in orders.crashes] == [CRASH, FURTHER]


def test_the_favoured_seeds_follow_the_cores_choice(lead, monkeypatch):
    choices, choose = [], Engine.choose_favoured

    def noting(engine):
        choose(engine)
        seeds = range(engine.seed_count)
        flagged = [n for n in seeds if engine._c.lf_engine_seed(engine._handle, n).favoured]
        assert engine.favoured() == list(filter(engine.is_favoured, seeds)) == flagged
        choices.append(flagged)

    monkeypatch.setattr(Engine, "choose_favoured", noting)
    lead(Script(Joined((4,)), report(2, EventKind.SEED, SEED)), execs=5000)
    assert choices[0] != choices[-1]


def test_the_leader_aims_at_its_own_part(lead, monkeypatch):
    shares = []
    monkeypatch.setattr(
        "leofuzz._schedule.scheduler.Scheduler.aim_at", lambda _, share: shares.append(share)
    )
    lead(Script())
    assert [int(share.sum()) for share in shares] == [2]


@pytest.mark.parametrize(
    ("kind", "data", "place"),
    [(EventKind.SEED, SEED, "queue"), (EventKind.CRASH, CRASH, "crashes")],
    ids=["seed", "crash"],
)
def test_a_find_in_a_last_report_is_kept(lead, kind, data, place):
    out = lead(Script(last=[report(2, kind, data)]))
    assert data in contents(shelf(out, place))


def test_a_hang_that_another_helper_had_is_dropped(lead):
    hangs = [report(w, EventKind.HANG, data) for w, data in ((2, b"a"), (3, b"b"), (2, b"c"))]
    assert contents(shelf(lead(Script(*hangs), execs=5000), "hangs")) == [b"a", b"c"]


def test_a_resume_does_not_count_the_helpers_runs_on_the_schedulers_clock(lead, monkeypatch):
    lead(Script(last=[report(2, EventKind.SEED, SEED, execs=10**6)]))
    clock, next_turn = [], Search.next_turn
    monkeypatch.setattr(Search, "next_turn", lambda s, n: clock.append(n) or next_turn(s, n))
    assert record(lead(Script()))["status"]["execs"] == 10**6 + 2000
    assert 1000 <= clock[0] <= clock[-1] <= 2000


def searching(jobs, execs, *, is_first=False, before=bool):
    """With a program that costs next to no fuel."""
    done = SimpleNamespace(slices=[], trims=[], offers=[])
    engine = SimpleNamespace(
        execs=execs,
        facts=lambda _: SimpleNamespace(cost=1),
        havoc=lambda _, runs: done.slices.append(runs),
        trim=done.trims.append,
    )
    host = SimpleNamespace(must_stop=bool, act_on_events=bool, catch_up=bool)
    solving = SimpleNamespace(offer=done.offers.append, take_slice=bool)
    search = Search(FuzzOptions(jobs=jobs, compare=False), Mock(), engine, Mock(), solving, None)
    search.seed_ids = SimpleNamespace(find={b"name": 7}.get)
    before(search)
    search._started_s -= 1000
    search.take(Turn(7, 1000, is_first, is_first_here=True, share=1), host)
    return done


def test_a_program_that_waits_gets_short_slices_only_in_a_team():
    assert searching(jobs=1, execs=100_000).slices == [1000]
    assert max(searching(jobs=2, execs=100_000).slices) <= 25


def test_a_worker_trims_a_seed_that_another_has_claimed():
    assert searching(jobs=2, execs=1).trims == [7]


@pytest.mark.parametrize(
    ("is_first", "are_fresh", "workers", "is_open", "offers"),
    [
        (False, True, (1, 2, 3), [True, False], []),
        (True, True, (1, 2), [True, False], [7]),
        (False, False, (1, 2), [True, False], [7]),
        (False, True, (1, 3), [True, False], [7]),
        (False, True, (1, 2), [True, True], [7]),
    ],
    ids=["left", "own claim", "old claim", "worker lost", "target opened"],
)
def test_who_solves_a_claimed_seed(is_first, are_fresh, workers, is_open, offers):
    def hear(search):
        search.divide(np.array([True, False]), 1, TargetAssignment(b"", (1, 2)))
        search.note_claims([b"name"], are_fresh=are_fresh)
        search.divide(np.array(is_open), 1, TargetAssignment(b"", workers))
        search.scheduler.divide_patience.assert_called_with(len(workers))

    assert searching(jobs=2, execs=1, is_first=is_first, before=hear).offers == offers


def test_a_claimed_seed_is_solved_once_any_worker_has_lost_its_solver():
    def hear(search):
        search.divide(np.array([True]), 1, TargetAssignment(b"", (1, 2)))
        search.note_claims([b"name"])
        search.divide(np.array([True]), 1, TargetAssignment(b"", (1, 2), lacks_a_solver=True))

    assert searching(jobs=2, execs=1, before=hear).offers == [7]


def lacks(pool):
    return [orders.division.lacks_a_solver for orders in pool.orders if orders.division]


def test_the_team_lacks_a_solver_until_that_helper_is_gone(lead):
    pool = Script(Report(2, (), (), Counter(), (), has_lost_solver=True), Gone((2,), "it died"))
    lead(pool, execs=5000)
    assert lacks(pool) == [False, True, False]


def test_the_helpers_hear_that_the_leader_has_lost_its_solver(lead, monkeypatch):
    monkeypatch.setattr(Search, "has_lost_solver", True)
    lead(pool := Script())
    assert lacks(pool) == [True]


def test_a_resume_goes_on_from_the_latest_time_and_the_most_executions(tmp_path):
    """A helper's find is saved later than it was made."""
    (tmp_path / "queue").mkdir()
    for name in ("id:0,time:2000,execs:10,op:havoc", "id:1,time:1500,execs:20,op:havoc"):
        (tmp_path / "queue" / name).touch()
    assert last_find(tmp_path) == (2.0, 20)
