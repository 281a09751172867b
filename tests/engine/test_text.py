"""Bugs in a program that reads text, each of which needs one kind of text mutator."""

from functools import reduce

import pytest

# By its setting: the seeds, and the inputs that trigger a bug. Only the hashes of those are in the
# program, so neither coverage nor a comparison leads to them.
PUZZLES = {
    "fragments": (
        ["draw(dot, red)", "fill(box(16, 27))"],
        [
            f"draw({form})" % "box(16, 27)"
            for form in (
                "%s, red",
                "dot, %s",
                "%s,dot, red",
                "dot,%s, red",
                "dot, %s,red",
                "dot, red,%s",
            )
        ]
        + ["fill(box(dot, 27))", "fill(box(16, red))", "fill(draw(dot, red))"],
    ),
    "literals": (["width 80"], ['width "a"']),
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
static void colours(void) { know("crimson"); know("teal"); know("vermilion"); }
int main(void) {
  static unsigned char in[256];
  unsigned hash = 0;
  colours();
  fread(in, 1, sizeof in, stdin);
  for (int at = 0; at < sizeof in; at++) hash = hash * 1000003 + in[at];
  %(seeds)s // a branch for each, so that all are queued and none is trimmed
  %(checks)s
}
"""
EXECS = 8000
EXECS_FOR_TARGET_WORDS = 1500  # in more, one of 3,000 words may well come by chance


def hash_of(line):
    padded = f"{line}\n".encode().ljust(256, b"\0")
    return reduce(lambda total, byte: (total * 1000003 + byte) % 2**32, padded, 0)


def is_any_of(lines):
    return " | ".join(f"(hash == {hash_of(line)}u)" for line in lines)


def check(setting):
    fault = "builtins[3000].run();" if setting == "target_words" else f"abort(); // {setting}"
    return f"if ({is_any_of(PUZZLES[setting][1])})\n{fault}\n"


@pytest.fixture(scope="module")
def puzzles(module_work):
    rows = "".join(f'{{"n{number}", quiet}}, ' for number in range(3000))
    all_seeds = (seed for seeds, _lines in PUZZLES.values() for seed in seeds)
    known = "".join(f"if {is_any_of([seed])} noise++; " for seed in all_seeds)
    code = PROGRAM % {"rows": rows, "seeds": known, "checks": "".join(map(check, PUZZLES))}
    module_work.build("p.c", code, *(f"// {setting}" for setting in PUZZLES))
    for setting, (seeds, _lines) in PUZZLES.items():
        for number, seed in enumerate(seeds):
            module_work.write(f"{setting}/{number}", f"{seed}\n")
    return module_work


def is_solved(puzzles, puzzle, *options):
    arguments = ["-i", puzzle, "--no-compare", "--no-minimise", "--crashes-only", *options]
    if "--strategy" not in options:
        arguments += ["--set", "pursuit_share=0"]  # it would follow the differences of hashes
    execs = EXECS_FOR_TARGET_WORDS if puzzle == "target_words" else EXECS
    status = puzzles.fuzz(*arguments, execs=execs, out="out" + "".join((puzzle, *options)))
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
