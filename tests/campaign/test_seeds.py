"""Seeds: zips, their extension, and corpora too large for the memory or the time."""

import tracemalloc
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest
from campaign_support import Warnings, fuzz, loaded, shelf, states
from hypothesis import given
from hypothesis import strategies as st

from leofuzz._campaign import start
from leofuzz._campaign.seeds import given_seeds
from leofuzz._errors import InputError
from leofuzz._options import Options, Until

PICKY = r"""
    #include <stdio.h>
    #include <string.h>
    int main(int argc, char **argv) {
      if (strcmp(strrchr(argv[1], '/'), "/input.img"))
        return 1;
      if (fgetc(fopen(argv[1], "rb")) == 'I')
        puts("an image"); // target
    }
"""


class Told(Warnings):
    note = Warnings.warn


def zipped(path, members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return path


def read(source, **options):
    listener = Told()
    found = given_seeds(Options(seeds=source, **options), listener)
    return {seed.name: seed.data for seed in found.seeds}, listener.told


def test_a_zips_members_are_the_seeds(tmp_path):
    members = {"a": b"1", "sub/": b"", "sub/b": b"22", "__MACOSX/._a": b"x", ".git/HEAD": b"x"}
    path = zipped(tmp_path / "prog_seed_corpus.zip", members)
    assert read(path) == read(tmp_path) == ({"a": b"1", "b": b"22"}, [])


def test_a_program_that_reads_zips_can_have_them_as_seeds(tmp_path):
    path = zipped(tmp_path / "sample.zip", {"a": b"1"})
    whole = {"sample.zip": path.read_bytes()}
    assert read(tmp_path)[0] == read(path, extension="zip")[0] == whole
    assert read(path)[0] == {"a": b"1", **whole}
    assert [each.name for each in given_seeds(Options(), Told(), [path]).crashes] == [path.name]

    outer = zipped(tmp_path / "seeds.zip", whole)
    assert read(outer, extension="zip") == (whole, [])
    seeds, [note] = read(outer)
    assert seeds == whole and "A zip inside a zip, such as sample.zip" in note


def test_a_zip_that_is_cut_short_or_encrypted_is_refused(tmp_path):
    whole = (path := zipped(tmp_path / "x.zip", {"a": b"1"})).read_bytes()
    path.write_bytes(whole[:-30])
    with pytest.raises(InputError, match=r"x.zip: it is damaged.*give -e zip"):
        read(path)
    assert read(path, extension="zip")[0] == {"x.zip": whole[:-30]}
    flags = whole.index(b"PK\1\2") + 8
    path.write_bytes(whole[:flags] + b"\1" + whole[flags + 1 :])
    with pytest.raises(InputError, match=r"a is encrypted\. Unpack it"):
        read(path)


def test_a_damaged_member_is_left_out_and_a_huge_one_is_cut(tmp_path):
    members = {"a": b"sound", "b": b"spoilt", "c": bytes(5000), "d": bytes(6000)}
    path = zipped(tmp_path / "seeds.zip", members, zipfile.ZIP_STORED)
    path.write_bytes(path.read_bytes().replace(b"spoilt", b"SPOILT"))
    seeds, [long, damaged] = read(path, longest_input_bytes=10)
    assert seeds == {"a": b"sound", "c": bytes(10), "d": bytes(10)}
    assert "first 10 bytes of c in" in long and "1 more" in long and "the seed b in" in damaged


@given(st.lists(st.tuples(st.integers(0, 999), st.integers(0, 255)), max_size=4))
def test_any_damage_to_a_zip_gives_seeds_or_a_refusal(tmp_path, changes):
    path = zipped(tmp_path / "seeds.zip", {"é": b"one" * 9, "d/b": b"two"})
    data = bytearray(path.read_bytes())
    for at, byte in changes:
        data[at % len(data)] = byte
    path.write_bytes(data)
    try:
        assert set(read(path)[0].values()) <= {b"one" * 9, b"two", b""}
    except InputError as error:
        assert str(path) in str(error)


@pytest.mark.parametrize(
    ("names", "extension"),
    [
        ("a.png b.PNG c.png README.md", "png"),
        ("a.tar.gz v1.2.tar.gz", "tar.gz"),
        ("id:000000,orig:a.mp4", "mp4"),
        *(("a.png b.jpg", None), ("a b c.txt", None), ("seed.1 other.1", None)),
    ],
)
def test_the_common_extension(tmp_path, names, extension):
    for name in names.split():
        (tmp_path / name).write_text("x")
    assert given_seeds(Options(seeds=tmp_path), Told()).extension == extension


@pytest.fixture(scope="module")
def picky(module_work):
    module_work.build("p.c", PICKY, "// target")
    zipped(module_work.path / "p_seed_corpus.zip", {f"{n}.img": f"I{n}" for n in range(50)})
    return module_work


def test_a_campaign_takes_the_extension_and_says_where_its_budget_went(picky, tmp_path):
    text, status = fuzz(picky, tmp_path, "-i", "p_seed_corpus.zip", "--", "@@", execs=20)
    assert states(status) == ["reached"] and shelf(tmp_path)[0].name.endswith("orig:0.img")
    assert "the execution limit came while loading" in text and "of 50 seeds" in text

    picky.write("other/a.txt", "x")
    text, status = fuzz(picky, tmp_path, "-i", "other", execs=300)
    assert "loading" not in text and '"input.img"' in (tmp_path / "campaign.json").read_text()


@pytest.mark.parametrize("loading_s", [0, 3600])
def test_seeds_may_overrun_a_short_turn(picky, tmp_path, loading_s):
    seeds, told = picky.path / "p_seed_corpus.zip", Told()
    options = Options(out=tmp_path, seeds=seeds, arguments=("@@",), time_s=1e-6, until=Until.NEVER)
    given = replace(given_seeds(options, told), loading_s=loading_s)
    build = Path(picky.path, "leofuzz-build")
    status = start.fuzz(build, options, told, lambda _: None, seeds=given).status
    assert status.stop_reason == "time limit"
    assert (status.execs >= 50) == bool(loading_s)
    assert any("loading" in each for each in told.told) != bool(loading_s)


def test_seeds_are_not_held_in_memory(picky, tmp_path):
    for number in range(60):
        with picky.write(f"large/{number}.img", "I").open("r+b") as file:
            file.truncate(1_000_000)
    options = {"out": tmp_path, "seeds": picky.path / "large", "arguments": ("@@",)}
    tracemalloc.start()
    try:
        with loaded(Path(picky.path, "leofuzz-build"), **options) as campaign:
            assert campaign.handler.search.engine.execs >= 60
            assert tracemalloc.get_traced_memory()[1] < 50_000_000
    finally:
        tracemalloc.stop()
