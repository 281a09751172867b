"""`held-out`: how many deep lines are reached, here and by the release."""

import random
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

from benchmarks.builds import JUDGE
from benchmarks.checkouts import WORKING_TREE
from benchmarks.hard.trials import RELEASE, Versions
from benchmarks.headline.trials import in_turn
from benchmarks.held_out.programs import DEEP_FILES
from benchmarks.markdown import spread, table
from benchmarks.prepare import prepare
from benchmarks.reach import build_tripwire, first_reaches, statement_lines
from benchmarks.recipes import Program, Site
from benchmarks.result_file import ResultFile
from benchmarks.results import Result, load_results
from benchmarks.run import run_trials
from benchmarks.trial import SavedInput, Trial
from benchmarks.variants import LEOFUZZ
from benchmarks.workspace import Workspace

_FUZZERS = (LEOFUZZ, RELEASE)
_LINES, _SAMPLED_LINES = 50, 300


def _with_lines(program: Program, lines: Sequence[str]) -> Program:
    return replace(program, sites=tuple(map(Site, lines)))


def _deep_lines(space: Workspace) -> list[str]:
    """Random ones that no seed reaches. Only the judge is asked, so some cannot be reached."""
    files, lines = DEEP_FILES[space.program], sorted(set(statement_lines(space.judge).values()))
    deep = [line for line in lines if line.partition(":")[0] in files and not line.endswith(":0")]
    sample = random.Random(1).sample(deep, _SAMPLED_LINES)
    seeds = [SavedInput(path, 0) for path in space.seeds.iterdir()]
    sampled = replace(space, program=_with_lines(space.program, sample))
    reached = first_reaches(sampled, seeds, build_tripwire(space.work))
    return [line for line in sample if line not in reached][:_LINES]


def _row(program: Program, fuzzer: str, results: Sequence[Result]) -> tuple[str, ...]:
    trials = [each for each in results if (each.program, each.fuzzer) == (program.name, fuzzer)]
    reached = [{s for s in program.sites if each.reached_s(s.name) is not None} for each in trials]
    counts, ever = spread(list(map(len, reached)), "g"), len(set().union(*reached))
    rate = spread([each.execs_per_s for each in trials], ",.0f")
    return program.name, fuzzer, str(len(trials)), counts, str(ever), rate


def measure_deep_lines(
    work: Path, results: ResultFile, trials: int, seconds: int, jobs: int
) -> str:
    chosen = ResultFile(results.folder, f"{results.suite}-lines")
    programs = [
        _with_lines(space.program, chosen.kept(space.program.name, partial(_deep_lines, space)))
        for space in prepare([Workspace(work, program) for program in DEEP_FILES], [JUDGE])
    ]
    versions = Versions(work, WORKING_TREE)
    wanted = (
        Trial(Workspace(work, program, versions.checkout(fuzzer)), fuzzer, number, seconds)
        for number, program in product(range(1, trials + 1), programs)
        for fuzzer in in_turn(_FUZZERS, number)
    )
    run_trials(wanted, jobs, results, None)
    current = [each for each in versions.current(load_results(results)) if each.seconds == seconds]
    header = ("program", "fuzzer", "trials", f"lines of {_LINES}", "in any trial", "executions/s")
    return table(header, (_row(*each, current) for each in product(programs, _FUZZERS)))
