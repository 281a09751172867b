"""Bugs in a program that reads text, each of which needs one kind of text mutator."""

import zlib

import pytest

# By its setting: the seeds, and the lines that trigger a bug. Only the hashes of those are in the
# program, so neither coverage nor a comparison leads to them.
PUZZLES = {
    "fragments": (["draw(dot, red)", "fill(box(16, 27))"], ["draw(box(16, 27), red)"]),
    "literals": (["width 80"], ['width "a"']),
    "names": (["up=up+up*up; down=2"], ["down=down+down*down; down=2"]),
    "repeats": (["neg[7]"], [f"{'neg[' * depth}7{']' * depth}" for depth in range(9, 40)]),
    "keywords": (["colour crimson"], ["colour vermilion"]),
    "target_words": (["call n17"], ["call needle"]),
    "accepted": (
        ["a 1 2 3 4 5 6 7 8 9 " * 4],
        ["a 1 2 3 4 5 6 7 8 9 " * 3 + "a 1 2 3 4 65536 6 7 8 9 "],
    ),
}
PROGRAM = """
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static volatile int noise;
static void quiet(void) {}
static void loud(void) {
  abort(); // target_words
}
struct { const char *name; void (*run)(void); } builtins[] = { %(rows)s {"needle", loud} };
static void know(const char *word) { noise += *word; }
static unsigned crc(const char *text) {
  unsigned sum = ~0u;
  for (; *text; text++) {
    sum ^= (unsigned char)*text;
    for (int bit = 0; bit < 8; bit++) sum = sum >> 1 ^ (0xedb88320 & -(sum & 1));
  }
  return ~sum;
}
static void colours(void) { know("crimson"); know("teal"); know("vermilion"); }
int main(void) {
  static char line[256];
  colours();
  while (fgets(line, sizeof line, stdin)) {
    const unsigned hash = crc(line);
    %(checks)s
  }
}
"""
EXECS = 15_000


def check(setting):
    hashes = (zlib.crc32(f"{line}\n".encode()) for line in PUZZLES[setting][1])
    fault = "builtins[3000].run();" if setting == "target_words" else f"abort(); // {setting}"
    return f"if ({' | '.join(f'(hash == {each}u)' for each in hashes)})\n{fault}\n"


@pytest.fixture(scope="module")
def puzzles(module_work):
    rows = "".join(f'{{"n{number}", quiet}}, ' for number in range(3000))
    code = PROGRAM % {"rows": rows, "checks": "".join(map(check, PUZZLES))}
    module_work.build("p.c", code, *(f"// {setting}" for setting in PUZZLES))
    for setting, (seeds, _lines) in PUZZLES.items():
        for number, seed in enumerate(seeds):
            module_work.write(f"{setting}/{number}", f"{seed}\n")
    return module_work


def is_solved(puzzles, puzzle, *options):
    arguments = "-i", puzzle, "--no-compare", "--no-minimise", "--crashes-only", *options
    status = puzzles.fuzz(*arguments, execs=EXECS, out="out" + "".join((puzzle, *options)))
    return status["targets"][list(PUZZLES).index(puzzle)]["state"] == "triggered"


@pytest.mark.parametrize("setting", PUZZLES)
def test_a_puzzle_is_solved_only_with_its_mechanism(puzzles, setting):
    assert is_solved(puzzles, setting)
    assert not is_solved(puzzles, setting, "--set", f"{setting}=0")


def test_all_can_be_left_out_at_once(puzzles):
    assert not is_solved(puzzles, "literals", "--set", "text=0")


def test_the_undirected_strategy_has_the_mutators_but_no_targets_words(puzzles):
    assert is_solved(puzzles, "keywords", "--strategy", "afl")
    assert not is_solved(puzzles, "target_words", "--strategy", "afl")
