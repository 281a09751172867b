"""Finds out what a program that cannot be fuzzed has asked for in vain."""

import errno
import os
import re
from pathlib import Path
from tempfile import TemporaryDirectory

from leofuzz._program.fresh import FreshRunner
from leofuzz._program.invocation import TestCase
from leofuzz._program.run_mode import RunMode
from leofuzz._toolchain import cache
from leofuzz._toolchain.llvm import Toolchain

_FLAGS = ("-D_GNU_SOURCE", "-shared", "-fPIC", "-fno-builtin", "-w")
_FAILURE = re.compile(r"\x1eleofuzz-failed (\d{3}) (\w+) ([^\x1e]{0,300})[^\x1e]*\x1e")
_OUR_VARIABLE = re.compile(r"LEOFUZZ_|GLIBCXX_|\w+SAN_")
_MOST_TOLD = 4


def _described(number: str, call: str, subject: str) -> str:
    if call == "getenv":
        return f"getenv({subject}): it is not set"
    is_ours = int(number) == errno.EACCES and call in ("bind", "connect")
    remedy = "; give --allow-tcp if it needs TCP" if is_ours else ""
    return f"{call}({subject}): {os.strerror(int(number))}{remedy}"


def failed_calls(runner: FreshRunner, toolchain: Toolchain, case: TestCase) -> list[str]:
    """The last few, in words. The cache is a place from which code may be run."""
    with TemporaryDirectory(dir=cache.folder_of(toolchain), prefix=".") as folder:
        library = Path(folder, "failed_calls.so")
        toolchain.require("clang", [*_FLAGS, Path(__file__).with_suffix(".c"), "-o", library])
        preloaded = f"{library} {os.environ.get('LD_PRELOAD', '')}"
        output = runner.run(case, RunMode(variables={"LD_PRELOAD": preloaded})).output
    calls = [each for each in _FAILURE.findall(output) if not _OUR_VARIABLE.match(each[2])]
    latest = list(dict.fromkeys(reversed(calls)))
    # Most variables are optional, so they must not crowd out the rest.
    told = sorted(latest, key=lambda each: each[1] == "getenv")[:_MOST_TOLD]
    return [_described(*each) for each in reversed(latest) if each in told]
