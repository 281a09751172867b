"""`-j 2` against `-j 1`, and against two campaigns that know nothing of each other."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.commands import clean_environment, run_logged
from benchmarks.cores import choose_cores
from benchmarks.headline.bug_list import Entry, bug_list, bug_of
from benchmarks.headline.ratios import Pair, Seconds, ratio
from benchmarks.judge import first_crashes, judge_inputs
from benchmarks.lasting.subject import Subject, subject_of
from benchmarks.leofuzz_driver import read_status
from benchmarks.markdown import table
from benchmarks.programs import SFCONVERT, TIFFCROP, XLS2CSV
from benchmarks.result_file import ResultFile
from benchmarks.trial import SavedInput

_TRIALS, _SECONDS = 15, 20
_TWO_WORKERS = "-j 2"
_MODES = {
    "-j 1": (1,),
    _TWO_WORKERS: (2,),
    "two campaigns": (1, 1),
}  # The workers of each campaign.
_OTHERS = [mode for mode in _MODES if mode != _TWO_WORKERS]

Trials = dict[str, list[dict[str, Any]]]  # By mode.


def _trial(subject: Subject, workers: Sequence[int], number: int) -> dict[str, Any]:
    space, outs = subject.space, [subject.new_out(f"workers-{n}") for n in range(len(workers))]

    def campaign(n: int) -> None:
        limits = ("-V", str(_SECONDS), "-s", str(number + 100 * n), "-j", str(workers[n]))
        command = subject.command(outs[n], *limits)
        run_logged(command, space.log(outs[n].name), space.root, clean_environment({}))

    with ThreadPoolExecutor() as pool:
        list(pool.map(campaign, range(len(workers))))
    statuses = {out: read_status(out) for out in outs}
    crashes = (
        SavedInput(out / finding["input"], finding["found_s"])
        for out, status in statuses.items()
        for finding in status["findings"]
    )
    return {
        "execs": sum(status["execs"] for status in statuses.values()),
        "first_crash_s": first_crashes(judge_inputs(space, crashes)),
    }


def _trials(subject: Subject, results: ResultFile) -> Trials:
    name = subject.space.program.name
    trials: Trials = {mode: [] for mode in _MODES}
    for number in range(1, _TRIALS + 1):
        for mode, workers in _MODES.items():
            label = f"{name}-workers-{'+'.join(map(str, workers))}-{number}"
            trials[mode].append(results.kept(label, partial(_trial, subject, workers, number)))
    return trials


def _more_execs(trials: Trials, other: str) -> str:
    """More executions are better, so two workers take the place of the longer time."""
    execs = (
        np.array([[trial["execs"]] for trial in trials[mode]]) for mode in (other, _TWO_WORKERS)
    )
    return str(ratio([Pair(*execs)]))


def _times_s(trials: Sequence[dict[str, Any]], bugs: Sequence[str]) -> Seconds:
    """A miss counts as the trial's whole time."""

    def first_s(trial: dict[str, Any], bug: str) -> float:
        crashes_s: dict[str, float] = trial["first_crash_s"]
        return min([_SECONDS, *(s for site, s in crashes_s.items() if bug_of(site) == bug)])

    return np.array([[first_s(trial, bug) for bug in bugs] for trial in trials], float)


def _sooner(programs: Sequence[tuple[Trials, Sequence[str]]], other: str) -> str:
    pairs = [Pair(_times_s(t[_TWO_WORKERS], b), _times_s(t[other], b)) for t, b in programs]
    return str(ratio(pairs))


def _rows(measured: Sequence[tuple[Entry, Trials]]) -> Iterator[tuple[str, ...]]:
    bugs = [(trials, entry.bugs) for entry, trials in measured]
    core = [(t, [bug_of(s.name) for s in e.program.sites if s.core]) for e, t in measured]
    for other in _OTHERS:
        for at, (entry, trials) in enumerate(measured):
            sooner = (_sooner([each[at]], other) for each in (bugs, core))
            yield other, entry.program.name, _more_execs(trials, other), *sooner
        yield other, "all", "", _sooner(bugs, other), _sooner(core, other)


def measure_workers(work: Path, results: ResultFile) -> str:
    choose_cores(2)
    entries = [bug_list()[program.name] for program in (XLS2CSV, SFCONVERT, TIFFCROP)]
    measured = [(entry, _trials(subject_of(work, entry.program), results)) for entry in entries]
    header = (
        *(f"{_TWO_WORKERS} against", "program", "times the executions"),
        *("times sooner to the bugs", "to the core sites"),
    )
    return table(header, _rows(measured))
