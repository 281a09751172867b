"""`-j`: several workers, one campaign."""

import os
import re
import signal
import socket
from collections import Counter
from contextlib import closing

import numpy as np
import pytest
from campaign_support import (
    build_many_bugs,
    fuzz,
    processes_of,
    record,
    started,
    states,
    wait_for,
    worker_execs,
    workers_of,
)

from leofuzz._campaign.config import read_config
from leofuzz._engine.events import EventKind
from leofuzz._listener import Silence
from leofuzz._options import Options
from leofuzz._program.child import Child
from leofuzz._schedule.cee import CeeStage
from leofuzz._schedule.target_sequences import TargetSequences
from leofuzz._search import loop
from leofuzz._search.seed_ids import name_of
from leofuzz._search.stages.stage import Stage
from leofuzz._static.plan import Form, read_plan
from leofuzz._workers.local_pool import LocalPool
from leofuzz._workers.messages import Gone, Joined, Report, SharedSeed, ToWorker
from leofuzz._workers.worker import serve
from qsym_bridge.channel import Channel


@pytest.fixture(scope="module")
def built(module_work):
    build_many_bugs(module_work)
    return module_work


def test_two_workers_show_as_one_campaign_and_resume_as_any_number(built, tmp_path):
    out, gate = tmp_path / "out", tmp_path / "gate"
    with started(built, out, "-j", "2", env={"GATE": str(gate)}) as process:
        wait_for(lambda: worker_execs(out).get("default-2"))
        gate.touch()
        assert process.wait() == 0
    assert processes_of(out) == []
    status, execs = record(out)["status"], worker_execs(out)
    assert set(states(status)) == {"triggered"}
    assert len(status["findings"]) == len(status["targets"])
    assert sum(execs.values()) == status["execs"]
    for name, count in execs.items():
        assert re.search(rf"execs_done *: {count}\n", (out / name / "fuzzer_stats").read_text())
    assert "2 workers" in built.leofuzz("status", out).stdout

    _, after = fuzz(built, out, "--until", "never", execs=500)
    assert after["execs"] == status["execs"] + 500
    assert after["workers"][1] == {
        "name": "default-2",
        "execs": execs["default-2"],
        "active": False,
    }
    assert after["targets"] == status["targets"]


def test_a_pool_passes_finds_between_its_workers_without_the_main_worker(built, tmp_path):
    options = Options(out=tmp_path, concolic=False)
    config = read_config(built.path / "leofuzz-build", options, Silence()).worker
    finds = []

    def has_grown_from_the_others_seed():
        reports = [news for news in pool.collect() if isinstance(news, Report)]
        finds.extend((report.worker, find) for report in reports for find in report.finds)
        made = {(worker, name_of(find.event.data)) for worker, find in finds}
        return any((5 - w, f.parent) in made and (w, f.parent) not in made for w, f in finds)

    with closing(LocalPool(config, (2, 3), os.sched_getaffinity(0))) as pool:
        wait_for(lambda: pool.collect() == [Joined((2, 3))])
        pool.send(ToWorker((SharedSeed(b"a seed of some length", None),), welcomes=(2, 3)))
        wait_for(has_grown_from_the_others_seed)
    assert {worker for worker, _ in finds} == {2, 3}


@pytest.mark.parametrize(
    ("number", "stage"), [(2, CeeStage.EXPLOITATION), (3, CeeStage.EXPLORATION)]
)
def test_how_a_worker_begins(built, tmp_path, monkeypatch, number, stage):
    """It has the others' crashes to pursue, reports none of them, and every second one exploits."""
    options = Options(out=tmp_path, concolic=False)
    crash, offers, stages = bytes(10) + bytes([205, 2]), [], []
    ours, theirs = map(Channel, socket.socketpair())

    class Spy(Stage):
        def __init__(self, search):
            super().__init__(search)
            search.observers.append(lambda event: offers.append((event.kind, event.data)))

        def start_turn(self, turn):
            stages.append(self.search.scheduler.cee_stage)
            theirs.is_closed = True

    monkeypatch.setattr(loop, "STAGES", (Spy,))
    with ours.socket, theirs.socket:
        ours.send(read_config(built.path / "leofuzz-build", options, Silence()).worker)
        seeds, crashes = (SharedSeed(bytes(12), None),), (SharedSeed(crash, None),)
        ours.send(ToWorker(seeds, welcomes=(number,), crashes=crashes))
        serve(theirs, number, 0)
        theirs.socket.close()
        reported = [find.event.data for news in iter(ours.receive, None) for find in news.finds]
    assert stages == [stage]
    assert (EventKind.CRASH, crash) in offers
    assert crash not in reported


def test_a_worker_that_dies_is_replaced(built, tmp_path):
    out, log = tmp_path / "out", tmp_path / "log"
    with (
        log.open("w") as file,
        started(built, out, "-j", "2", "--until", "never", stdout=file) as process,
    ):
        wait_for(lambda: worker_execs(out).get("default-2"))
        os.kill(first := workers_of(out)[2], signal.SIGKILL)
        wait_for(lambda: "lost worker 2" in log.read_text())
        before = record(out)["status"]["workers"][1]["execs"]
        wait_for(lambda: worker_execs(out).get("default-2", 0) > before + 100_000)
        assert workers_of(out)[2] != first
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    assert processes_of(out) == []


def test_a_worker_that_cannot_be_started_costs_no_other(built, tmp_path, monkeypatch):
    def child(module, number, life, env):
        if number == 3:
            raise OSError("no room")
        return Child(module, number, life, env=env)

    monkeypatch.setattr("leofuzz._workers.local_pool.Child", child)
    options = Options(out=tmp_path, concolic=False)
    config, news = read_config(built.path / "leofuzz-build", options, Silence()).worker, []
    with closing(LocalPool(config, (2, 3), os.sched_getaffinity(0))) as pool:
        wait_for(lambda: news.extend(pool.collect()) or len(news) == 2)
    assert news == [Gone((3,), "it cannot be started: no room"), Joined((2,))]


def test_each_worker_takes_a_core_of_its_own(built, tmp_path):
    """The workers are shown cores that no other test's campaign has taken."""
    if len(cores := sorted(os.sched_getaffinity(0))) < 2:
        pytest.skip("there is one core")
    for core in cores:
        (tmp_path / f"cpu{core}").mkdir()
    (tmp_path / "sitecustomize.py").write_text(
        "from leofuzz._workers import core_choice as c\n"
        f"c._pinned_cores, c._CORE_FOLDERS = set, c.Path({str(tmp_path)!r})\n"
    )
    out, env = tmp_path / "out", {"PYTHONPATH": str(tmp_path)}
    with started(built, out, "-j", "2", "--until", "never", env=env) as process:
        wait_for(lambda: worker_execs(out).get("default-2"))
        taken = [os.sched_getaffinity(pid) for pid in (process.pid, workers_of(out)[2])]
    assert taken == [{cores[-1]}, {cores[-2]}]


@pytest.mark.parametrize("workers", [1, 2, 4, 9])
def test_the_open_targets_are_divided(built, workers):
    sequences = TargetSequences(read_plan(built.path / "leofuzz-build"), Form.ICFG)
    is_open = np.array([True, False, True, True, False, True])
    shares = [np.flatnonzero(sequences.assigned(is_open, rank, workers)) for rank in range(workers)]
    takers = Counter(int(index) for share in shares for index in share)
    assert takers.keys() == {0, 2, 3, 5}
    assert takers.total() == max(workers, 4)
    assert max(takers.values()) - min(takers.values()) <= 1
    assert max(map(len, shares)) - min(map(len, shares)) <= 1
