"""The wrapper's readers: they undo their writers, and damage gets an error or no answer."""

import contextlib
import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leofuzz._errors import InputError
from leofuzz._wrapper import archives, elf, ir_section, link_info, response_files
from leofuzz._wrapper.command import Command
from leofuzz._wrapper.link_line import read_link_line

WORDS = st.text(st.sampled_from("ab@ \t\n\\\"'é"), min_size=1)
FLAGS = st.sampled_from(
    ["-o", "-x", "c", "a.c", "-", "--", "", "-l", "-L", "-Wl,", "-Wl,-z", "-Xlinker", "-c", "-T"]
)
CONTENTS = st.binary(max_size=3)  # odd and even sizes, too short for ar to take for an archive
CHANGES = st.lists(st.tuples(st.integers(0, 1 << 16), st.integers(0, 255)), max_size=30)


def command(text):
    return Command(Path("clang"), text.split())


def damaged(data, changes):
    data = bytearray(data)
    for position, value in changes:
        data[position % len(data)] = value
    return bytes(data)


@pytest.fixture(scope="module")
def library(module_work):
    module_work.write("a.c", "int g(void); int f(void) { return g(); }")
    module_work.tool("clang", "-c", "a.c", "-o", "a-long-name-for-a-member.o")
    module_work.tool("llvm-ar", "rcs", "a.a", "a-long-name-for-a-member.o")
    return module_work.path / "a.a"


@given(st.lists(WORDS))
def test_response_files_round_trip(words):
    assert response_files.split(response_files.join(words)) == words


@settings(max_examples=6)
@given(st.text(st.sampled_from("ab \n\\\"'"), min_size=8, max_size=20))
def test_response_files_are_split_as_clang_splits_them(module_work, text):
    path = module_work.write("words", text.encode())
    done = module_work.toolchain.run("clang", ["-fno-color-diagnostics", f"@{path}"])
    words = response_files.split(text)
    assert done.stderr.count("no such file") == len(words)
    assert all(f"directory: '{word}'" in done.stderr for word in words if "\n" not in word)


def test_a_response_file_that_names_itself(tmp_path):
    path = tmp_path / "loop"
    path.write_text(f"-c @{path}")
    assert list(response_files.expand([f"@{path}"])) == ["-c", f"@{path}"]


@given(st.lists(FLAGS | WORDS))
def test_any_command_line_can_be_read(words):
    parsed = Command(Path("clang"), words)
    assert all(each.name in words for each in parsed.inputs)
    assert not parsed.makes_machine_code or any(words)
    assert all(read_link_line(parsed).flags)


def test_values_are_not_taken_for_sources():
    parsed = command(
        "-include a.c -MT b.c -Xclang c.c -o d.c -D e.c -I f.c -x c++ g -xnone h.S i.o"
    )
    sources = [(source.name, source.language) for source in parsed.sources]
    assert sources == [("g", "c++"), ("h.S", "assembler")]
    assert parsed.output == "d.c"


def test_the_link_flags_that_are_kept():
    line = read_link_line(
        command(
            "-O2 -s -pthread -Wl,--gc-sections,-soname,x,--wrap,f -Xlinker --defsym -Xlinker a=b "
            "-u g -Wl,-E,-Bstatic -lm -lc -lgcc_s -Wl,-Bdynamic -lmissing -fsanitize=address"
        )
    )
    assert [file.flag for file in line.files] == ["-lm", "-lmissing"]
    linker = ["wrap=f", "defsym=a=b", "undefined=g", "export-dynamic"]
    assert line.flags == ("-pthread", *(f"-Wl,--{flag}" for flag in linker))


@given(st.lists(st.binary(), min_size=1), st.integers(1, 12))
def test_records_survive_being_joined_and_not_being_cut(contents, cut):
    section = b"".join(ir_section.pack(ir_section.MODULE, content) for content in contents)
    assert [ir_section.unpack(record) for record in ir_section.split(section)] == contents
    with pytest.raises(InputError, match="damaged"):
        list(ir_section.split(section[:-cut]))


@given(
    st.lists(WORDS),
    st.lists(st.tuples(WORDS, st.binary(), st.booleans()), unique_by=lambda each: each[1]),
    st.binary(),
)
def test_link_info_is_found_among_other_bytes(flags, objects, around):
    natives = tuple(link_info.NativeObject(*each) for each in objects)
    stored = link_info.LinkInfo(tuple(flags), natives, {os.fsdecode(around): 1})
    assert link_info.stored_in(around + link_info.as_module(stored) + around) == stored


def test_damaged_link_info():
    with pytest.raises(InputError, match="Link the program again"):
        link_info.stored_in(link_info.as_module(link_info.LinkInfo()).replace(b":e", b":f"))


@settings(max_examples=4)
@given(
    st.lists(st.tuples(st.text("ab.", min_size=3, max_size=30), CONTENTS), min_size=1, max_size=4)
)
def test_archives_are_read_as_ar_wrote_them(tmp_path_factory, members):
    folder = tmp_path_factory.mktemp("archive")
    paths = [Path(str(number), name) for number, (name, _) in enumerate(members)]
    for path, (_, content) in zip(paths, members, strict=True):
        (folder / path).parent.mkdir()
        (folder / path).write_bytes(content)
    for mode in ("qc", "qcT"):
        subprocess.run(["ar", mode, f"{mode}.a", *paths], cwd=folder, check=True)
        archive = folder / f"{mode}.a"
        read = archives.members(archive, archive.read_bytes())
        assert [(Path(name).name, content) for name, content in read] == members


@given(CHANGES)
def test_a_damaged_archive_or_object(library, changes):
    [(_, whole)] = archives.members(library, library.read_bytes())
    assert (elf.parse(whole).defined(), elf.parse(whole).wanted()) == ({"f"}, {"g"})
    with contextlib.suppress(InputError):
        list(archives.members(library, damaged(library.read_bytes(), changes)))
    if file := elf.parse(damaged(whole, changes)):
        assert len(file.defined() | file.wanted() | set(file.needed())) < len(whole)
        assert file.section(".leofuzz") == b""
