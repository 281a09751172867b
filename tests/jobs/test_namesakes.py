"""Which of the program's files an analyser's path means."""

import pytest

from leofuzz._static.namesakes import Namesakes
from leofuzz._static.program import Program
from leofuzz._static.resolve import Resolver, Unresolved

OURS = ("mine/src/p.c", "mine/top.c", "mine/one/util.c", "mine/two/util.c")
OTHERS = ("mine/old/p.c", "mine/port/src/p.c", "stranger/src/p.c")


@pytest.fixture
def meant(tmp_path, monkeypatch):
    for name in (*OURS, *OTHERS):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"// {name}\n")
    (tmp_path / "clone").mkdir()
    (tmp_path / "clone/top.c").write_bytes(b"// mine/top.c\r\n")
    (tmp_path / "link").symlink_to("mine")
    monkeypatch.chdir(tmp_path / "mine")

    def find(path, *others, root=tmp_path):
        files = [f"{root}/{name}" for name in OURS]
        resolver = Resolver(Program(False, files, [], [], [], [], [], [], 0, []))
        path = path.format(tmp_path)
        try:
            return OURS[Namesakes(resolver, [path, *others]).file_of(path)]
        except Unresolved as reason:
            return str(reason)

    return find


@pytest.mark.parametrize(
    ("path", "file"),
    [
        ("p.c", "mine/src/p.c"),
        ("./src/p.c", "mine/src/p.c"),
        ("../../src/p.c", "mine/src/p.c"),
        ("{}/link/two/util.c", "mine/two/util.c"),
        ("{}/clone/top.c", "mine/top.c"),
        ("/ci/checkout/top.c", "mine/top.c"),
        ("/ci/checkout/one/util.c", "mine/one/util.c"),
        ("/src/top.c", "mine/top.c"),
        ("D:\\a\\checkout\\src\\p.c", "mine/src/p.c"),
    ],
)
def test_a_path_from_another_folder_checkout_or_machine_is_ours(meant, path, file):
    assert meant(path) == file


@pytest.mark.parametrize(
    "path",
    [
        "old/p.c",
        "gone/p.c",
        "{}/mine/old/p.c",
        "{}/stranger/src/p.c",
        "../old/p.c",
        "/ci/checkout/old/p.c",
        "/ci/checkout/port/src/p.c",
        "/ci/checkout/tests/p.c",
    ],
)
def test_another_file_of_the_same_name_is_not(meant, path):
    assert "is not the program's" in meant(path)


def test_without_sources_the_other_paths_show_the_root(meant):
    known = "/ci/checkout/one/util.c"
    assert meant("/ci/checkout/top.c", known, root="/gone") == "mine/top.c"
    assert "is not the program's" in meant("/ci/checkout/cli/p.c", known, root="/gone")
    assert "is not the program's" in meant("/ci/checkout/a/src/p.c", known, root="/gone")


def test_a_bare_name_of_two_files_is_neither(meant):
    assert "equally" in meant("util.c")
