"""The parts of `ci` that need no compiler."""

import json
import re
from pathlib import Path

import pytest
from ci_support import commit, git
from hypothesis import given
from hypothesis import strategies as st

from leofuzz import api
from leofuzz._ci import corpus
from leofuzz._ci.building import Build
from leofuzz._ci.checkout import Checkout, diff_of
from leofuzz._ci.job import _work_folder
from leofuzz._ci.settings import read_settings
from leofuzz._cli.github import command_of
from leofuzz._cli.terminal import without_commands
from leofuzz._joint.programs import program_at
from leofuzz._joint.shares import Share, first_shares, later_parts, later_shares
from leofuzz._report.annotations import annotations_of

HOSTILE = st.lists(st.sampled_from(["::", "##[", "#", "[", " ", "\n", "\r", "%", ",", "a"])).map(
    "".join
)


def test_a_copy_has_the_working_tree_without_what_was_built_or_ignored(work, tmp_path_factory):
    inner = type(work)(tmp_path_factory.mktemp("inner"), work.toolchain)
    commit(inner, {"dep.c": "old\n"})
    commit(work, {"kept.c": "a\n", "gone.c": "b\n", ".gitignore": "*.log\n"})
    git(work.path, "-c", "protocol.file.allow=always", "submodule", "add", inner.path, "dep")
    git(work.path, "commit", "-m", "submodule")
    base = git(work.path, "rev-parse", "HEAD").strip()
    (work.path / "gone.c").unlink()
    for name, content in {
        "new.c": b"c\n",
        "a.o": b"\x7fELF",
        "a.log": b"",
        "dep/dep.c": b"new\n",
    }.items():
        work.write(name, content)
    new, old = (tmp_path_factory.mktemp("copies") / name for name in ("new", "old"))
    Checkout(work.path).copy_working_tree(new, ())
    Checkout(work.path).copy_commit(base, old)
    assert sorted(path.name for path in new.glob("[!.]*")) == ["dep", "kept.c", "new.c"]
    assert [(each / "dep/dep.c").read_text() for each in (old, new)] == ["old\n", "new\n"]
    assert re.findall(rb"(?m)^diff --git a/(\S+)", diff_of(new, base)) == [b"gone.c", b"new.c"]


def test_a_command_that_names_the_checkout_runs_in_its_copy(work, tmp_path_factory):
    build = Build(f"cd {work.path} && touch made", work.path, tmp_path_factory.mktemp("work"))
    build.clear()
    build.source.mkdir()
    build.run("it", build.out / "log")
    assert (build.source / "made").exists() and not (work.path / "made").exists()


def test_no_build_runs_in_a_path_with_a_space(tmp_path):
    (out := tmp_path / "my project").mkdir()
    folder = _work_folder(out)
    assert " " not in str(folder) and _work_folder(out) == folder
    folder.rmdir()


def test_only_our_own_unchanged_files_leave_a_corpus(tmp_path, monkeypatch):
    corpus.keep(tmp_path, [b"old", b"edited"], replaces=True)
    [edited] = [path for path in tmp_path.iterdir() if path.read_bytes() == b"edited"]
    edited.write_bytes(b"by hand")
    (tmp_path / "mine").write_bytes(b"seed")

    def contents():
        return sorted(path.read_bytes() for path in tmp_path.iterdir())

    corpus.keep(tmp_path, [b"more"], replaces=False)
    assert contents() == [b"by hand", b"more", b"old", b"seed"]
    monkeypatch.setattr(corpus, "MOST_INPUTS", 1)
    corpus.keep(tmp_path, [b"seed", b"short", b"much longer"], replaces=True)
    assert contents() == [b"by hand", b"seed", b"short"]


def test_time_goes_to_the_programs_by_their_gain():
    whole = Share(600, None, 1)
    assert first_shares(whole, ["a"]) == {"a": whole}
    assert [each.time_s for each in first_shares(whole, ["a", "b"]).values()] == [60, 60]
    later = later_shares(whole, 1, {"idle": 0, "small": 1, "large": 3, "tiny": 0.001})
    assert {name: each.time_s for name, each in later.items()} == {"large": 450, "small": 150}


def test_a_short_budget_has_no_middle_round():
    assert later_parts(Share(45, None), 3) == later_parts(Share(200, None), 3) == [1]
    assert later_parts(Share(200, None, 3), 3) == later_parts(Share(None, 900), 3) == [0.4, 1]


@given(
    st.dictionaries(st.text("ab", max_size=4), st.floats(0.01, 99), min_size=1), st.integers(1, 9)
)
def test_shares_stay_within_the_time_and_the_cores(gains, cores):
    shares = later_shares(Share(300, 10_000, cores), 1, gains).values()
    lanes = min(cores, len(shares))
    assert sum(each.time_s for each in shares) <= 300 * lanes + len(shares)
    assert max(each.time_s for each in shares) <= 300
    assert sum(each.workers for each in list(shares)[:lanes]) == cores
    assert sum(each.execs for each in shares) <= 10_000 + len(shares)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_harness_gets_the_files_beside_it(tmp_path, encoding):
    text = "[libfuzzer]\r\n  max_len = 64 # bytes\r\n  dict=words\r\n[asan]\r\ndetect_leaks=0 ;\r\n"
    (tmp_path / "a.b.options").write_bytes(text.encode(encoding))
    for name in ("words", "a.b.dict", "a.b_seed_corpus.zip"):
        (tmp_path / name).touch()
    options = program_at("a", tmp_path / "a.b.bc", api.Options()).options
    assert (options.longest_input_bytes, options.leaks) == (64, False)
    assert [path.name for path in options.dictionaries] == ["words", "a.b.dict"]
    assert options.seeds == tmp_path / "a.b_seed_corpus.zip"


WORDS = [
    "[libfuzzer]",
    "[programs.a]",
    "programs",
    "max_len",
    "args",
    "=",
    "1",
    '"',
    "'",
    "\n",
    "%",
]


@given(st.lists(st.sampled_from(WORDS)).map("".join))
def test_any_text_is_read_or_refused(tmp_path, text):
    (tmp_path / "a.options").write_text(text)
    for read in (
        read_settings,
        lambda path: program_at("a", path.with_suffix(".bc"), api.Options()),
    ):
        try:
            assert read(tmp_path / "a.options")
        except api.InputError as error:
            assert "a.options" in str(error)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("tme = 5", "tme is no long flag"),
        ("no-concolic = 1", "no-concolic takes true or false"),
        ('base = "a"\nbuild = "b"\ntime = "soon"', "'soon' is no time"),
        ('[programs.a]\narg = "@@"', "unknown field `arg`"),
    ],
)
def test_mistakes_in_the_settings_are_named(work, settings, cause):
    work.write("leofuzz.toml", settings)
    assert cause in work.leofuzz("ci", status=2).stderr


@given(HOSTILE)
def test_no_text_becomes_a_workflow_command(text):
    assert not re.search(r"(?m)^\s*::|##\[", without_commands(text))
    assert json.loads(without_commands(json.dumps(text))) == text
    verdict = api.Verdict(text, api.Outcome.NEW_CRASH, text, place=f"a{text}:3")
    [annotation] = annotations_of(api.Result("ci", "", (verdict,), (), 1, Path()))
    shape = r"::error file=[^:,\r\n]*,line=3,endLine=3,title=[^:,]*::[^\r\n]*"
    assert re.fullmatch(shape, command_of(annotation))
