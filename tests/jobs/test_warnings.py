"""Reading SARIF and analysers' text, and writing SARIF."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jobs_support import golden, line_of
from leofuzz._targets.sarif import parse_sarif

from leofuzz import api
from leofuzz._errors import InputError
from leofuzz._report.sarif import sarif_text
from leofuzz._targets import faults
from leofuzz._targets.frames import Place
from leofuzz._targets.warning import Alarm, FlowStep
from leofuzz._targets.warning_files import parse_text, read_warnings


def at(line, **artifact):
    return {"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": line}}}


INDIRECT = {
    "version": "2.1.0",
    "runs": [
        {
            "tool": {
                "driver": {"rules": [{"id": "R1", "messageStrings": {"m": {"text": "{0} leaks"}}}]}
            },
            "artifacts": [{"location": {"uri": "file:///my%20src/a.c"}}],
            "threadFlowLocations": [{"location": at(3, index=0)}],
            "results": [
                {
                    "ruleIndex": 0,
                    "message": {"id": "m", "arguments": ["p"]},
                    "locations": [at(9, index=0)],
                    "codeFlows": [{"threadFlows": [{"locations": [{"index": 0}]}]}],
                },
                {"kind": "pass", "locations": [at(1, index=0)]},
            ],
        }
    ],
}
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=4,
)


def test_sarif_may_refer_to_its_parts_by_index():
    flow = (FlowStep(Place("", "/my src/a.c", 3)),)
    expected = Alarm(Place("", "/my src/a.c", 9), "p leaks", "R1", flow=flow)
    assert parse_sarif(json.dumps(INDIRECT)) == [expected]


@given(st.data())
def test_damaged_sarif_is_read_or_refused(data):
    part = log = json.loads(json.dumps(INDIRECT))
    while True:
        key = data.draw(st.sampled_from(list(part if isinstance(part, dict) else range(len(part)))))
        if not isinstance(part[key], dict | list) or data.draw(st.integers(0, 7)) == 0:
            break
        part = part[key]
    part[key] = data.draw(JSON)
    try:
        assert all(isinstance(alarm.fault.name, str) for alarm in parse_sarif(json.dumps(log)))
    except ValueError as error:
        assert " " in str(error)


@given(
    st.text("/aé %#?:+[.", min_size=1).filter(lambda p: not p.startswith(("//", "a:/"))), st.text()
)
def test_what_we_write_is_read_back(path, detail):
    alarm = Alarm(Place("", path, 7), "message", "rule", column=2)
    verdicts = (api.Verdict("a", api.Outcome.REACHED, detail),)
    text = sarif_text([alarm], api.Result("verify", "", verdicts, (), 0, Path("out")))
    [read] = parse_sarif(text)
    assert (read.place, read.column, read.rule, read.level) == (alarm.place, 2, "rule", "none")


@pytest.mark.parametrize("name", ["cppcheck", "gcc-analyzer"])
def test_golden_text(name):
    by_line = {alarm.place.line: alarm for alarm in parse_text(golden(name))}
    for marker, fault in {"true leak": faults.LEAKING, "unset": faults.UNINITIALISED}.items():
        lines = (line_of("suspects.c", marker) + more for more in range(3))
        alarm = next(by_line[line] for line in lines if line in by_line)
        assert (alarm.place.path, alarm.fault) == ("suspects.c", fault)
    assert by_line[line_of("suspects.c", "dead")].fault is faults.NULL_USE
    assert by_line[line_of("suspects.c", "dead")].flow


@given(
    st.sampled_from(["", "2026-01-02T03:04:05.6Z ", "[ 45%] ", "> ", "  ", "- `", "build | "]),
    st.sampled_from(["a.c", "/my files/a.c", "../src/a b.cpp", "C:\\src\\a.c"]),
    st.sampled_from(
        ["{}:12:3: warning: ", "{}:12: warning: ", "{}(12): warning C6011: ", "[{}:12]: (error) "]
    ),
)
def test_any_line_is_read_back(prefix, path, form):
    [alarm] = parse_text(f"noise\n{prefix}\x1b[1m{form.format(path)}It's bad [a.b]\n  12 | x;\n")
    assert (alarm.place, alarm.message, alarm.rule) == (Place("", path, 12), "It's bad", "a.b")


@pytest.mark.parametrize(
    ("message", "rule", "fault"),
    [
        ("Attempt to free released memory", "unix.Malloc", faults.DOUBLE_FREE),
        ("Use of memory after it is freed", "unix.Malloc", faults.USE_AFTER_FREE),
        ("Potential leak of memory pointed to by 'unused'", "unix.Malloc", faults.LEAKING),
        ("Dereference of null pointer (loaded from variable 'leak')", "", faults.NULL_USE),
        ("Array 'a[2]' accessed at index 2, which is out of bounds.", "", faults.OUT_OF_BOUNDS),
        ("double-'free' of 'p'", "-Wanalyzer-double-free", faults.DOUBLE_FREE),
        ("Resource leak: f", "resourceLeak", faults.RESOURCE_LEAK),
        ("Common realloc mistake: 'p' nulled", "memleakOnRealloc", faults.REALLOC_LEAK),
        ("Value stored to 'n' is never read", "deadcode.DeadStores", faults.STYLE),
        ("The left operand of '+' is a garbage value", "", faults.UNINITIALISED),
        ("Either the condition is redundant or there is division by zero", "", faults.DIVISION),
        ("Memory leak: unused_buf", "memleak", faults.LEAKING),
        ("statement should be inside braces", "readability-braces", faults.STYLE),
        ("Something else", "x", faults.ANY_CRASH),
    ],
)
def test_a_warnings_words_name_its_fault(message, rule, fault):
    assert Alarm(Place(), message, rule).fault is fault


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (json.dumps(INDIRECT)[:-9], "broken SARIF"),
        ('{"runs": [{"results": 3}]}', "`results` is not an array"),
        ('{"version": "1.0.0", "runs": []}', "version is 1.0.0"),
        ('{"a":' * 100_000, "nested too deeply"),
        ("Checking a.c ...\n", "holds no warning"),
    ],
    ids=["cut", "type", "version", "deep", "prose"],
)
def test_bad_files_have_their_cause(tmp_path, text, cause):
    (tmp_path / "w").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_warnings([tmp_path / "w"])


def test_a_folder_is_read_as_saved_on_windows_and_without_repeats(tmp_path):
    for name, encoding in (("a.sarif", "utf-8-sig"), ("b.sarif", "utf-16")):
        (tmp_path / name).write_bytes(
            json.dumps(INDIRECT, indent=1).replace("\n", "\r\n").encode(encoding)
        )
    assert read_warnings([tmp_path]) == parse_sarif(json.dumps(INDIRECT))
