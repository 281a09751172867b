"""`-j 2` against `-j 1`, and against two campaigns that know nothing of each other."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks.commands import clean_environment, run_logged
from benchmarks.cores import choose_cores
from benchmarks.judge import first_crashes, judge_inputs
from benchmarks.lasting.subject import Subject, subject_of
from benchmarks.leofuzz_driver import read_status
from benchmarks.markdown import spread, table
from benchmarks.programs import SFCONVERT, TIFFCROP
from benchmarks.results import kept
from benchmarks.trial import SavedInput

_TRIALS, _SECONDS = 8, 30
_RESAMPLES = 10_000
_TEAM = "-j 2"
_MODES = {"-j 1": (1,), _TEAM: (2,), "two campaigns": (1, 1)}  # The workers of each campaign.


def _trial(subject: Subject, workers: Sequence[int], number: int) -> dict[str, float]:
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
    first_s = first_crashes(judge_inputs(space, crashes))
    return {
        "execs": sum(status["execs"] for status in statuses.values()),
        "mean_s": fmean(min(first_s.get(s.name, _SECONDS), _SECONDS) for s in space.program.sites),
    }


def _times(ours: Sequence[float], theirs: Sequence[float]) -> str:
    """The ratio of the means, with a bootstrap's 95% interval."""
    chance = np.random.default_rng(0)
    drawn = [chance.choice(each, (_RESAMPLES, len(each))).mean(1) for each in (ours, theirs)]
    low, high = np.percentile(drawn[0] / drawn[1], [2.5, 97.5])
    return f"{fmean(ours) / fmean(theirs):.2f} ({low:.2f} to {high:.2f})"


def _rows(subject: Subject, results: Path) -> list[tuple[str, ...]]:
    name = subject.space.program.name
    trials: dict[str, list[dict[str, float]]] = {mode: [] for mode in _MODES}
    for number in range(1, _TRIALS + 1):
        for mode, workers in _MODES.items():
            path = results / f"{name}-workers-{'+'.join(map(str, workers))}-{number}.json"
            trials[mode].append(kept(path, partial(_trial, subject, workers, number)))
    execs, times_s = (
        {mode: [trial[key] for trial in each] for mode, each in trials.items()}
        for key in ("execs", "mean_s")
    )
    return [
        (
            name,
            mode,
            spread([count / _SECONDS for count in execs[mode]], ",.0f"),
            "" if mode == _TEAM else _times(execs[_TEAM], execs[mode]),
            f"{fmean(times_s[mode]):.1f}",
            "" if mode == _TEAM else _times(times_s[mode], times_s[_TEAM]),
        )
        for mode in _MODES
    ]


def measure_workers(work: Path, results: Path) -> str:
    choose_cores(2)
    subjects = [subject_of(work, program) for program in (SFCONVERT, TIFFCROP)]
    header = (
        *("program", "", "executions a second", f"{_TEAM} has this many times"),
        *(f"time to trigger, s; a miss is {_SECONDS}", f"{_TEAM} is this many times sooner"),
    )
    return table(header, (row for subject in subjects for row in _rows(subject, results)))
