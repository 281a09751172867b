"""Pursuit's seeds are not in the queue. They are still compared, stored and shared."""

import shutil
from zipfile import ZipFile

import pytest
from campaign_support import fuzz, idle_main_worker, shelf, states

# The sum is high only if each of 24 bytes is near a value of its own. The small table is used only
# with the right checksum, which nearly every mutation breaks.
SIGNED_SCORE = """
    #include <stdio.h>
    #include <stdlib.h>
    int main(void) {
      struct { unsigned char bytes[24]; unsigned checksum; } in = {0};
      fread(&in, 1, sizeof in, stdin);
      unsigned sum = 0, checksum = 7;
      for (int at = 0; at < 24; at++) {
        sum += in.bytes[at] ^ (at * 37 + 11) % 256;
        checksum = checksum * 1000003 + in.bytes[at];
      }
      volatile char *tables[] = {malloc(8000),
                                 malloc(5700)};
      volatile char *table = tables[checksum == in.checksum];
      table[sum] = 1; // bug
    }
"""
START = ("-i", "seeds", "-G", 28)
UNCOMPARED = ("--set", "compare_share=0")


def best_score(inputs):
    padded = (data[:24].ljust(24, b"\0") for data in inputs)
    return max(sum(byte ^ (at * 37 + 11) % 256 for at, byte in enumerate(data)) for data in padded)


def stored(out):
    with ZipFile(out / "pursuit.zip") as archive:
        return [archive.read(name) for name in archive.namelist()]


@pytest.fixture(scope="module")
def built(module_work):
    """With a campaign in `climbed` that has a high sum, and has compared only the queue's seeds."""
    module_work.build("p.c", SIGNED_SCORE, "// bug")
    module_work.write("seeds/a", b"x" * 28)
    fuzz(module_work, module_work.path / "climbed", *START, *UNCOMPARED, execs=40_000)
    return module_work


@pytest.fixture
def climbed(built, tmp_path):
    return shutil.copytree(built.path / "climbed", tmp_path / "out")


def test_comparison_feedback_finishes_what_pursuit_has_begun(built, tmp_path):
    _, status = fuzz(built, tmp_path / "out", *START, execs=40_000)
    assert [finding["origin"] for finding in status["findings"]] == ["compare"]
    assert built.status("climbed")["findings"] == []


@pytest.mark.parametrize(("sync", "state"), [(1, "triggered"), (0, "reached")])
def test_a_resume_goes_on_from_the_records(built, climbed, sync, state):
    assert best_score(path.read_bytes() for path in shelf(climbed)) < 5000
    _, status = fuzz(built, climbed, "--set", f"pursuit_sync={sync}", execs=3000)
    assert states(status) == [state]


def test_a_resume_that_ends_at_once_loses_none(built, climbed):
    before = stored(climbed)
    fuzz(built, climbed, *UNCOMPARED, execs=1)
    assert best_score(stored(climbed)) >= best_score(before) >= 5700


def test_a_damaged_store_is_named_and_replaced(built, climbed):
    (climbed / "pursuit.zip").write_bytes((climbed / "pursuit.zip").read_bytes()[:-30])
    printed, _ = fuzz(built, climbed, execs=1000)
    assert "pursuit.zip, which is damaged" in printed
    assert stored(climbed)


def test_a_new_worker_gets_the_records(built, climbed, tmp_path):
    strategy = idle_main_worker(tmp_path, like="leofuzz")
    _, status = fuzz(built, climbed, "-j", 2, *strategy, execs=5000)
    assert states(status) == ["triggered"]


def test_a_workers_records_get_to_the_main_worker(built, tmp_path):
    out, strategy = tmp_path / "out", idle_main_worker(tmp_path, like="leofuzz")
    fuzz(built, out, *START, "-j", 2, *strategy, *UNCOMPARED, execs=60_000)
    assert best_score(stored(out)) >= 5700
