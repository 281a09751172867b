"""Which of a program's look-alike bugs a report counts as. Each test names all that match."""

import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jobs_support import REPORTS, compiled, golden, line_of, options

from leofuzz import api
from leofuzz._jobs.repro.memory import with_memory_for
from leofuzz._jobs.repro.targets import targets_of
from leofuzz._listener import Silence
from leofuzz._static.plan import Target, read_plan
from leofuzz._static.resolve import Resolver
from leofuzz._targets.crash_reports import parse_reports
from leofuzz._triage.attribution import Attributor
from leofuzz._triage.findings import read_findings
from tests.static.static_support import program_of

BUGS = {
    **{"name": "n\b", "date": "d\b", "write": "w\b", "count": "c\b"},
    **{"head": "h\b", "tail": "t\b", "pair": "p\b", "put": "u\b"},
    **{"smash": "l\x11", "fortified": "m\x11", "local read": "r\x10", "other smash": "T\x11"},
    **{"scribble": "sI", "heap read": "oH", "other branch": "eI", "fill": "bx"},
    **{"first assertion": "a\b", "second assertion": "A\b", "far": "fx"},
}
ASAN = "==1==ERROR: AddressSanitizer: heap-buffer-overflow on address 0x1\n"


def line(marker):
    return line_of("records.c", marker)


def report(top, access="READ of size 1", function="total", shifts=(0, 0)):
    """As gcc's sanitizer writes it, with no columns."""
    lines = (line(f"call of {function}") + shifts[0], line("call of run") + shifts[1])
    frames = zip((function, "run", "main"), (top, *lines), strict=True)
    stack = "".join(f"#{n} 0x1 in {name} records.c:{at}\n" for n, (name, at) in enumerate(frames))
    return f"{ASAN}{access} at 0x1 thread T0\n{stack}"


def shifted(text, shift, after=0):
    def moved(match):
        return f"records.c:{max(1, int(match[1]) + shift * (int(match[1]) > after))}"

    return re.sub(r"records\.c:(\d+)", moved, text)


def without_columns(text):
    return re.sub(r"(:\d+):\d+", r"\1", text)


def without_frame(text, function):
    return re.sub(rf".* in {function} .*\n", "", text)


@pytest.fixture(scope="module")
def result(module_work):
    """One job, whose seeds show every bug."""
    for number, data in enumerate(("..", "C.", "G.", *BUGS.values())):
        module_work.write(f"seeds/{number}", data.encode())
    texts = (
        golden("records-head").replace("READ", "WRITE"),
        report(line("safe")),
        report(line("end of total")),
    )
    paths = [module_work.write(f"report{n}", text.encode()) for n, text in enumerate(texts)]
    paths += [REPORTS / f"records-{name}.txt" for name in ("far", "giant", "circle")]
    seeds = module_work.path / "seeds"
    settings = options(module_work, 100, seeds=seeds, arguments=("@@",), minimise=False)
    return api.repro(compiled(module_work, "records.c"), paths, settings)


@pytest.fixture(scope="module")
def resolver(module_work, result):
    return Resolver(program_of(module_work, "prog.bc"))


@pytest.fixture(scope="module")
def matching(result, resolver):
    plan, names = read_plan(result.out / "build"), {v.encode(): k for k, v in BUGS.items()}
    found = {names.get((result.out / f.input).read_bytes()): f for f in read_findings(result.out)}
    assert found.keys() >= BUGS.keys()

    def bugs(text):
        _, [target] = targets_of(parse_reports(text), resolver)
        attributor = Attributor(replace(plan, targets=(Target("", expected=target.expected),)))
        seen = ((name, found[name]) for name in BUGS)
        return {
            name for name, f in seen if attributor.attribute(f.kind, f.stack, f.context).matches
        }

    return bugs


@pytest.mark.parametrize("name", ["name", "date", "head", "gcc-pair", "gcc-put", "fortified"])
def test_a_report_matches_its_own_bug_only(matching, name):
    assert matching(golden(f"records-{name}")) == {name.removeprefix("gcc-")}


@pytest.mark.parametrize("name", ["name", "date", "head"])
@pytest.mark.parametrize("shift", [-9, -2, 2, 3, 30])
def test_a_shifted_file_is_no_licence_for_the_next_bug(matching, name, shift):
    text = shifted(golden(f"records-{name}"), shift)
    assert matching(text) == matching(without_columns(text)) == {name}


