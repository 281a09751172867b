"""Reading diffs, and finding the lines that they change."""

import base64
import difflib
import itertools
import quopri
import re
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leofuzz._errors import InputError
from leofuzz._jobs.patch.changes import WHOLE_PROGRAM, Changes
from leofuzz._jobs.patch.placing import Placer
from leofuzz._listener import Silence
from leofuzz._static.resolve import Resolver
from leofuzz._targets.diffs import ChangedFile, Row, parse_diff, read_diff
from leofuzz._targets.undoing import undo
from tests.static.static_support import compiled

TEXTS = st.lists(st.sampled_from(["", " ", "a;", "b;", "-- x", "++ y", "@@ z", "\\ w", "\f", "é"]))
HEADER = "static inline int twice(int n) {\n  return 2 * n;\n}\n"
SOURCE = """\
#include "limits.hpp"
#include "twice.hpp"
int sink;
void first(int n) {
  sink = n;
  // a comment
  sink += twice(n);
}

int main(int argc, char **) {
  first(argc);
  return argc > MOST;
}
"""
FILES = {"limits.hpp": "#define MOST 4\n", "twice.hpp": HEADER, "other/tool.c": "int tool;\n"}


def diff_of(old, new, name="a.c", context=3):
    rows = difflib.unified_diff(old, new, f"a/{name}", f"b/{name}", n=context, lineterm="")
    return "".join(f"{row}\n" for row in rows)


def applied(old, change):
    new, at = [], 0
    for hunk in change.hunks:
        new += old[at : hunk.old_start - 1]
        assert len(new) == hunk.new_start - 1
        new += hunk.side("+")
        at = hunk.old_start - 1 + len(hunk.side("-"))
    return new + old[at:]


@given(TEXTS, TEXTS, st.integers(0, 3))
def test_any_diff_is_read_back(old, new, context):
    if text := diff_of(old, new, context=context):
        first, second = parse_diff(f"Subject: fix\n---\n a.c | 2\n\n{text}{text}-- \n2.39\n")
        assert (first.path, applied(old, first), second) == ("a.c", new, first)


def new_line(change, old_line):
    """None if the patch has removed it."""
    shift = 0
    for hunk in sorted(change.hunks, key=lambda each: each.new_start):
        old = hunk.new_start - shift
        for row in hunk.rows:
            if row.mark != "+" and old >= old_line:
                return None if (row.mark, old) == ("-", old_line) else old_line + shift
            if old > old_line:
                return old_line + shift
            old += row.mark != "+"
            shift += (row.mark == "+") - (row.mark == "-")
    return old_line + shift


@given(st.permutations(range(12)), st.integers(0, 12), st.integers(0, 3))
def test_an_old_line_is_followed_through_the_diff(order, count, context):
    old = list(map(str, range(12)))
    new = [
        x
        for line in old
        for x in [line] * (int(line) in order[:count]) + ["+"] * (int(line) in order[::3])
    ]
    for change in parse_diff(diff_of(old, new, context=context)):
        lines = [new_line(change, number) for number in range(1, 13)]
        assert lines == [new.index(line) + 1 if line in new else None for line in old]


CLEAN = diff_of(["a;", "", "b;", ""], ["a;", "", "c;", ""])


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n \n", "\n\n").rstrip().encode(),
        f"Please look:\n```diff\n{CLEAN}```\n".encode(),
        "".join(f"    {row}\n" for row in CLEAN.splitlines()).encode(),
        "".join(f"\x1b[32m{row}\x1b[m\n" for row in CLEAN.splitlines()).encode(),
        CLEAN.replace(".c\n", ".c\t2026-01-02 03:04:05 +0100\n").encode(),
        "".join(f"^[[1;32m{row}^[[m\n" for row in CLEAN.splitlines()).encode(),
        CLEAN.replace(" ", "\xa0").encode(),
        CLEAN.replace("\n", "\r").encode(),
        b"Content-Transfer-Encoding: base64\n\n" + base64.encodebytes(CLEAN.encode()),
        b"Content-Transfer-Encoding: quoted-printable\n\n" + quopri.encodestring(CLEAN.encode()),
    ],
    ids=[
        "crlf",
        "utf-16",
        "stripped",
        "fenced",
        "indented",
        "coloured",
        "stamped",
        "spelled",
        "web",
        "cr",
        "base64",
        "quoted",
    ],
)
def test_saving_changes_nothing(tmp_path, saved):
    (tmp_path / "d").write_bytes(saved)
    assert read_diff(tmp_path / "d") == parse_diff(CLEAN)


