"""Reports that real tools wrote, as they are and as people paste them."""

import html
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jobs_support import REPORTS, golden, line_of

from leofuzz._errors import InputError
from leofuzz._targets import faults
from leofuzz._targets.crash_reports import parse_reports, read_reports
from leofuzz._targets.frames import Place, frame_in

USE = (faults.USE_AFTER_FREE, "use", ["show", "run", "main"], "READ")
DOUBLE = (faults.DOUBLE_FREE, "second free", ["expire", "run", "main"], "")
DIVISION = (faults.DIVISION, "division", ["share", "run", "main"], "")
LEAK = (faults.LEAKING, "leak", ["copy", "run", "main"], "")
PEEK = ("peek", ["peek", "in_body", "run", "main"], "READ")
OVERFLOW = faults.Fault("heap-buffer-overflow", ("heap-buffer-overflow",))
EXPECTED = {
    "asan-use": USE,
    "gcc-asan-use": USE,
    "valgrind-use": USE,
    "asan-double": DOUBLE,
    "valgrind-double": DOUBLE,
    "asan-division": DIVISION,
    "gdb-division": DIVISION,
    "valgrind-division": DIVISION,
    "gdb-no-backtrace": (faults.DIVISION, "division", ["share"], ""),
    "ubsan-no-stack": (faults.DIVISION, "division", [""], ""),
    "asan-leak": LEAK,
    "valgrind-leak": LEAK,
    "asan-overflow": (OVERFLOW, *PEEK),
    "valgrind-overflow": (faults.BAD_ACCESS, *PEEK),
    "asan-null": (faults.NULL_USE, "null", ["run", "main"], "WRITE"),
    "valgrind-null": (faults.NULL_USE, "null", ["run", "main"], "WRITE"),
    "gdb-null": (faults.BAD_ACCESS, "null", ["run", "main"], ""),
    "asan-assertion": (faults.Fault("ABRT", ("ABRT",)), "assertion", ["run", "main"], ""),
    "gdb-assertion": (faults.ABORT, "assertion", ["run", "main"], ""),
    "ubsan-overflow": (faults.OVERFLOW, "overflow", ["run", "main"], ""),
}
NAMES = sorted(p.stem for p in REPORTS.iterdir() if p.stem not in ("cppcheck", "gcc-analyzer"))
PASTED = {
    "markdown": lambda text: f"## Crash\n\nSee #12 and line 3:4.\n\n```text\n{text}```\nThanks!\n",
    "quoted": lambda text: "".join(f"> {line}\n" for line in text.splitlines()),
    "stamped": lambda text: "".join(f"2026-01-02T03:04:05.6Z {x}\n" for x in text.splitlines()),
    "numbered": lambda text: "".join(f'Step #3 - "run": {x}\n' for x in text.splitlines()),
    "coloured": lambda text: "".join(f"\x1b[1m\x1b[31m{x}\x1b[0m\n" for x in text.splitlines()),
    "escaped html": lambda text: "<pre>" + html.escape(text).replace("\n", "<br>") + "</pre>",
    "double spaced": lambda text: text.replace("\n", "\n\n"),
    "hard spaces": lambda text: text.replace("  ", "\xa0 "),
    "twice": lambda text: text + text,
}


def own(stack, source="notes.c"):
    return [place for place in stack if place.path.endswith(source)]


@pytest.mark.parametrize("name", EXPECTED)
def test_a_golden_report(name):
    fault, marker, functions, access = EXPECTED[name]
    [report] = parse_reports(golden(name))
    frames = own(report.stack)
    assert (report.fault, report.access) == (fault, access)
    assert (frames[0].line, [f.function for f in frames]) == (line_of("notes.c", marker), functions)


@pytest.mark.parametrize("name", [name for name in EXPECTED if name.endswith(("use", "double"))])
def test_a_block_has_its_history(name):
    [report] = parse_reports(golden(name))
    freed = "second free" if name.endswith("use") else "first free"
    assert own(report.freed)[0].line == line_of("notes.c", freed)
    assert own(report.allocated)[0].line == line_of("notes.c", "allocation")


@pytest.mark.parametrize("name", ["asan-recursion", "gdb-recursion"])
def test_a_recursion_is_known_by_its_stack(name):
    [report] = parse_reports(golden(name))
    assert report.fault is faults.RECURSION


@pytest.mark.parametrize("name", ["asan-cxx", "gdb-cxx-narrow", "valgrind-cxx"])
def test_cxx_frames(name):
    [report] = parse_reports(golden(name))
    frames = own(report.stack, "shapes.cpp")
    assert [frame.line for frame in frames] == [13, 21, 20, 33]
    assert frames[0].function.startswith("geometry::Row<int>::operator[]")


