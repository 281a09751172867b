"""`repro` on what other builds report of our own findings: does it know each again, and no other?

This measures matching and not search, so the findings' inputs are the job's seeds.
"""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks.builds import BITCODE, JUDGE
from benchmarks.commands import Command, clean_environment, own_command, run_logged
from benchmarks.errors import BenchmarkError
from benchmarks.jobs.recordings import REPORTERS, finding_inputs, reports_of
from benchmarks.jobs.running import Cases, Row
from benchmarks.judge import judge_inputs
from benchmarks.prepare import prepare
from benchmarks.programs import SFCONVERT, STB_VORBIS, TIFFCROP, XLS2CSV
from benchmarks.trial import MAX_ALLOCATION_MB, SavedInput
from benchmarks.variants import LEOFUZZ
from benchmarks.workspace import Workspace
from leofuzz._jobs.record import read_job
from leofuzz._static.plan import read_plan
from leofuzz._targets.crash_reports import read_reports
from leofuzz._triage.attribution import Attributor
from leofuzz._triage.findings import read_findings

_PROGRAMS = (XLS2CSV, SFCONVERT, TIFFCROP, STB_VORBIS)
_LIMITS = ("-E", "2000", "-s", "1", "-m", str(MAX_ALLOCATION_MB), "--no-minimise", "--crashes-only")


@dataclass(frozen=True)
class _Trip:
    """Sites are the judge's, which knows nothing of our matching."""

    name: str
    site: str | None  # of the input that the report was made with
    matched: frozenset[str | None]  # those of all the job's findings that count as the report's


def _sites(space: Workspace, paths: Sequence[Path]) -> list[str | None]:
    return [site for _, site in judge_inputs(space, (SavedInput(path, 0) for path in paths))]


def _run_job(space: Workspace, reports: Sequence[Path]) -> Path:
    out, seeds = space.campaign("round-trip"), space.root / "round-trip-seeds"
    shutil.rmtree(out, ignore_errors=True)
    for folder in (space.program.seeds, finding_inputs(space)):
        shutil.copytree(folder, seeds, dirs_exist_ok=True)
    given = (word for path in reports for word in ("--report", path))
    command: Command = (
        own_command(LEOFUZZ),
        "repro",
        space.bitcode,
        *given,
        "-i",
        seeds,
        "-o",
        out,
    )
    command = (*command, *_LIMITS, "--until", "never", "--", *space.program.args)
    run_logged(command, space.log("round-trip"), space.root, clean_environment({}), may_fail=True)
    return out


def _trips(space: Workspace, paths: Sequence[Path]) -> dict[Path, _Trip]:
    out = _run_job(space, paths)
    if not (out / "summary.md").exists() or not (job := read_job(out)):
        raise BenchmarkError(f"`repro` gave no verdicts. See {space.log('round-trip')}.")
    told = {path: read_reports(path) for path in paths}
    reports = dict.fromkeys(report for each in told.values() for report in each)
    labels = {report: each.label for report, each in zip(reports, job.subjects, strict=True)}
    attributor = Attributor(read_plan(out / "build"))
    findings = [each for each in read_findings(out) if each.confirmed]
    matches = [attributor.attribute(f.kind, f.stack, f.scene).matches for f in findings]
    found_at = list(zip(_sites(space, [out / f.input for f in findings]), matches, strict=True))
    sites = _sites(space, [finding_inputs(space) / path.name for path in paths])
    return {
        path: _Trip(
            f"{path.parent.name} {site}",
            site,
            frozenset(at for at, texts in found_at for each in told[path] if labels[each] in texts),
        )
        for path, site in zip(paths, sites, strict=True)
    }


def _round_trip(space: Workspace) -> Row:
    paths = {name: reports_of(space, build) for name, build in REPORTERS.items()}
    trips = _trips(space, [path for each in paths.values() for path in each])
    inputs = sorted(finding_inputs(space).iterdir())
    same = {path for path, trip in trips.items() if trip.site in trip.matched}
    return {
        "findings": len(inputs),
        "sites": len(set(_sites(space, inputs))),
        **{name: f"{len(same & set(each))} of {len(each)}" for name, each in paths.items()},
        "not the same crash": [trip.name for path, trip in trips.items() if path not in same],
        "match another site": [
            f"{trip.name}: {other}"
            for trip in trips.values()
            for other in sorted(map(str, trip.matched - {trip.site}))
        ],
    }


def cases(work: Path) -> Cases:
    spaces = prepare(
        [Workspace(work, each) for each in _PROGRAMS], [BITCODE, JUDGE, *REPORTERS.values()]
    )
    return {space.program.name: partial(_round_trip, space) for space in spaces}
