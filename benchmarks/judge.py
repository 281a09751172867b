"""One judge for every fuzzer: a plain AddressSanitizer build says where an input crashes."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from itertools import dropwhile, takewhile
from pathlib import Path

from benchmarks.commands import Command, clean_environment, require
from benchmarks.programs import Site
from benchmarks.trial import SANITIZER_OPTIONS, CrashingInput, memory_folder
from benchmarks.workspace import Workspace

_LIMIT_S = 20  # A guess; a replay with its symbolizer usually takes well under a second.
_REPORT_BYTES = 1 << 20  # The report comes last, after any amount of the program's own output.
_ERROR = re.compile(r"==\d+==\s*ERROR: AddressSanitizer")
_FRAME = re.compile(r"\s*#\d+ 0x[0-9a-f]+ ")


def program_frames(report: str, tree: Path) -> tuple[str, ...]:
    """The crashing stack's frames that lie in the source `tree`, as `file:line`, innermost first.

    A frame without a line number has line 0. Stacks of allocation and release are left out.
    """
    lines = dropwhile(lambda line: not _ERROR.search(line), report.splitlines())
    stack = takewhile(_FRAME.match, dropwhile(lambda line: not _FRAME.match(line), lines))
    in_tree = re.compile(rf" {re.escape(str(tree))}/(?:.*/)?([^/:]+)(?::(\d+))?(?::\d+)?$")
    matches = (in_tree.search(frame) for frame in stack)
    return tuple(f"{match[1]}:{match[2] or 0}" for match in matches if match)


def site_name(frames: Sequence[str], sites: Sequence[Site]) -> str | None:
    """The name of the site, listed or not, at which a stack crashed; None without a stack."""
    if not frames:
        return None
    in_helper = any(site.caller and site.line == frames[0] for site in sites)
    caller = frames[1] if in_helper and len(frames) > 1 else None
    return Site(frames[0], caller).name


def first_crashes(verdicts: Iterable[tuple[CrashingInput, str | None]]) -> dict[str, float]:
    """The earliest time of each site."""
    first: dict[str, float] = {}
    for crash, site in sorted(verdicts, key=lambda verdict: verdict[0].found_s):
        if site is not None:
            first.setdefault(site, crash.found_s)
    return first


def judge_input(space: Workspace, path: Path) -> str | None:
    """The site at which the input crashes the judge, if it does."""
    options = f"{SANITIZER_OPTIONS}:handle_abort=1:handle_sigill=1"
    with memory_folder() as folder:  # As for the fuzzers: a disk refuses seeks that tmpfs allows.
        copy = shutil.copy(path, folder / "input")
        args = [copy if arg == "@@" else arg for arg in space.program.args]
        frames = _crash_frames(space, [space.judge, *args], {"ASAN_OPTIONS": options})
    return site_name(frames, space.program.sites)


def judge_script(space: Workspace, script: Path) -> str | None:
    """The line at which a `reproduce.sh`, with only its own settings, crashes the judge."""
    frames = _crash_frames(space, [script, space.judge], {}) if os.access(script, os.X_OK) else ()
    return frames[0] if frames else None


def _crash_frames(
    space: Workspace, command: Command, settings: Mapping[str, str]
) -> tuple[str, ...]:
    symbolizer = require("llvm-symbolizer-19", "llvm-19")
    env = clean_environment({"ASAN_SYMBOLIZER_PATH": symbolizer, **settings})
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            command,
            cwd=scratch,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        if not _fails_in_time(process):
            return ()
        output.seek(max(0, output.seek(0, os.SEEK_END) - _REPORT_BYTES))
        return program_frames(output.read().decode(errors="replace"), space.tree(space.judge))


def _fails_in_time(process: subprocess.Popen[bytes]) -> bool:
    try:
        return process.wait(_LIMIT_S) != 0
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)  # The group: a script's child must end with it.
        process.wait()
        return False
