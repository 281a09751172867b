"""Reports that real tools wrote, as they are and as people paste them."""

import html
import json
import re
from fnmatch import fnmatchcase

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jobs_support import REPORTS, golden, line_of

from leofuzz._errors import InputError
from leofuzz._static import names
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
    "asan-under-gdb": USE,
    "gcc-asan-under-gdb": USE,
    "asan-double": DOUBLE,
    "valgrind-double": DOUBLE,
    "asan-division": DIVISION,
    "gdb-division": DIVISION,
    "lldb-division": DIVISION,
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
    "asan-assertion": (faults.ASSERTION, "assertion", ["run", "main"], ""),
    "lldb-assertion": (faults.ASSERTION, "assertion", ["run", "main"], ""),
    "gdb-assertion": (faults.ASSERTION, "assertion", ["run", "main"], ""),
    "ubsan-overflow": (faults.OVERFLOW, "overflow", ["run", "main"], ""),
}
NAMES = sorted(p.stem for p in REPORTS.iterdir() if p.stem not in ("cppcheck", "gcc-analyzer"))
APPLE = """Process:               tally [812]
Crashed Thread:        1
Exception Type:        EXC_BAD_ACCESS (SIGSEGV)
Exception Codes:       KERN_INVALID_ADDRESS at 0x0000000000000008

Thread 0::  Dispatch queue: com.apple.main-thread
0   libsystem_kernel.dylib        \t       0x18a1b2c3c __ulock_wait + 8
1   tally                         \t       0x100003f50 main + 64 (tally.c:26)

Thread 1 Crashed:
0   libsystem_platform.dylib      \t       0x18a1f4a44 _platform_strlen + 4
1   tally                         \t       0x100003e1c Row<int>::at(int) + 4 (row.h:6) [inlined]
2   tally                         \t       0x100003e88 read_entry + 72 (tally.c:13)
3   ???                           \t       0x100003f00 0x100000000 + 16128

Thread 2:
0   libsystem_pthread.dylib       \t       0x18a1e9e20 start_wqthread + 0

Thread 1 crashed with ARM Thread State (64-bit):
"""
STATE = """Fuzz Target: tally_fuzzer

Crash Type: Heap-buffer-overflow READ 4
Crash Address: 0x602000000019
Crash State:
  pick_slot
  tally::Row<int, char>::at

Sanitizer: address (ASAN)
"""
TEXTS = {name: golden(name) for name in NAMES} | {"apple": APPLE, "state": STATE}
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


@pytest.mark.parametrize("name", ["asan-cxx", "gdb-cxx-narrow", "valgrind-cxx", "lldb-cxx"])
def test_cxx_frames(name):
    [report] = parse_reports(golden(name))
    frames = own(report.stack, "shapes.cpp")
    assert [frame.line for frame in frames] == [13, 21, 20, 33]
    assert frames[0].function.startswith("geometry::Row<int>::operator[]")


@pytest.mark.parametrize("style", PASTED)
def test_pasting_changes_nothing(style):
    for name, text in TEXTS.items():
        assert parse_reports(PASTED[style](text)) == parse_reports(text) != [], name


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


def test_a_macos_log_gives_the_crashed_thread():
    [report] = parse_reports(APPLE)
    own_frames = (Place("Row<int>::at(int)", "row.h", 6), Place("read_entry", "tally.c", 13))
    assert report.stack == (Place("_platform_strlen"), *own_frames, Place())
    assert report.fault is faults.NULL_USE


def test_an_ips_file_is_its_translation():
    frames = [
        {"symbol": "_platform_strlen", "imageIndex": 1},
        {"symbol": "Row<int>::at(int)", "sourceFile": "row.h", "sourceLine": 6, "inline": True},
        {"symbol": "read_entry", "sourceFile": "tally.c", "sourceLine": 13, "imageIndex": 0},
        {"imageOffset": 16128, "imageIndex": 0},
    ]
    log = {
        "exception": {"type": "EXC_BAD_ACCESS", "subtype": "KERN_INVALID_ADDRESS at 0x00000008"},
        "faultingThread": 1,
        "threads": [{"frames": [{"symbol": "main"}]}, {"triggered": True, "frames": frames}],
        "usedImages": [{"name": "tally"}, {"name": "libsystem_platform.dylib"}],
    }
    ips = '{"app_name":"tally","bug_type":"309"}\n' + json.dumps(log, indent=2)
    assert (
        parse_reports(ips) == parse_reports(f"{APPLE}\nFull Report\n{ips}") == parse_reports(APPLE)
    )


