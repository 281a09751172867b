"""The words that the static phase finds in a program, and those that lead to each target."""

import pytest

from leofuzz._listener import Silence
from leofuzz._static.graph import build_graph
from leofuzz._static.program import export
from leofuzz._static.words import in_turns, target_words, word_groups
from leofuzz._toolchain import cache

PRELUDE = "def twice(f): f | f; def both(f; g): [f, g];" * 6
PROGRAM = f"""
#include <stdio.h>
static volatile int noise;
static int same(const char *a, const char *b) {{ return *a == *b; }}
static void define(const char *name, void (*run)(void)) {{ if (noise) run(); }}
static void first(void) {{ noise = 1; }}
static void second(void) {{
  noise = 2; // by row
}}
static void third(void) {{
  noise = 3; // by call
}}
static void emit_repeat(void) {{
  noise = 4; // by name
}}
static const struct {{ const char *name; void (*run)(void); }} builtins[] = {{
  {{"alpha", first}}, {{"beta", second}}}};
static const struct {{ char name[8]; int token; }} keywords[] = {{
  {{"while", 300}}, {{"until", 301}}, {{"repeat", 302}}}};
static const char *const units[] = {{"\\"metre\\"", "\\"foot\\"", "\\"yard\\""}};
const char *prelude = "{PRELUDE}";
static int token_of(const char *word) {{ return keywords[*word % 3].token; }}
static void statement(const char *word) {{
  switch (token_of(word)) {{
  case 300: noise = 5; break;
  case 301:
    noise = 6; // by number
    break;
  case 302: noise = 7; break;
  }}
}}
static void unit(int index) {{
  puts(units[index]);
  switch (index) {{
  case 0: noise = 8; break;
  case 2:
    noise = 9; // by index
  }}
}}
int main(int argc, char **argv) {{
  printf("%s", "message");
  define("gamma", third);
  builtins[argc % 2].run();
  statement(argv[1]);
  unit(argc);
  emit_repeat();
  if (same(argv[1], "left")) noise = 10;
  else if (same(argv[1], "right"))
    noise = 11; // by comparison
}}
"""


@pytest.fixture(scope="module")
def program(module_work):
    module_work.write("p.c", PROGRAM)
    plugin = cache.pass_plugin(module_work.toolchain, Silence())
    return export(module_work.bitcode("p.c"), module_work.toolchain, plugin)


def test_words_are_grouped_by_table_function_and_sample(program):
    assert set(map(frozenset, word_groups(program))) == {
        frozenset(words.split())
        for words in (
            "alpha beta",
            "while until repeat",
            "metre foot yard",
            "gamma left right",
            "def twice both",
        )
    }
    assert program.samples == [PRELUDE]


@pytest.mark.parametrize(
    ("way", "word"),
    [
        ("row", "beta"),
        ("call", "gamma"),
        ("name", "repeat"),
        ("number", "until"),
        ("index", "yard"),
        ("comparison", "right"),
    ],
)
def test_a_targets_first_word_is_the_one_that_leads_to_it(module_work, program, way, word):
    line = int(module_work.line("p.c", f"// by {way}").partition(":")[2])
    blocks = enumerate(program.blocks)
    goal = {node for node, block in blocks if any(each[1] == line for each in block.lines)}
    [words] = target_words(program, build_graph(program), [goal])
    assert words[0] == word


def test_a_reports_frames_take_turns():
    assert in_turns([("a", "b", "c"), (), ("d", "a")]) == ("a", "d", "b", "c")
