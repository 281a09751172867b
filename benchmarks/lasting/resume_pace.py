"""Whether a resume slows down as it goes. Whole resumes differ too much in time to show that."""

import time
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any
from unittest.mock import patch

from benchmarks.lasting.long_queues import grown_out
from benchmarks.lasting.subject import Subject, subject_of
from benchmarks.markdown import spread, table
from benchmarks.programs import TIFFCROP
from benchmarks.results import kept
from leofuzz._campaign.start import fuzz
from leofuzz._engine.events import Event
from leofuzz._listener import Silence
from leofuzz._options import FuzzOptions, Until
from leofuzz._search.search import Search

_SIZE, _PART, _TRIALS = 100_000, 20_000, 5


def _parts_s(subject: Subject, number: int) -> list[float]:
    out, stamps_s, add_seed = grown_out(subject, _SIZE + 1, number), [], Search.add_seed

    def stamping(search: Search, event: Event, *rest: Any, **named: Any) -> None:
        if event.seed % _PART == 0:
            stamps_s.append(time.monotonic())
        add_seed(search, event, *rest, **named)

    options = FuzzOptions(build=subject.build, out=out, execs=100, until=Until.NEVER)
    with patch.object(Search, "add_seed", stamping):
        fuzz(options, Silence(), lambda _: None)
    return [end_s - start_s for start_s, end_s in pairwise(stamps_s)]


def measure_resume_pace(work: Path, results: Path) -> str:
    subject = subject_of(work, TIFFCROP)
    trials = [
        kept(results / f"resume-{number}.json", partial(_parts_s, subject, number))
        for number in range(1, _TRIALS + 1)
    ]
    header = ("from seed", *(f"{start:,}" for start in range(0, _SIZE, _PART)))
    cells = (spread(part, ".1f") for part in zip(*trials, strict=True))
    return table(header, [(f"the next {_PART:,}, s", *cells)])