def test_lldbs_stop_and_its_backtrace_are_one_report_with_the_allocators_message():
    stop = """* thread #1, name = 'p', stop reason = signal SIGABRT
        frame #0: 0x7ffff7e5f60c libc.so.6`__pthread_kill_implementation at kill.c:44:76\n"""
    rest = """frame #1: 0x7ffff7e68f8a libc.so.6`malloc_printerr at malloc.c:5662:3
        frame #2: 0x5555555554d1 p`parse(item=0x555555562500) at p.c:9:9"""
    [report] = parse_reports(
        f"free(): double free detected in tcache 2\n{stop}(lldb) bt\n{stop}{rest}"
    )
    assert report.fault.name == parse_reports(f"free(): double free detected\n{stop}")[0].fault.name
    assert report.stack[-1] == Place("parse", "p.c", 9)


def test_lldbs_frames_of_an_optimised_program():
    text = """* thread #2, stop reason = EXC_BAD_ACCESS (code=1, address=0x600000004000)
      * frame #0: 0x0100003e1c a`outer [inlined] inner(text=" at b.c:1") at a.c:6:10 [opt]
        frame #1: 0x0100003e88 a`outer(entry=<unavailable>) + 8 at a.c:13 [opt]
        frame #2: 0x7ff80a2b1310 dyld`start + 2432
      thread #3, stop reason = signal SIGSEGV
        frame #0: 0x0100003f00 a`idle at a.c:30:1"""
    [report] = parse_reports(text)
    assert report.stack == (Place("inner", "a.c", 6), Place("outer", "a.c", 13), Place("start"))
    assert report.fault is faults.BAD_ACCESS


DETAILS = "OSS-Fuzz report: a link\n\n```\nCrash type: Heap-buffer-overflow READ 4\nCrash state:\n"
DETAILS += "pick_slot\ntally::Row<int, char>::at\n```\n"
OSV = {
    "id": "OSV-1",
    "summary": "Heap-buffer-overflow in pick_slot",
    "details": DETAILS,
    "state": "fixed",
}


@pytest.mark.parametrize(
    "text",
    [
        STATE,
        STATE.replace(" READ", "\nREAD").replace("Crash Type:", "**Crash Type:**"),
        json.dumps(OSV),
        json.dumps({"vulns": [OSV]}, indent=2),
        json.dumps(OSV)[:-1],
        "id: OSV-1\ndetails: |\n  " + DETAILS.replace("\n", "\n  ") + "\nmodified: '2026'\n",
        "details: " + json.dumps(DETAILS).replace(" char", "\\\n  \\ char") + "\nmodified: '2026'",
    ],
    ids=["issue", "markdown", "json", "query", "cut json", "yaml", "folded yaml"],
)
def test_a_crash_state(text):
    [report] = parse_reports(text)
    assert (report.fault, report.access, report.access_bytes) == (OVERFLOW, "READ", 4)
    assert report.stack == (Place("pick_slot"), Place("tally::Row<int, char>::at"))


@pytest.mark.parametrize(
    ("crash_type", "kind"),
    {
        "Heap-double-free": "double-free",
        "Null-dereference WRITE": faults.NEAR_NULL,
        "UNKNOWN READ": "SEGV",
        "Segv on unknown address": "SEGV",
        "Stack-buffer-overflow WRITE {*}": "stack-buffer-overflow",
        "Stack-overflow": "stack-overflow",
        "Memcpy-param-overlap": "memcpy-param-overlap",
        "Invalid-free": "bad-free",
        "Direct-leak": faults.LEAK,
        "Divide-by-zero": "FPE",
        "Floating-point-exception": "FPE",
        "Integer-overflow": "signed-integer-overflow",
        "Undefined-shift": "invalid-shift-base",
        "Index-out-of-bounds": "out-of-bounds-index",
        "Misaligned-address": "misaligned-pointer-use",
        "Invalid-enum-value": "invalid-enum-load",
        "Incorrect-function-pointer-type": "function-type-mismatch",
        "Non-positive-vla-bound-value": "non-positive-vla-index",
        "Unreachable code": "unreachable-call",
        "Abrt": "ABRT",
        "Out-of-memory (exceeds 2560 MB)": "out-of-memory",
    }.items(),
)
def test_clusterfuzzs_crash_types(crash_type, kind):
    [report] = parse_reports(f"Crash type: {crash_type} Crash state: f g Sanitizer: address")
    assert shows(report.fault, kind)
    assert report.stack == (Place("f"), Place("g"))