def git_in(folder):
    def git(*arguments):
        user = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
        done = subprocess.run(["git", *user, *arguments], cwd=folder, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    return git


@pytest.mark.parametrize("colour", ["never", "always"])
def test_a_sources_own_characters_stay(work, colour):
    odd = ['"\\033[0m"', '"\\x1b[1m"', '"\x1b[1mbold\x1b[m" ', "a\xa0b", "\f", "a\rb", "\t-- c\x85"]
    old, new = ([f"{line}{mark}" for line in odd] + odd for mark in (";", ", "))
    git = git_in(work.path)
    git("init"), work.write("a.c", "\n".join([*old, ""]).encode()), git("add", "a.c")
    work.write("a.c", "\n".join([*new, ""]).encode())
    [change] = read_diff(work.write("d", git("diff", "-U9", f"--color={colour}").encode()))
    assert (change.hunks[0].side("-"), change.hunks[0].side("+")) == (old, new)


def test_a_header_that_quilt_has_left_behind():
    text = f"diff --git a/a.c b/a.c\nindex 1..2 100644\nIndex: a.c\n=====\n{CLEAN}"
    assert parse_diff(text) == parse_diff(CLEAN)


def test_gits_own_diff(work):
    git = git_in(work.path)
    body = "".join(f"int line{n};\n" for n in range(20))
    for name, text in {"old.c": body, "same.c": "x\n", "gone.c": "y\n", "logo": "\0a"}.items():
        work.write(name, text)
    git("init"), git("add", "-A"), git("commit", "-m", "first"), git("rm", "old.c", "gone.c")
    git("mv", "same.c", "moved.c")
    work.write("süß file.c", f"{body}int last;")
    work.write("logo", "\0b")
    git("add", "-A"), git("commit", "-m", "second")
    changes = parse_diff(git("format-patch", "-1", "-M", "--stdout"))
    assert [(c.old_path, c.path, c.is_renamed, c.is_binary, len(c.hunks)) for c in changes] == [
        ("gone.c", None, False, False, 1),
        ("logo", "logo", False, True, 0),
        ("same.c", "moved.c", True, False, 0),
        ("old.c", "süß file.c", True, False, 1),
    ]
    assert changes[-1].hunks[0].rows[-1] == Row("+", "int last;", has_newline=False)


@given(st.lists(st.sampled_from(CLEAN.splitlines()) | st.text(max_size=8)))
def test_a_garbled_diff_is_read_or_refused(rows):
    try:
        assert all(change.hunks for change in parse_diff("\n".join(rows)))
    except ValueError as error:
        assert ";" in str(error) or "no `---`" in str(error)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("hello\n", "make it with"),
        (CLEAN.replace("-b;\n", "-b\n;\n"), "is damaged"),
        ("diff --cc a.c\n--- a/a.c\n+++ b/a.c\n@@@ -1,1 -1,1 +1,1 @@@\n", "merge"),
    ],
)
def test_bad_diffs_have_their_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_diff(text)


@pytest.fixture(scope="module")
def aimed(module_work):
    for name, text in FILES.items():
        module_work.write(name, text)
    resolver = Resolver(compiled(module_work, {"a.cxx": SOURCE}))

    def target(name, now, before, shift=0):
        text = {**FILES, "a.cxx": SOURCE}.get(name, now)
        old, new = (
            ["//"] * shift + each.splitlines() for each in (text.replace(now, before), text)
        )
        return targets(diff_of(old, new, name))

    def targets(diff):
        placer = Placer(resolver, module_work.path / "prog.bc", Silence())
        changes = Changes(resolver, placer.place(parse_diff(diff), "d"), None)
        assert changes.subjects
        return [each.text for each in changes.resolved]

    target.targets, target.resolver, target.path = targets, resolver, module_work.path
    return target


