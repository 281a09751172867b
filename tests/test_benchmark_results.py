"""The benchmarks' files of results, and their distance from LeoFuzz's private modules."""

import ast
import fcntl
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.errors import BenchmarkError
from benchmarks.result_file import PUBLISHED, ResultFile
from benchmarks.results import load_results

BENCHMARKS = PUBLISHED.parent
PRIVATE = re.compile(r"\bleofuzz\.(\w+\.)*_[a-z]|\bqsym_bridge\.\w")
VALUES = st.recursive(
    st.none() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)


@pytest.fixture
def results(tmp_path):
    return ResultFile(tmp_path / "new", "suite")


def test_a_measurement_is_made_once(results):
    assert results.kept("a", lambda: (1, 2)) == [1, 2]
    assert results.kept("a", lambda: pytest.fail("measured again")) == [1, 2]
    results.add("a", "by a second command")
    assert results.read() == {"a": [1, 2]}


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.dictionaries(st.text(), VALUES, min_size=1, max_size=3), st.data())
def test_a_kill_at_any_byte_loses_only_the_line_being_written(values, data):
    with TemporaryDirectory() as folder:
        results = ResultFile(Path(folder), "suite")
        for name, value in values.items():
            results.add(name, value)
        content = results.path.read_bytes()
        size = data.draw(st.integers(0, len(content)))
        results.path.write_bytes(content[:size])
        whole = dict(list(values.items())[: content[: size + 1].count(b"\n")])
        assert results.read() == whole
        results.add("the next trial", 1)
        assert results.read() == {**whole, "the next trial": 1}


def test_a_writer_waits_for_one_that_is_in_the_middle_of_its_line(results):
    results.add("a", 1)
    writer = threading.Thread(target=results.add, args=("c", 3))
    with results.path.open("ab", buffering=0) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.write(b'{"name": "b", ')
        writer.start()
        writer.join(0.2)  # Without the lock, it would by now have removed that half.
        file.write(b'"value": 2}\n')
    writer.join()
    assert results.read() == {"a": 1, "b": 2, "c": 3}


def test_trials_at_once_lose_no_result(results):
    values = {str(number): "x" * 20_000 for number in range(40)}
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(results.add, values, values.values()))
    assert results.read() == values


def test_a_file_that_an_editor_saved_reads_the_same(results):
    results.folder.mkdir()
    results.path.write_text('\ufeff{"name": "a", "value": 1}\r\n\r\n{"name": "b", "value": 2}')
    results.add("c", 3)
    assert results.read() == {"a": 1, "b": 2, "c": 3}


@pytest.mark.parametrize("line", [b"<<<<<<< HEAD", b"[1]", b'{"name": "b"}', b"\xff"])
def test_a_damaged_line_is_named(results, line):
    results.add("a", 1)
    results.path.write_bytes(results.path.read_bytes() + line + b"\n")
    with pytest.raises(BenchmarkError, match=r"suite\.jsonl:2 is not a result"):
        results.read()


def test_another_suites_results_are_not_taken_for_trials():
    with pytest.raises(BenchmarkError, match="is not a trial's result"):
        load_results(ResultFile(PUBLISHED, "scale"))


def test_published_results_hold_no_absolute_path():
    paths = list(PUBLISHED.glob("*.jsonl"))
    assert paths
    for path in paths:
        assert ResultFile(PUBLISHED, path.stem).read()
        assert not re.findall(r"""[\s"'`=(]/\w+/\S*""", path.read_text()), path


def private_names(source):
    """Strings count too: `mock.patch` and `python -c` take a module's name in one."""
    imported = (
        f"{node.module}.{alias.name}"
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
    )
    return [text for text in (*source.splitlines(), *imported) if PRIVATE.search(text)]


@pytest.mark.parametrize(
    "source",
    [
        "import leofuzz._files",
        "from leofuzz import api, _files",
        "from leofuzz.api import _runner",
        "from qsym_bridge import tracer",
        "patch('leofuzz._campaign.start.fuzz')",
    ],
)
def test_each_way_to_a_private_name_is_seen(source):
    assert private_names(source)


def test_benchmarks_use_only_what_is_public():
    folders = [path.parent for path in BENCHMARKS.glob("*/__init__.py")]
    paths = [path for folder in (BENCHMARKS, *folders) for path in folder.glob("*.py")]
    assert BENCHMARKS / "jobs/round_trip.py" in paths
    assert {path: names for path in paths if (names := private_names(path.read_text()))} == {}
