"""Sequences and priorities worked out by hand, the exported CFG, and the drawing."""

import json
import re
import subprocess

import llvmlite.binding as llvmlite
import pytest
from hypothesis import given
from hypothesis import strategies as st
from static_support import analysed, compiled

from leofuzz._static.plan import Form
from leofuzz._static.sequences import priorities

CODE = """
    int n;
    void leaf(int x) {
      n++;
      if (x > 1) {
        n++;
        if (x > 2)
          n++;
      }
    }
    void middle(int x) {
      n++;
      if (x > 3)
        leaf(x);
      else
        leaf(-x);
    }
    void dead(void) {
      leaf(n);
    }
    int main(int argc, char **argv) {
      n++;
      if (argc > 4) {
        n++;
        if (argc > 5)
          middle(argc);
      }
      switch (argc) { case 1: case 2: n++; break; case 3: goto end; }
      while (n < 9)
        n++;
    end:
      return 0;
    }
    """


@pytest.fixture(scope="module")
def program(module_work):
    return compiled(module_work, {"a.c": CODE})


@pytest.mark.parametrize(
    ("target", "form", "lines"),
    [
        ("a.c:7", Form.CFG, [3, 5, 7]),
        ("a.c:7", Form.CG, [21, 11, 3, 5, 7]),
        ("a.c:7", Form.ICFG, [21, 23, 25, 11, 3, 5, 7]),  # neither arm of middle is necessary
        ("a.c:15", Form.CFG, [11, 15]),
        ("a.c:15", Form.CG, [21, 11, 15]),
        ("a.c:15", Form.ICFG, [21, 23, 25, 11, 15]),
        ("a.c:6", Form.CFG, [3, 6]),  # the target stands for its own block
        ("leaf", Form.CFG, [3]),
        ("leaf", Form.ICFG, [21, 23, 25, 11, 3]),
    ],
)
def test_sequence(program, target, form, lines):
    analysis = analysed(program, [target])
    steps = analysis.sequence(analysis.targets[0], form)
    assert [step.location for step in steps] == [f"a.c:{line}" for line in lines]


def test_priorities_by_hand(program):
    # icfg: 21 23 25 11 3 5 7 | 21 23 25 11 15 | 21 23 | 21      4/7, 2/5 and 1/2 are enough
    # cg:   21 11 3 5 7       | 21 11 15       | 21 23 | 21      2/5 and 1/2
    # cfg:  3 5 7             | 11 15          | 21 23 | 21      1/2
    targets = analysed(program, ["a.c:7", "a.c:15", "a.c:23", "a.c:21"]).targets
    found = {form: [target.sequences[form].priority for target in targets] for form in Form}
    assert found == {Form.ICFG: [1, 2, 2, 1], Form.CG: [1, 1, 1, 1], Form.CFG: [0, 0, 1, 1]}


def test_sequences_share_probes(program):
    deep, other = analysed(program, ["a.c:7", "a.c:15"]).targets
    assert deep.sequences[Form.ICFG].probes[:4] == other.sequences[Form.ICFG].probes[:4]


def test_a_step_is_guarded_by_the_branch_before_it(program):
    analysis = analysed(program, ["a.c:7"])
    *_, before, last = analysis.sequence(analysis.targets[0], Form.ICFG)
    assert (before.branch, last.guards) == ("a.c:6", (before.block,))


def test_an_unreachable_target_keeps_its_probe(program):
    analysis = analysed(program, ["a.c:18"])
    [target] = analysis.targets
    assert "no path" in target.reason
    assert [step.location for step in analysis.sequence(target, Form.ICFG)] == ["a.c:18"]


def test_copies_have_the_dominators_that_they_share(work):
    code = """
        #include <iostream>
        template <typename T> T same(T value) {
          return value;
        }
        struct Base { virtual int get() { return same(1); } };
        int main(int argc, char **) {
          if (argc > 1) {
            Base base, *pointer = &base;
            if (argc > 2)
              pointer->get();
            else
              same(1.0);
          }
        }
        """
    analysis = analysed(compiled(work, {"a.cpp": code}), ["a.cpp:3"])
    steps = analysis.sequence(analysis.targets[0], Form.ICFG)
    assert [step.location for step in steps] == ["a.cpp:7", "a.cpp:8", "a.cpp:3"]
    assert len(steps[-1].line_copies) == 2


def lcs(left, right):
    row = [0] * (len(right) + 1)
    for item in left:
        above, row = row, [0]
        for index, other in enumerate(right):
            row.append(above[index] + 1 if item == other else max(above[index + 1], row[-1]))
    return row[-1]


@given(st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=8), max_size=12))
def test_priorities_agree_with_a_naive_lcs(turns):
    nodes = {}  # of a dominator tree, by the turns that lead to them
    chains = [
        [nodes.setdefault(tuple(path[: n + 1]), len(nodes)) for n in range(len(path))]
        for path in turns
    ]
    assert priorities(chains) == [
        sum(5 * lcs(a, b) >= 2 * max(len(a), len(b)) for b in chains if b is not a) for a in chains
    ]


def test_the_exported_graphs_agree_with_llvmlite(module_work, program):
    module = llvmlite.parse_bitcode((module_work.path / "prog.bc").read_bytes())
    successors, callees, owners = [], [], []
    for function in module.functions:
        blocks = [[str(item) for item in block.instructions] for block in function.blocks]
        labels = [re.match(r"\s*([\w.]+):|", str(block))[1] for block in function.blocks]
        for code in blocks:
            named = re.findall(r"label %([\w.]+)", code[-1])
            successors.append([len(owners) + labels.index(label) for label in named])
            callees.append(re.findall(r"call \w+ @(\w+)\(", "\n".join(code)))
        owners += [function.name] * len(blocks)
    symbols = [function.symbol for function in program.functions]
    assert len(owners) > 20
    assert [symbols[block.function] for block in program.blocks] == owners
    assert [block.successors for block in program.blocks] == successors
    assert [[symbols[callee] for callee in block.callees] for block in program.blocks] == callees


def test_the_drawing_numbers_the_sequence_and_keeps_names_as_text(work):
    name = 'a"];x[label=<b>&amp;{é}.c'
    work.write(name, CODE)
    work.bitcode(name)
    work.static([f"{name}:7"], "--dot", f"{name}:7")
    drawing = work.path / "leofuzz-build/sequence-1.dot"
    graph = json.loads(subprocess.check_output(["dot", "-Tjson", drawing]))
    nodes = [
        (node["fillcolor"], *(part["text"] for part in node["_ldraw_"] if "text" in part))
        for node in graph["objects"]
        if "fillcolor" in node
    ]
    steps = [("main", 21), ("main", 23), ("main", 25), ("middle", 11)]
    steps += [("leaf", 3), ("leaf", 5), ("leaf", 7)]
    assert {node for node in nodes if node[0] != "white"} == {
        ("salmon" if number == 7 else "lightblue", f"{number}. {function}", f"{name}:{line}")
        for number, (function, line) in enumerate(steps, start=1)
    }
    assert ("white", "middle", f"{name}:13") in nodes
