"""What the engine finds within a budget of executions, and how it keeps the program in check."""

import re
from pathlib import Path

import pytest

PUZZLES = (Path(__file__).parents[1] / "programs" / "puzzles.c").read_text()
HEADERS = "".join(
    f"#include <{name}.h>\n"
    for name in ("pthread", "signal", "stdio", "stdlib", "string", "sys/wait", "time", "unistd")
)


def program(body, before=""):
    return f"""{HEADERS}{before}
int main(void) {{
  unsigned char in[64] = {{0}};
  size_t size = fread(in, 1, sizeof in, stdin);
  {body}
  return 0;
}}
"""


def states(status):
    return [target["state"] for target in status["targets"]]


def queue(work):
    return [path.read_bytes() for path in sorted(work.path.glob("leofuzz-out/default/queue/*"))]


@pytest.fixture(scope="module")
def puzzles(module_work):
    module_work.write("seeds/a", b"x" * 150 + b"1234" + b"x" * 46)
    module_work.build("puzzles.c", PUZZLES, *re.findall(r"puzzle: .*", PUZZLES))
    return module_work


@pytest.mark.parametrize("executor", ["in-process", "fork"])
def test_comparison_feedback_solves_the_puzzles(puzzles, executor):
    status = puzzles.fuzz("-i", "seeds", "--executor", executor, execs=10_000, out=executor)
    assert states(status) == ["triggered"] * 9
    assert status["executor"] == executor


def test_the_puzzles_stand_without_it(puzzles):
    status = puzzles.fuzz("-i", "seeds", "--no-compare", execs=10_000, out="without")
    assert states(status) == ["pending"] * 9


def test_the_guard_of_a_sequence_is_tried_before_other_comparisons(work):
    """There are more replacements than one seed's turn has runs."""
    cases = {n: "".join(f"case {n << 20 | k + 999}: " for k in range(200)) for n in range(1, 40)}
    decoys = "".join(f"switch (word(in, {n})) {{ {cases[n]} noise++; }}\n" for n in cases)
    helpers = (
        "static volatile int noise;\n"
        "static unsigned word(unsigned char *in, int at) { return *(unsigned *)(in + at); }\n"
        f"static void decoys(unsigned char *in) {{ {decoys} }}\n"
    )
    body = "if (size < 64) return 0;\nif (word(in, 60) == 0x12345678)\nabort(); // bug\ndecoys(in);"
    work.build("p.c", program(body, helpers), "// bug")
    work.write("seeds/a", bytes(range(128, 192)))
    execs = {
        strategy: work.fuzz("-i", "seeds", "--strategy", strategy, execs=900, out=strategy)
        for strategy in ("leofuzz", "afl")
    }
    [crash] = work.path.glob("leofuzz/default/crashes/*")
    assert int(re.search(r"execs:(\d+)", crash.name)[1]) < 200
    assert states(execs["afl"]) == ["pending"]


def test_an_operand_past_the_end_of_the_input_is_found(work):
    work.build("p.c", program("if (*(int *)(in + 40) == 0x12345678)\nabort(); // bug"), "// bug")
    work.write("seeds/a", b"a")
    assert states(work.fuzz("-i", "seeds", execs=200)) == ["triggered"]


def test_a_divisor_counts_as_compared_with_zero(work):
    work.build("p.c", program("return size == 64 && 9 / *(int *)(in + 21); // bug"), "// bug")
    work.write("seeds/a", bytes(range(1, 65)))
    assert states(work.fuzz("-i", "seeds", execs=150)) == ["triggered"]


def test_a_call_through_a_null_pointer_triggers_the_calling_line(work):
    helpers = "static void fine(void) {}\nstatic void call(void (*f)(void)) {\nf(); // bug\n}"
    work.build("p.c", program("call(in[0] == 'N' ? NULL : fine);", helpers), "// bug")
    assert states(work.fuzz(execs=500)) == ["triggered"]


def test_the_programs_constants_are_a_dictionary(work):
    body = 'if (size == 8 && *(int *)in == 0x5ec2e75a && !strncmp((char *)in + 4, "WORD", 4))\n'
    work.build("p.c", program(body + "abort(); // bug"), "// bug")
    work.write("seeds/a", b"12345678")
    assert states(work.fuzz("-i", "seeds", "--no-compare", execs=50_000)) == ["triggered"]


def test_keywords_in_a_table_are_tokens_too(work):
    table = """static const char *words[] = {"alpha", "omicron"};
static unsigned hash(const char *s) { return *s ? hash(s + 1) * 31 + *s : 0; }"""
    body = "in[7] = 0;\nif (hash((char *)in) == hash(words[1]))\nabort(); // bug"
    work.build("p.c", program(body, table), "// bug")
    assert states(work.fuzz(execs=50_000)) == ["triggered"]


