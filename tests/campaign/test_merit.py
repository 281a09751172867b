"""Once a target is reached, few seeds are directed, and those get the turns."""

import pytest

# Every run passes the line. Only a second caller, behind three comparisons, makes it crash.
SECOND_CALLER = """
    #include <stdio.h>
    volatile int table[4];
    void mark(int index) {
      table[index] = 1; // bug
    }
    #define ONE(n) case n: __asm__ volatile("# " #n); break;
    #define FOUR(n) ONE(n) ONE(n + 1) ONE(n + 2) ONE(n + 3)
    #define SIXTEEN(n) FOUR(n) FOUR(n + 4) FOUR(n + 8) FOUR(n + 12)
    int main(void) {
      struct { unsigned keys[3]; unsigned char rest[8]; } in = {0};
      fread(&in, 1, sizeof in, stdin);
      mark(0);
      if (in.keys[0] == 0x8badf00d && in.keys[1] == 0xfeedface && in.keys[2] == 0xdecafbad)
        mark(4);
      for (int at = 0; at < 8; at++)
        switch (in.rest[at]) { SIXTEEN(128) SIXTEEN(144) SIXTEEN(160) SIXTEEN(176) }
    }
"""
QUEUES_ALONE = ("-i", "seeds", "--no-tokens", "--set", "pursuit_share=0")


@pytest.fixture(scope="module")
def built(module_work):
    module_work.build("p.c", SECOND_CALLER, "// bug")
    module_work.write("seeds/a", b"abcdefghijklmnopqrst")
    return module_work


def test_a_new_way_to_the_target_does_not_wait_behind_other_coverage(built):
    status = built.fuzz(*QUEUES_ALONE, execs=10_000)
    assert len(status["findings"]) == 1
    assert status["directed_seeds"] < status["coverage_seeds"]


def test_without_merit_all_seeds_are_directed_and_it_waits(built):
    status = built.fuzz(*QUEUES_ALONE, "--set", "merit=0", execs=10_000, out="without")
    assert (status["findings"], status["coverage_seeds"]) == ([], 1)
