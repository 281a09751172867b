"""The leader's side of a team, with a crew that follows a script."""

from collections import Counter
from types import SimpleNamespace

import pytest
from campaign_support import build_many_bugs, record, shelf, states

from leofuzz._campaign import start
from leofuzz._campaign.engine import Event, EventKind
from leofuzz._campaign.messages import Find, Joined, Report
from leofuzz._campaign.options import FuzzOptions
from leofuzz._campaign.scheduler import Turn
from leofuzz._campaign.search import Search
from leofuzz._listener import Silence

CRASH = bytes(10) + bytes([205, 2])  # bug 5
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
        self.orders = []

    def send(self, orders):
        self.orders.append(orders)

    def collect(self):
        return [self.news.pop(0)] if self.news else []

    def close(self):
        self.news, self.last = self.news + self.last, []


@pytest.fixture
def lead(built, tmp_path, monkeypatch):
    """In a team the clock cuts slices short, and what the leader finds would vary with the load."""
    monkeypatch.setattr("leofuzz._campaign.search._LONGEST_SHARED_SLICE_S", 10**6)

    def run(crew, execs=1000):
        monkeypatch.setattr(start, "LocalCrew", lambda *_: crew)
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
    crew = Script(report(2, EventKind.SEED, SEED), report(3, EventKind.CRASH, CRASH))
    out = lead(crew, execs=5000)
    assert contents(out.glob("default-2/queue/id:*")) == [SEED]
    assert contents(out.glob("*/crashes/id:*")) == [CRASH]
    assert states(record(out)["status"]) == ["pending"] * 5 + ["triggered"]
    welcome, *later = crew.orders
    assert welcome.welcomes == (2, 3)
    assert welcome.division.workers == (1, 2, 3)
    assert SEED in [seed.data for orders in later for seed in orders.seeds]
    [after_the_crash] = [orders.division for orders in later if orders.division]
    assert after_the_crash.needs != welcome.division.needs


def test_the_leader_aims_at_its_own_part(lead, monkeypatch):
    shares = []
    monkeypatch.setattr(
        "leofuzz._campaign.scheduler.Scheduler.aim_at", lambda _, share: shares.append(share)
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


def searching(jobs, execs):
    """With a program that costs next to no fuel."""
    done = SimpleNamespace(slices=[], trims=[])
    engine = SimpleNamespace(
        execs=execs,
        facts=lambda _: SimpleNamespace(cost=1),
        havoc=lambda _, runs: done.slices.append(runs),
        trim=done.trims.append,
    )
    host = SimpleNamespace(must_stop=bool, act_on_events=bool, catch_up=bool)
    search = Search(FuzzOptions(jobs=jobs), None, engine, None, None, None)
    search._started_s -= 1000
    search.take(Turn(7, 1000, is_first=False, is_first_here=True, share=1), host)
    return done


def test_a_program_that_waits_gets_short_slices_only_in_a_team():
    assert searching(jobs=1, execs=100_000).slices == [1000]
    assert max(searching(jobs=2, execs=100_000).slices) <= 25


def test_a_worker_trims_a_seed_that_another_has_claimed():
    assert searching(jobs=2, execs=1).trims == [7]
