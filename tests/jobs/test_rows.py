"""Failures come first and one cause is one row: in the terminal, the summary and the page."""

import re
from dataclasses import replace
from enum import StrEnum
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jobs_support import REPEATABLE
from markdown_it import MarkdownIt
from pages import MARKUP, Page
from rich.cells import cell_len

from leofuzz._cli.plain import PlainDisplay, campaign_display
from leofuzz._cli.screen import picture
from leofuzz._cli.tables import status_text
from leofuzz._cli.verdicts import result_text
from leofuzz._jobs.results import Outcome, Result, Verdict
from leofuzz._output.status import LinkedFinding, Status, TargetState, TargetStatus
from leofuzz._report.page import page_text
from leofuzz._report.summary import summary_text
from leofuzz._report.words import listed

OUT = Path("no-such-out")
STUCK = "stuck at p.c:3"


class Later(StrEnum):
    UNKNOWN = "an outcome without a rank"


def result(verdicts, job="verify"):
    return Result(job, "The headline.", tuple(verdicts), (), 0, OUT)


def caused(line, outcome=Outcome.NOT_REACHED, cause=STUCK, remark="", **more):
    detail = f"{cause}; {remark}" if remark else cause
    return Verdict(f"p.c:{line}", outcome, detail, cause=cause, **more)


def table(text, heading):
    lines = text[text.index(heading) :].partition("\n\n")[0].split("\n")[1:]
    return [re.split("  +", line.strip()) for line in lines]


def on_terminal(shown):
    return table(result_text(shown), "verdict ")


def in_summary(shown):
    rows = re.findall(r"(?m)^\| (.*) \|$", summary_text(shown))[1:]
    return [[cell.strip("`") for cell in row.split(" | ")] for row in rows]


def page(shown=None, targets=()):
    whole = page_text(OUT, "prog", Status(targets=tuple(targets)), shown, None)
    return re.search(r'(?s)<section id="verdicts">.*?</section>', whole)[0]


def on_page(shown=None, targets=()):
    folded = re.sub("(?s)<ul>.*?</ul>", "", page(shown, targets))
    rows = re.findall("(?s)<tr>(<td>.*?)</tr>", folded)
    return [[Page(cell).text.strip() for cell in row.split("</td>")[:-1]] for row in rows]


everywhere = pytest.mark.parametrize("rows_of", [on_terminal, in_summary, on_page])


@pytest.mark.parametrize(
    ("subjects", "text"),
    [
        ("p.c:20 p.c:10 p.c:11 p.c:12", "p.c:10-12, 20"),
        ("p.c:1 q.c:2 p.c:3 main", "p.c:1, 3, q.c:2, main"),
        ("p.c:1-4 p.c:5 p.c:2-3", "p.c:1-5"),
        ("p.c:1 p.c:1_(2) p.c:2", "p.c:1-2 and 1 more"),
        ("p.c:1_(2)", "p.c:1 (2)"),
        ("p.c p.c:4 p.c:read ns::f", "p.c, p.c:4, p.c:read, ns::f"),
    ],
)
def test_neighbouring_lines_are_ranges(subjects, text):
    assert listed([each.replace("_", " ") for each in subjects.split()]) == text


@given(
    st.sets(st.tuples(st.sampled_from("ab"), st.integers(1, 60)), min_size=1), st.integers(0, 90)
)
def test_a_list_accounts_for_every_subject_and_names_no_other(places, width):
    text = listed([f"{file}:{line}" for file, line in sorted(places)], width)
    names, _, more = text.removesuffix(" more").partition(" and ")
    named, file = [], ""
    for own, first, last in re.findall(r"(?:(\w):)?(\d+)(?:-(\d+))?", names):
        file = own or file
        named += [(file, line) for line in range(int(first), int(last or first) + 1)]
    assert places.issuperset(named)
    assert len(named) + int(more or 0) == len(places)
    assert len(text) <= width or "," not in text


