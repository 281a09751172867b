"""Runs the cases that have no result yet, and tabulates all."""

import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks.cores import choose_cores, on_cores
from benchmarks.jobs import fixes, reports, round_trip, warnings
from benchmarks.jobs.running import Cases
from benchmarks.markdown import table
from benchmarks.results import write_json

PARTS: dict[str, Callable[[Path], Cases]] = {
    "repro": reports.cases,
    "round-trip": round_trip.cases,
    "patch": fixes.cases,
    "verify": warnings.cases,
}


def _measure_part(part: str, work: Path, results: Path, jobs: int) -> str:
    def path_of(name: str) -> Path:
        return results / "jobs" / (re.sub(r"[^\w.]+", "-", f"{part} {name}") + ".json")

    def measure(name: str) -> None:
        write_json(path_of(name), row := cases[name]())
        print(part, name, row, flush=True)

    cases = PARTS[part](work)
    on_cores(choose_cores(jobs), (name for name in cases if not path_of(name).exists()), measure)
    rows = {name: json.loads(path_of(name).read_text()) for name in cases}
    header = (part, *next(iter(rows.values())))
    return table(header, ((name, *map(str, row.values())) for name, row in rows.items()))


def measure_jobs(parts: Sequence[str], work: Path, results: Path, jobs: int) -> str:
    return "\n\n".join(_measure_part(part, work, results, jobs) for part in parts or PARTS)
