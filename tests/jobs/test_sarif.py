"""Reading and writing SARIF."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from leofuzz import api
from leofuzz._report import sarif
from leofuzz._targets.analysers.formats import read_any
from leofuzz._targets.frames import Place
from leofuzz._targets.warning import Alarm, FlowStep


def at(line, **artifact):
    return {"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": line}}}


def read(*results, **run):
    return read_any(json.dumps({"version": "2.1.0", "runs": [{"results": results, **run}]}))


def written(*alarms, outcome=api.Outcome.REACHED, detail=""):
    verdicts = tuple(api.Verdict("a", outcome, detail) for _ in alarms)
    return sarif.sarif_text(alarms, api.Result("verify", "", verdicts, (), 0, Path("out")))


def test_it_may_refer_to_its_parts_by_index():
    result = {
        "ruleIndex": 0,
        "message": {"id": "m", "arguments": ["p"]},
        "locations": [at(9, index=0)],
        "codeFlows": [{"threadFlows": [{"locations": [{"index": 0, "nestingLevel": 2}]}]}],
    }
    alarms = read(
        result,
        tool={"driver": {"rules": [{"id": "R1", "messageStrings": {"m": {"text": "{0} leaks"}}}]}},
        artifacts=[{"location": {"uri": "a.c", "uriBaseId": "SRC"}}],
        originalUriBaseIds={"SRC": {"uri": "file:///my%20src/"}},
        threadFlowLocations=[{"location": at(3, index=0)}],
    )
    flow = (FlowStep(Place("", "/my src/a.c", 3), depth=2),)
    assert alarms == [Alarm(Place("", "/my src/a.c", 9), "p leaks", "R1", flow=flow)]


@pytest.mark.parametrize(
    ("uri", "base", "path"),
    [
        ("a.c", "LIB", "/top/lib/a.c"),
        ("a.c", "NO_SLASH", "/other/a.c"),
        ("a.c", "HIDDEN", "lib/a.c"),
        ("a.c", "%SRCROOT%", "a.c"),
        ("file:///else/a.c", "LIB", "/else/a.c"),
        ("/else/a.c", "LIB", "/else/a.c"),
        ("file://host/C:/else/a.c", "", "/C:/else/a.c"),
        ("a.c", "CIRCLE", "a.c"),
    ],
)
def test_a_uri_is_under_its_bases(uri, base, path):
    bases = {
        "TOP": {"uri": "file:///top/"},
        "LIB": {"uri": "lib/", "uriBaseId": "TOP"},
        "NO_SLASH": {"uri": "file:///other"},
        "HIDDEN": {"uri": "lib/", "uriBaseId": "%SRCROOT%"},
        "CIRCLE": {"uriBaseId": "CIRCLE"},
    }
    [alarm] = read({"locations": [at(1, uri=uri, uriBaseId=base)]}, originalUriBaseIds=bases)
    assert alarm.place.path == path


@pytest.mark.parametrize(
    ("result", "count"),
    [
        ({"suppressions": []}, 1),
        ({"suppressions": [{"kind": "inSource"}]}, 0),
        ({"suppressions": [{"status": "rejected"}, {"status": "accepted"}]}, 0),
        ({"suppressions": [{"status": "rejected"}, {"status": "underReview"}]}, 1),
        ({"kind": "pass"}, 0),
        ({"kind": "informational"}, 0),
        ({"kind": "review"}, 1),
        ({"baselineState": "absent"}, 0),
        ({"baselineState": "unchanged"}, 1),
    ],
)
def test_a_result_that_is_no_open_problem_is_left_out(result, count):
    assert len(read(result)) == count


@pytest.mark.parametrize(
    ("message", "text"),
    [
        ({"text": "in {{main}} by [{0}](1)", "arguments": ["n"]}, "in {main} by n"),
        ({"text": "{{0}} {0} {1}", "arguments": ["{0}"]}, "{0} {0} {1}"),
        ({"text": r"[a\[0\]](2) calls f[i](x)"}, "a[0] calls f[i](x)"),
        ({"id": "shared", "arguments": ["p"]}, "p is null"),
        ({"markdown": "see [this](https://example.org/a)"}, "see this"),
    ],
)
def test_a_message_is_plain_text(message, text):
    driver = {"globalMessageStrings": {"shared": {"text": "{0} is null"}}}
    assert read({"message": message}, tool={"driver": driver})[0].message == text


def test_nulls_and_faults_in_what_is_not_used_are_passed_over():
    result = {
        "ruleId": "R",
        "level": None,
        "codeFlows": None,
        "message": {"text": "caf\udce9", "arguments": None},
        "locations": [at(9, uri="\udce9.c", index=None), at("nine")],
        "properties": {"\udce9": 1},
    }
    [alarm] = read(
        result,
        {"suppressions": [{}], "message": "only a string"},
        tool={"driver": {"rules": [{"id": 7, "properties": []}, {"id": "R", "properties": None}]}},
        artifacts=[{"location": "a.c"}],
        taxonomies=[{"taxa": [{"id": 476}]}],
    )
    assert alarm == Alarm(Place("", "\udce9.c", 9), "caf\udce9", "R")


def related(number, kind):
    return {"target": {"id": f"CWE-{number}"}, "kinds": [kind]}


@pytest.mark.parametrize(
    ("result", "rule"),
    [
        ({}, {"properties": {"tags": ["security", "external/cwe/cwe-0401"]}}),
        ({}, {"properties": {"tags": ["CWE-401: Missing Release"]}}),
        ({}, {"properties": {"cwe": [401]}}),
        ({}, {"relationships": [related(401, "superset"), related(416, "disjoint")]}),
        ({"taxa": [{"id": "401", "toolComponent": {"name": "cwe"}}]}, {}),
        ({"taxa": [{"index": 0, "toolComponent": {"index": 0}}]}, {}),
        ({"taxa": [{"id": "476", "toolComponent": {"name": "Acme"}}, {"id": "CWE-401"}]}, {}),
    ],
)
@pytest.mark.parametrize(
    "reference", [{"rule": {"index": 0, "toolComponent": {"index": 1}}}, {"ruleId": "R"}]
)
def test_cwes_come_from_tags_and_taxa_of_rules_in_extensions(result, rule, reference):
    other = {"rules": [{"id": "other", "properties": {"tags": ["CWE-369"]}}]}
    tool = {"driver": other, "extensions": [other, {"rules": [{"id": "R", **rule}]}]}
    taxonomies = [{"name": "CWE", "taxa": [{"id": "401"}]}]
    [alarm] = read(result | reference, tool=tool, taxonomies=taxonomies)
    assert (alarm.rule, alarm.cwes) == ("R", (401,))


@given(
    st.text("/aé %#?:+[.", min_size=1).filter(lambda p: not p.startswith(("//", "/a:/", "a:/"))),
    st.text("a{}[]()\\01 "),
)
def test_what_we_write_is_read_back(path, detail):
    alarm = Alarm(Place("", path, 7), "message", "rule", column=2)
    [back] = read_any(written(alarm, detail=detail))
    assert (back.column, back.rule, back.level) == (2, "rule", "none")
    assert back.message == f"reached: {detail}"
    assert (Path(back.place.path), back.place.line) == (Path(path), 7)


def test_every_result_has_what_github_needs(tmp_path, monkeypatch):
    for folder in (".git", "src", "build"):
        (tmp_path / folder).mkdir()
    (source := tmp_path / "src/a.c").touch()
    monkeypatch.chdir(tmp_path / "build")
    text = written(
        Alarm(Place("", "/elsewhere/src/a.c", 3), "", source=str(source)),
        Alarm(Place("parse"), "", source=str(source), lines=(8, 9)),
        Alarm(Place("", "gone.c"), ""),
        Alarm(Place(), "some headers were not found"),
    )
    [run] = json.loads(text)["runs"]
    places = [result["locations"][0]["physicalLocation"] for result in run["results"]]
    found = [(each["artifactLocation"]["uri"], each["region"]["startLine"]) for each in places]
    assert found == [("src/a.c", 3), ("src/a.c", 8), ("gone.c", 1)]
    assert len(run["invocations"][0]["toolExecutionNotifications"]) == 1
    [rule] = run["tool"]["driver"]["rules"]
    assert all(rule[name]["text"] for name in ("shortDescription", "fullDescription", "help"))


def test_past_githubs_limit_the_confirmed_are_kept(monkeypatch):
    monkeypatch.setattr(sarif, "MOST_RESULTS", 2)
    outcomes = (api.Outcome.NOT_CHECKABLE, api.Outcome.REACHED, api.Outcome.CONFIRMED)
    result = api.Result("verify", "", tuple(api.Verdict("a", o) for o in outcomes), (), 0, Path())
    [run] = json.loads(sarif.sarif_text([Alarm(Place("", "a.c", 1), "")] * 3, result))["runs"]
    assert [each["properties"]["verdict"] for each in run["results"]] == ["reached", "confirmed"]
    assert "the other 1" in json.dumps(run["invocations"])
