"""Dictionaries in AFL's syntax."""

from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from leofuzz._engine.dictionary import parse_dictionary, read_dictionary


def spelled(token, spell_out):
    def letter(byte):
        if chr(byte) in '"\\':
            return "\\" + chr(byte)
        return chr(byte) if 32 <= byte < 127 and not spell_out else f"\\x{byte:02X}"

    return "".join(map(letter, token))


TOKENS = st.binary(max_size=8) | st.text('"\\# =x4', max_size=8).map(str.encode)
NAMES = st.sampled_from(["", "kw=", "  kw_1 = ", "kw@2=", "\t"])
ENDS = st.sampled_from(["", " ", "\r", ' # a "comment"', "\n", '\n# "x"'])


@given(st.lists(st.tuples(NAMES, TOKENS, st.booleans(), ENDS)))
def test_any_tokens_are_read_back(entries):
    lines = (f'{name}"{spelled(token, fully)}"{end}' for name, token, fully, end in entries)
    assert parse_dictionary("\n".join(lines)) == ([entry[1] for entry in entries], [])


@given(st.text('"\\x4g #=\n\udcff', max_size=20))
def test_any_text_gives_a_token_per_entry_or_names_a_line(text):
    entries = [line for line in map(str.strip, text.split("\n")) if line and line[0] != "#"]
    tokens, bad_lines = parse_dictionary(text)
    assert len(tokens) + len(bad_lines) == len(entries)
    assert all(1 <= number <= text.count("\n") + 1 for number in bad_lines)


@pytest.mark.parametrize("line", ["word", 'a="open', 'a="x" y', '"x",', '"'])
def test_a_bad_line_is_named_and_the_rest_is_loaded(tmp_path, line):
    (tmp_path / "d").write_text(f'"fine"\n{line}\n"too"')
    tokens, [warning] = read(tmp_path / "d")
    assert tokens == [b"fine", b"too"] and "left out line 2. Write" in warning


@pytest.mark.parametrize(
    ("line", "token"),
    [
        *((r'"\q"', b"q"), (r'"\x4"', b"x4"), (r'"x\"', b"x"), ('"a"b"', b'a"b')),
        *(('"<a href="#x"', b'<a href="#x'), ('kw[3]=="v"', b"v"), ('kw "v"', b"v")),
    ],
)
def test_a_loose_line_is_read_as_afl_reads_it(line, token):
    assert parse_dictionary(line) == ([token], [])


def test_a_level_follows_the_files_name(tmp_path):
    (tmp_path / "d").write_text('a="0"\nb@1="1"\nc@2="2"')
    assert read(tmp_path / "d@1") == ([b"0", b"1"], [])
    assert read(tmp_path / "d") == ([b"0", b"1", b"2"], [])


def read(path):
    warnings = []
    return read_dictionary(path, SimpleNamespace(warn=warnings.append)), warnings


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_editors_save_it(tmp_path, encoding):
    (tmp_path / "d").write_bytes('a="é"\r\n"é"\r\n"\\x00"'.encode(encoding))
    assert read(tmp_path / "d") == (["é".encode(), b"\0"], [])


def test_a_folder_has_a_token_per_file(tmp_path):
    for name, token in {"a": b'"\\x41"\n', "b": b"x" * 2000, ".hidden": b"no", "c": b""}.items():
        (tmp_path / name).write_bytes(token)
    tokens, [warning] = read(tmp_path)
    assert tokens == [b'"\\x41"\n']
    assert "left out 1" in warning
