"""The contract in afl_core/engine/exec/executor.h, for each executor."""

import pytest
from engine_support import CORE, Outcome, Subject, build_drivers

EXECUTORS = ("in-process", "fork")
PROGRAM = r"""
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char in[32], *volatile block;
static volatile long turns;
static int is(const char *word) { return strcmp(in, word) == 0; }

static void change_state(void) {
  static int has_run;
  if (has_run++ || getenv("CHANGED") || open("made", O_CREAT | O_EXCL | O_WRONLY, 0600) != 3 ||
      signal(SIGUSR1, SIG_IGN) != SIG_DFL)
    abort();
  setenv("CHANGED", "1", 1);
}

int main(void) {
  FILE *log = fopen(getenv("PID_LOG"), "a");
  fprintf(log, "%d\n", getpid());
  fclose(log);
  change_state();
  fread(in, 1, sizeof in - 1, stdin);
  if (is("target"))
    turns++; // target
  if (is("exit")) exit(3);
  if (is("_exit")) _exit(3);
  if (is("abort")) abort();
  if (is("overflow")) (block = malloc(4))[4 + turns] = 1;
  if (is("null")) *block = 1;
  while (is("spin")) turns++;
  if (is("block")) pause();
  while (is("hoard")) block = malloc(64 << 20);
  if (is("kill the server") && kill(getppid(), SIGKILL) == 0) pause();
  return 0;
}
"""
ENDS = {
    "plain": Outcome.EXITED,
    "exit": Outcome.EXITED,
    "_exit": Outcome.EXITED,
    "abort": Outcome.CRASHED,
    "overflow": Outcome.CRASHED,
    "null": Outcome.CRASHED,
    "spin": Outcome.OUT_OF_FUEL,
    "hoard": Outcome.OUT_OF_MEMORY,
    "kill the server": Outcome.OUT_OF_TIME,
}
FUEL = 10_000_000


@pytest.fixture(scope="module")
def subject(module_work):
    build_drivers(module_work, sorted(CORE.glob("engine/exec/*.c")), "executor_driver")
    module_work.build("p.c", PROGRAM, "// target", arguments=("-o", "build"))
    return Subject(module_work.path, module_work.path / "build")


@pytest.fixture(params=EXECUTORS)
def run(request, subject):
    return lambda *inputs, **limits: subject.runs(request.param, inputs, **{"fuel": FUEL} | limits)[
        0
    ]


@pytest.mark.parametrize("end", ENDS)
def test_each_end_has_its_outcome_and_leaves_the_next_run_alone(run, end):
    before, first, between, second, after = run("plain", end, "plain", end, "plain")
    assert (before.outcome, first.outcome, second.outcome) == (Outcome.EXITED, *[ENDS[end]] * 2)
    assert first.signature == second.signature
    assert before == between._replace(call=0) == after._replace(call=0)


def test_a_run_that_blocks_is_out_of_time(run):
    blocked, plain = run("block", "plain", time_limit_ms=1000)
    assert (blocked.outcome, plain.outcome) == (Outcome.OUT_OF_TIME, Outcome.EXITED)


def test_a_run_costs_at_most_its_fuel(run):
    plain, spinning = run("plain", "spin")
    assert 0 < plain.cost < spinning.cost == FUEL


def test_crashes_alone_have_signatures_and_each_its_own(run):
    plain, *crashes = run("plain", "abort", "overflow", "null")
    assert len({plain.signature, *(crash.signature for crash in crashes)}) == 4
    assert plain.signature == 0


def test_the_maps_hold_the_edges_and_probes_of_one_run(run):
    plain, target, again = run("plain", "target", "plain")
    assert target.hit_counts != plain.hit_counts == again.hit_counts
    assert target.probes > plain.probes == again.probes


def test_only_news_interrupts_a_batch(run):
    inputs = [end for end in ENDS if end != "kill the server"]
    assert [each.call for each in run(*inputs)] == list(range(len(inputs)))
    runs = run(*inputs * 16, fuel=FUEL // 10, all_seen=True)  # a full batch
    assert [(each.call, each.outcome) for each in runs] == [(0, ENDS[end]) for end in inputs] * 16


def test_a_batch_keeps_its_results_when_the_server_dies(run):
    inputs = ["abort", "plain", "kill the server", "null", "plain"]
    assert [each.outcome for each in run(*inputs, all_seen=True)] == [ENDS[end] for end in inputs]


def test_the_executors_differ_only_in_their_processes(subject):
    inputs = ["target", *(end for end in ENDS if end != "kill the server")]
    (in_process, pids), (forked, forked_pids) = (subject.runs(e, inputs, FUEL) for e in EXECUTORS)
    assert in_process == forked
    assert (len(set(pids)), len(set(forked_pids))) == (1, len(inputs))
