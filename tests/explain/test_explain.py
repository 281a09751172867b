"""`leofuzz explain` on one small campaign, in which each target is missed for another reason."""

import html
import json
import os
import re
import shutil
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from leofuzz import api
from leofuzz._explain import explaining, measuring
from leofuzz._explain.survey import ranges
from leofuzz._explain.values import bytes_text
from leofuzz._records import to_json

SOURCE = "misses.c"
BLOCKED = ("SIZE", "DEBUG", "VERBOSE", "ENVIRONMENT", "DISABLED", "SIGNED", "WORD", "CASE")
REACHED = ("INDEX", "DIVISION", "LENGTH", "POINTER", "MOVED", "PRINTED")
MARKERS = (*BLOCKED, "HANDLER", *REACHED, "UNREACHABLE", "CURSOR_1")
ARGUMENTS = ("-q", "@@")


def sample(fault=b"...\0"):
    return (b"\0\x0e\0\x0f\xff\xff\x0f\0abc\0\xff\xff" + fault).ljust(32, b".")


SEEDS = [
    sample(),
    b"\0\1\5\1\0\0\1" + bytes(7) + b"...\0",  # it is kept for its case, and is nowhere nearer
    *(sample(b"c\xf8%c\0" % kind) for kind in b"abc"),
    *(sample(b"i\xf8%c\0" % kind) for kind in b"dm"),
    sample(b"i\xf8e\xfe"),  # far from any block
    *(sample(b".\x09%c\0" % kind) for kind in b"fghijk"),
    sample(b"o\x08l\0"),
]


def at(work, marker):
    return work.line(SOURCE, f"/* {marker} ")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def work(module_work):
    work = module_work
    work.write(SOURCE, Path(__file__).with_name(SOURCE).read_bytes())
    work.bitcode(SOURCE)
    work.static([*(at(work, marker) for marker in MARKERS), "absent.c:3"])
    for number, seed in enumerate(SEEDS):
        work.write(f"seeds/{number:02}", seed)
    work.fuzz("-i", "seeds", "--no-minimise", "--", *ARGUMENTS, execs=len(SEEDS) + 20)
    return work


@pytest.fixture(scope="module", autouse=True)
def no_hurry():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(explaining, "_TIME_S", 1e6)
        yield


@pytest.fixture(scope="module")
def explained(work):
    before = contents(work.path)
    found = json.loads(to_json(api.explain(work.path / "leofuzz-out")))
    assert contents(work.path) == before  # though the program writes a file
    return found


@pytest.fixture
def of(work, explained):
    return lambda marker: next(t for t in explained["targets"] if t["target"] == at(work, marker))


def test_each_target_of_the_status_has_an_answer(work, explained):
    states = [(each["target"], each["state"]) for each in explained["targets"]]
    assert states == [(each["target"], each["state"]) for each in work.status()["targets"]]
    assert len({state for _, state in states}) == 5
    for each in explained["targets"]:
        assert each["summary"] and each["advice"]
        assert bool(each["stuck_at"]) == (each["state"] == "pending")


@pytest.mark.parametrize(
    ("marker", "wanted", "seen", "offsets"),
    [
        ("SIZE", "more than 70000 (0x11170)", "65535", [4, 5]),
        ("WORD", r'"\x1b[2Jkey"', '"abc"', [8, 9, 10]),
        ("CASE", "17", "15", [6]),
    ],
)
def test_a_guard_on_the_input_has_its_values_and_offsets(work, of, marker, wanted, seen, offsets):
    found, guard = of(marker), f"{'SWITCH' if marker == 'CASE' else marker}_GUARD"
    assert found["stuck_at"] == at(work, guard) and guard in found["source"]
    assert (found["wanted"], found["seen"]) == (wanted, seen)
    assert (found["fed_by"], found["offsets"]) == ("input", offsets)


def test_a_callees_result_is_followed_to_its_guard(work, of):
    chain = of("SIGNED")["evidence"]
    assert [each["at"] for each in chain] == [at(work, "SIGNED_GUARD"), at(work, "INNER_GUARD")]
    assert (chain[1]["wanted"], chain[1]["seen"]) == ("600", "510")
    assert of("SIGNED")["offsets"] == [12, 13]


