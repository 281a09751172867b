"""The targets file, and the statements of a source file."""

import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from leofuzz._errors import InputError
from leofuzz._targets.spec import parse_target, parse_targets, read_targets
from leofuzz._targets.statements import statement_extents


@pytest.mark.parametrize(
    ("text", "path", "line", "function"),
    [
        ("src/a.c:12", "src/a.c", 12, None),
        ("a.c:12:5", "a.c", 12, None),
        ("a.c:12:5: warning: at b.c:3", "a.c", 12, None),
        ("a.c : 012,", "a.c", 12, None),
        ('"my dir/é#1.c:12"', "my dir/é#1.c", 12, None),
        (r"C:\src\a.c:12", r"C:\src\a.c", 12, None),
        ("parse", None, None, "parse"),
        ("ns::Reader::parse(int, ...)", None, None, "ns::Reader::parse(int, ...)"),
        ("a.cpp:ns::parse", "a.cpp", None, "ns::parse"),
    ],
)
def test_spellings(text, path, line, function):
    [spec] = parse_targets(text)
    assert (spec.text, spec.path, spec.line, spec.function) == (text, path, line, function)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_files_as_people_save_them(tmp_path, encoding, ending):
    lines = ["# suspects", "", " a.c:1\t", "é.c:2  # why", "// gone", "\ufeffa.c:1", "main // all"]
    path = tmp_path / "targets.txt"
    path.write_bytes(ending.join(lines).encode(encoding))
    assert [spec.text for spec in read_targets(path)] == ["a.c:1", "é.c:2", "main"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "names no target"), (b"# none\n\n", "names no target"), (b"BC\xc0\xde\0\1", "not text")],
)
def test_files_without_targets(tmp_path, content, cause):
    (tmp_path / "t").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_targets(tmp_path / "t")


PIECES = [*" \t\n\n:;,.#\\\"'(){}<>=?", "//", "/*", "*/", 'R"(', "a.c", "12", "if", "case", "é"]
SOUP = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=60).map("".join)


@given(SOUP)
def test_any_text_parses_to_distinct_targets(content):
    specs = parse_targets(content)
    assert all((spec.line is None) != (spec.function is None) for spec in specs)
    assert parse_targets("\n".join([content, content])) == specs


@given(st.from_regex(r"\w[\w ./-]{0,20}\.c", fullmatch=True), st.integers(1, 10**6), st.booleans())
def test_a_place_survives_being_written(path, line, has_column):
    spec = parse_target(f"{path}:{line}" + ":7" * has_column)
    assert (spec.path, spec.line) == (path, line)


@given(SOUP)
def test_extents_are_disjoint_and_within_the_source(source):
    extents = statement_extents(source)
    for line, extent in extents.items():
        assert line in extent and len(extent) > 1
        assert all(extents[other] == extent for other in extent)
        assert extent[0] >= 1 and extent[-1] <= source.count("\n") + 1


@pytest.mark.parametrize("piece", [" ", ": ", ".", "/* ", '\\"', "\\'", 'R"(', "(", "<", "}", "1"])
def test_a_long_line(piece):
    """A million repeats, which a quadratic reading would not get through."""
    text = "x" + piece * 1_000_000 + "x"
    assert [spec.function for spec in parse_targets(text)] == [text]
    assert statement_extents(f"f(\n);\n{text}") == {1: range(1, 3), 2: range(1, 3)}


@pytest.mark.parametrize(
    ("source", "extents"),
    [
        ("f(a,\n\n  // why;\n  b);\ng();", [(1, 4)]),
        ("if (a &&\n    b)\n  f();\nelse\n  g();", [(1, 2)]),
        ("for (i = 0;\n     i < n;\n     i++)\n  f();", [(1, 3)]),
        ("case 1:\n  x = a ?\n b :\n c;\nend:\n  f();", [(2, 4)]),
        ('f(");",\n  \';\');\ng("(");\nh();', [(1, 2)]),
        ("x = 1'000;\ny = 2;\nz = u8'(';\nf();", []),
        ('f(R"x(a);\n)" // ;\n)x");\ng();', [(1, 3)]),
        ("#define A 1 /* one\n  more */\nf();", []),
        ('#define B "/*" \\\n  b\nf(\n);', [(3, 4)]),
        ("int a[] = {\n  1,\n  p[2]\n};\nf();", [(1, 4)]),
        ("run([&] {\n  f();\n  g();\n});", []),
    ],
)
def test_statements(source, extents):
    assert statement_extents(textwrap.dedent(source)) == {
        line: range(first, last + 1) for first, last in extents for line in range(first, last + 1)
    }
