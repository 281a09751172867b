"""The view of the file system, held against the kernel: the same answers, and no real change."""

import random
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from campaign_support import checksum

from leofuzz._program.containment import VARIABLE
from leofuzz._program.invocation import Invocation
from leofuzz._program.launcher import Launcher

# Runs each line of its input, and prints the value or the error's name.
INTERPRETER = """
import errno, os, stat, sys
from os import *
root = getcwd()
def put(path, flags):
    file = open(path, flags, 0o640)
    try:
        return write(file, b"+new"), fstat(file).st_size
    finally:
        close(file)
def through(path, call):
    file = open(path, O_RDONLY)
    try:
        return call(file)
    finally:
        close(file)
def about(status):
    return stat_names[status.st_mode >> 12] or (oct(status.st_mode), status.st_size)
stat_names = [None] * 4 + ["folder"] + [None] * 5 + ["link"] + [None] * 5
def tree(top):
    return sorted((path, sorted(a), sorted(b)) for path, a, b in walk(top))
for line in sys.stdin:
    try:
        print(repr(eval(line)).replace(root, ""))
    except OSError as error:
        # Of two faults in two paths, either may be named.
        print("failed" if error.filename2 else errno.errorcode[error.errno])
"""
NAMES = ("file", "other", "folder", "empty", "link", "way", "dangling", "new", "newer")
CALLS = (
    *(f"put(A, {flags})" for flags in ("O_WRONLY", "O_RDWR | O_APPEND", "O_WRONLY | O_NOFOLLOW")),
    *(f"put(A, O_WRONLY | O_CREAT | {flags})" for flags in ("0", "O_TRUNC", "O_EXCL")),
    *("mkdir(A)", "mkdir(A)", "rmdir(A)", "unlink(A)", "rename(A, B)", "rename(A, B)"),
    *("symlink(B, A)", "link(A, B)", "truncate(A, 2)", "readlink(A)", "access(A, R_OK)"),
    *("about(stat(A))", "about(lstat(A))", "sorted(listdir(A))", "path.realpath(A)"),
    "through(A, lambda file: read(file, 99))",
    "through(A, lambda file: mkdir(B, dir_fd=file))",
    "through(A, lambda file: unlink(B, dir_fd=file))",
    "path.isfile(A) and (chmod(A, 0o700), utime(A, (5, 5)), stat(A).st_mtime)",
    "path.isfile(A) and through(A, lambda file: (fchmod(file, 0o600), utime(file, (7, 7))))",
    "(chdir(A), getcwd(), sorted(listdir('.')), put('here', O_WRONLY | O_CREAT))",
)


def make_tree(folder):
    (folder / "folder/folder").mkdir(parents=True)
    (folder / "empty").mkdir()
    for name in ("file", "other", "folder/file", "folder/folder/other"):
        (folder / name).write_text(name)
    for name, target in {"link": "file", "way": "folder/folder", "dangling": "new"}.items():
        (folder / name).symlink_to(target)


def story(number):
    """Some calls, on a tree of their own."""
    choose = random.Random(number)

    def path():
        names = choose.choices(NAMES, k=choose.choice((1, 1, 1, 1, 2, 2, 3)))
        return repr("/".join(choose.choice(([], [], [], ["."], ["way", ".."])) + names))

    for _ in range(25):
        yield f"chdir(root + '/{number}')"
        paths = {"A": path(), "B": path()}
        yield "".join(
            paths.get(part, part) for part in re.split(r"\b([AB])\b", choose.choice(CALLS))
        )
    yield f"tree(root + '/{number}')"


def in_view(folder, scratch, *command, writable=(), **how):
    scratch.mkdir()
    invocation = Invocation(
        "", (), "input", 1, 1, {}, tuple(map(str, writable)), folder=str(folder)
    )
    launcher = Launcher(Path(sys.executable), invocation, scratch)
    return run(folder, *command, env=launcher.environment, **how)


def run(folder, *command, **how):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, **how)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_random_calls_get_the_kernels_answers_and_change_nothing(tmp_path):
    stories = range(100)
    for number in stories:
        make_tree(tmp_path / "seen" / str(number))
    shutil.copytree(tmp_path / "seen", tmp_path / "real", symlinks=True)
    before = checksum(tmp_path / "seen")
    calls = [call for number in stories for call in story(number)]
    command, text = (sys.executable, "-I", "-S", "-c", INTERPRETER), "\n".join(calls)
    real = run(tmp_path / "real", *command, input=text).splitlines()
    seen = in_view(tmp_path / "seen", tmp_path / "scratch", *command, input=text).splitlines()
    for at, (ours, kernels) in enumerate(zip(seen, real, strict=True)):
        assert ours == kernels, "\n".join(calls[at - at % 51 + 1 : at + 1 : 2])
    assert checksum(tmp_path / "seen") == before != checksum(tmp_path / "real")


TOOLS = r"""
    set -e
    cp -a folder copy; echo more >> file; sed -i s/other/else/ other; mv folder moved
    tar cf all.tar moved copy; rm -r moved copy; tar xf all.tar
    gzip all.tar; touch -d 2001-1-1 file
    printf '#!/bin/sh\necho ran\n' > script; chmod +x script; ./script
    env -i /bin/sh -c 'rm link; echo bare > way2'
    cd "$(mktemp -d /tmp/view-test-XXXXXX)"; echo private > x; cat x; rm -r "$PWD"; cd "$OLDPWD"
    find . | sort; cat file other way2; date -r file +%Y
    realpath --relative-to=. moved/folder/../file
"""


@pytest.mark.parametrize("landlock", ["", "0"])
def test_everyday_tools_work_in_it(tmp_path, monkeypatch, landlock):
    monkeypatch.setenv(VARIABLE, landlock)
    make_tree(tmp_path / "seen"), make_tree(tmp_path / "real")
    before = checksum(tmp_path / "seen")
    seen = in_view(tmp_path / "seen", tmp_path / "scratch", "sh", "-c", TOOLS)
    assert seen == run(tmp_path / "real", "sh", "-c", TOOLS)
    assert checksum(tmp_path / "seen") == before


def test_only_allowed_paths_are_written_through(tmp_path):
    make_tree(folder := tmp_path / "seen")
    script = "echo a > file; echo b > other; echo c > new; mv new empty; mv folder empty"
    allowed = [folder / "file", folder / "empty"]
    in_view(folder, tmp_path / "scratch", "sh", "-ec", script, writable=allowed)
    names = ("file", "other", "empty/new", "empty/folder/file", "folder/file")
    texts = [(folder / name).read_text() for name in names]
    assert texts == ["a\n", "other", "c\n", "folder/file", "folder/file"]
    assert not (folder / "new").exists()
