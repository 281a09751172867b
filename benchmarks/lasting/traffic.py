"""What a leader and a helper say to each other. A node of a cluster gets the same messages."""

import pickle
from collections import Counter
from pathlib import Path
from unittest.mock import patch

from benchmarks.lasting.subject import Subject, subject_of
from benchmarks.markdown import table
from benchmarks.programs import SFCONVERT, TIFFCROP, XLS2CSV
from benchmarks.results import kept
from leofuzz._campaign.crew import LocalCrew
from leofuzz._campaign.kit import Kit
from leofuzz._campaign.messages import News, Orders
from leofuzz._campaign.options import FuzzOptions
from leofuzz._campaign.parcel import pack
from leofuzz._campaign.start import fuzz
from leofuzz._listener import Silence

_SECONDS = 60


def _traffic(subject: Subject) -> dict[str, int]:
    sizes: Counter[str] = Counter()

    class CountingCrew(LocalCrew):
        _kit: Kit

        def send(self, orders: Orders) -> None:
            sizes["parcel"] = sizes["parcel"] or len(pickle.dumps(pack(self._kit)))
            sizes["down"] += len(pickle.dumps(orders))
            super().send(orders)

        def collect(self) -> list[News]:
            news = super().collect()
            sizes["up"] += sum(len(pickle.dumps(each)) for each in news)
            return news

    program = subject.space.program
    options = FuzzOptions(
        build=subject.build,
        out=subject.new_out("traffic"),
        seeds=program.seeds,
        arguments=program.args,
        time_s=_SECONDS,
        memory_limit_mb=256,
        minimise=False,
        jobs=2,
    )
    with patch("leofuzz._campaign.start.LocalCrew", CountingCrew):
        status = fuzz(options, Silence(), lambda _: None).status
    return {**sizes, "seconds": round(status.elapsed_s)}


def measure_traffic(work: Path, results: Path) -> str:
    def row(subject: Subject) -> tuple[str, ...]:
        name = subject.space.program.name
        sizes = kept(results / f"{name}-traffic.json", lambda: _traffic(subject))
        rates = (f"{sizes[way] / sizes['seconds'] / 1000:.1f}" for way in ("down", "up"))
        return name, f"{sizes['parcel'] / 1e6:.1f}", *rates

    subjects = [subject_of(work, program) for program in (XLS2CSV, SFCONVERT, TIFFCROP)]
    header = ("program", "the build, MB", "to the helper, kB/s", "from it, kB/s")
    return table(header, map(row, subjects))
