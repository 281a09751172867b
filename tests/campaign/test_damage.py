"""A campaign that was killed, and findings whose folders are damaged."""

import shutil

import pytest
from campaign_support import fuzz, record, started, states, wait_for

PROGRAM = r"""
    #include <stdio.h>
    #include <stdlib.h>
    int main(void) {
      int first = getchar();
      if (first == 'A')
        abort(); // first
      if (first == 'B')
        abort(); // second
    }
"""


@pytest.fixture(scope="module")
def found(module_work):
    module_work.build("p.c", PROGRAM, "// first", "// second")
    for name in ("A", "B", "sound"):
        module_work.write(f"seeds/{name}", name)
    fuzz(module_work, module_work.path / "whole", "-i", "seeds", execs=100)
    return module_work


@pytest.fixture
def out(found, tmp_path):
    return shutil.copytree(found.path / "whole", tmp_path / "out")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("name", "content"),
    [("finding.json", b'{"form'), ("finding.json", None), ("input", b""), ("input", None)],
)
def test_a_damaged_finding_blocks_nothing_and_is_found_again(found, out, name, content):
    path = out / "findings/0001" / name
    path.unlink() if content is None else path.write_bytes(content)
    before = contents(path.parent)

    damaged, sound = found.status(out)["findings"]
    assert name in damaged["damage"] and sound["damage"] is None
    found.leofuzz("report", out)
    assert (out / "report.html").read_text().count("This finding is damaged") == 1
    replayed = found.leofuzz("replay", out).stdout
    assert "0002/input: crashed" in replayed and "no crash; exit" not in replayed

    text, status = fuzz(found, out, execs=100)
    assert "going on without" in text and "survives" not in text
    assert [each["id"] for each in status["findings"]] == [2, 3]
    assert states(status) == ["triggered"] * 2 and contents(path.parent) == before


def test_an_edited_input_that_has_the_crash_still_counts(found, out):
    (out / "findings/0001/input").write_text("A, edited")
    (out / "findings/0001/report.txt").unlink()
    found.leofuzz("report", out)
    text, status = fuzz(found, out, execs=100)
    assert "going on without" not in text and [each["id"] for each in status["findings"]] == [1, 2]


def test_the_json_tells_running_from_killed_and_ended(found, out):
    def state():
        status = found.status(out)
        return status["running"], status["stop_reason"]

    assert state() == (False, "all targets triggered")
    with started(found, out, "--until", "never", "--no-concolic") as process:
        wait_for(lambda: record(out)["status"]["stop_reason"] is None)
        assert state() == (True, None)
        process.kill()
        process.wait()
    assert state() == (False, None)
    assert "stopped: killed, or it failed" in found.leofuzz("status", out).stdout
