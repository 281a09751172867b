"""A patch's targets are the lines that compile to something else, whatever the diff shows."""

import re
import subprocess

import pytest

from leofuzz._build.build import StaticOptions, open_program
from leofuzz._jobs.patch.changes import MOST_OUTSIDE, WHOLE_PROGRAM, Changes
from leofuzz._jobs.patch.differences import Differences
from leofuzz._jobs.patch.placing import Placer
from leofuzz._listener import Silence
from leofuzz._targets.diffs import read_diff
from leofuzz._toolchain import llvm

CODE = """\
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#define LIMIT 8
#define LOG() printf("%s:%d %s", __FILE__, __LINE__, __func__)
enum shape { DOT, LINE, SHAPES };
struct row { int size; char name[16]; int kind; int spare; };
static const int widths[] = {1, 2, 3};
static const int *const tables[] = {widths};
volatile int sink;
static int pick(int at, int other) {
  static int calls;
  int size = at + other; // local
  assert(size != 77);
  LOG();
  calls++;
  if (at > LIMIT) // limit
    return other; // result
  sink = widths[at]; // table
  sink = tables[0][other]; // outer
  return size % SHAPES; // enum
}
static void fill(struct row *row) {
  row->size = 1;
  row->name[row->size] = 0; // name
  row->kind = 2; // kind
}
static void walk(char *text) {
  char *copy = malloc(CELL); // flag
  for (int at = 0; at < 9; at++) {
    if (text[at] == 'x')
      break; // jump
    sink = at; // before
    sink = text[at]; // middle
    sink++; // after
  }
  *copy = 0; // use
  free(copy); // free
}
int main(int argc, char **argv) {
  fill((struct row *)argv[0]);
  walk(argv[1]);
  return pick(argc, 2);
}
"""
SWAP = (
    "  *copy = 0; // use\n  free(copy); // free\n",
    "  free(copy); // free\n  *copy = 0; // use\n",
)
CASES = {
    "a macro": ([("LIMIT 8", "LIMIT 9")], {"limit"}),
    "an enumerator": ([("DOT, LINE", "DOT, BOX, LINE")], {"enum"}),
    "a table's row": ([("{1, 2, 3}", "{1, 2, 30}")], {"table", "outer"}),
    "a field's size": ([("name[16]", "name[4]")], {"name"}),
    "a field that moves others": ([("int kind;", "int more; int kind;")], {"kind"}),
    "a new field beside an edit": (
        [("int kind;", "int more; int kind;"), ("return other", "return at")],
        {"result"},
    ),
    "another field": ([("row->kind = 2", "row->spare = 2")], {"kind"}),
    "another variable": ([("return other", "return at")], {"result"}),
    "another jump": ([("break;", "continue;")], {"jump"}),
    "a removed line": ([("    sink = text[at]; // middle\n", "")], {"before", "after"}),
    "a first early return": (
        [("  *copy = 0;", "  if (sink) // if\n    return; // early\n  *copy = 0;")],
        {"if", "early"},
    ),
    "an aligned macro": ([("LIMIT 8", "LIMIT     (8)")], set()),
    "renames": ([("pick", "choose"), ("widths", "sizes"), ("size", "count"), ("at", "i")], set()),
    "a rename with an edit": ([("pick", "choose"), ("return other", "return at")], {"result"}),
    "lines that move": ([("volatile int", "\n\n/* two\n lines */\nvolatile int")], set()),
    "a new layout": ([("at + other;", "\n      at +\n      other;")], set()),
}


def changed(work, old, new, *, flags=("-DCELL=4", "-DCELL=4"), suffix="c", compares=True):
    """Each target's line, by the comment on it."""
    opened = []
    for name, code, flag in zip(("old", "new"), (old, new), flags, strict=True):
        source = work.write(f"{name}/p.{suffix}", code)
        bitcode = work.path / f"{name}.bc"
        work.tool("clang", "-g", "-w", flag, "-c", "-emit-llvm", source, "-o", bitcode)
        opened.append(open_program(StaticOptions(bitcode, work.path / "build"), Silence()))
    done = subprocess.run(["diff", "-ru", "old", "new"], cwd=work.path, capture_output=True)
    diff = work.write("p.diff", done.stdout or b"--- flags\n+++ flags\n@@ -1 +1 @@\n-4\n+2\n")
    placed = Placer(opened[1].resolver, bitcode, Silence()).place(read_diff(diff), diff)
    differences = Differences(*opened, Silence()) if compares else None
    lines = new.split("\n")
    return {
        target.text
        if target.text == WHOLE_PROGRAM
        else lines[target.place.line - 1].rpartition("// ")[2]
        for target in Changes(opened[1].resolver, placed, differences).resolved
    }


def edited(code, edits):
    for old, new in edits:
        assert old in code
        code = re.sub(rf"\b{old}\b", new, code) if old.isalpha() else code.replace(old, new)
    return code


@pytest.mark.parametrize(("edits", "lines"), CASES.values(), ids=CASES)
def test_targets_are_what_differs(work, edits, lines):
    assert changed(work, CODE, edited(CODE, edits)) == lines


def test_a_flag_changes_code_that_no_diff_shows(work):
    assert changed(work, CODE, CODE, flags=("-DCELL=4", "-DCELL=2")) == {"flag"}


def test_swapped_lines_have_changed(work):
    assert changed(work, CODE, edited(CODE, [SWAP])) & {"use", "free"}


def test_a_number_that_happens_to_follow_its_line_has_changed(work):
    old = "#include <stdlib.h>\nint main(void) {\n  return !malloc(3); // size\n}\n"
    assert changed(work, old, "// a comment\n" + old.replace("(3)", "(4)")) == {"size"}


def test_a_macro_with_many_uses_has_targets_in_each_function(work):
    uses = "".join(f"  sink = CELL; // {n}\n" for n in range(2 * MOST_OUTSIDE))
    code = f"int sink;\nvoid a(void) {{\n{uses}}}\n"
    code += "int main(void) {\n  a();\n  return CELL; // z\n}\n"
    found = changed(work, code, code, flags=("-DCELL=1000", "-DCELL=2000"))
    assert len(found) == MOST_OUTSIDE
    assert "z" in found


@pytest.mark.parametrize(
    ("edits", "lines"),
    [
        (CASES["a removed line"][0], {"before", "after"}),
        (CASES["a macro"][0], {WHOLE_PROGRAM}),
        ([("volatile int", "/* a comment */\nvolatile int")], set()),
    ],
)
def test_with_no_old_program_the_diff_is_believed(work, edits, lines):
    assert changed(work, CODE, edited(CODE, edits), compares=False) == lines


CXX = """\
#include <string>
#include <vector>
template <typename T> T last(const std::vector<T> &all) {
  return all[all.size() - 1]; // last
}
static int count(const std::string &text) {
  std::vector<int> sizes(text.size());
  std::string copy = text;
  sizes.push_back(1); // push
  return last(sizes);
}
int main(int, char **argv) { return count(argv[0]); }
"""


@pytest.mark.parametrize("major", [14, 19, 22])
def test_cxx_with_each_llvm(work, major):
    work.toolchain = llvm.choose(major)
    new = edited(CXX, [("- 1]", "- 0]"), ("push_back(1)", "push_back(2)"), ("count", "tally")])
    assert changed(work, CXX, new, suffix="cpp") == {"last", "push"}
