"""Runs the cases that have no result yet, and tabulates all."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from benchmarks.cores import choose_cores, on_cores
from benchmarks.jobs import fixes, reports, round_trip, warnings
from benchmarks.jobs.oracles import false_findings, reproduction
from benchmarks.jobs.running import Cases
from benchmarks.markdown import table
from benchmarks.result_file import ResultFile

PARTS: dict[str, Callable[[Path], Cases]] = {
    "repro": reports.cases,
    "round-trip": round_trip.cases,
    "patch": fixes.cases,
    "verify": warnings.cases,
    "oracle-repro": reproduction.cases,
    "oracle-verify": false_findings.cases,
}


def _measure_part(part: str, work: Path, results: ResultFile, jobs: int) -> str:
    def row_of(name: str) -> Any:
        return results.kept(f"{part} {name}", cases[name])

    cases = PARTS[part](work)
    on_cores(choose_cores(jobs), cases, row_of)
    rows = {name: row_of(name) for name in cases}
    header = (part, *next(iter(rows.values())))
    return table(header, ((name, *map(str, row.values())) for name, row in rows.items()))


def measure_jobs(parts: Sequence[str], work: Path, results: ResultFile, jobs: int) -> str:
    return "\n\n".join(_measure_part(part, work, results, jobs) for part in parts or PARTS)