@everywhere
@pytest.mark.parametrize(
    ("job", "order"),
    [
        ("patch", "NEW_CRASH UNDECIDED NOT_FIXED PARTLY_FIXED NOT_REACHED FIXED REACHED NO_CODE"),
        ("verify", "CONFIRMED NOT_REACHED UNREACHABLE NOT_CHECKABLE REACHED"),
        ("repro", "SAME_LINE REACHED_ONLY NOT_REACHED NOT_CHECKABLE SAME_CRASH"),
    ],
)
def test_failures_come_first(rows_of, job, order):
    outcomes = [Outcome[name] for name in order.split()]
    shown = result((Verdict("p.c:1", each) for each in reversed(outcomes)), job)
    assert [row[0] for row in rows_of(shown)] == outcomes


def test_an_outcome_without_a_rank_comes_last():
    shown = result([Verdict("a", Later.UNKNOWN), Verdict("b", Outcome.REACHED)], "patch")
    assert [row[1] for row in on_terminal(shown)] == ["b", "a"]


@everywhere
def test_one_outcome_and_one_cause_are_one_row(rows_of):
    verdicts = [caused(line, remark=f"warning {line}") for line in range(10, 84)]
    verdicts += [caused(90, cause="stuck at p.c:4", remark="its own"), caused(91, Outcome.REACHED)]
    verdicts += [Verdict(f"p.c:{line}", Outcome.CONFIRMED, "no cause") for line in (1, 2)]
    assert [list(filter(None, row)) for row in rows_of(result(verdicts))] == [
        ["confirmed", "p.c:1", "no cause"],
        ["confirmed", "p.c:2", "no cause"],
        ["not reached", "p.c:10-83", STUCK],
        ["not reached", "p.c:90", "stuck at p.c:4; its own"],
        ["reached", "p.c:91", STUCK],
    ]


@everywhere
def test_a_small_group_keeps_its_remarks(rows_of):
    remarks = {5: "null", 6: "null", 7: "", 9: "leak"}
    [row] = rows_of(result(caused(line, remark=remark) for line, remark in remarks.items()))
    assert f"{STUCK}; p.c:5-6: null; p.c:9: leak" in row


@everywhere
def test_a_large_group_keeps_the_remark_and_the_input_of_a_crash(rows_of):
    lints = [caused(n, Outcome.NOT_CHECKABLE, "style", f"lint {n}") for n in range(1, 99)]
    lints[0] = replace(lints[0], input=OUT / "reached/0001")
    lints[60] = replace(lints[60], detail="style; SEGV here", input=OUT / "crash", finding=1)
    [row] = rows_of(result(lints))
    assert "style; p.c:61: SEGV here" in row
    assert re.search(r"crash|finding\s1", " ".join(row))


def test_lines_in_one_stretch_without_code_have_one_cause():
    reasons = {n: f"line {n} has no code; nearest with code: {n // 10 * 10}" for n in (11, 12, 21)}
    shown = result(caused(n, Outcome.NOT_CHECKABLE, why) for n, why in reasons.items())
    assert [row[1:] for row in on_terminal(shown)] == [
        ["p.c:11-12", "the lines have no code; nearest with code: 10"],
        ["p.c:21", reasons[21]],
    ]


def test_the_page_has_every_member_with_its_remark():
    text = Page(page(result(caused(n, remark=f"remark {n}.") for n in range(0, 900, 2)))).text
    assert all(f"p.c:{n} {STUCK}; remark {n}." in text for n in range(0, 900, 2))


def many(outcome, count):
    return [Verdict(f"{outcome.name}.c:{line}", outcome) for line in range(count)]


def test_thousands_of_verdicts_stay_short_and_lose_no_failure_and_no_outcome():
    verdicts = [*many(Outcome.REACHED, 3000), *many(Outcome.NOT_REACHED, 2000)]
    verdicts += [*map(caused, range(74)), *many(Outcome.CONFIRMED, 20)]
    verdicts.append(Verdict("crashes.c:1", Outcome.REACHED, finding=1))
    shown = result(verdicts)
    *rows, [rest] = on_terminal(shown)
    assert [row[0] for row in rows] == ["confirmed"] * 20 + ["not reached"] * 5 + ["reached"] * 5
    assert {"p.c:0-73", "crashes.c:1"} < {row[1] for row in rows}
    assert rest == "and 1,996 not reached, 2,996 reached; `leofuzz report` has every verdict"
    assert len(in_summary(shown)) == 200
    assert "and 1,911 not reached, 2,911 reached;" in summary_text(shown)


