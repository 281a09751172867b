"""What comes before a program's input, or on a harness's first call, is done once."""

from pathlib import Path

import pytest
from campaign_support import states

PROGRAM = Path(__file__).parents[1] / "programs" / "set_up.c"
HARNESS = r"""
    #include <stdint.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    static uint32_t *table;
    static size_t calls, first_size;
    volatile int sink;
    static int is(char mode) { return getenv("MODE")[0] == mode; }
    static void set_up(const uint8_t *data, size_t size) {
      FILE *log = fopen(getenv("LOG"), "a");
      fputc('\n', log); // early
      fclose(log);
      table = malloc(4 << 16);
      for (uint32_t index = 0; index < 1 << 16; index++)
        table[index] = index * 2654435761u;
      first_size = size;
      if (is('r') && !memcmp(data + 4, "1st!", 4))
        abort(); // in the set-up
    }
    int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
      if (size < 8)
        return 0;
      if (!table)
        set_up(data, size);
      calls++;
      if (is('t'))
        fclose(fopen("/tmp/copy", "w"));
      if (is('s') && size != first_size)
        sink = 1; // never on a first call
      if (is('f') && !memcmp(data, "once", 4))
        if (calls == 1)
          abort(); // on a first call
      if (!memcmp(data, "LEO!", 4))
        sink = table[(1 << 16) + sink]; // past the table
      return 0;
    }
"""
EXECS = 400
FEW = 100  # nearly all in fresh processes, which confirm and shorten the crashes


def campaign(work, mode, *arguments, execs=EXECS):
    """The status, and how often the set-up was done."""
    out = "-".join(["out", mode, *arguments[:3]])
    (log := work.path / f"{out}.log").touch()
    options = ("-o", out, "-E", execs, "-s", 1, "-t", 5000, "--no-concolic", "--allow-write", log)
    work.leofuzz("fuzz", *options, *arguments, env={"MODE": mode, "LOG": str(log)})
    return work.status(out), len(log.read_text())


@pytest.fixture(scope="module")
def program(module_work):
    markers = ("// early", "// stale", "// past the table", "// past the local")
    module_work.build("p.c", PROGRAM.read_bytes(), *markers, arguments=("-o", "program"))
    module_work.write("settings", "ab")
    module_work.write("seeds/a", "LEO!a")
    module_work.write("seeds/b", "LEO!l")
    return lambda way, *options: campaign(
        module_work, way, *options, "program", "-i", "seeds", "--", way, *["@@"] * (way != "stdin")
    )


@pytest.mark.parametrize(
    ("way", "executor"),
    [
        *((way, "in-process") for way in ("fopen", "stdin", "stat", "mmap", "write", "temporary")),
        ("fopen", "fork"),
        ("thread", "fork"),
    ],
)
def test_a_programs_early_work_is_done_once(program, way, executor):
    status, set_ups = program(way, "--executor", "auto" if way == "thread" else executor)
    assert states(status) == ["reached", "pending", "triggered", "triggered"]
    assert (status["executor"], status["execs"]) == (executor, EXECS)
    assert len(status["findings"]) == 2
    assert set_ups < FEW


def test_a_program_that_notices_the_snapshot_starts_cold(program):
    status, set_ups = program("pid", "--executor", "auto")
    assert states(status) == ["reached", "pending", "triggered", "triggered"]
    assert set_ups > EXECS


def test_clearing_a_large_global_is_a_set_up_and_a_late_small_block_has_its_red_zone(work):
    code = r"""
        #include <stdio.h>
        #include <stdlib.h>
        #include <string.h>
        char state[2 << 20], *volatile block;
        int main(void) {
          memset(state, 1, sizeof state);
          FILE *log = fopen(getenv("LOG"), "a");
          fputc('\n', log);
          fclose(log);
          const int first = getchar();
          for (int count = 0; count < 2000; count++)
            block = malloc(8);
          block[7 + (first == '!')] = state[first + 1]; // bug
        }
    """
    work.build("p.c", code, "// bug")
    work.write("seeds/a", "a")
    status, set_ups = campaign(work, "", "--until", "never", "--no-minimise", "-i", "seeds")
    assert (states(status), status["execs"]) == (["triggered"], EXECS)
    assert set_ups < FEW


@pytest.fixture(scope="module")
def harness(module_work):
    markers = ("// early", "// in the set-up", "// never", "// on a first", "// past the table")
    module_work.build("h.c", HARNESS, *markers, arguments=("-o", "harness"))
    module_work.write("calls/a", "short")
    module_work.write("calls/b", "long enough")
    return lambda mode, *options: campaign(
        module_work, mode, *options, "harness", "-i", "calls", execs=1500
    )


@pytest.mark.parametrize(("mode", "executor"), [("temporary", "in-process"), ("plain", "fork")])
def test_a_harnesses_first_call_is_made_once(harness, mode, executor):
    status, set_ups = harness(mode, "--executor", executor)
    assert states(status) == ["reached", "pending", "pending", "pending", "triggered"]
    assert set_ups < FEW


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("reads", ["reached", "triggered", "pending", "pending", "triggered"]),
        ("size", ["reached", "pending", "pending", "pending", "triggered"]),
        ("first", ["reached", "pending", "pending", "triggered", "triggered"]),
    ],
)
def test_a_harness_whose_first_input_matters_starts_cold(harness, mode, expected):
    status, set_ups = harness(mode)
    assert states(status) == expected
    assert set_ups > 3 * FEW
