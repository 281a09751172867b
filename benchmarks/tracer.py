"""`tracer`: how much slower a run is with the solver's tracing than without.

No command of LeoFuzz makes a single traced run, so this alone reaches into the packages.
"""

from collections.abc import Sequence
from pathlib import Path
from statistics import median

from benchmarks.analyses import analyse
from benchmarks.builds import BITCODE
from benchmarks.markdown import table
from benchmarks.prepare import prepare
from benchmarks.trial import MAX_ALLOCATION_MB, memory_folder
from benchmarks.workspace import Workspace
from leofuzz._cli.display import PlainListener
from leofuzz._static.executables import TRACING, Builder, Variant
from leofuzz._static.plan import read_plan
from leofuzz._toolchain import llvm
from qsym_bridge.records import Limits, Program
from qsym_bridge.tracer import Tracer

_RUNS = 21
_TIME_LIMIT_MS = 10_000
_UNTRACED = Variant("confirm", "Compiling the program without tracing", ("-O0",), lambda _: [])


def _run_ms(space: Workspace, executable: Path) -> float:
    """Processor time of the whole process: the mean over the seeds of each one's median."""
    arguments = ("input" if word == "@@" else word for word in space.program.args)
    seeds = [path.read_bytes() for path in space.program.seeds.iterdir()]
    with memory_folder() as folder:
        program = Program(
            executable=executable,
            argv=(space.program.name, *arguments),
            scratch=folder / "run",
            input_name="input",
            reads_stdin=False,
            time_limit_ms=_TIME_LIMIT_MS,
            memory_limit_mb=MAX_ALLOCATION_MB,
        )
        run = Tracer(program, Limits()).run
        return 1000 * sum(median(run(s).cpu_s for _ in range(_RUNS)) for s in seeds) / len(seeds)


def _row(space: Workspace) -> tuple[str, ...]:
    [build] = analyse(space).builds
    plan = read_plan(build)
    builder = Builder(build, plan, llvm.choose(plan.llvm_major), PlainListener())
    plain_ms, traced_ms = (_run_ms(space, builder.ensure(each)) for each in (_UNTRACED, TRACING))
    return space.program.name, f"{plain_ms:.1f}", f"{traced_ms:.1f}", f"{traced_ms / plain_ms:.1f}"


def measure_tracer(spaces: Sequence[Workspace]) -> str:
    rows = [_row(space) for space in prepare(spaces, [BITCODE])]
    return table(("program", "untraced, ms", "traced, ms", "slowdown"), rows)
