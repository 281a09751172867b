"""default/progress.csv: the series that the report plots."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from leofuzz._output.status import Status, TargetState
from leofuzz._schedule.cee import CeeStage

NAME = "progress.csv"


class Sample(NamedTuple):
    time_s: float
    execs: float
    edges: float
    reached: float
    triggered: float
    energy: float  # the mean runs of a turn, since the row before
    exploiting: float  # the share of those turns that were in that stage


def sample_of(status: Status, turns: list[tuple[int, CeeStage | None]]) -> Sample:
    states = [target.state for target in status.targets]
    triggered = states.count(TargetState.TRIGGERED)
    return Sample(
        *(status.elapsed_s, status.execs, status.edges_found),
        *(triggered + states.count(TargetState.REACHED), triggered),
        energy=round(sum(runs for runs, _ in turns) / len(turns)),
        exploiting=round(sum(stage is CeeStage.EXPLOITATION for _, stage in turns) / len(turns), 2),
    )


def read_samples(worker_folder: Path) -> Iterator[Sample]:
    """Skips the heading, and a row that a kill has cut short."""
    path = worker_folder / NAME
    lines = path.read_text(errors="replace").splitlines() if path.is_file() else []
    for row in csv.reader(line.replace("\0", "") for line in lines):
        with suppress(ValueError, TypeError):
            yield Sample(*map(float, row))
