"""Distances and dead ends: by hand on a small graph, and on compiled programs."""

import re

import pytest
from pytest import approx
from static_support import compiled

from leofuzz._static.dead_ends import dead_ends
from leofuzz._static.distances import Distances
from leofuzz._static.graph import build_graph
from leofuzz._static.program import Block, Function, Program


def one_function(*successors):
    blocks = [Block(0, list(each), [], []) for each in successors]
    return Program(False, [], [], [Function("main", "main", 0, True)], blocks, [0], [], [], 0, [])


def test_distances_by_hand():
    # 0 -> 1 -> 3 (a target);  0 -> 2 -> 4 -> 5 (a target);  1 and 2 may also leave, to 6
    program = one_function((1, 2), (3, 6), (4, 6), (6,), (5,), (6,), ())
    distances = Distances(program, build_graph(program), [{3}, {5}])
    at_the_fork = 2 / (1 / 2 + 1 / 3)
    assert distances.of_block == approx({0: at_the_fork, 1: 1, 2: 2, 3: 0, 4: 1, 5: 0})
    assert distances.of_run({0, 2}, deviations_only=False) == approx((at_the_fork + 2) / 2)
    assert distances.of_run({0, 2, 4, 5}, deviations_only=False) == approx((at_the_fork + 3) / 4)
    assert distances.of_run({0, 2, 4, 5}, deviations_only=True) == approx(at_the_fork)
    assert distances.of_run({0, 1}, deviations_only=True) == approx((at_the_fork + 1) / 2)
    assert distances.of_run(set(), deviations_only=True) is None


def test_a_turn_missed_in_a_loop_is_a_deviation_but_a_detour_is_not():
    # 0 -> 1 or 2 -> 3, a loop's head;  3 -> 4 -> 5 (the target) or 6 -> 3;  3 -> 7
    program = one_function((1, 2), (3,), (3,), (4, 7), (5, 6), (6,), (3,), ())
    distances = Distances(program, build_graph(program), [{5}])
    assert distances.of_run({0, 1, 3, 4, 6}, deviations_only=True) == 1
    assert distances.of_run({0, 1, 3, 4, 5, 6}, deviations_only=True) == 0


PRELUDE = """
#include <setjmp.h>
#include <stdlib.h>
int n;
jmp_buf back;
static void target(void) {
  if (n)
    n = 7; // target
  else
    n = 8; // other
}
"""
# The lines marked `end` are the first from which the target cannot follow.
CASES = {
    "the last call": ("int main(void) {\nif (n > 1)\ntarget();\nelse\nn = 2; // end\n}", True),
    "called again": ("int main(void) {\ntarget();\ntarget();\n}", False),
    "in a loop": ("int main(void) {\nwhile (n < 5)\ntarget();\nn = 2; // end\n}", False),
    "at exit": ("int main(void) {\natexit(target);\nif (n)\nn = 2;\n}", False),
    "a destructor": (
        "__attribute__((destructor)) void last(void) { target(); }\n"
        "int main(void) {\nif (n)\nn = 2;\n}",
        False,
    ),
    "through a pointer, twice": (
        "void (*volatile f)(void) = target;\nint main(void) {\nf();\nf();\n}",
        False,
    ),
    "after a jump back": (
        "int main(void) {\nif (setjmp(back))\ntarget();\nelse\nlongjmp(back, 1);\n}",
        False,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_run_is_ended_only_where_no_target_can_follow(work, case):
    main, other_is_dead = CASES[case]
    lines = (PRELUDE + main).split("\n")
    program = compiled(work, {"p.c": "\n".join(lines).encode()})

    def marks(block):
        starts = (lines[line - 1] for _, line, _ in program.blocks[block].lines[:1])
        return {mark for line in starts for mark in re.findall(r"// (\w+)", line)}

    goal = {block for block in range(len(program.blocks)) if "target" in marks(block)}
    ends = dead_ends(program, build_graph(program), goal)
    expected = {"other"} if other_is_dead else set()
    assert set().union(*map(marks, ends)) == expected | set(re.findall("// (end)", main))
    assert bool(ends) == ("// end" in main)
