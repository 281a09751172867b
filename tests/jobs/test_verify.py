"""`verify`, on what clang's analyser and cppcheck say of true and false suspects."""

import json
from collections import Counter

import pytest
from jobs_support import REPEATABLE, REPORTS, compiled, line_of, options

from leofuzz import api

EXPECTED = {
    "true division": "confirmed",
    "false division": "reached",
    "true use": "confirmed",
    "true leak": "confirmed",
    "false leak": "not reached",
    "unset": "confirmed",
    "dead": "unreachable",
}


@pytest.fixture(scope="module")
def built(module_work):
    compiled(module_work, "suspects.c")
    module_work.tool(
        "clang", "--analyze", "--analyzer-output", "sarif", "suspects.c", "-o", "w.sarif"
    )
    return module_work


@pytest.fixture(scope="module")
def results(built):
    arguments = ("prog.bc", "--warnings", "w.sarif", "-E", 40_000, *REPEATABLE)
    assert "false positive" not in built.leofuzz("verify", *arguments).stdout
    log = json.loads((built.path / "leofuzz-out/verdicts.sarif").read_text())
    assert log["version"] == "2.1.0"
    return log["runs"][0]["results"]


def line(result):
    return result["locations"][0]["physicalLocation"]["region"]["startLine"]


def test_each_warning_has_its_verdict(results):
    verdicts = {line(result): result["properties"]["verdict"] for result in results}
    assert verdicts == {line_of("suspects.c", marker): each for marker, each in EXPECTED.items()}


def test_only_a_confirmed_warning_is_a_failure_and_it_has_its_input(built, results):
    for result in results:
        is_confirmed = result["properties"]["verdict"] == "confirmed"
        assert (result["kind"] == "fail", result["level"] != "none") == (is_confirmed,) * 2
        if is_confirmed:
            name = result["attachments"][0]["artifactLocation"]["uri"]
            assert ": crashed (" in built.leofuzz("replay", name).stdout


def test_a_code_flow_is_a_route(built, results):
    targets = {each["target"]: each for each in built.status()["targets"]}
    target = targets[f"suspects.c:{line_of('suspects.c', 'true use')}"]
    assert target["route_passed"] == target["route_steps"] > 0


def test_cppchecks_text_and_a_warning_of_the_wrong_kind(built):
    division = f"suspects.c:{line_of('suspects.c', 'true division')}"
    built.write("more.txt", f"{division}:1: warning: Use of memory after it is freed\n")
    paths = [REPORTS / "cppcheck.txt", built.path / "more.txt"]
    *verdicts, wrong = api.verify(built.path / "prog.bc", paths, options(built, 40_000)).verdicts
    outcomes = {verdict.subject: verdict.outcome for verdict in verdicts}
    for marker in ("true leak", "false leak", "unset", "dead"):
        assert outcomes[f"suspects.c:{line_of('suspects.c', marker)}"] == EXPECTED[marker]
    assert (wrong.outcome, "this line has FPE" in wrong.detail) == ("reached", True)


def test_a_clean_analysis_needs_no_campaign(built):
    built.write("none.sarif", '{"version": "2.1.0", "runs": [{"results": []}]}')
    printed = built.leofuzz("verify", "prog.bc", "--warnings", "none.sarif", "-o", "none").stdout
    assert "There are no warnings." in printed


def test_another_programs_warnings_are_refused(built):
    built.write("other.txt", "png.c:3:1: warning: Division by zero\n")
    done = built.leofuzz("verify", "prog.bc", "--warnings", "other.txt", "-o", "other", status=2)
    assert "no warning is in a file of this program" in done.stderr


def test_a_warning_reads_alike_in_a_locale_without_utf8(built):
    built.write("accents.txt", "suspects.c:1:1: warning: 粱\ngönë.c:3:1: warning: x\n".encode())
    env = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    arguments = ("prog.bc", "--warnings", "accents.txt", "-o", "ascii", "-E", 1)
    built.leofuzz("verify", *arguments, env=env)
    summary = (built.path / "ascii/summary.md").read_text("utf-8")
    assert "gönë.c:3" in summary
    assert "warned of: 粱" in summary


def test_a_lint_alone_is_never_confirmed_but_its_lines_crash_is_shown(built):
    division = f"suspects.c:{line_of('suspects.c', 'true division')}"
    built.write("lint.txt", f"{division}:1: warning: division by zero [misc-include-cleaner]\n")
    arguments = ("prog.bc", "--warnings", "lint.txt", "-o", "lint", "-E", 40_000, *REPEATABLE)
    assert "1 warning: 1 not checkable." in built.leofuzz("verify", *arguments).stdout
    for name in ("summary.md", "verdicts.sarif"):
        assert "this line has FPE" in (built.path / "lint" / name).read_text()


def test_rows_that_say_the_same_share_a_cause_unless_their_line_crashes(built):
    crashing, safe = (line_of("suspects.c", f"{each} division") for each in ("true", "false"))
    rows = [
        f"suspects.c:{crashing}:1: warning: Division by zero [core.DivideZero]",
        f"suspects.c:{crashing}:1: warning: too many lints to aim at [misc-x]",
        f"suspects.c:{crashing}:1: warning: a puzzle [acme]",
        f"tests/suspects.c:{crashing}:1: warning: Division by zero [core.DivideZero]",
        *(f"suspects.c:{safe}:{n}: warning: lint {n} [misc-x]" for n in range(1, 102)),
        *(f"suspects.c:{safe}:{n}: warning: Division by zero" for n in range(1, 6)),
        *(f"suspects.c:{n}:1: warning: Division by zero" for n in (1, 2)),
    ]
    built.write("tests/suspects.c", "// Another file.\n")
    path = built.write("many.txt", "\n".join(rows))
    result = api.verify(built.path / "prog.bc", path, options(built, 20_000, "many"))
    true, lint, unknown, other, *rest = result.verdicts
    assert true.outcome == "confirmed"
    for beside in (lint, unknown):
        assert (beside.outcome, beside.finding, beside.cause) == ("not checkable", true.finding, "")
    assert (other.outcome, other.finding) == ("not checkable", None)
    assert other.subject == f"tests/suspects.c:{crashing}"
    assert sorted(Counter(each.cause for each in rest).values()) == [2, 5, 101]
    assert all(each.cause for each in rest)
