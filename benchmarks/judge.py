"""One judge for every fuzzer: a plain AddressSanitizer build says where an input crashes."""

import contextlib
import os
import re
import resource
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import dropwhile, takewhile
from pathlib import Path

from benchmarks.commands import Command, clean_environment, require
from benchmarks.recipes import Site
from benchmarks.trial import SANITIZER_OPTIONS, SavedInput, memory_folder
from benchmarks.workspace import Workspace

_LIMIT_S = 20  # A guess; a replay with its symbolizer usually takes well under a second.
_REPORT_BYTES = 1 << 20  # The report comes last, after any amount of the program's own output.
_ERROR = re.compile(r"==\d+==\s*ERROR: AddressSanitizer")
_FRAME = re.compile(r"\s*#\d+ 0x[0-9a-f]+ ")
_PLACE = re.compile(r"\+(0x[0-9a-f]+)\)")  # A frame's offset in its module.
_LARGEST_FILE_BYTES = 1 << 30

Verdict = tuple[SavedInput, str | None]  # The site at which it crashes the judge, if it does.


def _crashing_stack(report: str) -> Iterator[str]:
    lines = dropwhile(lambda line: not _ERROR.search(line), report.splitlines())
    return takewhile(_FRAME.match, dropwhile(lambda line: not _FRAME.match(line), lines))


def program_frames(report: str, tree: Path) -> tuple[str, ...]:
    """The crashing stack's frames that lie in the source `tree`, as `file:line`, innermost first.

    A frame without a line number has line 0. Stacks of allocation and release are left out.
    """
    in_tree = re.compile(rf" {re.escape(str(tree))}/(?:.*/)?([^/:]+)(?::(\d+))?(?::\d+)?$")
    matches = (in_tree.search(frame) for frame in _crashing_stack(report))
    return tuple(f"{match[1]}:{match[2] or 0}" for match in matches if match)


def site_name(frames: Sequence[str], sites: Sequence[Site]) -> str | None:
    """The name of the site, listed or not, at which a stack crashed; None without a stack."""
    if not frames:
        return None
    in_helper = any(site.caller and site.line == frames[0] for site in sites)
    caller = frames[1] if in_helper and len(frames) > 1 else None
    return Site(frames[0], caller).name


def first_crashes(verdicts: Iterable[Verdict]) -> dict[str, float]:
    """The earliest time of each site."""
    first: dict[str, float] = {}
    for crash, site in sorted(verdicts, key=lambda verdict: verdict[0].found_s):
        if site is not None:
            first.setdefault(site, crash.found_s)
    return first


def judge_inputs(space: Workspace, crashes: Iterable[SavedInput]) -> list[Verdict]:
    """A stack is symbolised once, which takes most of a replay's time."""
    known: dict[tuple[str, ...], str | None] = {(): None}
    verdicts = []
    for crash in crashes:
        stack = tuple(_PLACE.findall("\n".join(_crashing_stack(replay(space, crash.path, {})))))
        if stack not in known:
            report = replay(space, crash.path, {}, symbolise=True)
            frames = program_frames(report, space.tree(space.judge))
            known[stack] = site_name(frames, space.program.sites)
        verdicts.append((crash, known[stack]))
    return verdicts


def judge_script(space: Workspace, script: Path) -> str | None:
    """The line at which a `reproduce.sh`, with only its own settings, crashes the judge."""
    if not os.access(script, os.X_OK):
        return None
    with memory_folder() as folder:
        report = _report([script, space.judge], folder, {}, _LIMIT_S)
    return next(iter(program_frames(report, space.tree(space.judge))), None)


def replay(
    space: Workspace,
    path: Path,
    settings: Mapping[str, str],
    *,
    symbolise: bool = False,
    limit_s: float = _LIMIT_S,
    beside: Path | None = None,
) -> str:
    """What the judge printed, if it failed. `beside` is linked into its working folder."""
    options = f"{SANITIZER_OPTIONS}:handle_abort=1:handle_sigill=1:symbolize={int(symbolise)}"
    with memory_folder() as folder:  # As for the fuzzers: a disk refuses seeks that tmpfs allows.
        copy = shutil.copy(path, folder / "input")
        if beside:  # LD_PRELOAD cannot take a path with a space.
            (folder / beside.name).symlink_to(beside)
        args = [copy if arg == "@@" else arg for arg in space.program.args]
        return _report([space.judge, *args], folder, {"ASAN_OPTIONS": options, **settings}, limit_s)


def _report(command: Command, folder: Path, settings: Mapping[str, str], limit_s: float) -> str:
    symbolizer = require("llvm-symbolizer-19", "llvm-19")
    env = clean_environment({"ASAN_SYMBOLIZER_PATH": symbolizer, **settings})
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        with contextlib.suppress(ProcessLookupError):  # It has ended already.
            # The folder is in memory, and a damaged input may ask for an output of any size.
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (_LARGEST_FILE_BYTES,) * 2)
        if not _fails_in_time(process, limit_s):
            return ""
        output.seek(max(0, output.seek(0, os.SEEK_END) - _REPORT_BYTES))
        return output.read().decode(errors="replace")


def _fails_in_time(process: subprocess.Popen[bytes], limit_s: float) -> bool:
    try:
        return process.wait(limit_s) != 0
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)  # The group: a script's child must end with it.
        process.wait()
        return False
