"""A campaign's findings, and what other builds of the program report of each."""

import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from benchmarks.analyses import analyse
from benchmarks.builds import CLANG_ASAN, GCC_ASAN, PLAIN, Build
from benchmarks.commands import Command, clean_environment, require, run_logged
from benchmarks.leofuzz_driver import read_status
from benchmarks.trial import MAX_ALLOCATION_MB, SANITIZER_OPTIONS, memory_folder
from benchmarks.variants import LEOFUZZ, fuzz_command
from benchmarks.workspace import Workspace

REPORTERS = {"gcc -O2 ASan": GCC_ASAN, "clang -O2 ASan": CLANG_ASAN, "gdb, gcc -O2": PLAIN}
_FINDING_LIMITS = ("-E", "400000", "-V", "300", "--until", "never", "-s", "1")
_LIMIT_S = 20
_REPORT_BYTES = 1 << 20
_CRASH_MARKS = ("ERROR: AddressSanitizer", "received signal SIG")


def finding_inputs(space: Workspace) -> Path:
    """A folder with the input of each confirmed finding of one campaign."""
    inputs = space.root / "findings"
    if inputs.exists():
        return inputs
    out, partial = space.campaign("findings"), inputs.with_suffix(".partial")
    for folder in (out, partial):
        shutil.rmtree(folder, ignore_errors=True)
    partial.mkdir()
    command = fuzz_command(space, LEOFUZZ, analyse(space).builds[0], out, _FINDING_LIMITS)
    run_logged(command, space.log("findings"), space.root, clean_environment({}))
    for finding in read_status(out)["findings"]:
        if finding["confirmed"]:
            shutil.copy(out / finding["input"], partial / f"{finding['id']:04}")
    return partial.rename(inputs)


def _debugger() -> Command:
    """Allocations fail at about the size at which they do in the other builds."""
    limits = f"--as={MAX_ALLOCATION_MB << 20} --fsize={MAX_ALLOCATION_MB << 20}"
    settings = ("set debuginfod enabled off", f"set exec-wrapper prlimit {limits}")
    options = (*(word for each in settings for word in ("-iex", each)), "-ex", "run")
    return (require("gdb", "gdb"), "-q", "-batch", "-nx", *options, "-ex", "bt 60", "--args")


def printed_by(space: Workspace, build: Build, path: Path) -> str:
    settings = {
        "ASAN_OPTIONS": f"{SANITIZER_OPTIONS}:handle_abort=1:halt_on_error=0",
        "ASAN_SYMBOLIZER_PATH": require("llvm-symbolizer-19", "llvm-19"),
    }
    with memory_folder() as folder, tempfile.TemporaryFile() as output:
        copy = shutil.copy(path, folder / "input")
        arguments = (copy if each == "@@" else each for each in space.program.args)
        command = (*(_debugger() if build is PLAIN else ()), space.root / build.product, *arguments)
        with suppress(subprocess.TimeoutExpired):
            subprocess.run(
                command,
                cwd=folder,
                env=clean_environment(settings),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                timeout=_LIMIT_S,
            )
        output.seek(max(0, output.seek(0, os.SEEK_END) - _REPORT_BYTES))
        return output.read().decode(errors="replace")


def reports_of(space: Workspace, build: Build) -> list[Path]:
    """All that it printed on each input that crashes it, in a file with that input's name."""
    reports = space.root / "recordings" / build.product
    if not reports.exists():
        partial = reports.with_suffix(".partial")
        partial.mkdir(parents=True, exist_ok=True)
        for path in finding_inputs(space).iterdir():
            printed = printed_by(space, build, path)
            if any(mark in printed for mark in _CRASH_MARKS):
                (partial / path.name).write_text(printed)
        partial.rename(reports)
    return sorted(reports.iterdir())
