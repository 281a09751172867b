"""Outside commands, with their output kept in a log."""

import contextlib
import math
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from benchmarks.errors import BenchmarkError

Command = Sequence[str | Path]

_WATCH_INTERVAL_S = 0.1
_KEPT_VARIABLES = ("PATH", "HOME", "TMPDIR", "XDG_CACHE_HOME", "PYTHONPATH", "LEOFUZZ_LLVM_CONFIG")


def require(tool: str, package: str) -> str:
    """The path of `tool`, which Debian ships in `package`."""
    path = shutil.which(tool)
    if path is None:
        raise BenchmarkError(f"{tool} is not installed. Run: sudo apt-get install {package}")
    return path


def own_command(name: str) -> str:
    """The path of one of LeoFuzz's commands."""
    path = shutil.which(name, path=Path(sys.executable).parent) or shutil.which(name)
    if path is None:
        raise BenchmarkError(
            f"{name} is neither beside {sys.executable} nor on PATH. Install it: pip install ."
        )
    return str(Path(path).absolute())


def clean_environment(settings: Mapping[str, str]) -> dict[str, str]:
    """An environment in which the user's CFLAGS, locale or AFL_* cannot change a result."""
    kept = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
    kept.setdefault("LEOFUZZ_LLVM_CONFIG", "llvm-config-19")  # the judge's, and libFuzzer's
    return {**kept, "LC_ALL": "C", **settings}


def failure(command: Command, ending: str, log: Path) -> BenchmarkError:
    last_lines = "\n".join(log.read_text(errors="replace").splitlines()[-8:])
    return BenchmarkError(
        f"`{shlex.join(map(str, command))}` {ending}:\n{last_lines}\n"
        f"See {log} for the cause, then run the same command again to resume."
    )


def run_logged(
    command: Command,
    log: Path,
    cwd: Path,
    env: Mapping[str, str] | None = None,
    limit_s: float | None = None,
    *,
    may_fail: bool = False,
    is_done: Callable[[], bool] | None = None,
) -> float:
    """Run `command`, which must succeed, and return its wall time in seconds.

    It is interrupted once `is_done`.
    """
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("a") as output:
        print("$", shlex.join(map(str, command)), file=output, flush=True)
        start = time.monotonic()
        process = subprocess.Popen(
            command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
        if is_done and _watch(process, is_done, start + (limit_s or math.inf)):
            process.send_signal(signal.SIGINT)
            may_fail = True
        ending = _wait(process, limit_s and start + limit_s - time.monotonic(), may_fail)
    if ending:
        raise failure(command, ending, log)
    return time.monotonic() - start


def _watch(process: subprocess.Popen[bytes], is_done: Callable[[], bool], until_s: float) -> bool:
    while process.poll() is None and time.monotonic() < until_s:
        if is_done():
            return True
        time.sleep(_WATCH_INTERVAL_S)
    return False


def _wait(process: subprocess.Popen[bytes], limit_s: float | None, may_fail: bool) -> str | None:
    """Wait for the end of `process`, and say what was wrong with it, if anything."""
    try:
        status = process.wait(limit_s)
    except subprocess.TimeoutExpired:
        process.terminate()  # Gives a fuzzer the chance to end its own children.
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(5)
        process.kill()
        process.wait()
        return "was stopped at its time limit"
    return f"ended with status {status}" if status and not may_fail else None


def output_of(command: Command) -> str:
    """The standard output of `command`; empty where it is not installed."""
    try:
        return subprocess.run(command, capture_output=True, text=True, check=False).stdout
    except FileNotFoundError:
        return ""
