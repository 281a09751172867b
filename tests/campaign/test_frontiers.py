"""Between two steps of a sequence: which branch blocks, and what gets past it."""

import pytest

# `store` has two callers, so the last step that every way to it passes is the loop over options.
# No input takes the second way. The first needs each of 24 bytes near a value of its own.
TWO_WAYS = """
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    volatile int sink, verbosity;
    void store(void) {
      abort(); // bug
    }
    void by_score(const unsigned char *in) {
      int sum = 0;
      for (int at = 0; at < 24; at++) sum += in[at] ^ (at * 37 + 11) % 256;
      if (sum > 5700) // blocks
        store();
    }
    #define LEVEL(n) if (verbosity > n)
    void by_option(void) {
      LEVEL(0) LEVEL(1) LEVEL(2) LEVEL(3) LEVEL(4) LEVEL(5) LEVEL(6) LEVEL(7) LEVEL(8) store();
    }
    int main(int count, char **words) {
      unsigned char in[24] = {0};
      fread(in, 1, sizeof in, stdin);
      for (int at = 1; at < count; at++)
        if (!strcmp(words[at], "-v"))
          verbosity++;
      if (verbosity)
        by_option();
      else
        by_score(in);
    }
"""


@pytest.fixture(scope="module")
def built(module_work):
    module_work.build("p.c", TWO_WAYS, "// bug")
    module_work.write("seeds/a", b"x" * 24)
    return module_work


def test_the_branch_nearest_the_target_is_named_as_blocking(built):
    [target] = built.fuzz("-i", "seeds", execs=20, out="short")["targets"]
    assert target["stuck_at"] == built.line("p.c", "// blocks")
    built.leofuzz("report", "short")
    page = (built.path / "short/report.html").read_text()
    assert "// blocks" in page.partition('class="blocking"')[2].partition("</tr>")[0]


def test_a_branch_on_one_of_several_ways_is_pursued(built):
    [finding] = built.fuzz("-i", "seeds", "-G", 24, execs=30_000)["findings"]
    assert finding["origin"] == "pursuit"
    without = built.fuzz("-i", "seeds", "-G", 24, "--set", "frontier=0", execs=30_000, out="no")
    assert without["findings"] == []
