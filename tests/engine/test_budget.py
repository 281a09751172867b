"""An engine that has stopped on its budget or its deadline can be taken up again."""

import os
import time
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest

from leofuzz._engine.engine import Engine
from leofuzz._engine.events import EventKind, ExitKind
from leofuzz._engine.settings import EngineSettings
from leofuzz._options import ExecutorKind, Options
from leofuzz._program.invocation import Invocation

# While the file `gate` exists, "b" blocks. It is the second edit that is made of "`".
PROGRAM = """
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
int main(int argc, char **argv) {
  int first = getchar();
  while (first == 'b' && access(argv[1], F_OK) == 0)
    pause();
  if (first == ('`' ^ 0x80))
    abort(); // target
}
"""
AN_HOUR_MS = 3_600_000


@pytest.fixture(scope="module")
def executable(module_work):
    module_work.build("p.c", PROGRAM, "// target")
    [path] = module_work.path.glob("*/bin/fuzz-*")
    return path


@pytest.fixture(params=[ExecutorKind.IN_PROCESS, ExecutorKind.FORK])
def start(request, executable, tmp_path):
    def start(stop_fd=-1):
        call = Invocation("program", (str(tmp_path / "gate"),), "input", 1024, AN_HOUR_MS, {})
        built = SimpleNamespace(fuzz=executable, compare=executable)
        options = Options(executor=request.param)
        settings = EngineSettings(options, built, call, tmp_path, 0, False, stop_fd)
        engine = stack.enter_context(closing(Engine(settings)))
        assert engine.import_input(b"`") is ExitKind.RAN_WELL
        return engine

    with ExitStack() as stack:
        yield start


def test_a_larger_budget_lets_the_engine_go_on(start):
    engine = start()
    for total in (20, 20, 50):
        engine.set_budget(total, None)
        engine.havoc(0, 1000)
        assert (engine.execs, engine.stopped) == (total, True)
    engine.set_budget(None, None)
    assert (engine.import_input(b"x"), engine.stopped) == (ExitKind.RAN_WELL, False)


def test_a_batch_that_a_deadline_cut_off_is_not_lost(start, tmp_path):
    engine = start()
    (tmp_path / "gate").touch()
    engine.start_deterministic(0)
    engine.set_budget(None, time.monotonic() + 0.2)
    assert engine.deterministic(8)
    assert engine.stopped
    assert EventKind.CRASH not in {event.kind for event in engine.events()}

    (tmp_path / "gate").unlink()
    engine.set_budget(None, None)
    assert engine.deterministic(8)
    assert [event.data for event in engine.events() if event.kind is EventKind.CRASH] == [b"\xe0"]


def test_no_budget_undoes_a_request_to_stop(start):
    reader, writer = os.pipe()
    with os.fdopen(reader, "rb"), os.fdopen(writer, "wb", buffering=0) as request:
        engine = start(stop_fd=reader)
        request.write(b"!")
        engine.havoc(0, 1000)
        engine.set_budget(None, None)
        assert engine.stopped


def test_a_seed_that_hangs_in_a_harnesses_first_call_leaves_time_to_see_it(work):
    code = """
        #include <unistd.h>
        int LLVMFuzzerTestOneInput(const char *data, size_t length) {
          while (length == 1)
            pause(); // target
          return 0;
        }
    """
    work.build("h.c", code, "// target")
    [executable] = work.path.glob("*/bin/fuzz-*")
    built = SimpleNamespace(fuzz=executable, compare=executable)
    call = Invocation("program", ("@@",), "input", 1024, 20, {})
    (space := work.path / "space").mkdir()
    with closing(Engine(EngineSettings(Options(), built, call, space, 0, False, -1))) as engine:
        engine.set_budget(None, time.monotonic() + 2)  # less than a set-up may otherwise take
        assert [engine.import_input(b"a") for _ in range(3)] == [ExitKind.TOO_LONG] * 3
