"""Which crashes are one bug, how findings shrink, and those that are no crash."""

import shutil
import subprocess

import pytest
from campaign_support import loaded
from hypothesis import given
from hypothesis import strategies as st

from leofuzz._engine.events import ImportKind
from leofuzz._program.fresh import FreshRunner
from leofuzz._search.shortening import shorter_inputs

BUGS = r"""
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    volatile int sink;
    static volatile char own[4];
    static int peek(const char *p, int at) {
      return p[at]; // helper
    }
    static void poke(int at) {
      own[at] = 1; // own array
    }
    static void xfree(char *p) { free(p); }
    int main(void) {
      char in[300] = {0}, *a = calloc(4, 1), *b = calloc(4, 1), *c = calloc(4, 1);
      fread(in, 1, sizeof in - 1, stdin);
      const char *key = strstr(in, "KEY");
      if (!key) return 0;
      int n = key[4] - '0';
      switch (key[3]) {
      case 'a': sink = peek(a, n); break;
      case 'b': sink = peek(b, n); break;
      case 'p': poke(n); break;
      case 'q': poke(n); break;
      case 'x': xfree(c); n = 0; goto use;
      case 'y': xfree(c); n = 0; goto use;
      case 'z': use:
        sink = c[n]; // use
        break;
      case 'w':
        ((volatile char *)a)[n & 4] = b[n & 1 ? 4 : 0]; // both
      }
      sink = 1; // end
    }
"""
RESOURCES = r"""
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    void *volatile kept;
    volatile int sink;
    int main(void) {
      unsigned char in[64] = {0};
      fread(in, 1, sizeof in, stdin);
      sink = 0; // before
      if (in[0] == 'm')
        kept = malloc((size_t)in[1] << 28); // huge
      if (in[0] == 'o')
        kept = malloc((size_t)in[1] << 29);
      while (in[0] == 'g')
        kept = memset(malloc(1 << 20), 1, 1 << 20); // growing
      while (in[0] == 'h') {
        sink = 1; // spinning
        for (int turn = 0; turn < 999; turn++)
          sink = 2;
      }
    }
"""


def imported(work, seeds, *arguments, out="leofuzz-out"):
    for number, seed in enumerate(["-", *seeds]):
        work.write(f"seeds/{number:02}", seed)
    budget = ("-E", 4 * len(seeds) + 40, "--no-compare", "--no-tokens", "--no-concolic")
    work.leofuzz("fuzz", "-o", out, "-i", "seeds", "-s", 1, *budget, *arguments)
    return work.status(out)


@pytest.fixture(scope="module")
def inputs_at(module_work):
    work = module_work
    work.build("bugs.c", BUGS, "// end")
    keys = ["a4", "a5", "b4", "p4", "q4", "x0", "y0", "z4", "w4", "w1"]
    status = imported(work, [f"{'.' * 90}KEY{key}{'.' * 90}" for key in keys])

    def at(marker):
        place = f"{work.path}/{work.line('bugs.c', marker)}"
        paths = (f["input"] for f in status["findings"] if f["location"] == place)
        return [work.path / "leofuzz-out" / path for path in paths]

    return at


@pytest.mark.parametrize(
    ("marker", "commands"),
    [("// helper", "ab"), ("// own array", "p"), ("// use", "xyz"), ("// both", "ww")],
)
def test_each_bug_at_a_line_is_one_finding(inputs_at, marker, commands):
    assert "".join(sorted(path.read_text()[3] for path in inputs_at(marker))) == commands


def test_the_engine_tells_frees_apart_by_itself(work):
    """Each input's edges have all been seen, so only its signature gets it examined."""
    code = """
        #include <stdio.h>
        #include <stdlib.h>
        int main(void) {
          char *volatile block = malloc(4);
          for (int letter; (letter = getchar()) != EOF;) {
            if (letter == 'a')
              free(block); // a
            if (letter == 'b')
              free(block); // b
          }
          return 0; // end
        }
    """
    work.build("f.c", code, "// a", "// b", "// end")
    assert len(imported(work, ["a", "b", "aa", "ab", "ba", "bb"])["findings"]) == 4


def test_a_new_finding_takes_two_fresh_runs(module_work, inputs_at, tmp_path, monkeypatch):
    build, runs, run = module_work.path / "leofuzz-build", [], FreshRunner.run
    with loaded(build, out=tmp_path / "out") as campaign:
        monkeypatch.setattr(FreshRunner, "run", lambda *given: runs.append(given) or run(*given))
        campaign.handler.import_input(b"KEYp4", ImportKind.SEED)
        [finding] = campaign.handler.triage_queue.triage.findings
    assert (finding.confirmed, len(runs)) == (True, 2)


def test_an_input_is_minimised_and_its_original_kept(inputs_at):
    [path] = inputs_at("// own array")
    assert path.read_text() == "KEYp4"
    assert path.with_name("original").read_text() == f"{'.' * 90}KEYp4{'.' * 90}"


@given(st.binary(max_size=200), st.binary(min_size=1, max_size=4), st.binary(max_size=200))
def test_shrinking_ends_at_what_is_needed(before, needed, after):
    series = list(shorter_inputs(b"." + before + needed + after, lambda data: needed in data))
    assert series[-1] == needed


@pytest.fixture(scope="module")
def greedy(tmp_path_factory, module_work):
    work = type(module_work)(tmp_path_factory.mktemp("greedy"), module_work.toolchain)
    work.build("r.c", RESOURCES, "// huge", "// growing", "// spinning", "// before")
    work.seeds = ["m\x10 and more", "o\x10", "g", "h and more"]
    return work, imported(work, work.seeds, "-m", 32, "-t", 1000)


def test_exhaustion_and_hangs_are_findings_at_their_targets_alone(greedy):
    _, status = greedy
    assert [each["state"] for each in status["targets"]] == ["triggered"] * 3 + ["reached"]
    kinds = {finding["targets"][0]: finding["kind"] for finding in status["findings"]}
    expected = ["allocation-size-too-big", "rss-limit-exceeded", "hang"]
    assert [kinds[each["target"]] for each in status["targets"][:3]] == expected
    assert len(status["findings"]) == 3


@pytest.mark.parametrize(("index", "words"), [(0, "allocation-size-too-big"), (2, "ABRT")])
def test_their_scripts_show_them(greedy, index, words):
    work, status = greedy
    path = work.path / "leofuzz-out" / status["targets"][index]["input"]
    done = subprocess.run([path.with_name("reproduce.sh")], capture_output=True, text=True)
    assert (words in done.stderr, len(path.read_bytes()) <= 2) == (True, True)
    assert "\nset -- \n" in path.with_name("reproduce.sh").read_text(), "it needs no variable"


def test_a_resume_that_leaves_them_out_reopens_their_targets(greedy):
    work, _ = greedy
    shutil.copytree(work.path / "leofuzz-out", work.path / "reopened", symlinks=True)
    status = work.fuzz("--crashes-only", "--no-minimise", execs=1, out="reopened")
    assert [each["state"] for each in status["targets"]] == ["reached"] * 4
    assert len(status["findings"]) == 3


def test_they_can_be_left_out(greedy):
    work, _ = greedy
    assert not imported(work, work.seeds, "-m", 32, "-t", 300, "--crashes-only", out="o")[
        "findings"
    ]
