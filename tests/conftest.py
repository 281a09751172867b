"""Fixtures that compile small programs and drive the `leofuzz` command as a user would."""

import json
import os
import subprocess
import textwrap
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pytest
import warm_start
from hypothesis import HealthCheck, settings

from leofuzz._program.secret_values import secrets
from leofuzz._toolchain import cache, llvm

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@dataclass
class Workspace:
    """A folder in which commands run, so BUILD and OUT have their default places in it."""

    path: Path
    toolchain: llvm.Toolchain

    def write(self, name, content):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            content = textwrap.dedent(content).lstrip("\n").encode()
        path.write_bytes(content)
        return path

    def tool(self, name, *arguments):
        command = [self.toolchain.tool(name), *arguments]
        done = subprocess.run(command, cwd=self.path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    def bitcode(self, *sources, flags=("-g",), output="prog.bc"):
        """Plain clang output for each source, joined by llvm-link."""
        for source in sources:
            self.tool("clang", *flags, "-w", "-c", "-emit-llvm", source, "-o", f"{source}.bc")
        self.tool("llvm-link", *(f"{source}.bc" for source in sources), "-o", output)
        return self.path / output

    def line(self, source, marker):
        """The target for the one line of a source that holds `marker`."""
        lines = (self.path / source).read_text().split("\n")
        [number] = [number for number, line in enumerate(lines, start=1) if marker in line]
        return f"{source}:{number}"

    def leofuzz(self, *arguments, status=0, env=None):
        done = warm_start.run(list(map(str, arguments)), self.path, {**os.environ, **(env or {})})
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    def static(self, targets, *arguments, bitcode="prog.bc", status=0):
        self.write("targets.txt", "".join(f"{target}\n" for target in targets))
        return self.leofuzz(
            "static", bitcode, "--targets", "targets.txt", *arguments, status=status
        )

    def build(self, source, code, *markers, arguments=()):
        """Compiles one file and runs `static` on its marked lines. Returns their targets."""
        self.write(source, code)
        self.bitcode(source)
        targets = [self.line(source, marker) for marker in markers]
        self.static(targets, *arguments)
        return targets

    def fuzz(self, *arguments, execs, seed=1, out="leofuzz-out", solver=False):
        """Repeatable without the solver: a busy machine does not trip the time limit."""
        options = ["-o", out, "-E", execs, "-s", seed, "-t", 5000]
        self.leofuzz("fuzz", *options, *([] if solver else ["--no-concolic"]), *arguments)
        return self.status(out)

    def status(self, out="leofuzz-out"):
        return json.loads(self.leofuzz("status", out, "--json").stdout)


def cache_with_own_store(home):
    """Makes a folder for XDG_CACHE_HOME that shares the present one's passes and runtimes."""
    (home / "leofuzz").mkdir(parents=True, exist_ok=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("LEOFUZZ_LLVM_CONFIG", raising=False)
        for folder in map(cache.folder_of, llvm.installed()):
            folder.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):
                (home / "leofuzz" / folder.name).symlink_to(folder)
    return str(home)


@pytest.fixture(scope="session", autouse=True)
def no_secrets():
    """A campaign makes more runs if there are any, and xdist's id for the run looks like one."""
    with pytest.MonkeyPatch.context() as patch:
        for name in secrets().keys() - {"PYTEST_CURRENT_TEST"}:
            patch.delenv(name)
        yield


@pytest.fixture(scope="session", autouse=True)
def shared_store(tmp_path_factory):
    """One store of builds for all the tests of a run, which is not the user's."""
    base = tmp_path_factory.getbasetemp()
    home = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", cache_with_own_store(home))
        yield


@pytest.fixture
def empty_store(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", cache_with_own_store(tmp_path / "cache"))
    return tmp_path / "cache/leofuzz/store"


@pytest.fixture(scope="session")
def toolchain():
    return llvm.choose(19)  # tests/test_toolchains.py runs the main job on the others


@pytest.fixture
def work(tmp_path, toolchain):
    return Workspace(tmp_path, toolchain)


@pytest.fixture(scope="module")
def module_work(tmp_path_factory, toolchain):
    """For a build that a module's tests share."""
    return Workspace(tmp_path_factory.mktemp("shared"), toolchain)
