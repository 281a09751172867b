"""The example that `make demo` fuzzes."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
SOURCE_LINES = (EXAMPLES / "pix.c").read_text().split("\n")
BUGS = [f"pix.c:{number}" for number, line in enumerate(SOURCE_LINES, 1) if "// BUG:" in line]
KINDS = [
    "stack-buffer-overflow",
    "FPE",
    "global-buffer-overflow",
    "heap-buffer-overflow",
    "heap-use-after-free",
]


@pytest.fixture(scope="module")
def example(module_work):
    shutil.copytree(EXAMPLES, module_work.path, dirs_exist_ok=True)
    module_work.tool("clang", "-g", "-fsanitize=address", "pix.c", "-o", "plain")
    return module_work


@pytest.fixture(scope="module")
def status(example):
    example.bitcode("pix.c")
    example.leofuzz("static", "prog.bc", "--targets", "targets.txt")
    return example.fuzz("-i", "seeds", "--", "@@", execs=2_000_000)


def test_the_seed_is_a_valid_picture(example):
    command = [example.path / "plain", example.path / "seeds/sunset.pix"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.endswith("4 by 3 pixels, 2 chunks\n")


def test_the_targets_are_the_marked_bugs_and_all_trigger(status):
    states = [(target["target"], target["state"]) for target in status["targets"]]
    assert states == [(bug, "triggered") for bug in BUGS]
    assert status["stop_reason"] == "all targets triggered"


def test_each_bug_is_one_confirmed_finding(status):
    found = [(Path(f["location"]).name, f["kind"], f["confirmed"]) for f in status["findings"]]
    expected = [(bug, kind, True) for bug, kind in zip(BUGS, KINDS, strict=True)]
    assert sorted(found) == sorted(expected)


@pytest.mark.parametrize(("bug", "kind"), list(zip(BUGS, KINDS, strict=True)))
def test_a_finding_sent_by_itself_crashes_a_plain_build(example, status, tmp_path, bug, kind):
    [finding] = [f for f in status["findings"] if Path(f["location"]).name == bug]
    folder = (example.path / "leofuzz-out" / finding["input"]).parent
    sent = shutil.copytree(folder, tmp_path / "sent on")

    command = [sent / "reproduce.sh", example.path / "plain"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")

    assert done.returncode != 0
    assert f"ERROR: AddressSanitizer: {kind} " in done.stderr
    assert re.findall(r"#\d+ .*(pix\.c:\d+)", done.stderr)[0] == bug
