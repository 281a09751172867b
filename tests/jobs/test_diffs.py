"""Reading diffs, and finding the lines that they change."""

import difflib
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from leofuzz._errors import InputError
from leofuzz._jobs.changes import Changes
from leofuzz._jobs.placing import PlacedFile, Placer
from leofuzz._listener import Silence
from leofuzz._static.resolve import Resolver
from leofuzz._targets.diffs import Row, parse_diff, read_diff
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


@given(st.permutations(range(12)), st.integers(0, 12), st.integers(0, 3))
def test_an_old_line_is_followed_through_the_diff(order, count, context):
    old = list(map(str, range(12)))
    new = [
        x
        for line in old
        for x in [line] * (int(line) in order[:count]) + ["+"] * (int(line) in order[::3])
    ]
    for change in parse_diff(diff_of(old, new, context=context)):
        lines = [PlacedFile(change, 0).new_line(number) for number in range(1, 13)]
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
    ],
    ids=["crlf", "utf-16", "stripped", "fenced", "indented", "coloured", "stamped"],
)
def test_saving_changes_nothing(tmp_path, saved):
    (tmp_path / "d").write_bytes(saved)
    assert read_diff(tmp_path / "d") == parse_diff(CLEAN)


def test_gits_own_diff(work):
    def git(*arguments):
        settings = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
        done = subprocess.run(["git", *settings, *arguments], cwd=work.path, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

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

    def aim(name, now, before, shift=0):
        text = {**FILES, "a.cxx": SOURCE}.get(name, now)
        old, new = (
            ["//"] * shift + each.splitlines() for each in (text.replace(now, before), text)
        )
        return targets(diff_of(old, new, name))

    def targets(diff):
        placer, changes = (
            Placer(resolver, module_work.path / "prog.bc", Silence()),
            Changes(resolver),
        )
        changes.add(placer.place(parse_diff(diff), "d"))
        assert changes.subjects
        return [each.text for each in changes.aims]

    aim.targets = targets
    return aim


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
        ("a.cxx", "\nint main", "\nvoid gone() {\n  sink = 0;\n}\n\nint main", []),
        ("a.cxx", "a comment", "another comment", []),
        ("a.cxx", "int sink;", "long sink;", ["a.cxx:5", "a.cxx:7"]),
        ("twice.hpp", "2 * n", "n + n", ["twice.hpp:2"]),
        ("limits.hpp", "MOST 4", "MOST 3", ["a.cxx:12"]),
        ("other/tool.c", "int", "long", []),
        ("README.md", "new words\n", "old words\n", []),
    ],
)
def test_the_lines_that_a_change_aims_at(aimed, name, now, before, targets):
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