def test_coverage_leads_through_a_chain_of_bytes(work):
    chain = " && ".join(f"in[{n}] == {65 + n}" for n in range(6))
    work.build("p.c", program(f"if ({chain})\nabort(); // bug"), "// bug")
    work.write("seeds/a", b"xxxxxxxx")
    assert states(work.fuzz("-i", "seeds", "--no-compare", execs=400_000)) == ["triggered"]


def test_a_seed_is_trimmed_to_what_its_path_needs(work):
    work.build("p.c", program("if (in[0] == 'A' && in[9] == 'B')\nputs(\"\"); // line"), "// line")
    work.write("seeds/a", b"A12345678B" + b"." * 4000)
    work.fuzz("-i", "seeds", execs=100)
    assert queue(work)[0].startswith(b"A12345678B")
    assert len(queue(work)[0]) <= 16


def test_edges_that_vary_by_chance_neither_flood_the_queue_nor_cause_a_fallback(work):
    body = """struct timespec now; clock_gettime(CLOCK_MONOTONIC, &now); srand(now.tv_nsec);
  for (int turn = rand() % 200; turn > 0; turn--) if (rand() % 2) puts(""); // line"""
    work.build("p.c", program(body), "// line")
    status = work.fuzz(execs=20_000)
    assert status["edges_unstable"] > 0
    assert len(queue(work)) <= 8
    assert status["executor"] == "in-process"


def test_endless_loops_are_cut_short_but_a_bug_behind_a_long_one_is_found(work):
    body = """volatile long turn = 0;
  while (in[0] == 'L') turn++;
  if (in[0] == 'S') { while (turn < 3000000) turn++;
    abort(); // bug
  }"""
    work.build("p.c", program(body), "// bug")
    work.leofuzz("fuzz", "-E", 30_000, "-s", 1, "--no-concolic", "-t", 300, "--until", "never")
    status = work.status()
    assert states(status) == ["triggered"]
    assert status["runs"]["cut_short"] > 10 * status["runs"]["hung"] > 0
    assert [path.read_bytes()[:1] for path in work.path.glob("*/default/hangs/*")] == [b"L"]


def test_a_run_that_blocks_is_ended(work):
    work.build("p.c", program("if (in[0] == 'P')\npause(); // line"), "// line")
    work.write("seeds/a", b"P")
    work.write("seeds/b", b"fine")
    done = work.leofuzz("fuzz", "-i", "seeds", "-E", 20, "-s", 1, "-t", 200)
    assert "time limit" in done.stderr
    assert states(work.status()) == ["triggered"]
    assert [finding["kind"] for finding in work.status()["findings"]] == ["hang"]
    assert work.status()["execs"] == 20


def test_memory_is_limited_for_one_block_and_for_the_run(work):
    body = """static void *volatile block;
  while (in[0] == 'M') block = malloc(8 << 20);
  if (in[0] == 'N' && !(block = malloc(17 << 20)))
    abort(); // bug"""
    work.build("p.c", program(body), "// bug")
    for name in "MNx":
        work.write(f"seeds/{name}", name.encode())
    status = work.fuzz("-i", "seeds", "-m", 16, execs=20)
    assert states(status) == ["triggered"]
    assert status["runs"]["out_of_memory"] > 0
    assert states(work.fuzz("-i", "seeds", "-m", 18, execs=20, out="more")) == ["pending"]


def test_freed_memory_does_not_count_against_the_limit(work):
    body = """static void *volatile block;
  for (int turn = 0; in[0] == 'A' && turn < 600; turn++) free(block = aligned_alloc(64, 1 << 20));
  if (in[0] == 'A')
    abort(); // bug"""
    work.build("p.c", program(body), "// bug")
    for name in "Ax":
        work.write(f"seeds/{name}", name.encode())
    assert states(work.fuzz("-i", "seeds", "-m", 8, execs=5)) == ["triggered"]


@pytest.mark.parametrize(
    "statement",
    ['strcpy(block, "too long");', "{ char frame[size << 30]; *(block = frame) = 1; }"],
)
def test_twin_bugs_that_are_no_targets_are_both_found(work, statement):
    body = f"""char *volatile block = malloc(2); // line
  if (in[0] == 'A') {statement}
  else if (in[0] == 'B') {statement}"""
    work.build("p.c", program(body), "// line")
    for name in "ABx":
        work.write(f"seeds/{name}", name.encode())
    findings = work.fuzz("-i", "seeds", execs=20)["findings"]
    assert len({finding["location"] for finding in findings if finding["confirmed"]}) == 2


