"""Reading analysers' files, as people save them."""

import gzip
import json
import plistlib
import re
from copy import deepcopy

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jobs_support import golden, line_of

from leofuzz._errors import InputError
from leofuzz._targets import faults
from leofuzz._targets.analysers.formats import Broken, Foreign, NoWarning, read_any
from leofuzz._targets.frames import Place
from leofuzz._targets.warning_files import read_warnings

# Each format's way to say that line 9 of a.c uses a pointer which line 3 has made null.
MESSAGE = "p is <bäd>"


def sarif_at(line):
    place = {"artifactLocation": {"uri": "a.c", "uriBaseId": "B"}, "region": {"startLine": line}}
    return {"physicalLocation": place}


def plist_at(line):
    return {"line": line, "col": 2, "file": 0}


SARIF_RULE = {"id": "R1", "relationships": [{"target": {"id": "CWE-476"}, "kinds": ["superset"]}]}
SARIF_RESULT = {
    "rule": {"index": 0, "toolComponent": {"index": 0}},
    "message": {"text": "{0} is <bäd>", "arguments": ["p"]},
    "locations": [sarif_at(9)],
    "suppressions": [{"status": "rejected"}],
    "codeFlows": [{"threadFlows": [{"locations": [{"location": sarif_at(3)}]}]}],
}
SARIF_RUN = {"tool": {"extensions": [{"rules": [SARIF_RULE]}]}, "results": [SARIF_RESULT]}
DOCUMENTS = {
    "sarif": {"version": "2.1.0", "runs": [SARIF_RUN]},
    "gcc": [
        {
            "kind": "warning",
            "locations": [{"caret": {"file": "a.c", "line": 9, "column": 2}}],
            "message": MESSAGE,
            "metadata": {"cwe": 476},
            "path": [{"location": {"file": "a.c", "line": 3}, "description": "here"}],
            "children": [{"kind": "note", "message": "declared here"}],
        }
    ],
    "infer": [
        {
            "bug_type": "NULLPTR_DEREFERENCE",
            "qualifier": MESSAGE,
            "file": "a.c",
            "line": 9,
            "column": -1,
            "bug_trace": [{"level": 0, "filename": "a.c", "line_number": 3}],
        },
        {"bug_type": "DEAD_STORE", "file": "a.c", "line": 4, "suppressed": True},
    ],
    "semgrep": {
        "results": [
            {
                "check_id": "rules.mine",
                "path": "a.c",
                "start": {"line": 9, "col": 2},
                "extra": {"message": MESSAGE, "metadata": {"cwe": "CWE-476: NULL Pointer"}},
            },
            {"check_id": "silenced", "extra": {"is_ignored": True}},
        ]
    },
}
PLIST = {
    "files": ["a.c"],
    "diagnostics": [
        {
            "check_name": "core.NullDereference",
            "description": MESSAGE,
            "location": plist_at(9),
            "path": [{"kind": "control"}, {"kind": "event", "location": plist_at(3)}],
        }
    ],
}
TEXTS = {name: json.dumps(each, indent=1, ensure_ascii=False) for name, each in DOCUMENTS.items()}
TEXTS["plist"] = plistlib.dumps(PLIST).decode()
TEXTS["cppcheck"] = """<?xml version="1.0" encoding="UTF-8"?>
<results version="2">
  <cppcheck version="2.10"/>
  <errors>
    <error id="missingInclude" severity="information" msg="Cannot find all the include files"/>
    <error id="new" severity="error" msg="p is &lt;bäd&gt;" cwe="476">
      <location file="a.c" line="9" column="2"/>
      <location file="a.c" line="3" column="2" info="Assignment"/>
    </error>
  </errors>
</results>
"""
TEXTS["text"] = f"a.c:9:2: warning: {MESSAGE} [CWE-476] [-Wanalyzer-new]\na.c:3:1: note: here\n"
SAVINGS = {
    "plain": str.encode,
    "Notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "joined": lambda text: (text * 2).encode(),
    "in a log": lambda text: f"$ make\n[ 5%] Building a.o\n{text}\nmake: done\n".encode(),
    "fenced": lambda text: f"\n```\n{text}\n```\n".encode(),
    "stamped": lambda text: re.sub("(?m)^", "2026-01-02T03:04:05.6789012Z ", text).encode(),
}
JSON = st.recursive(
    st.booleans() | st.integers(-9, 9) | st.text("a{0/", max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text("ab", max_size=3), inner, max_size=2)
    ),
    max_leaves=4,
)


