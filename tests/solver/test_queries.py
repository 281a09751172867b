"""Which queries are asked, and what becomes of a trace when the run goes wrong."""

import signal
from dataclasses import replace

import pytest
from solver_support import PATIENT, SOLVED, Session, build

from qsym_bridge.records import Purpose

CASES = {
    "order": """
        if (in[0] * 3 == 30) ++seen;
        if (in[1] * 3 == 30) ++seen;
        if (in[2] * 3 == 30)
          return 42; // guarded
    """,
    "plain": """
        if (*(unsigned *)in == 0xfeedc0de)
          return 42; // copied
        if (in[4] + in[5] == 300) return 1;
    """,
    "slice": """
        if (in[0] + in[1] != 130) return 0;
        if (in[8] * 2 != 130) return 0;
        if (in[0] * 2 == 200) return 42;
    """,
    "optimistic": "if (in[0] * 2 > 140) ++seen; if (in[0] * 2 == 200) return 42;",
    "pinned": "if (in[0] % 31 == 3 && large[in[0]] == 0 && in[0] * 2 > 460) return 42;",
    "hot": "for (int i = 0; i < 4096; ++i) if (in[i] * in[i] == 2 + 5 * (i & 0x1000)) ++seen;",
    "long": """
        unsigned hash = 0;
        for (int i = 0; i < 100000; ++i) hash = hash * 31 + in[i % 64];
        seen = hash;
        if (in[70] * 3 == 30) return 42;
    """,
    "stale": 'sprintf(in, "%d", 7); if (in[0] * 3 == 30) return 42;',
    "float": "if (in[0] * 1.5 == 15) return 1; if (in[1] * 3 == 30) return 42;",
    "foreign": "if (ffs(in[0]) == 3) return 1; if (in[1] * 3 == 30) return 42;",
    "crash": "if (in[0] * 3 == 30) return 42; *(volatile int *)0 = 0;",
    "hang": "if (in[0] * 3 == 30) return 42; for (;;) pause();",
    "greedy": "while (seen < 9 && (malloc(300 << 20) || malloc(200 << 20))) ++seen; return seen;",
    "litter": 'if (mkdir("locked", 0700)) return 1; creat("locked/x", 0); chmod("locked", 0);',
}
HEADERS = ("fcntl", "stdio", "stdlib", "strings", "sys/stat", "unistd")
PROGRAM = (
    "".join(f"#include <{name}.h>\n" for name in HEADERS)
    + "static _Alignas(4) unsigned char in[4096], large[4096];\nstatic int seen;\n"
    + "int main(int argc, char **argv) {\n read(0, in, 4096);\n switch (atoi(argv[1])) {\n"
    + "".join(f"case {n}: {{ {code} }} break;\n" for n, code in enumerate(CASES.values()))
    + "}}\n"
)
SEED = b"A" * 4096


@pytest.fixture(scope="module")
def subject(module_work):
    return build(module_work, "queries.c", PROGRAM, flags=["-fno-builtin"])


def session_on(subject, name, limits=PATIENT):
    return Session(subject.called(list(CASES).index(name), stdin=True), limits)


def changes(answer):
    return {at: byte for at, byte in enumerate(answer.data) if byte != SEED[at]}


def solving(session, answers):
    [answer] = [each for each in answers if session.subject.run(each.data).status == SOLVED]
    return answer


def test_the_guard_comes_first_and_the_budget_is_kept(subject):
    guards = subject.aims("// guarded")["// guarded"]["guards"][-1:]
    session = session_on(subject, "order")
    [answer] = session.ask(SEED, guards=guards, queries=1)
    assert (answer.purpose, answer.block, changes(answer)) == (Purpose.GUARD, *guards, {2: 10})
    assert session.counters.queries == 1


def test_a_covered_side_is_not_asked_for(subject):
    session = session_on(subject, "order")
    assert session.ask(b"\n" + SEED[1:], queries=0) == []
    assert [changes(answer) for answer in session.ask(SEED)] == [{1: 10}, {2: 10}]
    assert session.ask(SEED) == []
    assert session.counters.queries == 2


def test_other_inputs_count_as_covered_and_undirected_queries_have_their_own_limit(subject):
    session = session_on(subject, "order")
    answers = session.ask(SEED, others=(b"\n" + SEED[1:],), undirected_queries=1)
    assert [changes(answer) for answer in answers] == [{1: 10}]
    assert session.counters.outlasted == 0