@given(st.lists(st.tuples(st.integers(-15, 15), st.integers(0, 150)), max_size=5), st.booleans())
def test_no_edits_make_a_report_that_of_another_function(matching, edits, has_columns):
    text = golden("records-head") if has_columns else without_columns(golden("records-head"))
    for shift, after in edits:
        text = shifted(text, shift, after)
    assert matching(text) <= {"head", "tail"}


def test_twin_lines_both_count_where_either_may_be_the_reported_one(matching):
    """The file may have moved by a line, or only the part of it that has the callers."""
    assert matching(shifted(golden("records-name"), 1)) == {"name", "date"}


def test_in_a_file_with_several_edits_the_column_decides(matching):
    def edited(text):
        return shifted(shifted(text, 11, after=line("call of run") - 1), 40)

    text = report(f"{line('write')}:15", "WRITE of size 1")
    assert matching(edited(text)) == {"write"}
    assert matching(edited(text.replace(":15", ":5"))) == set()


@pytest.mark.parametrize("shifts", [(0, 1), (0, -1), (-1, -1), (1, 1)])
def test_callers_that_are_off_leave_the_crashing_line_alone(matching, shifts):
    assert matching(report(line("write"), "WRITE of size 1", shifts=shifts)) == {"write"}
    assert matching(report(line("count"), "READ of size 4", shifts=shifts)) == {"count"}


def test_a_line_that_can_fault_is_taken_at_its_word(matching):
    assert matching(report(line("name"))) == {"name"}
    assert matching(report(line("write"))) == set()


@pytest.mark.parametrize("marker", ["branch", "brace"])
def test_a_fault_at_a_blocks_edge_is_in_that_block(matching, marker):
    assert matching(report(line(marker), "WRITE of size 1")) == {"write"}
    assert matching(report(line(marker))) == set()


def test_a_fault_on_a_line_with_no_access_is_its_neighbours(matching):
    assert matching(report(line("date") + 1)) == {"date"}


def test_at_the_closing_brace_the_access_and_the_block_decide(matching):
    end = line("end of total")
    assert matching(report(end, "WRITE of size 1")) == {"write"}
    assert matching(report(end, "READ of size 4")) == {"count"}
    text = re.sub(rf":{line('date')}:\d+", f":{end}", golden("records-date"))
    assert matching(text) == {"date"}
    merged = golden("records-gcc-pair").replace(f":{line('pair')}", f":{line('end of pair')}")
    assert ("of size 2" in merged, matching(merged)) == (True, {"pair"})


def test_a_split_function_has_not_drifted(matching, resolver):
    half = f"#1 0x1 in total.part.0 records.c:{line('names') - 1}\n#1 "
    text = report(line("name")).replace("total", "total.cold").replace("#1 ", half)
    [subject], _ = targets_of(parse_reports(text), resolver)
    assert (subject.remarks, matching(text)) == ((), {"name"})


def test_frames_that_the_optimiser_has_lost(matching):
    assert matching(without_frame(golden("records-head"), "run")) == {"head"}
    assert matching(without_frame(golden("records-head"), "fields")) == {"head", "tail"}
    inlined = without_frame(golden("records-name"), "run").replace("in total", "in run")
    assert matching(inlined) == {"name"}


@pytest.mark.parametrize(
    ("crash_type", "state", "bugs"),
    [
        ("Heap-buffer-overflow WRITE 1", "total run", {"write"}),
        ("Heap-buffer-overflow READ 4", "total run", {"count"}),
        ("Heap-buffer-overflow READ 1", "total run", {"name", "date"}),
        ("Heap-buffer-overflow READ 2", "pair fields run", {"pair"}),
        ("Heap-buffer-overflow READ 1", "fields run", set()),
        ("Stack-buffer-overflow READ 1", "total run", set()),
        ("Heap-buffer-overflow READ 1", "removed total run", set()),
        ("Stack-buffer-overflow READ 1", "label run", {"local read"}),
        ("Stack-buffer-overflow WRITE 4", "label run", {"fortified"}),
        ("ASSERT", "command!='A'||value<8 check run", {"second assertion"}),
    ],
)
def test_a_crash_state(matching, crash_type, state, bugs):
    assert matching(f"Crash type: {crash_type}\nCrash state:\n" + state.replace(" ", "\n")) == bugs


