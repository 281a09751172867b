"""Regression tests for a fix: kept inputs that crash the old program and not the new."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, zip_longest
from pathlib import Path

from leofuzz._campaign.pursuit_store import read_pursuit_seeds
from leofuzz._digests import digest_of
from leofuzz._files import make_folder, write_file
from leofuzz._jobs.patch.before import Comparison, replayed
from leofuzz._jobs.patch.facts import RegressionTest
from leofuzz._jobs.patch.gate import ComparingGate
from leofuzz._options import Options
from leofuzz._output import folder
from leofuzz._output.status import Status
from leofuzz._program.invocation import TestCase
from leofuzz._static.plan import Form, read_plan
from leofuzz._triage.reproducer import ReproducedCrash

FOLDER = "regressions"
# Guesses, which keep the fresh runs to a small part of the campaign's time.
_FEWEST_RUNS, _EXECS_PER_RUN, _MOST_RUNS = 32, 1000, 500


def _pursued(options: Options) -> Iterator[bytes]:
    """From each changed line in turn, those with the most extreme values first."""
    plan, stored = read_plan(options.out / folder.JOB_BUILD_FOLDER), {}
    with suppress(OSError):
        stored = read_pursuit_seeds(options.out / folder.PURSUIT_NAME, options.longest_input_bytes)
    ends = (target.sequences[Form.ICFG].probes[-1] for target in plan.targets if target.sequences)
    lines = dict.fromkeys(plan.steps[probe].location for probe in ends)
    return filter(None, chain(*zip_longest(*(reversed(stored.get(each, ())) for each in lines))))


def _inputs(gate: ComparingGate, options: Options, status: Status) -> Iterator[bytes]:
    """The likeliest to take a new check come first."""
    out = options.out
    earlier = sorted((out / FOLDER).glob("[!.]*"))
    reached = [out / target.input for target in status.targets if target.input]
    yield from map(Path.read_bytes, filter(Path.is_file, earlier + reached))
    for pair in zip_longest(_pursued(options), (each.case.data for each in gate.passing.drain())):
        yield from filter(None, pair)


def _survives(comparison: Comparison, case: TestCase) -> bool:
    run = comparison.new.run(case)
    return run.status is not None and not comparison.new.crashes_in(run, case)


def regression_tests(
    gate: ComparingGate, failures: Sequence[Path], options: Options, status: Status
) -> Iterator[RegressionTest]:
    """One for each bug of the old program. `failures` have failed an earlier change."""
    known: list[ReproducedCrash] = []
    runs = min(_FEWEST_RUNS + status.execs // _EXECS_PER_RUN, _MOST_RUNS)
    comparison, kept = gate.comparison, islice(_inputs(gate, options, status), runs)
    for data in dict.fromkeys(chain(map(Path.read_bytes, failures[:_MOST_RUNS]), kept)):
        case = TestCase(data)
        for crash in comparison.old.reproduce(case):
            if any(map(crash.is_like, known)) or not _survives(comparison, case):
                continue
            if any(map(crash.is_like, comparison.old.reproduce(case))):  # it was not by chance
                known.append(crash)
                make_folder(options.out / FOLDER)
                write_file(options.out / (name := f"{FOLDER}/{digest_of(data)}"), data)
                yield RegressionTest(name, replayed(crash))
