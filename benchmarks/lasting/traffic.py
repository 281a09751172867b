"""What a leader and a helper say to each other. A node of a cluster gets the same messages."""

import pickle
from collections import Counter
from pathlib import Path
from unittest.mock import patch

from benchmarks.lasting.subject import Subject, subject_of
from benchmarks.markdown import table
from benchmarks.programs import SFCONVERT, TIFFCROP, XLS2CSV
from benchmarks.results import kept
from leofuzz._campaign.start import fuzz
from leofuzz._listener import Silence
from leofuzz._options import FuzzOptions, Until
from leofuzz._search.worker_config import WorkerConfig
from leofuzz._workers.local_pool import LocalPool
from leofuzz._workers.messages import FromWorker, Report, ToWorker
from leofuzz._workers.ray.bundle import pack

_SECONDS = 60


def _traffic(subject: Subject) -> dict[str, int]:
    sizes: Counter[str] = Counter()

    class CountingCrew(LocalPool):
        _config: WorkerConfig

        def send(self, orders: ToWorker) -> None:
            sizes["parcel"] = sizes["parcel"] or len(pickle.dumps(pack(self._config)))
            sizes["down"] += len(pickle.dumps(orders))
            super().send(orders)

        def collect(self) -> list[FromWorker]:
            news = super().collect()
            for report in (each for each in news if isinstance(each, Report)):
                sizes["finds" if report.finds else "counts"] += len(pickle.dumps(report))
                sizes["reports"] += 1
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
        until=Until.NEVER,
        jobs=2,
    )
    with patch("leofuzz._campaign.start.LocalPool", CountingCrew):
        status = fuzz(options, Silence(), lambda _: None).status
    sizes["seeds"] = len(list(options.out.glob("default/queue/id:*")))
    return {**sizes, "seconds": round(status.elapsed_s)}


def measure_traffic(work: Path, results: Path) -> str:
    def row(subject: Subject) -> tuple[str, ...]:
        name = subject.space.program.name
        sizes = kept(results / f"{name}-traffic.json", lambda: _traffic(subject))
        down = (f"{sizes['parcel'] / 1e6:.1f}", f"{sizes['down'] / 1e6:.1f}", f"{sizes['seeds']:,}")
        up = (f"{sizes[kind] / sizes['seconds'] / 1000:.1f}" for kind in ("finds", "counts"))
        return name, *down, *up, f"{sizes['reports'] / sizes['seconds']:.0f}"

    subjects = [subject_of(work, program) for program in (XLS2CSV, SFCONVERT, TIFFCROP)]
    header = (
        *("program", "the build, MB", "all orders, MB", "seeds"),
        *("reports with finds, kB/s", "others, kB/s", "reports a second"),
    )
    return table(header, map(row, subjects))