@pytest.mark.parametrize(
    ("name", "now", "before", "targets"),
    [
        ("a.cxx", "sink = n;", "sink = 1;", ["a.cxx:5"]),
        (
            "a.cxx",
            "  // a comment\n",
            "  // a comment\n  if (!n) return;\n",
            ["a.cxx:5", "a.cxx:7"],
        ),
        ("a.cxx", "  first(argc);", "  if (argc > 9) return 1;\n  first(argc);", ["a.cxx:11"]),
        ("a.cxx", "\nint main", "\nvoid gone() {\n  sink = 0;\n}\n\nint main", [WHOLE_PROGRAM]),
        ("a.cxx", "a comment", "another comment", []),
        ("a.cxx", "int sink;", "long sink;", [WHOLE_PROGRAM]),
        ("twice.hpp", "2 * n", "n + n", ["twice.hpp:2"]),
        ("limits.hpp", "MOST 4", "MOST 3", [WHOLE_PROGRAM]),
        ("other/tool.c", "int", "long", []),
        ("README.md", "new words\n", "old words\n", []),
    ],
)
def test_the_lines_that_a_change_aims_at_with_no_old_program(aimed, name, now, before, targets):
    assert aimed(name, now, before) == targets


def test_a_hunk_is_found_by_its_text(aimed):
    assert aimed("a.cxx", "sink = n;", "sink = 1;", shift=40) == ["a.cxx:5"]


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("src/png.c", "a;", "b;", "another tree"),
        ("a.cxx", "a;", "b;", "another tree"),
        ("a.cxx", SOURCE, SOURCE.replace("sink = n", "sink = 7"), "as it was before"),
    ],
)
def test_a_diff_that_this_build_lacks_is_refused(aimed, name, old, new, cause):
    with pytest.raises(InputError, match=cause):
        aimed.targets(diff_of(old.splitlines(), new.splitlines(), name))


def placed_by(aimed, diff):
    return Placer(aimed.resolver, aimed.path / "prog.bc", Silence()).place(parse_diff(diff), "d")


EDITS = st.lists(st.tuples(st.integers(0, 30), st.integers(0, 3), st.integers(0, 3)), max_size=3)


@settings(max_examples=20)
@given(st.lists(st.tuples(EDITS, st.sampled_from("eeemrn")), min_size=2, max_size=4))
def test_a_series_is_one_net_change(aimed, commits):
    """Each commit edits, and may move lines, go back to the first text, or rename the file."""
    shutil.rmtree(tree := aimed.path / "series", ignore_errors=True)
    tree.mkdir()
    git, first, name = git_in(tree), [f"int old{n};" for n in range(30)], "first.c"
    git("init")
    lines = list(first)
    for number, (edits, kind) in enumerate([([], "e"), *commits]):
        for at, removed, added in edits:
            lines[at : at + removed] = [f"int new{number}_{at}_{n};" for n in range(added)]
        lines = {"m": lines[3:] + lines[:3], "r": list(first)}.get(kind, lines)
        if kind == "n":
            git("mv", name, name := f"name{number}.c")
        (tree / name).write_text("".join(f"{line}\n" for line in lines))
        git("add", "-A"), git("commit", "--allow-empty", "-m", "next")
    start = f"HEAD~{len(commits)}"
    for command in (("format-patch", "--stdout"), ("log", "-p"), ("log", "-p", "--reverse")):
        diff = git(*command, "-M20%", "--src-prefix=a/", f"{start}..")
        if "diff --git" not in diff:
            continue
        diff = re.sub(r"\b(first|name\d)\.c", r"series/\g<0>", diff)
        [placed] = placed_by(aimed, diff)
        assert (placed.change.old_path, placed.change.path) == ("series/first.c", f"series/{name}")
        assert (placed.old_text.decode().splitlines(), placed.lost) == (first, ())
        assert applied(first, placed.change) == lines
        assert bool(placed.change.hunks) == (lines != first)
        for number, line in enumerate(first, start=1):
            now = new_line(placed.change, number)
            is_moved = any(kind in "mr" for _, kind in commits)
            assert lines[now - 1] == line if now else is_moved or line not in lines


