"""What a job says beside its verdicts, and replays whose campaign has moved on."""

import json
import shutil
import signal
import subprocess
import sys

import pytest

PROGRAM = """
    #include <stdio.h>
    #include <stdlib.h>
    volatile int sink;
    int main(int argc, char **argv) {
      if (getchar() == 'x' && argc == 2)
        abort(); // bug
      return 100 / (sink + 1); // harmless
    }
"""


@pytest.fixture(scope="module")
def built(module_work):
    module_work.build("p.c", PROGRAM, "// bug")
    return module_work


def test_an_interrupted_job_says_so_wherever_its_verdicts_go(built):
    line = built.line("p.c", "// harmless")
    built.write("w.txt", f"{line}:3: warning: Division by zero [core.DivideZero]\n")
    command = [sys.executable, "-u", "-m", "leofuzz", "verify", "prog.bc", "--warnings", "w.txt"]
    with subprocess.Popen(
        [*command, "-o", "job"], cwd=built.path, stdout=subprocess.PIPE, text=True
    ) as job:
        next(line for line in job.stdout if line.startswith("Fuzzing"))
        job.send_signal(signal.SIGTERM)
        printed = job.stdout.read()
    assert job.returncode == 128 + signal.SIGTERM
    assert printed.splitlines()[-1].startswith("Interrupted after")
    assert "**Interrupted after" in (built.path / "job/summary.md").read_text()
    [run] = json.loads((built.path / "job/verdicts.sarif").read_text())["runs"]
    assert run["invocations"][0]["executionSuccessful"] is False


def test_replay_names_the_folder_of_a_job_that_never_got_to_fuzz(built):
    (built.path / "early/build").mkdir(parents=True)
    assert "early holds no campaign" in built.leofuzz("replay", "early", status=2).stderr


def test_a_finding_replays_with_its_own_arguments_while_there_is_a_program(built):
    built.write("seeds/a", "y")
    assert len(built.fuzz("-i", "seeds", "--", "one", execs=5000, out="out")["findings"]) == 1
    built.fuzz("--until", "never", "--", "one", "two", execs=10, out="out")
    assert "crashed (ABRT)" in built.leofuzz("replay", "out").stdout
    shutil.copy(built.path / "out/findings/0001/input", built.path / "copy")
    assert "no crash" in built.leofuzz("replay", "out", "copy").stdout
    (built.path / "out/program").unlink()
    assert "Run the campaign or the job again" in built.leofuzz("replay", "out", status=2).stderr


def test_verify_tells_of_a_crash_that_no_warning_is_about(built):
    line = built.line("p.c", "// harmless")
    built.write("w.txt", f"{line}:3: warning: Division by zero [core.DivideZero]\n")
    options = ["--warnings", "w.txt", "-o", "other", "-s", 1, "-E", 3000, "--no-concolic"]
    built.leofuzz("verify", "prog.bc", *options, "--", "one")
    summary = (built.path / "other/summary.md").read_text().replace("\\", "")
    assert f"Other findings: ABRT at {built.line('p.c', '// bug')}." in summary