@pytest.mark.parametrize("rows_of", [on_terminal, in_summary])
@pytest.mark.parametrize(
    ("job", "failure", "success"),
    [
        ("patch", Outcome.NOT_FIXED, Outcome.FIXED),
        ("repro", Outcome.NOT_REACHED, Outcome.SAME_CRASH),
    ],
)
def test_no_failure_is_cut_for_a_pass(rows_of, job, failure, success):
    rows = rows_of(result([*many(success, 3), *many(failure, 500)], job))
    assert {row[0] for row in rows if len(row) > 1} == {failure}


EXHIBIT = f"reported    found\n#0 read     #0 skip\n````\nconfirmed \x1b[2J{MARKUP}\n"


def test_an_exhibit_is_shown_as_it_is_and_stays_text():
    shown = result([caused(1), caused(2, exhibit=EXHIBIT)], "repro")
    safe = EXHIBIT.replace("\x1b", r"\x1b")
    indented = "".join(f"  {line}\n" for line in safe.splitlines())
    assert f"\n\nFor p.c:2:\n{indented}\n" in result_text(shown)
    for markup in (MarkdownIt().enable("table").render(summary_text(shown)), page(shown)):
        assert Page(re.search("(?s)<pre.*</pre>", markup)[0]).text == safe
        assert "For p.c:2" in Page(markup).text
        assert not Page(markup).tags & {"a", "img", "b"}


def test_a_groups_members_stay_text():
    members = (Verdict(f"{MARKUP}:{n}", Outcome.REACHED, MARKUP, cause=MARKUP) for n in (1, 2))
    shown = result(members)
    for markup in (MarkdownIt().enable("table").render(summary_text(shown)), page(shown)):
        assert f"{MARKUP}:1-2" in Page(markup).text
        assert not Page(markup).tags & {"a", "img", "b"}


def test_huge_exhibits_and_details_leave_the_terminal_and_the_summary_usable():
    huge = Verdict("p.c:1", Outcome.SAME_LINE, exhibit=("\x07" * 300 + "\n") * 300)
    assert result_text(result([huge] * 900)).count("\n") < 300
    assert "897 more verdicts" in result_text(result([huge] * 900))
    huge = replace(huge, subject="\x07" * 2000, detail="\x07" * 2000)
    assert len(summary_text(result([huge] * 900)).encode()) < 1 << 20


def targets(lines, state, **more):
    return [TargetStatus(f"p.c:{line}", state, **more) for line in lines]


def live(shown):
    return table(picture(Status(targets=tuple(shown)), 120, 40).plain, "target  ")


def at_the_end(shown):
    rows = table(status_text(Status(targets=tuple(shown)), OUT), "target  ")
    return [row for row in rows if len(row) > 1]


def states_on_page(shown):
    return [[name, state] for state, name, *_ in on_page(targets=shown)]


@pytest.mark.parametrize("rows_of", [live, at_the_end, states_on_page])
def test_targets_with_one_cause_are_one_row_below_the_triggered(rows_of):
    shown = [
        *targets(range(1, 40), TargetState.REACHED, input="reached/0001"),
        *targets([40], TargetState.REACHED, findings=(LinkedFinding(1, 1),)),
        *targets([50, 51], TargetState.UNRESOLVED, reason="no such file"),
        *targets([60, 61], TargetState.UNREACHABLE, reason="no path"),
        *targets(range(100, 174), TargetState.PENDING, stuck_at="p.c:99"),
        *targets([200], TargetState.PENDING, stuck_at="p.c:199"),
        *targets([300, 301], TargetState.TRIGGERED, input="findings/0001/input"),
    ]
    assert [row[:2] for row in rows_of(shown)] == [
        ["p.c:300", "triggered"],
        ["p.c:301", "triggered"],
        ["p.c:40", "reached"],
        ["p.c:100-173", "pending"],
        ["p.c:200", "pending"],
        ["p.c:60-61", "unreachable"],
        ["p.c:50-51", "unresolved"],
        ["p.c:1-39", "reached"],
    ]


