"""`repro` on what other builds report of our own findings: does it know each again, and no other?

This measures matching and not search, so the findings' inputs are the job's seeds.
"""

import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import product
from pathlib import Path

from benchmarks.builds import BITCODE, RECOVERING, make_product
from benchmarks.commands import Command, clean_environment, own_command, run_logged
from benchmarks.errors import BenchmarkError
from benchmarks.jobs.recordings import REPORTERS, finding_inputs, printed_by, reports_of
from benchmarks.jobs.running import Cases, Row
from benchmarks.judge import program_frames
from benchmarks.prepare import prepare
from benchmarks.programs import SFCONVERT, STB_VORBIS, TIFFCROP, XLS2CSV
from benchmarks.trial import MAX_ALLOCATION_MB
from benchmarks.variants import LEOFUZZ
from benchmarks.workspace import Workspace
from leofuzz._jobs.record import read_job
from leofuzz._static.plan import read_plan
from leofuzz._targets.crash_reports import read_reports
from leofuzz._targets.statements import statement_extents
from leofuzz._triage.attribution import Attributor
from leofuzz._triage.findings import read_findings

_PROGRAMS = (XLS2CSV, SFCONVERT, TIFFCROP, STB_VORBIS)
_REPORT_START = re.compile(r"(?===\d+==ERROR)")
_HELPERS = {"numutils.c", "File.cpp", "tif_unix.c"}  # files of small functions that many call
_LIMITS = ("-E", "2000", "-s", "1", "-m", str(MAX_ALLOCATION_MB), "--no-minimise", "--crashes-only")


@dataclass(frozen=True)
class _Trip:
    name: str
    sites: Sequence[str]  # of the faults of the input that the report was made with
    matched: frozenset[str]  # the sites of all the job's findings that count as the report's


def _statement(tree: Path, place: str) -> str:
    """The first line of the one at `file:line`."""
    name, _, line = place.rpartition(":")
    extents = statement_extents(next(tree.rglob(name)).read_text(errors="replace"))
    return f"{name}:{extents.get(int(line), [line])[0]}"


def _sites(space: Workspace, path: Path) -> list[str]:
    """Of an input's faults, in their order. This knows nothing of our matching.

    A site is a statement, and the caller's too where the statement is in a helper.
    """
    tree, printed = space.tree(Path(RECOVERING.product)), printed_by(space, RECOVERING, path)
    stacks = (program_frames(report, tree) for report in _REPORT_START.split(printed)[1:])
    return [
        " from ".join(
            _statement(tree, place)
            for place in stack[: 1 + (stack[0].partition(":")[0] in _HELPERS)]
        )
        for stack in stacks
        if stack
    ]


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
    out, sites = _run_job(space, paths), cache(partial(_sites, space))
    if not (out / "summary.md").exists() or not (job := read_job(out)):
        raise BenchmarkError(f"`repro` gave no verdicts. See {space.log('round-trip')}.")
    told = {path: read_reports(path) for path in paths}
    reports = dict.fromkeys(report for each in told.values() for report in each)
    subjects = dict(zip(reports, job.subjects, strict=True))
    attributor = Attributor(read_plan(out / "build"))
    inputs = {each.label: [each.cause.input] if each.cause else [] for each in job.subjects}
    for finding in (each for each in read_findings(out) if each.confirmed):
        for label in attributor.attribute(finding.kind, finding.stack, finding.scene).matches:
            inputs[label].append(finding.input)

    def trip(path: Path) -> _Trip:
        own = sites(finding_inputs(space) / path.name)
        matched = (each for report in told[path] for each in inputs[subjects[report].label])
        firsts = frozenset("".join(sites(out / each)[:1]) for each in matched)
        return _Trip(f"{path.parent.name}, {''.join(own[:1])}", own, firsts)

    return {path: trip(path) for path in paths}


def _round_trip(space: Workspace) -> Row:
    paths = {name: reports_of(space, build) for name, build in REPORTERS.items()}
    trips = _trips(space, [path for each in paths.values() for path in each])
    same = {path for path, trip in trips.items() if trip.matched.intersection(trip.sites)}
    return {
        "findings": len(list(finding_inputs(space).iterdir())),
        "sites": len({site for trip in trips.values() for site in trip.sites[:1]}),
        **{name: f"{len(same & set(each))} of {len(each)}" for name, each in paths.items()},
        "not the same crash": [trip.name for path, trip in trips.items() if path not in same],
        "match a later fault of their input": [
            f"{trip.name}: {other}"
            for trip in trips.values()
            for other in sorted(trip.matched.intersection(trip.sites) - set(trip.sites[:1]))
        ],
        "match another bug": [
            f"{trip.name}: {other}"
            for trip in trips.values()
            for other in sorted(trip.matched.difference(trip.sites))
        ],
    }


def cases(work: Path) -> Cases:
    spaces = prepare([Workspace(work, each) for each in _PROGRAMS], [BITCODE])
    for space, build in product(spaces, (RECOVERING, *REPORTERS.values())):
        if not (space.root / build.product).exists():
            make_product(space, build)
    return {space.program.name: partial(_round_trip, space) for space in spaces}
