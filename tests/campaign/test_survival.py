"""Kills at random moments, and a full disk: what was reported stays."""

import os
import random
import re
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from signal import SIGCONT, SIGSTOP

import pytest
import warm_start
from campaign_support import (
    build_many_bugs,
    first_bug_of,
    fuzz,
    processes_of,
    record,
    shelf,
    started,
    wait_for,
)
from hypothesis import given
from hypothesis import strategies as st

from leofuzz._files import append_row
from leofuzz._schedule import saved_state

CAMPAIGNS, KILLS_EACH = 20, 5
ODDS = 23
# What is printed before a kill, and the most seconds between the two.
MOMENTS = [("", 0.4), ("Fuzzing|Resuming", 0.3), *[("triggered p.c", 0.02)] * 2]


@pytest.fixture(scope="module")
def targets(module_work):
    return build_many_bugs(module_work, ODDS)


def is_trimmed(data, before):
    rest = iter(before)
    return bool(data) and all(byte in rest for byte in data)


class Witness:
    """Remembers all that a campaign has ever shown, and holds its folder to that."""

    def __init__(self, out, targets):
        self.out, self.targets = out, targets
        self.times, self.inputs, self.execs = {}, {}, 0

    @property
    def has_open_targets(self):
        """Two, since a finding may be stored and not yet in the record."""
        return sum(deed == "triggered_s" for _, deed in self.times) < len(self.targets) - 1

    def check(self, printed):
        if not (self.out / "campaign.json").exists():
            assert not self.inputs and "reached" not in printed
            return
        status = record(self.out)["status"]
        by_name = {target["target"]: target for target in status["targets"]}
        for time_s, deed, name in re.findall(
            r"\[([\d.]+) s\] (reached|triggered) (p.c:\d+)", printed
        ):
            assert f"{by_name[name][deed + '_s']:.1f}" == time_s
        times = {(t, k): by_name[t][k] for t in by_name for k in ("reached_s", "triggered_s")}
        assert times.items() >= self.times.items()
        self.times = {key: value for key, value in times.items() if value is not None}
        assert status["execs"] >= self.execs
        self.execs = status["execs"]

        queue, crashes = shelf(self.out), shelf(self.out, "crashes")
        inputs = {path: path.read_bytes() for path in (*queue, *crashes)}
        for path, before in self.inputs.items():
            assert inputs[path] == before or (path in queue and is_trimmed(inputs[path], before))
        assert all(first_bug_of(inputs[path], ODDS) is not None for path in crashes)
        assert len(queue) >= max(status["directed_seeds"], status["coverage_seeds"])
        self.inputs = inputs
        for target in (t for t in status["targets"] if t["input"]):
            data = (self.out / target["input"]).read_bytes()
            assert self.targets[first_bug_of(data, ODDS)] == target["target"]
        for folder in self.out.glob("findings/[0-9]*"):
            assert "ABRT" in (folder / "report.txt").read_text()
            assert os.access(folder / "reproduce.sh", os.X_OK)

    def check_the_end(self, work):
        printed, status = fuzz(work, self.out, execs=2_000_000)
        self.check(printed)
        assert status["stop_reason"] == "all targets triggered"
        assert len(status["findings"]) == len(self.targets)
        assert not [p for p in self.out.rglob(".*") if "default-" not in str(p) and p.is_file()]


def wait_until_a_helper_works(out):
    def execs():
        return sum(worker["execs"] for worker in record(out)["status"]["workers"][1:])

    wait_for((out / "campaign.json").exists)
    before = execs()
    wait_for(lambda: execs() > before)