def test_quilts_patches_with_other_folders_and_offsets(aimed):
    last = SOURCE.splitlines()
    middle = [line.replace("sink = n", "sink = 2") for line in last]
    first = [line for line in last if "sink = n" not in line]
    one = diff_of(["//"] * 5 + first, ["//"] * 5 + middle, "a.cxx")
    one = one.replace("a/a.cxx", "p-1.orig/a.cxx").replace("b/a.cxx", "p-1/a.cxx")
    [placed] = placed_by(aimed, f"Index: p-1/a.cxx\n====\n{one}{diff_of(middle, last, 'a.cxx')}")
    [hunk] = placed.change.hunks
    assert [row for row in hunk.rows if row.mark != " "] == [Row("+", "  sink = n;")]
    assert (placed.file is not None, new_line(placed.change, 4), new_line(placed.change, 5)) == (
        True,
        4,
        6,
    )


def test_a_series_without_its_source_goes_by_its_numbers():
    texts = [list("abcdefghij"), list("abXYcdefghij"), list("abXcdefghj")]
    steps = [parse_diff(diff_of(*pair, context=1))[0] for pair in itertools.pairwise(texts)]
    undone = undo(steps, None)
    assert applied(texts[0], ChangedFile("a", "a", undone.hunks)) == texts[-1]


def test_lines_are_counted_as_clang_counts_them(work):
    new = "/* a\rb */\r\nint main(void) {\r\n  return 2;\r\n}\r\n"
    old = new.replace("  return 2;", "  int n;\r  return 1;")
    resolver = Resolver(compiled(work, {"a.c": new.encode()}))
    diff = diff_of(old.split("\n")[:-1], new.split("\n")[:-1])
    [placed] = Placer(resolver, work.path / "prog.bc", Silence()).place(parse_diff(diff), "d")
    assert resolver.code_lines(placed.file) == [4] and placed.old_text == old.encode()
    assert [new_line(placed.change, line) for line in range(3, 7)] == [3, None, None, 5]


@pytest.mark.parametrize("now", ["int tool;", "int edited_since;"])
def test_another_programs_source_is_no_error(aimed, now):
    [placed] = placed_by(aimed, diff_of(["long tool;"], [now], "other/tool.c"))
    assert (placed.file, placed.source) == (None, aimed.path / "other/tool.c")


def test_a_namesake_of_a_source_is_not_taken_for_it(aimed):
    (aimed.path / "other/twice.hpp").write_text(f"{HEADER}int more;\n")
    old = HEADER.replace("2 * n", "n")
    [placed] = placed_by(aimed, diff_of(old.splitlines(), HEADER.splitlines(), "other/twice.hpp"))
    assert (placed.file, placed.is_in_tree) == (None, True)


def test_lines_that_are_still_at_the_end_were_not_removed(aimed):
    with pytest.raises(InputError, match="as it was before"):
        placed_by(aimed, diff_of(SOURCE.splitlines(), SOURCE.splitlines()[:-5], "a.cxx"))


@given(st.lists(TEXTS, min_size=2, max_size=5), st.integers(0, 3))
def test_any_series_is_undone(texts, context):
    diffs = filter(None, (diff_of(*pair, context=context) for pair in itertools.pairwise(texts)))
    steps = [step for diff in diffs for step in parse_diff(diff)]
    first, last = ("".join(f"{line}\n" for line in text) for text in (texts[0], texts[-1]))
    undone = undo(steps, last)
    assert (undone.old_text, undone.lost) == (first, ())
    assert applied(texts[0], ChangedFile("a", "a", undone.hunks)) == texts[-1]