def test_a_function_pointer_is_followed_to_where_it_is_chosen(work, of):
    assert (of("HANDLER")["stuck_at"], of("HANDLER")["offsets"]) == (at(work, "HANDLER_GUARD"), [7])


def test_a_flag_is_followed_to_its_option(work, of):
    debug, verbose = of("DEBUG"), of("VERBOSE")
    assert debug["stuck_at"] == at(work, "DEBUG_GUARD")
    assert debug["evidence"][-1]["at"] == at(work, "OPTION_GUARD")
    assert (debug["fed_by"], debug["argument"], debug["offsets"]) == ("arguments", 1, [])
    assert "-- -d -q @@" in debug["advice"]
    assert verbose["fed_by"] == "arguments" and "-- -v -q @@" in verbose["advice"]


def test_the_environment_or_nothing_may_feed_a_guard(of):
    assert of("ENVIRONMENT")["fed_by"] == "environment"
    assert "MISSES_MODE" in of("ENVIRONMENT")["advice"]
    assert of("DISABLED")["fed_by"] == "nothing"


@pytest.mark.parametrize(
    ("marker", "seen", "setter", "offsets"),
    [
        ("INDEX", "index 14, of 16", "SLOT_SET", [1]),
        ("DIVISION", "divisor 3", "DIVISOR_SET", [2]),
        ("LENGTH", "length 15, of 32", None, [3]),
        (
            "PRINTED",
            "always ended inside its object, at the nearest with 2 bytes after its zero",
            None,
            [],
        ),
        ("POINTER", "never null, with at least 39 bytes left in its object", "COPY_SET", []),
    ],
)
def test_a_reached_line_has_its_nearest_value(work, of, marker, seen, setter, offsets):
    found = of(marker)
    assert (found["seen"], found["offsets"]) == (seen, offsets)
    assert found["set_at"] == (setter and at(work, setter))


def test_only_a_block_that_realloc_moves_gets_that_advice(of):
    assert "use after free" in of("MOVED")["advice"]
    assert "use after free" not in of("POINTER")["advice"]


def test_findings_are_grouped_by_their_store_and_no_others_are(work, explained):
    places = {f["id"]: f["location"].rpartition("/")[2] for f in work.status()["findings"]}
    apart = ("LEFT", "RIGHT", "NULL_1", "NULL_2", "WALK_1", "WALK_2", "OTHER")
    assert {at(work, f"APART_{name}") for name in apart} <= set(places.values())
    groups = {g["store"]: {places[each] for each in g["findings"]} for g in explained["groups"]}
    assert groups == {
        at(work, "CURSOR_STORE"): {at(work, each) for each in ("CURSOR_1", "CURSOR_2", "NEXT")},
        at(work, "INDEX_STORE"): {
            at(work, each) for each in ("POSITION_1", "POSITION_2", "POSITION_3")
        },
    }


def test_one_input_is_explained_by_its_own_run(work):
    out = work.path / "leofuzz-out"
    [short] = api.explain(out, at(work, "INDEX"), input=work.write("short", b"abc")).targets
    assert (short.input_reaches, short.stuck_at) == (False, work.line(SOURCE, "fread("))
    assert (short.wanted, short.seen) == ("at least 18", "3")
    [whole] = api.explain(out, at(work, "INDEX"), input=work.path / "seeds/01").targets
    assert (whole.input_reaches, whole.seen) == (True, "index 1, of 16")


def test_the_command_prints_that_record(work, of):
    [target] = json.loads(work.leofuzz("explain", at(work, "CASE"), "--json").stdout)["targets"]
    assert target == of("CASE")