def test_a_few_reached_targets_keep_a_row_each():
    rows = at_the_end(targets(range(10), TargetState.REACHED, input="reached/0001"))
    assert [row[0] for row in rows] == [f"p.c:{line}" for line in range(10)]


def test_status_stays_short_and_says_where_the_rest_is():
    shown = (TargetStatus(f"f{n}", TargetState.PENDING, stuck_at=f"p.c:{n}") for n in range(5000))
    lines = status_text(Status(targets=tuple(shown)), OUT).split("\n")
    assert len(lines) < 60
    assert lines[-1].startswith(f"and 4,950 pending. For each target: leofuzz report {OUT}")


def test_a_narrow_screen_keeps_a_groups_file_and_count():
    stuck = targets(range(100, 900, 2), TargetState.PENDING, stuck_at="long_" * 9 + ".c:9", steps=9)
    lines = picture(Status(targets=tuple(stuck)), 70, 24).plain.split("\n")
    assert re.fullmatch(r"p\.c:100[\d, ]* \+39\d +pending .* stuck at .*\.c:9", lines[-1])
    assert max(map(cell_len, lines)) <= 70


def test_repeated_notes_are_told_together_and_in_order(capsys):
    with campaign_display() as display:
        for line in range(1, 61):
            display.warn(f"p.c:{line} looked unreachable, but a run has reached it.")
            display.note(f"[0.{line // 10} s] reached p.c:{line}")
        display.note("[0.7 s] triggered p.c:5: FPE, finding 1")
        display.note("[0.8 s] reached p.c:70")
    printed = capsys.readouterr()
    assert printed.out.splitlines()[9:] == [
        "[0.1 s] reached p.c:10",
        "[0.6 s] reached p.c:11-60",
        "[0.7 s] triggered p.c:5: FPE, finding 1",
        "[0.8 s] reached p.c:70",
    ]
    assert printed.err.splitlines()[10:] == [
        "warning: p.c:11-60 looked unreachable, but a run has reached it."
    ]


def test_held_notes_wait_no_longer_than_the_next_progress_line(capsys):
    display = PlainDisplay()
    display.show(Status())
    for line in range(1, 13):
        display.note(f"[1.0 s] reached p.c:{line}")
    display.show(Status(elapsed_s=10))
    assert capsys.readouterr().out.splitlines()[-2] == "[1.0 s] reached p.c:11-12"


def test_a_real_campaign_with_a_hundred_warnings_behind_one_guard(work):
    lines = ["#include <stdio.h>", "volatile int sink;", "int main(void) {", "int c = getchar();"]
    lines += [*["sink += c;"] * 20, "if (c == 999) {", *["sink = 1 / c;"] * 100, "}", "}"]
    work.write("p.c", "\n".join(lines))
    work.bitcode("p.c")
    warned = (*range(5, 25), *range(26, 126))
    work.write("w.txt", "".join(f"p.c:{n}:1: warning: Division by zero\n" for n in warned))
    done = work.leofuzz("verify", "prog.bc", "--warnings", "w.txt", "-E", 50, *REPEATABLE)
    assert re.search(r"(?m)^\[[\d.]+ s\] reached p.c:15-24$", done.stdout)
    assert re.search(r"(?m)^not reached +p.c:26-125 +stuck at p.c:25", done.stdout)
    assert done.stdout.count("stuck at") == 1
    assert (work.path / "leofuzz-out/verdicts.sarif").read_text().count("stuck at") == 100
    rows = table(work.leofuzz("status").stdout, "target  ")[:2]
    assert [row[:2] for row in rows] == [["p.c:26-125", "pending"], ["p.c:5-24", "reached"]]
    work.write("targets.txt", "".join(f"gone.c:{n}\np.c:{n}\n" for n in range(26, 126)))
    planned = work.leofuzz(
        "static", "prog.bc", "--targets", "targets.txt", "-o", "leofuzz-out/build"
    )
    assert re.search(r"gone.c:26-125 +unresolved: .*\np.c:26-125 +sequence of", planned.stdout)