def test_an_advisory(matching):
    start = "lib_records has a heap-based buffer"
    assert matching(f"{start} over-read in total in records.c:{line('date')}.") == {"date"}
    assert matching(f"{start} overflow at records.c:{line('write')}.") == {"write"}
    assert matching(f"{start} over-read in the fields function.") == {"head", "tail", "pair"}
    assert matching("The label function has a stack-based buffer over-read.") == {"local read"}


def test_an_assertion_is_known_by_its_words(matching, resolver):
    text = f"a: records.c:{line('first assertion')}: check: Assertion `{{}}' failed."
    assert matching(text.format("command != 'a' || value < 8")) == {"first assertion"}
    assert matching(text.format("command != 'A' || value < 8")) == {"second assertion"}
    [subject], _ = targets_of(parse_reports(text.format("value > 0")), resolver)
    assert "no such assertion" in subject.excuse


def test_a_smashed_stack_is_a_write_past_that_functions_locals(matching):
    assert matching(golden("records-smashed")) == {"smash", "fortified"}
    inlined = re.sub(r"in label .*", "in run () at records.c:1", golden("records-smashed"))
    assert matching(inlined) == {"smash", "fortified", "other smash"}


def test_a_smashed_stack_with_no_canary_crashes_at_the_return(matching):
    top = (
        f"#0  0x1 in label () at records.c:{line('end of label')}\n#1  0x7575757575757575 in ?? ()"
    )
    assert matching(f"Program received signal SIGSEGV\n{top}") == {"smash", "fortified"}


def test_an_abort_in_free_is_a_write_past_a_related_block(matching):
    assert matching(golden("records-heap")) == {"scribble"}
    assert matching(golden("records-member")) == {"fill"}


def test_an_overflow_that_ends_as_reported_without_the_sanitizer(result, matching):
    assert matching(golden("records-far")) == set()
    verdict = result.verdicts[3]
    assert (verdict.outcome, verdict.input.read_bytes()) == ("same crash", BUGS["far"].encode())
    assert "without the sanitizer" in verdict.detail


def test_a_miss_shows_both_stacks_and_what_differs(result):
    other_access = result.verdicts[0]
    assert other_access.outcome == "same line by another way"
    assert "the frames agree, but the report has a write" in other_access.detail
    rows = [row.split() for row in other_access.exhibit.split("\n")]
    assert rows[3] == ["#1", *["fields", f"records.c:{line('head')}"] * 2]
    other_line = result.verdicts[1]
    assert other_line.outcome == "reached only"
    assert f"frame #0 differs: the report has total records.c:{line('safe')}" in other_line.detail
    assert [row[:4] for row in other_line.exhibit.split("\n")[2:4]] == ["> #0", "  #1"]


def test_a_report_that_fits_two_bugs_says_so(result):
    assert result.verdicts[2].outcome == "same crash"
    assert "says too little to tell it from heap-buffer-overflow" in result.verdicts[2].detail


def test_a_large_block_and_a_circle_of_leaks_are_reproduced(result):
    assert [verdict.outcome for verdict in result.verdicts[4:]] == ["same crash"] * 3


def test_the_memory_limit(work):
    def limit(block=0, refused=0, **given):
        [sample] = parse_reports(golden("records-name"))
        reports = [replace(sample, block_bytes=block), replace(sample, refused_bytes=refused)]
        return with_memory_for(reports, options(work, 1, **given), Silence()).memory_limit_mb

    assert (limit(8), limit(1 << 30), limit(1 << 30, memory_limit_mb=64)) == (1024, 1281, 64)
    assert (limit(refused=300 << 20), limit(refused=1 << 40)) == (299, 1024)
    assert limit(400 << 20, refused=300 << 20) == 1024
    assert 1024 <= limit(1 << 60) < 1 << 30


def test_a_function_with_lines_in_two_files(work):
    work.write(
        "parser.c",
        'int main(int n, char **v) {\n n--;\n#line 9 "rules.y"\n n = v[n][9];\n return n;\n}',
    )
    work.bitcode("parser.c")
    text = f"{ASAN}#0 0x1 in main rules.y:9\n"
    _, [target] = targets_of(parse_reports(text), Resolver(program_of(work, "prog.bc")))
    assert target.expected.stack[0].lines == (9,)
