"""Types docs/tutorial.md into one shell, and compares what comes out with what the page shows.

The page's `sh` blocks are the commands. A `text` block shows some lines of the output of the block
before it, in their order, with `...` for any text. It needs this machine's Debian mirror.
"""

import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
END_MARK = "--- the end of a block ---"


@dataclass(frozen=True)
class Step:
    commands: str
    shown: str


def read_steps(page):
    blocks = re.findall(r"(?ms)^```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", page)
    assert page.count("```") == 2 * sum(1 + bool(shown) for _, shown in blocks), "a stray block"
    return [Step(*block) for block in blocks]


def missing_line(shown, output):
    """The first line of `shown` that does not come in its turn. Widths of spaces do not count."""
    printed = (" ".join(line.split()) for line in output.split("\n"))
    for line in filter(str.strip, shown.split("\n")):
        pattern = ".*".join(map(re.escape, " ".join(line.split()).split("...")))
        if not any(re.fullmatch(pattern, each) for each in printed):
            return line
    return None


STEPS = read_steps((ROOT / "docs/tutorial.md").read_text())


@pytest.fixture(scope="module")
def outputs(module_work):
    (module_work.path / "examples").symlink_to(ROOT / "examples")
    script = "".join(f"{step.commands}echo '{END_MARK}'\n" for step in STEPS)
    environment = {
        **os.environ,
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "LEOFUZZ_LLVM_CONFIG": str(module_work.toolchain.tool("llvm-config")),
    }
    done = subprocess.run(
        ["bash", "-e", "-c", script],
        cwd=module_work.path,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        timeout=900,
    )
    assert done.returncode == 0, done.stdout
    return dict(zip(STEPS, done.stdout.split(END_MARK)[:-1], strict=True))


@pytest.mark.parametrize(
    "step", [step for step in STEPS if step.shown], ids=lambda step: step.commands.split("\n")[0]
)
def test_the_commands_print_what_the_page_shows(outputs, step):
    assert missing_line(step.shown, outputs[step]) is None, outputs[step]


def test_shown_lines_must_come_whole_and_in_order():
    output = "one  1\ntwo  2\nthree  3\n"
    assert missing_line("one ...\n\nthree 3\n", output) is None
    assert missing_line("three 3\none 1\n", output) == "one 1"
    assert missing_line("two\n", output) == "two"


def test_an_earlier_source_tree_is_not_overwritten(tmp_path):
    (tmp_path / "indent").mkdir()
    command = [ROOT / "examples/debian-source.sh", "indent"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert "indent is here already" in done.stderr
