"""Bugs in a program that reads text, each of which needs one kind of text mutator."""

import zlib

import pytest

SEEDS = {
    "a": "draw(circle(4, 5), red)\nwidth 80\nsum[neg[7]]\n",
    "b": "fill(square(16, 27, 38))\nlet up=1; up=up+up; let down=2\ncolour crimson\ncall n17\n",
}
# By its setting: the lines that trigger a bug. Only their hashes are in the program, so neither
# coverage nor a comparison leads to them.
LINES = {
    "fragments": ["draw(square(16, 27, 38), red)"],
    "literals": ['width "a"', 'width ""'],
    "names": ["let down=1; down=down+down; let down=2"],
    "repeats": [f"sum[{'neg[' * depth}7{']' * depth}]" for depth in range(7, 40)],
    "keywords": ["colour vermilion"],
    "target_words": ["call needle"],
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
EXECS = 12_000


def check(setting):
    hashes = (zlib.crc32(f"{line}\n".encode()) for line in LINES[setting])
    fault = "builtins[3000].run();" if setting == "target_words" else f"abort(); // {setting}"
    return f"if ({' | '.join(f'(hash == {each}u)' for each in hashes)})\n{fault}\n"


@pytest.fixture(scope="module")
def puzzles(module_work):
    rows = "".join(f'{{"n{number}", quiet}}, ' for number in range(3000))
    code = PROGRAM % {"rows": rows, "checks": "".join(map(check, LINES))}
    module_work.build("p.c", code, *(f"// {setting}" for setting in LINES))
    for name, text in SEEDS.items():
        module_work.write(f"seeds/{name}", text)
    return module_work


def solved(puzzles, *options):
    arguments = "-i", "seeds", "--no-compare", "--no-minimise", "--crashes-only", *options
    status = puzzles.fuzz(*arguments, execs=EXECS, out="out" + "".join(options))
    states = (target["state"] for target in status["targets"])
    return {name for name, state in zip(LINES, states, strict=True) if state == "triggered"}


def test_the_text_mutators_solve_the_puzzles(puzzles):
    assert solved(puzzles) == set(LINES)


@pytest.mark.parametrize("setting", LINES)
def test_a_puzzle_stands_without_its_mutators(puzzles, setting):
    assert setting not in solved(puzzles, "--set", f"{setting}=0")


def test_mutating_bytes_solves_none(puzzles):
    assert solved(puzzles, "--set", "text=0") == set()


def test_the_undirected_strategy_has_the_mutators_but_no_targets_words(puzzles):
    assert solved(puzzles, "--strategy", "afl") == set(LINES) - {"target_words"}