def test_a_terminal_gets_no_control_from_a_source_line(work, tmp_path):
    shutil.copytree(work.path / "leofuzz-out", tmp_path / "out")
    plan = tmp_path / "out/sequences.json"
    plan.write_text(plan.read_text().replace("WORD_GUARD", r"\u001b[2J\nNext: forged"))
    text = work.leofuzz("explain", tmp_path / "out", at(work, "WORD")).stdout
    assert "\x1b" not in text and r"\x1b[2J\nNext: forged" in text
    assert "offsets 8-10" in text and len(re.findall(r"(?m)^ *Next:", text)) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere.c:1"], "absent.c:3  unresolved"),
        (["--input", "missing"], "cannot read the input missing"),
        (["--build", "seeds"], "seeds is no build of this campaign's program"),
        (["seeds"], "seeds holds no campaign"),
    ],
)
def test_bad_requests_are_refused(work, arguments, message):
    assert message in work.leofuzz("explain", *arguments, status=2).stderr


def test_without_the_build_and_the_source_the_records_are_told(work, tmp_path, monkeypatch):
    out, target, guard = tmp_path / "out", at(work, "SIZE"), at(work, "SIZE_GUARD")
    shutil.copytree(work.path / "leofuzz-out", out)
    for name in ("campaign.json", "sequences.json"):
        (out / name).write_text((out / name).read_text().replace(str(work.path), "/gone"))
    monkeypatch.chdir(tmp_path)
    found = api.explain(out, target)
    [told] = found.targets
    assert (told.stuck_at, told.is_measured, told.offsets) == (guard, False, ())
    assert "size > 70000" in told.summary and "--build" in found.notes[0]
    [measured] = api.explain(out, at(work, "INDEX"), build=work.path / "leofuzz-build").targets
    assert (measured.seen, measured.set_at) == ("index 14, of 16", at(work, "SLOT_SET"))
    assert "data[1]" not in measured.evidence[0].text


def test_when_the_time_is_up_the_other_targets_keep_to_the_records(work, monkeypatch):
    monkeypatch.setattr(explaining, "_TIME_S", -1)
    found = api.explain(work.path / "leofuzz-out")
    assert found.runs == 1 and "Name one to measure it" in found.notes[-1]
    assert 0 < sum(each.is_measured for each in found.targets) <= 8
    assert len(found.targets) == len(MARKERS) + 1


def test_the_page_has_the_lines_and_the_groups(work, tmp_path, monkeypatch):
    shutil.copytree(work.path / "leofuzz-out", tmp_path / "out")
    monkeypatch.setattr(explaining, "_SHARE_OF_CAMPAIGN", 1e6)
    page = api.report(tmp_path / "out").read_text()
    assert "<b>&amp; |" not in page and "input offsets 4-5" in page
    groups = re.findall(r'(?s)<div class="group">(.*?)</details>\n</div>', page)
    assert [group.count('id="finding-') for group in groups] == [3, 3]
    assert page.count('id="finding-') == len(work.status()["findings"])
    assert "CURSOR_STORE" in groups[0]


def test_a_summary_has_the_line_and_a_failure_to_explain_fails_no_job(work, monkeypatch):
    work.write(
        "warnings.txt", f"{at(work, 'SIZE')}:5: warning: Division by zero [core.DivideZero]\n"
    )
    seeds = work.write("sound/0", SEEDS[0]).parent
    options = api.Options(out=work.path / "job", seeds=seeds, arguments=ARGUMENTS, execs=10)

    def summary():
        assert api.verify(work.path / "prog.bc", work.path / "warnings.txt", options).verdicts
        return MarkdownIt().render((options.out / "summary.md").read_text())

    monkeypatch.setattr(explaining, "_SHARE_OF_CAMPAIGN", 1e6)
    assert "input offsets 4-5" in (rendered := summary())
    assert "<b>" not in rendered and "<b>&amp; | */" in html.unescape(rendered)
    monkeypatch.setattr(measuring, "measure", lambda *_: 1 / 0)
    assert "size &gt; 70000" in (rendered := summary()) and "offsets" not in rendered


def test_a_piece_of_a_secret_is_not_shown(monkeypatch):
    monkeypatch.setitem(os.environ, "API_TOKEN", "correct horse battery")
    assert bytes_text(b"x=correct ho") == '"***"'
    assert bytes_text(b'a"\\\xff') == r'"a\x22\x5c\xff"'


def test_offsets_are_joined_into_ranges():
    assert ranges((4,)) == "offset 4"
    assert ranges((0, 1, 2, 7, 9, 10), most=2) == "offsets 0-2, 7 and more"