def shows(fault, kind):
    return fault.kinds != ("*",) and any(fnmatchcase(kind, each) for each in fault.kinds)


def test_a_crash_state_above_its_stack_is_no_second_report():
    state = "Crash Type: Heap-use-after-free READ 1\nCrash State:\n  show\n  run\n\n"
    assert parse_reports(state + golden("asan-use")) == parse_reports(golden("asan-use"))


def test_each_of_ubsans_messages_gives_the_kind_of_its_summary():
    pairs = re.findall(
        r"(?s)(\S+ runtime error: [^\n]*).*?Sanitizer: (\S+)", golden("ubsan-checks")
    )
    assert len(pairs) > 20
    for message, kind in pairs:
        assert shows(parse_reports(message)[0].fault, kind), message
        assert shows(parse_reports(f"SUMMARY: UBSanitizer: {kind} a.c:1:2")[0].fault, kind), kind


@pytest.mark.parametrize(
    "message",
    [
        "tally: src/a.c:15: get: Assertion `n < size(t)' failed.",
        "a: src/a.c:15: int Row<T>::get(int) [with T = int]: Assertion `n < size(t)' failed.",
        "Assertion failed: n < size(t) (src/a.c: get: 15)",
        "Assertion failed: (n < size(t)), function get, file src/a.c, line 15.",
        'assertion "n < size(t)" failed: file "src/a.c", line 15, function "get"',
        'src/a.c:15: int get(int): assertion "n < size(t)" failed',
        "Assertion 'n < size(t)' failed at src/a.c:15, function get(). Aborting.",
        "Tally:ERROR:src/a.c:15:get: assertion failed: (n < size(t))",
    ],
    ids=["glibc", "c++", "musl", "macos", "bsd", "android", "systemd", "glib"],
)
def test_an_assertions_message_alone(message):
    [report] = parse_reports(f"$ tally crash.bin\n{message}\nAborted (core dumped)\n")
    [place] = report.stack
    assert (report.fault, report.assertion) == (faults.ASSERTION, "n < size(t)")
    assert (names.key(place.function), place.path, place.line) == ("get", "src/a.c", 15)


def test_an_assertion_gives_its_line_to_a_stack_that_has_none():
    bare = re.sub(r" at notes.c:\d+", "", golden("gdb-assertion"))
    for text in (bare, bare[bare.index("#0") :]):
        [report] = parse_reports(text)
        assert report.stack[-2:] == (
            Place("run", "notes.c", line_of("notes.c", "assertion")),
            Place("main"),
        )


def test_an_assertion_that_is_quoted_again_is_one_report():
    [message] = re.findall(r".*Assertion `v.*", golden("gdb-assertion"))[:1]
    text = f"It says: {message}\n\n{golden('gdb-assertion')}\nSo why {message}"
    assert parse_reports(text) == parse_reports(golden("gdb-assertion"))


@pytest.mark.parametrize(
    ("name", "fault"),
    {
        "smashed": faults.SMASHED_STACK,
        "fortified": faults.FORTIFIED,
        "heap": faults.CORRUPT_HEAP,
    }.items(),
)
def test_an_aborts_reason_is_in_its_message_and_in_its_frames(name, fault):
    lines = golden(f"records-{name}").splitlines()
    frames_only = [line for line in lines if line.startswith("#")]
    stripped = [
        re.sub(r" in (__|malloc_|munmap_).*", " in ?? () from /libc.so.6", x) for x in lines
    ]
    for text in map("\n".join, (lines, frames_only, stripped)):
        assert [report.fault for report in parse_reports(text)] == [fault]


def test_a_debuggers_view_of_the_sanitizer_stands_in_for_its_report():
    text = golden("gcc-asan-under-gdb")
    [alone] = parse_reports(text[text.index("Program received") :])
    [bare] = parse_reports(re.sub(r"(?m)^( +#\d+ 0x\w+) .*", r"\1 (/build/a+0x10)", text))
    assert (alone.fault, bare.fault) == (faults.BAD_ACCESS, faults.USE_AFTER_FREE)
    assert own(alone.stack)[0].line == own(bare.stack)[0].line == line_of("notes.c", "use")


def test_indirect_leaks_count_only_without_a_direct_one():
    circle = golden("records-circle")
    assert [report.fault for report in parse_reports(circle)] == [faults.LEAKING] * 2
    assert len(parse_reports(circle.replace("Indirect", "Direct", 1))) == 1
    assert len(parse_reports(golden("asan-leak") + circle)) == 3


