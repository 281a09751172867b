"""Users' text, in the encodings that editors and shells save."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from leofuzz._user_text import read_user_text

TEXT = "a.c:1\né.c:2 中\n"


def read(folder, data):
    (folder / "text").write_bytes(data)
    return read_user_text(folder / "text", "the text", keeps_line_ends=True)


@pytest.mark.parametrize("mark", ["", "\ufeff"], ids=["bare", "marked"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
def test_each_form_of_unicode(tmp_path, mark, encoding):
    assert read(tmp_path, (mark + TEXT).encode(encoding)) == TEXT


def test_utf_16_that_is_cut_short_keeps_its_beginning(tmp_path):
    assert read(tmp_path, TEXT.encode("utf-16")[:-1]) == TEXT[:-1] + "\ufffd"


@given(st.sampled_from([b"--", b"\xe9t", b"+/v8", b"\x1b$B", b"~{"]), st.binary())
def test_other_bytes_survive(tmp_path, start, rest):
    assert os.fsencode(read(tmp_path, start + rest)) == start + rest
