"""When each site's line was first reached: saved inputs are replayed on the judge, in order."""

import re
import struct
from collections.abc import Iterable
from functools import cache
from pathlib import Path, PurePosixPath

from benchmarks.commands import output_of, require, run_logged
from benchmarks.errors import BenchmarkError
from benchmarks.judge import replay
from benchmarks.trial import SavedInput, memory_folder
from benchmarks.workspace import Workspace

_LIMIT_S = 1  # as the fuzzers' own
_FILE = re.compile(r'file_names\[ *(\d+)\]:\n +name: "(.*)"')
_ROW = re.compile(r"(?m)^0x([0-9a-f]{16}) +(\d+) +\d+ +(\d+) .*is_stmt(?!.*end_sequence)")


@cache
def statement_lines(executable: Path) -> dict[int, str]:
    """Each `file:line` that has code, by its offsets."""
    tables = output_of([require("llvm-dwarfdump-19", "llvm-19"), "--debug-line", executable])
    found = {}
    for table in tables.split("debug_line[")[1:]:
        names = {number: PurePosixPath(name).name for number, name in _FILE.findall(table)}
        rows = ((int(at, 16), f"{names[file]}:{line}") for at, line, file in _ROW.findall(table))
        found.update({offset: line for offset, line in rows if offset})
    return found


def _offsets(executable: Path, lines: frozenset[str]) -> dict[int, str]:
    found = {at: line for at, line in statement_lines(executable).items() if line in lines}
    if missing := lines - set(found.values()):
        raise BenchmarkError(f"{executable} has no code for {min(missing)}. Mend the site's line.")
    return found


def build_tripwire(work: Path) -> Path:
    library, source = work / "tripwire.so", Path(__file__).with_name("tripwire.c")
    flags = ("-O1", "-shared", "-fPIC", "-D_GNU_SOURCE", "-o")
    run_logged([require("cc", "gcc"), *flags, library, source], work / "tripwire.log", work)
    return library


def first_reaches(space: Workspace, inputs: Iterable[SavedInput], wire: Path) -> dict[str, float]:
    """By the site's name. `wire` is what `build_tripwire` made."""
    sites = space.program.sites
    waiting = _offsets(space.judge, frozenset(site.target for site in sites))
    first: dict[str, float] = {}
    with memory_folder() as folder:
        log = folder / "hits"
        settings = {"LD_PRELOAD": "./tripwire.so", "TRIPWIRE_LOG": str(log)}
        for saved in sorted(inputs, key=lambda each: each.found_s):
            if not waiting:
                break
            log.unlink(missing_ok=True)
            offsets = {"TRIPWIRE_OFFSETS": " ".join(f"{offset:x}" for offset in waiting)}
            replay(space, saved.path, settings | offsets, limit_s=_LIMIT_S, beside=wire)
            if not log.exists():
                raise BenchmarkError(f"{space.judge} did not load {wire}. Run `prepare` again.")
            hit = {waiting[offset] for (offset,) in struct.iter_unpack("<Q", log.read_bytes())}
            first |= dict.fromkeys(hit, saved.found_s)
            waiting = {offset: line for offset, line in waiting.items() if line not in hit}
    return {site.name: first[site.target] for site in sites if site.target in first}
