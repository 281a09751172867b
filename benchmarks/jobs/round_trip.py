"""`repro` on what other builds report of our own findings: does it know each again, and no other?

This measures matching and not search, so the findings' inputs are the seeds. A verdict cites only
the first finding that fits, so each report also gets a job with the other bugs' inputs alone.
"""

import re
import shutil
from collections.abc import Iterable, Sequence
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

_PROGRAMS = (XLS2CSV, SFCONVERT, TIFFCROP, STB_VORBIS)
_REPORT_START = re.compile(r"(?===\d+==ERROR)")
_HELPERS = {"numutils.c", "File.cpp", "tif_unix.c"}  # files of small functions that many call
_CONTINUED = re.compile(r"[-+*,(=&|?<>]\s*$")
_CONTINUING = re.compile(r"\s*(&&|\|\||[-+?:] )")
_SAME_CRASH = re.compile(r"(?m)^\| same crash \|.*`(findings/\d+/\w+)` \|$")
_LIMITS = ("-E", "2000", "-s", "1", "-m", str(MAX_ALLOCATION_MB), "--no-minimise", "--crashes-only")


@dataclass(frozen=True)
class _Trip:
    name: str
    sites: Sequence[str]  # of the faults of the input that the report was made with
    matched: frozenset[str]  # the sites of the findings that its jobs called the same crash


def _statement(tree: Path, place: str) -> str:
    """The first line of the one at `file:line`."""
    name, _, line = place.rpartition(":")
    lines, first = next(tree.rglob(name)).read_text(errors="replace").split("\n"), int(line)
    while first > 1 and (
        _CONTINUED.search(lines[first - 2]) or _CONTINUING.match(lines[first - 1])
    ):
        first -= 1
    return f"{name}:{first}"


@cache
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


def _matched(space: Workspace, report: Path, inputs: Iterable[Path], label: str) -> set[str]:
    """The sites of the findings that one job, started from `inputs`, calls the same crash."""
    folder = space.campaign(f"round-trip-{report.parent.name}-{report.name}-{label}")
    out, seeds, log = folder / "out", folder / "seeds", space.log("round-trip")
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(space.seeds, seeds)
    for path in inputs:
        shutil.copy(path, seeds)
    command: Command = (own_command(LEOFUZZ), "repro", space.bitcode, "--report", report)
    command = (*command, "-i", seeds, "-o", out, *_LIMITS, "--", *space.program.args)
    run_logged(command, log, space.root, clean_environment({}), may_fail=True)
    if not (out / "summary.md").exists():
        raise BenchmarkError(f"`repro` gave no verdicts. See {log}.")
    cited = _SAME_CRASH.findall((out / "summary.md").read_text())
    sites = {"".join(_sites(space, out / each)[:1]) for each in cited}
    shutil.rmtree(folder)
    return sites


def _trip(space: Workspace, report: Path) -> _Trip:
    inputs = finding_inputs(space)
    own = _sites(space, inputs / report.name)
    others = [path for path in inputs.iterdir() if not set(_sites(space, path)[:1]) & set(own)]
    matched = _matched(space, report, [inputs / report.name], "own")
    matched |= _matched(space, report, others, "others")
    return _Trip(f"{report.parent.name}, {''.join(own[:1])}", own, frozenset(matched))


def _round_trip(space: Workspace) -> Row:
    paths = {name: reports_of(space, build) for name, build in REPORTERS.items()}
    trips = {path: _trip(space, path) for each in paths.values() for path in each}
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
