"""A campaign's executions a second against those of a bare loop over the same inputs."""

import re
import sys
import time
from collections.abc import Iterable
from functools import partial
from importlib import metadata
from pathlib import Path

from benchmarks.analyses import analyse
from benchmarks.builds import BITCODE
from benchmarks.commands import Command, clean_environment, failure, require, run_logged
from benchmarks.cores import choose_cores, on_cores
from benchmarks.errors import BenchmarkError
from benchmarks.headline.bug_list import Entry
from benchmarks.markdown import spread, table
from benchmarks.prepare import prepare
from benchmarks.result_file import ResultFile
from benchmarks.trial import memory_folder
from benchmarks.variants import LEOFUZZ, fuzz_command
from benchmarks.workspace import Workspace

_TRIALS = 3
_CORE = Path(__file__).resolve().parents[2] / "afl_core"
_ENGINE = "libleofuzz_engine.so"
# Loads a library, then runs a script. Asked for the installed engine, `dlopen` gives the library
# that is loaded with that path as its soname. LD_PRELOAD would reach the fuzzed program too.
_WITH_THIS_ENGINE = (
    "import ctypes, runpy, sys; ctypes.CDLL(sys.argv[1]); del sys.argv[:2]; "
    "runpy.run_path(sys.argv[0], run_name='__main__')"
)


def _installed_engine() -> str:
    for file in metadata.files(LEOFUZZ) or ():
        if file.name == _ENGINE:
            return str(file.locate())
    raise BenchmarkError(f"LeoFuzz is installed without {_ENGINE}. Install it again: pip install .")


def build_recording_engine(folder: Path) -> None:
    """As CMakeLists.txt builds the real one."""
    folder.mkdir(parents=True, exist_ok=True)
    command: Command = (
        *(require("cc", "gcc"), "-O3", "-DNDEBUG", "-D_GNU_SOURCE", "-shared", "-fPIC"),
        *("-fvisibility=hidden", "-I", _CORE / "include", "-I", _CORE / "engine"),
        *(*_CORE.glob("engine/**/*.c"), *_CORE.glob("mutation/*.c")),
        Path(__file__).with_suffix(".c"),
        *("-Wl,--wrap=lf_server_run,--wrap=lf_runner_close", "-lm"),
        *("-Xlinker", f"-soname={_installed_engine()}", "-o", folder / _ENGINE),
    )
    run_logged(command, folder / "build.log", folder)


def race(space: Workspace, build: Path, engine: Path, number: int) -> dict[str, float]:
    """The campaign's time runs from the command's start, less what keeping the inputs took."""
    log, limits = space.log(f"bare-loop-{number}"), ("-s", str(number), "--until=never")
    log.unlink(missing_ok=True)
    with memory_folder() as folder:
        words = fuzz_command(space, LEOFUZZ, build, folder / "out", limits)
        command = (sys.executable, "-c", _WITH_THIS_ENGINE, engine / _ENGINE, *words)
        started_ns = time.monotonic_ns()
        run_logged(command, log, folder, clean_environment({}))
    line = re.search(r"(?m)^bare loop: .*", log.read_text(errors="replace"))
    if line is None:
        raise failure(command, "ran no bare loop", log)
    runs, bare_ns, ended_ns, keeping_ns = map(int, re.findall(r"\d+", line[0]))
    campaign_s = (ended_ns - started_ns - keeping_ns) / 1e9
    return {"runs": runs, "campaign_s": round(campaign_s, 3), "bare_s": round(bare_ns / 1e9, 3)}


def measure_bare_loop(entries: Iterable[Entry], work: Path, results: ResultFile, jobs: int) -> str:
    spaces = prepare([Workspace(work, entry.program) for entry in entries], [BITCODE])
    builds = {space: analyse(space).builds[0] for space in spaces}
    build_recording_engine(engine := work / "recording-engine")
    races: dict[Workspace, list[dict[str, float]]] = {space: [] for space in spaces}

    def measure(piece: tuple[Workspace, int]) -> None:
        space, number = piece
        once = partial(race, space, builds[space], engine, number)
        races[space].append(results.kept(f"{space.program.name}-{number}", once))

    on_cores(choose_cores(jobs), [(s, n + 1) for n in range(_TRIALS) for s in spaces], measure)
    rows = (
        (
            space.program.name,
            *(
                spread([r["runs"] / r[key] for r in each], ",.0f")
                for key in ("campaign_s", "bare_s")
            ),
            spread([r["bare_s"] / r["campaign_s"] for r in each], ".0%"),
        )
        for space, each in races.items()
    )
    return table(("program", "a campaign, runs/s", "the bare loop", "share"), rows)
