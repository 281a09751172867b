"""LeoFuzz installed as a user would install it, and run away from the checkout.

These tests need the package index, for the build tools and the dependencies.
"""

import json
import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[1]
PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]


def run(*command, cwd, **settings):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(
        command,
        cwd=cwd,
        env=environment | settings,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=900,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(folder, *requirements):
    """Makes a fresh virtual environment, and returns its `leofuzz` command."""
    venv = folder / "fresh venv"
    run(sys.executable, "-m", "venv", "--without-pip", venv, cwd=folder)
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin/python"]
    run(*pip, "install", "--no-compile", *requirements, cwd=folder)
    return venv / "bin/leofuzz"


def fuzz_the_example(work, leofuzz, **settings):
    """The main job. Returns the states in which the targets end."""

    def command(line):
        return run(leofuzz, *line.split(), cwd=work.path, **settings)

    shutil.copytree(CHECKOUT / "examples", work.path, dirs_exist_ok=True)
    work.bitcode("pix.c")
    assert str(leofuzz.parents[1]) in command("doctor"), "the engine must be the installed one"
    command("static prog.bc --targets targets.txt")
    command("fuzz -i seeds -s 1 -E 2000000 -t 5000 -- @@")
    return {target["state"] for target in json.loads(command("status --json"))["targets"]}


def oldest_dependencies():
    """The declared lower bounds. They have wheels for the oldest Python, but not for every one."""
    if PROJECT["requires-python"] != f">={sys.version_info.major}.{sys.version_info.minor}":
        return []
    return [dependency.replace(">=", "==") for dependency in PROJECT["dependencies"]]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """By default `build` makes an sdist and the wheel from that, so this tests both."""
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--outdir", folder, CHECKOUT, cwd=folder)
    [path] = folder.glob("*.whl")
    return path


def test_the_wheel_holds_the_package_and_nothing_else(wheel):
    def names(folder, pattern):
        return {str(path.relative_to(folder)) for path in folder.glob(pattern)}

    native = {"libleofuzz_engine.so", "api.h", "supervisor", "libleofuzz_view.so"}
    native |= names(CHECKOUT, "llvm_pass/**/*.cpp") | names(CHECKOUT, "llvm_pass/**/*.h")
    native |= names(CHECKOUT / "afl_core", "include/*.h") | {"leaks/single_thread.c"}
    for folder in (
        "runtime",
        "harness",
        "mutation",
        "loader",
        "interceptors",
        "observer",
        "conditions",
        "uninitialised",
    ):
        native |= names(CHECKOUT / "afl_core", f"{folder}/**/*.[ch]")
    expected = names(CHECKOUT, "leofuzz/**/*.py") | {f"leofuzz/_native/{name}" for name in native}
    expected |= names(CHECKOUT, "leofuzz/_fedata/skeletons/*.json")
    expected |= {"leofuzz/_report/page.html", "leofuzz/_jobs/repro/plain_runs.c"}
    expected |= {"leofuzz/_campaign/failed_calls.c", "leofuzz/_report/index.html"}
    expected |= names(CHECKOUT, "qsym_bridge/*.py") | names(CHECKOUT, "qsym_bridge/runtime/*.[ch]")

    with zipfile.ZipFile(wheel) as archive:
        files = {entry.filename for entry in archive.infolist() if not entry.is_dir()}
    assert {name for name in files if ".dist-info/" not in name} == expected
    assert wheel.name.endswith("-py3-none-linux_x86_64.whl")


def test_the_wheel_runs_the_main_job_with_an_empty_cache(work, wheel):
    leofuzz = install(work.path, wheel)
    cache = work.path / "empty cache"
    assert fuzz_the_example(work, leofuzz, XDG_CACHE_HOME=str(cache)) == {"triggered"}
    assert list(cache.glob("leofuzz/*/pass-*.so"))


@pytest.mark.skipif(not (CHECKOUT / ".git").exists(), reason="these sources are no git checkout")
def test_a_git_url_runs_the_main_job_with_the_oldest_dependencies(work):
    commit = run("git", "rev-parse", "HEAD", cwd=CHECKOUT).strip()
    leofuzz = install(work.path, f"git+{CHECKOUT.as_uri()}@{commit}", *oldest_dependencies())
    assert fuzz_the_example(work, leofuzz) == {"triggered"}


def test_the_command_line_loads_no_heavy_library_by_itself():
    """numpy, for one, would start its threads before a command can stop it."""
    listed = run(
        sys.executable, "-c", "import sys, leofuzz._cli.main; print(*sys.modules)", cwd="/"
    )
    assert {"numpy", "networkx", "llvmlite", "rich", "z3"}.isdisjoint(listed.split())