def test_a_hundred_kills_lose_nothing_and_leave_no_process(module_work, targets, tmp_path):
    chance, reports = random.Random(8), 0
    for number in range(CAMPAIGNS):
        witness, log = Witness(tmp_path / f"out-{number}", targets), tmp_path / "log"
        command = ["fuzz", "-o", witness.out, "-s", 1, "-t", 60_000, "--until", "never"]
        env = {**os.environ, "STARTED_FOR": str(witness.out)}
        for _ in range(KILLS_EACH):
            options = ["-j", chance.choice("1112")]
            options += ["--no-concolic"] if chance.random() < 0.75 else []
            with warm_start.killed_afterwards(command + options, module_work.path, env, log):
                cue, most_s = chance.choice(MOMENTS if witness.has_open_targets else MOMENTS[:2])
                wait_for(lambda cue=cue, log=log: re.search(cue, log.read_text()))
                if "2" in options and chance.random() < 0.5:
                    wait_until_a_helper_works(witness.out)
                time.sleep(chance.uniform(0, most_s))
            wait_for(lambda out=witness.out: not processes_of(out))
            witness.check(printed := log.read_text())
            assert "Traceback" not in printed
            reports += printed.count("triggered p.c")
        if number % 5 == 0:
            witness.check_the_end(module_work)
        else:
            witness.check(fuzz(module_work, witness.out, execs=500)[0])
    assert reports >= CAMPAIGNS  # or the kills came too early to show anything


@contextmanager
def small_disk(folder, size):
    """In a mount namespace of its own, so that nothing is left to unmount."""
    script = f'mount -t tmpfs -o size={size} small "$0" && echo mounted && read -r _'
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["unshare", "-rm", "sh", "-c", script, folder], **pipes) as keeper:
        if not keeper.stdout.readline():
            pytest.skip("this user cannot make a mount namespace")
        yield Path(f"/proc/{keeper.pid}/root{folder}")


def fill(path):
    with path.open("ab", buffering=0) as file, suppress(OSError):
        while True:
            file.write(bytes(4096))


def test_a_full_disk_loses_nothing(module_work, targets, tmp_path):
    (tmp_path / "disk").mkdir()
    with small_disk(tmp_path / "disk", "24m") as disk:
        witness, log = Witness(disk / "out", targets), tmp_path / "log"
        with (
            log.open("w") as file,
            started(module_work, witness.out, "--until", "never", stdout=file) as process,
        ):
            wait_for(lambda: "triggered p.c" in log.read_text())
            wait_for(lambda: fill(disk / "ballast") or process.poll() is not None)
        assert process.returncode == 3
        assert "Free some room" in log.read_text()
        witness.check(log.read_text())
        assert processes_of(witness.out) == []

        fill(disk / "ballast")
        done = module_work.leofuzz("fuzz", "-o", witness.out, status=3)
        assert "Free some room" in done.stderr
        witness.check(done.stdout)
        (disk / "ballast").unlink()
        witness.check_the_end(module_work)


def test_the_reserve_lets_a_campaign_store_its_last_state(module_work, targets, tmp_path):
    (tmp_path / "disk").mkdir()
    with small_disk(tmp_path / "disk", "24m") as disk:
        with started(module_work, out := disk / "out", "--until", "never") as process:
            wait_for(lambda: record(out)["status"]["execs"])
            process.send_signal(SIGSTOP)
            fill(disk / "ballast")
            process.send_signal(SIGCONT)
            assert process.wait() == 3
        assert record(out)["status"]["stop_reason"] == "disk full"


def test_a_row_that_was_cut_short_is_dropped(tmp_path):
    path = tmp_path / "rows"
    for before, after in (("a,", "a,b\n3,4\n"), ("a,b\n1,2\n5", "a,b\n1,2\n3,4\n")):
        path.write_text(before)
        append_row(path, "a,b\n", "3,4")
        assert path.read_text() == after


@given(st.sets(st.integers(0, 5000)), st.lists(st.integers(0, 2**32 - 1)))
def test_the_schedulers_state_survives_packing(visited, turns):
    assert list(saved_state.unpack_counts(saved_state.pack_counts(turns))) == turns
    assert saved_state.unpack_ids(saved_state.pack_ids(visited)) == visited


def test_visited_seeds_are_stored_lowest_bit_first():
    assert saved_state.pack_ids({0, 9, 23}) == "010280"
    assert saved_state.pack_ids(set()) == "00"