def read_saved(folder, content):
    (folder / "w.sarif").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_warnings([folder / "w.sarif"])


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("name", TEXTS)
def test_each_format_is_read_however_it_is_saved_and_named(tmp_path, name, saving):
    [alarm] = read_saved(tmp_path, SAVINGS[saving](TEXTS[name]))
    assert (alarm.place, alarm.message) == (Place("", "a.c", 9), MESSAGE)
    assert alarm.fault is faults.NULL_USE
    assert [step.place.line for step in alarm.flow] == [3] * (name != "semgrep")


@pytest.mark.parametrize(
    "text",
    [
        "[]\n[]\n",
        '{"version": "1.9", "results": [], "errors": [], "paths": {"scanned": []}}',
        '<results version="2">\n<cppcheck version="2.10"/><errors></errors></results>',
        plistlib.dumps({"diagnostics": [], "files": []}),
    ],
)
def test_a_clean_analysis_has_no_warnings(tmp_path, text):
    assert read_saved(tmp_path, text) == []


def test_formats_may_be_mixed_in_one_file():
    assert len(read_any("\n".join(TEXTS.values()))) == len(TEXTS)


@given(st.data())
def test_a_damaged_document_is_read_or_refused(data):
    name = data.draw(st.sampled_from([*DOCUMENTS, "plist"]))
    part = log = deepcopy(DOCUMENTS.get(name, PLIST))
    while True:
        key = data.draw(st.sampled_from(list(part if isinstance(part, dict) else range(len(part)))))
        if not isinstance(part[key], dict | list) or data.draw(st.integers(0, 7)) == 0:
            break
        part = part[key]
    part[key] = data.draw(JSON)
    check_read_or_refused(plistlib.dumps(log).decode() if name == "plist" else json.dumps(log))


@given(st.sampled_from(list(TEXTS.values())), st.data())
def test_a_damaged_text_is_read_or_refused(text, data):
    start = data.draw(st.integers(0, len(text)))
    end = start + data.draw(st.integers(0, 60))
    check_read_or_refused(text[:start] + data.draw(st.text('<>/"{[&0-a', max_size=3)) + text[end:])


def check_read_or_refused(text):
    try:
        alarms = read_any(text)
    except (Broken, Foreign) as error:
        assert " " in str(error)
    except NoWarning:
        assert ": warning: " not in text or not re.search(r":\d+:\d+: warning: ", text)
    else:
        assert all(alarm.fault.name and (alarm.place.line or 1) > 0 for alarm in alarms)


@pytest.mark.parametrize("name", ["cppcheck", "gcc-analyzer"])
def test_golden_text(name):
    by_line = {alarm.place.line: alarm for alarm in read_any(golden(name))}
    for marker, fault in {"true leak": faults.LEAKING, "unset": faults.UNINITIALISED}.items():
        lines = (line_of("suspects.c", marker) + more for more in range(3))
        alarm = next(by_line[line] for line in lines if line in by_line)
        assert (alarm.place.path, alarm.fault) == ("suspects.c", fault)
    assert by_line[line_of("suspects.c", "dead")].fault is faults.NULL_USE
    assert by_line[line_of("suspects.c", "dead")].flow


@given(
    st.sampled_from(["", "2026-01-02T03:04:05.6Z ", "[ 45%] ", "> ", "  ", "- `", "build | "]),
    st.sampled_from(["a.c", "/my files/a.c", "../src/a b.cpp", "C:\\src\\a.c"]),
    st.sampled_from(["{}:12:3: warning: ", "{}:12: warning: ", "{}(12): warning C6011: "]),
)
def test_any_line_is_read_back(prefix, path, form):
    [alarm] = read_any(f"noise\n{prefix}\x1b[1m{form.format(path)}It's bad [a.b]\n  12 | x;\n")
    assert (alarm.place, alarm.message, alarm.rule) == (Place("", path, 12), "It's bad", "a.b")


def test_msvcs_code_is_its_rule():
    [alarm] = read_any("1>C:\\p\\a.c(12): warning C6011: Bad a[i] [C:\\my p\\p.vcxproj]")
    assert (alarm.message, alarm.rule) == ("Bad a[i]", "C6011")