@pytest.mark.parametrize(
    ("text", "kind", "access", "stack"),
    [
        (
            "tally 1.2 has a heap-based buffer over-read in the function pick_slot in a.c:6.",
            *("heap-buffer-overflow", "READ", [Place("pick_slot", "a.c", 6)]),
        ),
        (
            "pick_slot in src/a.c in lib_tally through 5.3 lacks a check,\nwhich allows an\n"
            "out-of-bounds write.",
            *("global-buffer-overflow", "WRITE", [Place("pick_slot", "src/a.c")]),
        ),
        (
            "The `Row::at` function (lib/row.cpp) in TallyLib has a NULL pointer dereference.",
            *(faults.NEAR_NULL, "", [Place("Row::at", "lib/row.cpp")]),
        ),
        (
            "Tally v2 contains a use-after-free via the function parse at /src/a.c:91.",
            *("heap-use-after-free", "", [Place("parse", "/src/a.c", 91)]),
        ),
        (
            "An issue was discovered in tally. There is a division by zero at line 40 of a.c.",
            *("FPE", "", [Place("", "a.c", 40)]),
        ),
        (
            "Integer overflow leads to a heap overflow in getWord (called from read_all in b.c).",
            *("heap-buffer-overflow", "", [Place("getWord"), Place("read_all")]),
        ),
        (
            "# Reachable assertion in check()\n\ncheck() in a.c:7 has an assertion failure.",
            *("ABRT", "", [Place("check", "a.c", 7)]),
        ),
        (
            "Type: infinite loop\n\nFunction: skip_blanks\n\nFile: a.c, line 12",
            *(faults.HANG, "", [Place("skip_blanks", "a.c", 12)]),
        ),
        (
            json.dumps({"descriptions": [{"value": "A memory leak in a.c:load in tally 1.0."}]}),
            *(faults.LEAK, "", [Place("load", "a.c")]),
        ),
    ],
)
def test_an_advisory(text, kind, access, stack):
    [report] = parse_reports(text)
    assert (shows(report.fault, kind), report.access) == (True, access)
    readings = [report.stack[0], *report.other_readings]
    assert [
        next(p for p in readings if p.function == stack[0].function),
        *report.stack[1:],
    ] == stack


def test_a_list_of_advisories():
    text = "CVE-2026-1: a double free in drop_all.\nCVE-2026-2: a SEGV in show_all.\n"
    assert [report.fault for report in parse_reports(text)] == [
        faults.DOUBLE_FREE,
        faults.BAD_ACCESS,
    ]


def test_a_reports_sizes():
    [giant] = parse_reports(golden("records-giant"))
    [greedy] = parse_reports(
        "ERROR: libFuzzer: out-of-memory (malloc(300000000))\n#0 0x1 in f a.c:1"
    )
    assert (giant.block_bytes, greedy.refused_bytes) == (1_100_000_000, 300_000_000)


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


LINES = sorted({line for text in TEXTS.values() for line in text.splitlines()[:40]})


@given(st.lists(st.sampled_from(LINES) | st.text(max_size=30)), st.sampled_from(["\n", " ", ""]))
def test_garbled_text_gives_only_reports_with_frames(lines, glue):
    assert all(report.stack for report in parse_reports(glue.join(lines)))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"It crashed, see #1 and #2.\nSegmentation fault\n", "holds no stack frame"),
        (b"\x7fELF" + bytes(range(256)), "is an executable"),
        (b"\x7fELF\2\1\1" + bytes(9) + b"\4\0", "is a core dump"),
        (b"\x1f\x8b\x08\0", "is an archive"),
        (b"II*\0 crash in read_tag", "is a binary file"),
        (b'{"runs": [{"results": [{"text": "Use after free in f_g"}]}]}', "is SARIF"),
        (b"a.c:3:1: warning: Division by zero in function f", "is a list of warnings"),
        (b'Traceback (most recent call last):\n  File "a.py", line 1', "is a Python traceback"),
        (b"./a(parse+0x1c)[0x400b2d]\n", r"is the output of backtrace\(\)"),
        (b'{"faultingThread": 0, "threads": [{"frames": [{"sym', "cut short"),
        (b"x" * (17 << 20), "limit of 16 MiB"),
        (b"".join(b"#0 0x1 in f a.c:%d\n#1 0x2 in g a.c:1\n" % n for n in range(2, 1004)), "limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_has_its_cause(tmp_path, content, cause):
    (tmp_path / "r").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_reports(tmp_path / "r")