def test_a_crash_in_a_child_process_is_a_finding(work):
    body = "if (!fork()) {\nif (in[0] == 'B')\nabort(); // bug\n_exit(0); }\nwait(0);"
    work.build("p.c", program(body), "// bug")
    assert states(work.fuzz(execs=500)) == ["triggered"]


def test_the_user_can_excuse_a_mismatched_free(work):
    body = "char *volatile block = new char[9];\nfree(block); // line"
    work.build("p.cpp", program(body), "// line")
    assert "alloc-dealloc-mismatch" in work.leofuzz("fuzz", "-E", 50, status=2).stderr
    work.leofuzz("fuzz", "-E", 50, env={"ASAN_OPTIONS": "alloc_dealloc_mismatch=false"})
    assert work.status()["runs"]["crashed"] == 0


BUG = "\nif (*(int *)in == 0x12345678)\nabort(); // bug"


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("pthread_t t; pthread_create(&t, 0, work, 0); pthread_join(t, 0);", "threads"),
        ("if (!fork()) exit(0); wait(0);", "other processes"),
        ("if (*(int *)in != 0x12345678) pthread_exit(0);", "cannot be undone"),
    ],
)
def test_what_cannot_be_undone_leads_to_the_fork_server(work, body, reason):
    work.build("p.c", program(body + BUG, "void *work(void *x) { return malloc(9); }"), "// bug")
    done = work.leofuzz("fuzz", "-E", 5000, "-s", 1, "--no-concolic", "-t", 5000)
    status = work.status()
    assert reason in done.stderr
    assert (status["executor"], states(status)) == ("fork", ["triggered"])
    assert all(finding["confirmed"] for finding in status["findings"])


LIBRARY = """
#include <sys/mman.h>
static int calls, *page;
__attribute__((constructor)) static void map(void) {
  page = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}
int in_data(void) { return calls++; }
int in_mapping(void) { return (*page)++; }
"""


@pytest.mark.parametrize(
    ("condition", "effect", "execs", "executor", "reason"),
    [
        ("in_data()", "abort()", 3000, "in-process", None),
        ("in_mapping()", 'puts("")', 100, "fork", "other paths"),
        ("in_mapping() > 1500", 'puts("")', 4600, "fork", "other paths"),
        ("in_mapping() > 100 && size != 64", "abort()", 1000, "fork", "crashed where"),
    ],
)
def test_state_in_a_library_is_undone_or_noticed(work, condition, effect, execs, executor, reason):
    work.write("library.c", LIBRARY)
    work.tool("clang", "-shared", "-fPIC", "library.c", "-o", "libstate.so")
    code = program(f"if ({condition})\n{effect}; // line", "int in_data(), in_mapping();")
    work.build("p.c", code, "// line", arguments=("--", "-L.", "-lstate"))
    work.write("seeds/a", b"a" * 64)
    status = work.fuzz("-i", "seeds", execs=execs)
    assert status["executor"] == executor
    assert reason in status["executor_reason"] if reason else status["executor_reason"] is None
    assert not any(finding["confirmed"] for finding in status["findings"])


@pytest.mark.parametrize(
    "mischief",
    [
        "for (int file = 0; file < 1024; file++) close(file);",
        'execl("/bin/true", "true", NULL);',
        "raise(SIGTERM);",
        "raise(SIGSTOP);",
    ],
)
def test_a_run_that_wrecks_its_process_costs_only_that_process(work, mischief):
    work.build("p.c", program(f"if (in[0] == 'W') {{ {mischief} }}{BUG}"), "// bug")
    work.write("seeds/a", b"W")
    work.write("seeds/b", b"fine")
    work.leofuzz("fuzz", "-i", "seeds", "-E", 3000, "-s", 1, "--no-concolic", "-t", 200)
    status = work.status()
    assert states(status) == ["triggered"]
    assert len(status["findings"]) == 1


def test_asking_about_the_process_is_no_change_to_it(work):
    code = """
        #include <signal.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include <unistd.h>
        int main(int argc, char **argv) {
          sbrk(atoi(argv[1]));
          sigaltstack(NULL, &(stack_t){0});
          return getchar(); // target
        }
    """
    work.build("ask.c", code, "// target")
    assert work.fuzz("--", "0", execs=100, out="asks")["executor"] == "in-process"
    assert work.fuzz("--", "4096", execs=100, out="changes")["executor"] == "fork"
