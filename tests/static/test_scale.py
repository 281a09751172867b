"""The analysis's work grows with the program, and hardly with the targets. Counted, not timed."""

import cProfile
import pstats
import random

import pytest
from static_support import analysed, compiled

SMALL, LARGE = 400, 1600  # functions
SLOTS = 8


def generated(functions):
    """A tree of calls, half of them through tables that all pass one `void *`."""
    members = ", ".join(f"*slot{slot}" for slot in range(SLOTS))
    lines = [
        "typedef int handler(void *, int);",
        f"struct table {{ char *name; int id; handler {members}; }};",
        "struct file { const struct table *table; void *data; } file;",
        "void *same(void *pointer) { return pointer; }",
        *(f"handler f{index};" for index in range(functions)),
    ]
    targets = []
    for index in range(functions):
        children = [f"f{n}" for n in range(SLOTS * index + 1, functions)[:SLOTS]]
        lines += [
            f'const struct table t{index} = {{"", 0, {", ".join(children) or 0}}};',
            f"int f{index}(void *data, int n) {{ struct file *file = same(data);",
            f"  for (; n > {index}; n--) if (n & 1) file->table = same((void *)&t{index});",
            f"  if (n & 2 && n & 4) return file->table->slot{index % SLOTS}(file, n);",
            *(f"  if (n == {n}) {child}(file->data, n);" for n, child in enumerate(children)),
            "  return n; }",
        ]
        targets.append(f"a.c:{len(lines)}")
    random.Random(1).shuffle(targets)
    return "\n".join([*lines, "int main(int n, char **argv) { return f0(&file, n); }\n"]), targets


@pytest.fixture(scope="module")
def programs(module_work):
    built = {}
    for size in (SMALL, LARGE):
        code, targets = generated(size)
        built[size] = compiled(module_work, {"a.c": code}), targets
    return built


def python_calls(program, targets):
    profile = cProfile.Profile()
    analysis = profile.runcall(analysed, program, targets)
    assert all(target.is_usable for target in analysis.targets)
    return pstats.Stats(profile).total_calls


def test_the_flow_of_addresses_takes_work_linear_in_blocks_and_edges(programs):
    for size, (program, _) in programs.items():
        edges = sum(len(group.callers) * len(group.callees) for group in program.groups)
        assert edges <= size * size / SLOTS  # a call has the functions of its own slot alone
        assert len(program.blocks) > 10 * size
        assert 0 < program.flow_steps - edges < 2 * len(program.blocks)


def test_sequences_take_linear_work_and_one_run_serves_all_targets(programs):
    small, large = (python_calls(program, targets[:100]) for program, targets in programs.values())
    assert large < 1.25 * LARGE / SMALL * small
    program, targets = programs[LARGE]
    assert python_calls(program, targets[:1000]) < 2 * large
