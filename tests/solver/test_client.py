"""The solver's process, as a campaign drives it."""

import os
import signal
import subprocess
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
from solver_support import PATIENT, SOLVED, Session, build

from leofuzz._program.supervisor import Restrictions, start_own
from qsym_bridge.client import Solver
from qsym_bridge.records import Request

PROGRAM = r"""
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
static void linger(const char *path) {
  FILE *file = fopen(path, "a");
  fprintf(file, "%d\n", getpid());
  fclose(file);
}
int main(int argc, char **argv) {
  struct { uint32_t mode, x; uint64_t p, q; } in;
  read(0, &in, sizeof in);
  switch (argv[1][0]) {
  case 'e':
    if (in.x * 77 == 1001) return 42;
    if (in.p * 3 + in.x == 99999) return 1;
    return 0;
  case 'h': // two primes of 61 and 64 bits
    if ((unsigned __int128)in.p * in.q == (unsigned __int128)2305843009213693951u * -59ul) return 1;
    return 0;
  case 's':
    fork();
    linger(argv[2]);
    pause();
  case 'd':
    if (!fork()) {
      setsid();
      pause();
    }
    return 0;
  }
}
"""
SEED = b"A" * 24
LAUNCH = partial(start_own, Restrictions())
ENDLESS = replace(PATIENT, query_rlimit=0)


@pytest.fixture(scope="module")
def subject(module_work):
    return build(module_work, "client.c", PROGRAM)


def started(subject, *arguments, limits=PATIENT):
    solver = Solver(subject.called(*arguments, stdin=True).program, LAUNCH, limits)
    solver.start()
    return solver


def finish(solver):
    """The answers, and the failure if there is one."""
    answers, failure = [], None
    while solver.pending:
        solver.wait(0.05)
        news = solver.poll()
        answers += news.answers
        failure = news.failure
    return answers, failure


def eventually(condition):
    deadline_s = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.01)


def state_of(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except OSError:
        return "gone"


def users_of(executable):
    return [path for path in Path("/proc").glob("[0-9]*/exe") if is_link_to(path, executable)]


def is_link_to(path, target):
    try:
        return path.readlink() == target
    except OSError:
        return False


def test_slices_of_time_give_the_same_answers_as_one_run(subject):
    easy = subject.called("e", stdin=True)
    expected = Session(easy).ask(SEED)
    with started(subject, "e") as solver:
        solver.pause()
        solver.submit(Request(SEED + bytes(1 << 20), queries=0))  # more than the socket holds
        solver.submit(Request(SEED, cpu_s=600))
        eventually(lambda: state_of(solver.pid) == "T")
        answers = []
        while solver.pending:
            solver.resume()
            solver.wait(0.005)
            solver.pause()
            answers += solver.poll().answers
        assert answers == expected
        assert [easy.run(answer.data).status for answer in answers] == [SOLVED, 1]
        counters = solver.counters
        assert (counters.requests, counters.traces, counters.answers) == (2, 4, 2)
        assert solver.cpu_s > counters.z3_cpu_s > 0


def test_a_killed_process_is_reported_once_and_can_be_started_again(subject):
    with started(subject, "e") as solver:
        solver.submit(Request(SEED))
        os.kill(solver.pid, signal.SIGKILL)
        assert "signal 9" in finish(solver)[1]
        assert (solver.pid, solver.poll().failure) == (None, None)
        solver.start()
        solver.submit(Request(SEED, cpu_s=600))
        answers, failure = finish(solver)
        assert (len(answers), failure) == (2, None)


@pytest.mark.parametrize(
    ("limits", "words"),
    [
        (replace(ENDLESS, silence_cpu_s=2), "time limit"),
        (replace(ENDLESS, silence_s=0), "time limit"),
        (replace(ENDLESS, memory_mb=16), "16 MB"),
    ],
    ids=["cpu", "wall clock", "memory"],
)
def test_z3_that_ignores_its_limits_is_ended_from_outside(subject, limits, words):
    hard = subject.called("h", stdin=True).program
    with Solver(
        replace(hard, time_limit_ms=60_000 if limits.silence_s else 100), LAUNCH, limits
    ) as solver:
        solver.start()
        pid = solver.pid
        solver.submit(Request(SEED, cpu_s=600))
        assert words in finish(solver)[1]
        assert state_of(pid) == "gone"


@pytest.mark.parametrize(
    "limits",
    [replace(PATIENT, query_rlimit=100_000), replace(ENDLESS, query_cpu_s=0.2)],
    ids=["count", "time"],
)
def test_a_hard_query_is_given_up_and_not_asked_again(subject, limits):
    session = Session(subject.called("h", stdin=True), limits)
    assert session.ask(SEED) == session.ask(SEED) == []
    counters = session.counters
    assert counters.unknown == 1
    assert counters.queries == counters.recalled


@pytest.mark.parametrize(("offers", "tried"), [(1, 1), (16, 9)], ids=["first", "backing off"])
def test_a_quick_request_leaves_a_hard_guard_for_a_later_one(subject, offers, tried):
    session = Session(subject.called("h", stdin=True), replace(PATIENT, query_rlimit=100_000))
    guards = tuple(range(100))
    for _ in range(offers):
        session.ask(SEED, guards=guards, is_quick=True)
    quick = session.counters
    session.ask(SEED, guards=guards)
    assert quick.outlasted == session.counters.outlasted == tried
    assert session.counters.unknown == 2 * quick.unknown > 0


def test_what_a_traced_run_leaves_running_is_ended(subject):
    with started(subject, "d") as solver:
        solver.submit(Request(SEED))
        assert finish(solver) == ([], None)
        assert users_of(subject.program.executable) == []


def test_nothing_outlives_a_killed_caller(subject, tmp_path):
    pids = tmp_path / "pids"
    script = f"""
import sys
from pathlib import PosixPath
from leofuzz._program.supervisor import Restrictions, start_own
from qsym_bridge.client import Solver
from qsym_bridge.records import Program, Request
rules = Restrictions()
program = {subject.called("s", pids, stdin=True).program!r}
solver = Solver(program, lambda *a: start_own(rules, *a))
solver.start()
solver.submit(Request(b""))
print(solver.pid, "z3" in sys.modules, flush=True)
input()
solver.pause()
print(flush=True)
input()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as caller:
        pid, has_z3 = caller.stdout.readline().split()
        eventually(lambda: pids.exists() and len(pids.read_text().split()) == 2)
        print(file=caller.stdin, flush=True)
        caller.stdout.readline()
        everyone = [pid, *pids.read_text().split()]
        eventually(lambda: {*map(state_of, everyone)} == {"T"})
        caller.kill()
    eventually(lambda: {*map(state_of, everyone)} <= {"gone", "Z"})
    assert has_z3 == "False"