def test_directed_goals_that_outlast_the_budget_are_told(subject):
    session = session_on(subject, "order")
    session.ask(SEED, queries=0, **subject.aims("// guarded")["// guarded"])
    assert session.counters.outlasted == 1


def test_an_earlier_verdict_serves_another_seed(subject):
    session, aim = session_on(subject, "order"), subject.aims("// guarded")["// guarded"]
    session.ask(SEED, **aim)
    before = session.counters.queries
    assert solving(session, session.ask(SEED + b"more", **aim)).data.endswith(b"more")
    assert session.counters.queries == before


def test_plain_comparisons_are_left_to_comparison_feedback(subject):
    def statuses(**settings):
        session = session_on(subject, "plain")
        return [session.subject.run(each.data).status for each in session.ask(SEED, **settings)]

    assert statuses(skip_plain=True) == [1]
    assert statuses(skip_plain=False) == [SOLVED, 1]
    assert statuses(skip_plain=True, **subject.aims("// copied")["// copied"]) == [SOLVED, 1]


def test_a_slice_takes_in_the_bytes_that_are_tied_to_the_goal(subject):
    session = session_on(subject, "slice")
    answer = solving(session, session.ask(SEED))
    assert (changes(answer), answer.is_optimistic, answer.flips) == ({0: 100, 1: 30}, False, True)


@pytest.mark.parametrize(("name", "byte"), [("optimistic", 100), ("pinned", 3 + 8 * 31)])
def test_a_goal_that_the_path_forbids_is_tried_with_less_of_it(subject, name, byte):
    session = session_on(subject, name)
    answer = solving(session, session.ask(SEED))
    assert (changes(answer), answer.is_optimistic, answer.flips) == ({0: byte}, True, True)


def test_a_hot_branch_backs_off_within_a_run_and_across_seeds(subject):
    session = session_on(subject, "hot")
    assert len(list(session.subject.run(SEED).trace.events("OPTION"))) == 8 + 9  # 1-8, 16-4096
    tried = []
    for number in range(1, 10):
        before = session.counters
        session.ask(SEED + bytes(number))
        after = session.counters
        if after.queries + after.recalled > before.queries + before.recalled:
            tried.append(number)
    assert tried == [1, 2, 4, 8]


def test_a_hot_loop_does_not_hide_what_follows(subject):
    session = session_on(subject, "long", replace(PATIENT, trace_records=20_000))
    assert session.solve(SEED)
    assert session.counters.unmodelled > 0 == session.counters.cut_traces


def test_a_run_that_stays_in_a_hot_loop_is_ended(subject):
    limits = replace(PATIENT, trace_records=20_000, trace_unmodelled=500)
    run = session_on(subject, "long").subject.run(SEED, limits)
    assert (run.is_cut, run.unmodelled, list(run.trace.events("OPTION"))) == (True, 500, [])


def test_a_full_trace_ends_the_run_and_is_used(subject):
    session = session_on(subject, "order", replace(PATIENT, trace_records=12))
    assert [changes(answer) for answer in session.ask(SEED)] == [{0: 10}]
    assert session.counters.cut_traces == session.counters.traces


def test_what_a_library_overwrote_is_concrete(subject):
    session = session_on(subject, "stale")
    assert session.ask(SEED) == []
    counters = session.counters
    assert (counters.stale, counters.queries, counters.blind_traces) == (1, 0, 1)


@pytest.mark.parametrize("name", ["float", "foreign"])
def test_what_is_not_modelled_is_counted_and_the_run_goes_on(subject, name):
    session = session_on(subject, name)
    assert session.subject.run(SEED).unmodelled == 1
    assert [changes(answer) for answer in session.ask(SEED)] == [{1: 10}]


@pytest.mark.parametrize(("name", "status"), [("crash", -signal.SIGSEGV), ("hang", None)])
def test_a_trace_outlasts_its_run(subject, name, status):
    called = session_on(subject, name).subject
    if name == "hang":
        called = replace(called, program=replace(called.program, time_limit_ms=1000))
    run = called.run(SEED)
    assert (run.status, len(list(run.trace.events("OPTION")))) == (status, 1)


def test_the_run_has_a_memory_limit(subject):
    """One block may have 256 MB, and all of them 1 GB."""
    assert session_on(subject, "greedy").subject.run(SEED).status == 5


def test_each_run_starts_in_an_empty_folder(subject):
    called = session_on(subject, "litter").subject
    assert [called.run(SEED).status for _ in range(2)] == [0, 0]