def test_a_path_is_in_the_folder_that_make_has_entered():
    warning = "a.c:1:1: warning: x\n"
    entering, leaving = (
        f"make[1]: {verb} directory '/p/lib'\n" for verb in ("Entering", "Leaving")
    )
    alarms = read_any(entering + warning + leaving + warning)
    assert [alarm.place.path for alarm in alarms] == ["/p/lib/a.c", "a.c"]


def test_source_that_a_warning_quotes_is_not_json():
    assert len(read_any('a.c:1:1: warning: x\n{"runs", 1},\n[]\n')) == 1


BOMB = '<?xml version="1.0"?>\n<!DOCTYPE r [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]>\n'
BAD_FILES = {
    "broken SARIF": TEXTS["sarif"][:-9],
    "broken JSON from gcc": TEXTS["gcc"][:-9],
    "broken JSON from Infer": TEXTS["infer"][:-9],
    "broken JSON from Semgrep": TEXTS["semgrep"][:-9],
    "broken plist: it ends before": TEXTS["plist"][:-30],
    "broken XML from cppcheck: it ends before": TEXTS["cppcheck"][:-30],
    "plist: it declares an entity": BOMB + "<plist><dict><key>diagnostics</key>&b;</dict></plist>",
    "cppcheck: it declares an entity": BOMB + '<results version="2"><error msg="&b;"/></results>',
    r"Expected `array`, got `int` - at `\$.runs\[0\].results`": '{"runs": [{"results": 3}]}',
    "SARIF: Expected `object`, got `array`": f"[{TEXTS['sarif']}]",
    "gcc: Expected `array`, got `object`": TEXTS["gcc"][1:],
    "nested too deeply": '{"runs":' * 100_000,
    "holds no warning": "Checking a.c ...\n",
    "not read: SARIF 1.0.0": '{"version": "1.0.0", "runs": []}',
    "not read: JSON, but": '{"warnings": [{"text": "a.c:1:1: warning: x"}]}',
    "not read: JSON from Coverity": '{"issues": [{"mergeKey": "0"}]}',
    "not read: a compilation database": '[{"directory": "/", "file": "a.c"}]',
    "not read: XML, but": '<?xml version="1.0"?>\n<checkstyle><error line="1"/></checkstyle>',
    "cppcheck's version 2": '<results><error file="a.c" line="1" msg="x"/></results>',
    "not read: HTML": "<!DOCTYPE html>\n<html></html>",
    "not read: clang-tidy's YAML": "---\nMainSourceFile: a.c\n",
    "not read: a table": "File,Line,Column\na.c,1,2\n",
    "not read: a gzip": gzip.compress(b"{}", mtime=0),
    "not read: a binary plist": plistlib.dumps(PLIST, fmt=plistlib.FMT_BINARY),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_bad_files_have_their_cause(tmp_path, cause):
    with pytest.raises(InputError, match=cause):
        read_saved(tmp_path, BAD_FILES[cause])


def test_a_folder_is_read_in_every_format_and_its_other_files_are_not(tmp_path):
    names = ("a.SARIF", "b.json", "infer/report.json", "c.json", "d.plist", "e.xml", "f.log")
    others = {
        "infer/report.txt": "a.c:9: error: Null Dereference\n",
        "compile_commands.json": BAD_FILES["not read: a compilation database"],
        "empty.txt": "",
        "notes.txt": "Nothing.",
        "out/verdicts.sarif": TEXTS["sarif"].replace("a.c", "b.c"),
    }
    for name, text in (*zip(names, TEXTS.values(), strict=True), *others.items()):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    assert len(read_warnings([tmp_path, tmp_path])) == len(TEXTS)
    with pytest.raises(InputError, match=r"no file in the folder .* holds a warning"):
        read_warnings([tmp_path / "out"])
    (tmp_path / "e.xml").write_text(TEXTS["cppcheck"][:-30])
    with pytest.raises(InputError, match=r"e\.xml is broken"):
        read_warnings([tmp_path])


def test_reports_beside_their_sources_are_about_those(tmp_path):
    for folder in (tmp_path / "one", tmp_path / "two"):
        folder.mkdir()
        (folder / "a.c").touch()
        (folder / "a.plist").write_text(TEXTS["plist"])
    paths = [alarm.place.path for alarm in read_warnings([tmp_path])]
    assert paths == [f"{tmp_path}/one/a.c", f"{tmp_path}/two/a.c"]
