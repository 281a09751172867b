"""The tools that judge these faults. Each runs a build that LeoFuzz has had no part in."""

import contextlib
import re
import shutil
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.builds import FOR_VALGRIND, MSAN, UBSAN, Build, product_of
from benchmarks.commands import Command, clean_environment, require
from benchmarks.trial import memory_folder
from benchmarks.workspace import Workspace

_LIMIT_S = 20  # a guess
_LARGEST_FILE_BYTES = 64 << 20
_OPTIONS = "halt_on_error=0:poison_in_free=0:print_stacktrace=1:allocator_may_return_null=1"


def errors_of(space: Workspace, command: Command, path: Path, *, symbolise: bool = True) -> str:
    """What `command` prints on stderr, with the program's arguments and this input."""
    options = f"{_OPTIONS}:symbolize={int(symbolise)}"
    options += f":external_symbolizer_path={require('llvm-symbolizer-19', 'llvm-19')}"
    env = clean_environment({"MSAN_OPTIONS": options, "UBSAN_OPTIONS": options})
    env["ASAN_OPTIONS"] = f"symbolize={int(symbolise)}:detect_leaks=0"
    program = require(str(command[0]), "valgrind")  # The others are built by then.
    with memory_folder() as folder, (folder / "errors").open("w+", errors="replace") as errors:
        shutil.copy(path, folder / "input")
        args = ["input" if arg == "@@" else arg for arg in space.program.args]
        with contextlib.suppress(subprocess.TimeoutExpired):
            subprocess.run(
                ["prlimit", f"--fsize={_LARGEST_FILE_BYTES}", program, *command[1:], *args],
                cwd=folder,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=errors,
                timeout=_LIMIT_S,
            )
        errors.seek(0)
        return errors.read()


@dataclass(frozen=True)
class Tool:
    name: str
    build: Build
    report: str  # a pattern for one
    launcher: tuple[str, ...] = ()

    def by_line(self, output: str, tree: Path) -> dict[str, str]:
        """The first report for each `file:line`, which is its innermost frame in `tree`."""
        frame = re.compile(rf"(?:#\d+|at|by) 0x.*[ (]{re.escape(str(tree))}/(?:\S*/)?([^/:]+:\d+)")
        reports = reversed(re.findall(self.report, output))
        return {found[1]: report for report in reports if (found := frame.search(report))}

    def faults(self, space: Workspace, path: Path) -> dict[str, str]:
        product = product_of(space, self.build)
        output = errors_of(space, (*self.launcher, product), path)
        return self.by_line(output, space.tree(product))


MEMORY = Tool(
    "MemorySanitizer", MSAN, r"==\d+==WARNING: MemorySanitizer: use-of(?s:.*?)SUMMARY.*\n"
)
VALGRIND = Tool(
    "Valgrind",
    FOR_VALGRIND,
    r"==\d+== (?:Conditional jump|Use of|Syscall param).* uninitialised.*\n(?:==\d+==  .*\n)+",
    ("valgrind", "-q", "--fullpath-after=", "--track-origins=yes", "--error-limit=no"),
)
# Fresh memory is mostly zeros, which end a string at its first uninitialised byte.
VALGRIND_FILLING = replace(VALGRIND, launcher=(*VALGRIND.launcher, "--malloc-fill=41"))
OVERFLOW = Tool("UBSan", UBSAN, r"\S+ runtime error: signed integer overflow.*\n(?: +#.*\n)+")
SHIFT = Tool("UBSan", UBSAN, r"\S+ runtime error: (?:left )?shift.*\n(?: +#.*\n)+")