@pytest.mark.parametrize("style", PASTED)
def test_pasting_changes_nothing(style):
    for name in NAMES:
        assert parse_reports(PASTED[style](golden(name))) == parse_reports(golden(name)), name


def test_a_report_inside_a_json_log():
    text = golden("asan-use")
    assert parse_reports(json.dumps({"log": text}))[0].stack == parse_reports(text)[0].stack


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_saving_on_windows_changes_nothing(tmp_path, encoding):
    (tmp_path / "r").write_bytes(golden("asan-use").replace("\n", "\r\n").encode(encoding))
    assert read_reports(tmp_path / "r") == parse_reports(golden("asan-use"))


@given(st.permutations(["asan-use", "gdb-null", "valgrind-double", "asan-leak", "ubsan-overflow"]))
def test_several_reports_stay_apart(names):
    assert parse_reports("".join(map(golden, names))) == [
        parse_reports(golden(n))[0] for n in names
    ]


def test_only_the_crashed_thread_counts():
    text = """Thread 2 "p" received signal SIGSEGV, Segmentation fault.
        Thread 3 (Thread 0x7f (LWP 3) "p"):\n#0  idle () at a.c:3
        Thread 2 (Thread 0x7e (LWP 2) "p"):\n#0  work (n=1) at a.c:2
        Thread 1 (Thread 0x7d (LWP 1) "p"):\n#0  main () at a.c:1"""
    assert [report.stack for report in parse_reports(text)] == [(Place("work", "a.c", 2),)]


def test_a_gdb_session_makes_one_report():
    bt = "#0  work (n=1) at a.c:2\n#1  0x1 in start () at a.c:9\n"
    text = f"""Thread 2 "p" received signal SIGSEGV, Segmentation fault.
        (gdb) up\n#1  0x1 in start () at a.c:9\n(gdb) bt\n{bt}(gdb) thread apply all bt
        Thread 2 (Thread 0x7e (LWP 2) "p"):\n{bt}
        Thread 1 (Thread 0x7d (LWP 1) "p"):\n#0  main () at a.c:1"""
    [report] = parse_reports(text)
    assert (report.fault, len(report.stack)) == (faults.BAD_ACCESS, 2)


def test_a_crash_deep_in_a_recursion_is_no_stack_overflow():
    frames = ["leaf () at a.c:1", *["0x1 in walk () at a.c:5"] * 30, "0x2 in main () at a.c:9"]
    text = "".join(f"#{number}  {frame}\n" for number, frame in enumerate(frames))
    assert parse_reports(f"Program received signal SIGSEGV\n{text}")[0].fault is faults.BAD_ACCESS


def test_what_valgrind_says_after_a_fault_is_a_sequel():
    text = re.sub(r"==\d+==", "==7==", golden("valgrind-overflow") + golden("valgrind-null"))
    assert [report.is_sequel for report in parse_reports(text)] == [False, True]


FUNCTIONS = ["f", "ns::Box<int, char*>::get(int const&) const", "operator/(A, B)", "operator new"]
FUNCTIONS += ["run(std::function<void ()>)"]
FOLDERS = ["/src/", "/home/my files (old)/", "../", "C:\\Users\\a b\\", "lib/", ""]


@given(st.sampled_from(FUNCTIONS), st.sampled_from(FOLDERS), st.integers(1, 10**6))
def test_any_frame_is_read_back(function, folder, line):
    path = f"{folder}x-1.cpp"
    for text in (
        f"    #3 0x55aa in {function} {path}:{line}:7",
        f"    #3 {function} {path}:{line} (prog+0x12) (BuildId: 1f)",
    ):
        assert frame_in(text).place == Place(function, path, line), text
    place = frame_in(f'#3  0x55aa in {function} (s=0x1 ") at b.c:1", n=2) at {path}:{line}').place
    assert (function.startswith(place.function), place.path, place.line) == (True, path, line)


LINES = sorted({line for name in NAMES for line in golden(name).splitlines()[:40]})


@given(st.lists(st.sampled_from(LINES) | st.text(max_size=30)), st.sampled_from(["\n", " ", ""]))
def test_garbled_text_gives_only_reports_with_frames(lines, glue):
    assert all(report.stack for report in parse_reports(glue.join(lines)))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"It crashed, see #1 and #2.\nSegmentation fault\n", "holds no stack frame"),
        (b"\x7fELF" + bytes(range(256)), "holds no stack frame"),
        (b"x" * (17 << 20), "limit of 16 MiB"),
        (b"".join(b"#0 0x1 in f a.c:%d\n#1 0x2 in g a.c:1\n" % n for n in range(2, 1004)), "limit"),
    ],
    ids=["empty", "prose", "binary", "large", "many"],
)
def test_bad_input_has_its_cause(tmp_path, content, cause):
    (tmp_path / "r").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_reports(tmp_path / "r")
