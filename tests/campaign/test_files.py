"""The program finds its files as it does for its user, and no campaign changes one of them."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from campaign_support import checksum, record

from leofuzz._program import scratch, view
from leofuzz._program.containment import VARIABLE
from leofuzz._program.fresh import FreshRunner
from leofuzz._program.invocation import Invocation, TestCase, names_program

PROGRAMS = Path(__file__).parent.parent / "programs"
FILES = {"app.conf": "setting", "my.db": "precious", "notes": "notes", "kept": "kept"}


@pytest.fixture(scope="module")
def built(module_work):
    module_work.write("vandal.cpp", (PROGRAMS / "vandal.cpp").read_bytes())
    module_work.bitcode("vandal.cpp", flags=("-g", "-std=c++17"), output="vandal.bc")
    return module_work


@pytest.fixture
def project(built, work):
    """The working folder. BUILD, OUT, the seeds and a folder for ARGS are beside it."""
    for name, text in {**FILES, "bin/magic.dat": "magic", "../data/inner/table": "rows"}.items():
        work.write(f"project/{name}", text)
    work.write("project/bin/vandal", "stands for the user's own build").chmod(0o755)
    shutil.copy(built.path / "vandal.bc", work.path / "project/bin")
    work.write("targets.txt", built.line("vandal.cpp", "// bug"))
    work.leofuzz("static", "project/bin/vandal.bc", "--targets", "targets.txt")
    work.write("seeds/plain", "plain")
    return type(work)(work.path / "project", work.toolchain)


def fuzz(project, *arguments, execs, env=None):
    options = ("-o", "../out", "-i", "../seeds", "-E", execs, "-s", 1, "-t", 5000)
    return project.leofuzz("fuzz", "../leofuzz-build", *options, *arguments, env=env).stderr


def reproduce(finding, *arguments, cwd, **variables):
    command, env = [finding / "reproduce.sh", *arguments], {"PATH": os.defpath, **variables}
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("landlock", "executor"), [("", "in-process"), ("0", "in-process"), ("0", "fork")]
)
def test_nothing_changes_a_users_file(project, tmp_path, landlock, executor):
    project.write("../seeds/children", "ach")
    project.write("../seeds/crash", "!ch and more to cut")
    env, out, data = {VARIABLE: landlock}, tmp_path / "out", tmp_path / "data"
    before = checksum(project.path, data)
    options = ("--executor", executor, "--until", "never", "--set", "most_share=0.95")
    arguments = ("--set", "least_share=0.95", "--", "bin/vandal", "my.db", data, "@@")
    fuzz(project, *options, *arguments, execs=300, env=env)
    status = project.status(out)
    assert [each["kind"] for each in status["findings"]] == ["heap-buffer-overflow"]
    assert (out / "findings/0001/original").exists()
    elsewhere = type(project)(data, project.toolchain)
    assert "crashed (heap-buffer-overflow)" in elsewhere.leofuzz("replay", out, env=env).stdout
    done = reproduce(out / "findings/0001", cwd=data)
    assert (done.returncode, "heap-buffer-overflow" in done.stderr) == (1, True)
    assert checksum(project.path, data) == before
    assert not [*Path("/tmp").glob("vandal-*"), *Path("/var/tmp").glob("vandal-*")]


def test_a_finding_outlives_a_move_and_names_its_variables(project, tmp_path):
    project.write("../seeds/crash", "!v")
    env = {"MODE": "quite-unusual", "LEVEL": "1"}
    arguments = ("--no-minimise", "--no-concolic", "--", "my.db", "../data", "@@")
    fuzz(project, *arguments, execs=2, env=env)
    out, moved = tmp_path / "out", type(project)(tmp_path / "moved", project.toolchain)
    finding = out / "findings/0001"
    assert "quite-unusual" not in (finding / "reproduce.sh").read_text()
    done = reproduce(finding, cwd=tmp_path, MODE="x")
    assert done.returncode == 3
    assert "needs the variable LEVEL, which is not set" in done.stderr
    assert "did not happen" in done.stderr
    assert done.stderr.endswith("as the campaign had them: LEVEL MODE\n")

    project.path.rename(moved.path)
    before = checksum(moved.path)
    assert "heap-buffer-overflow" in reproduce(finding, cwd=moved.path, **env).stderr
    done = moved.leofuzz("replay", out, env=env)
    assert "crashed (heap-buffer-overflow)" in done.stdout
    assert f"{project.path} is gone" in done.stdout + done.stderr
    fuzz(moved, "--until", "never", "--no-concolic", "--no-minimise", execs=50, env=env)
    assert record(out)["invocation"]["folder"] == str(moved.path)
    assert len(moved.status(out)["findings"]) == 1

    (finding / view.LIBRARY_NAME).unlink()
    assert "runs in an empty folder" in reproduce(finding, cwd=moved.path, **env).stderr
    assert checksum(moved.path) == before


def test_the_old_program_of_a_patch_has_the_same_files(work):
    code = r"""
        #include <libgen.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include <string.h>
        int main(int argc, char **argv) {
          char beside[4096];
          sprintf(beside, "%s/magic.dat", dirname(argv[0]));
          if (argc != 3 || remove(beside) != 0 || remove(argv[1]) != 0)
            return 1;
          char *block = malloc(SIZE);
          if (fgetc(fopen(argv[2], "rb")) == '!')
            block[8] = 1;
        }
    """
    for name, size in (("old", "5"), ("new", "4")):
        work.write(f"{name}/p.c", code.replace("SIZE", size))
        work.bitcode(f"{name}/p.c", output=f"{name}/p.bc")
    difference = subprocess.run(
        ["diff", "-u", "old/p.c", "new/p.c"], cwd=work.path, capture_output=True
    )
    work.write("p.diff", difference.stdout)
    files = work.write("new/magic.dat", "magic"), work.write("my.db", "precious")
    work.write("seeds/a", "a"), work.write("seeds/b", "!")
    before = checksum(*files)
    options = ("--before", "old/p.bc", "-i", "seeds", "-E", 50, "-s", 1, "--no-concolic")
    done = work.leofuzz(
        "patch", "new/p.bc", "--diff", "p.diff", *options, "--", "new/p", "my.db", "@@"
    )
    assert "laid to the old code" in done.stdout
    assert checksum(*files) == before


def test_only_the_program_itself_is_taken_for_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other").mkdir()
    for name, source in {"prog": "ls", "copy": "ls", "sample": "cat", "other/prog": "cat"}.items():
        shutil.copy(shutil.which(source), name)
    Path("alias").symlink_to("prog")
    Path("prog.bc").write_text("bitcode")
    given = ("./prog", "copy", "alias", "prog.bc", "sample", "other/prog", "other", "-x", "@@")
    assert [each for each in given if names_program(each, tmp_path / "prog")] == list(given[:4])
    assert names_program("./unbuilt", tmp_path / "unbuilt")


def test_a_small_folder_in_memory_is_passed_over(tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)
    free = {scratch.IN_MEMORY: 64 << 20}
    monkeypatch.setattr(shutil, "disk_usage", lambda at: usage._replace(free=free.get(at, 1 << 40)))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with scratch.scratch_space() as space:
        assert space.parent == tmp_path
    free.clear()
    with scratch.scratch_space() as space:
        assert space.parent == scratch.IN_MEMORY


def test_a_runs_output_takes_no_room_in_its_scratch_folder(tmp_path):
    script = 'head -c 9999999 /dev/zero; echo; du -sk "$TMPDIR/.."'
    invocation = Invocation("sh", ("-c", script), "input", 1024, 60_000, {})
    run = FreshRunner(lambda _: Path("/bin/sh"), invocation, tmp_path).run(TestCase(b""))
    assert int(run.output.splitlines()[-1].split()[0]) < 1024
