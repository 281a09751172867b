"""`patch` on Debian's fixes and their reversals."""

import re
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.builds import BITCODE, JUDGE
from benchmarks.commands import Command
from benchmarks.jobs.running import Cases, Row, run_job
from benchmarks.judge import replay
from benchmarks.prepare import prepare
from benchmarks.programs import SFCONVERT, XLS2CSV
from benchmarks.recipes import Program
from benchmarks.workspace import Workspace

_PATCH_S = 30
_JUDGE_S = 5  # after which an input counts as a hang
# By the starts of their names. Each is tried on top of all that come before it in Debian's series.
_FIXES = {
    SFCONVERT: ("03_", "04_", "05_", "06_", "07_", "09_", "10_", "11_", "12_", "13-", "14-", "15-"),
    XLS2CSV: ("04-", "05-", "06-", "0008-", "0009-"),
}


def _patched(space: Workspace, patches: Sequence[str]) -> Workspace:
    program, source = space.program, space.program.source
    assert source
    name = f"{program.name}-{re.split('[-_]', patches[-1])[0]}"
    source = replace(source, kept_patches=tuple(patches))
    return Workspace(
        space.work, replace(program, name=name, source=source, seed_folder=program.name)
    )


def _fails(space: Workspace, path: Path) -> bool:
    return "ERROR: AddressSanitizer" in replay(space, path, {}, limit_s=_JUDGE_S)


def _showing(old: Workspace, new: Workspace, out: Path) -> Iterator[Path]:
    """The campaign's inputs that crash the judge of the new version, and not that of the old."""
    patterns = ("findings/*/input", "findings/*/original", "default/*/id:*")
    for path in (path for pattern in patterns for path in sorted(out.glob(pattern))):
        if _fails(new, path) and not _fails(old, path):
            yield path.relative_to(out)


def _patch(old: Workspace, new: Workspace, fix: Path | None, *, has_before: bool) -> Row:
    """Without `fix`, the diff is the fix's reversal."""
    name = f"patch-from-{old.program.name}" + "-before" * has_before
    diff = fix or new.root / f"{name}.diff"
    if not fix:
        ignored = ("-x*.orig", "-x*.cache")
        command: Command = ("diff", "-ruN", *ignored, old.source, new.source)
        diff.write_bytes(subprocess.run(command, capture_output=True).stdout)
    before: Command = ("--before", old.bitcode) if has_before else ()
    row, out = run_job(new, name, ("patch", new.bitcode, "--diff", diff, *before), _PATCH_S)
    summary = (out / "summary.md").read_text()
    blamed = re.findall(r"(?m)^\| (?:laid to the patch|undecided) \| `(.*?)`", summary)
    shown = next(_showing(old, new, out), None)
    return row | {"blamed": ", ".join(blamed), "an input that only it crashes on": str(shown or "")}


def _versions(work: Path, program: Program, start: str) -> tuple[Workspace, Workspace, Path]:
    """Without the fix and with it, and the fix."""
    [space] = prepare([Workspace(work, program)], [])
    series = (space.source / "debian/patches/series").read_text().split()
    count = next(count for count, name in enumerate(series) if name.startswith(start))
    both = [_patched(space, series[:count]), _patched(space, series[: count + 1])]
    broken, fixed = prepare(both, [BITCODE, JUDGE])
    return broken, fixed, space.source / "debian/patches" / series[count]


def cases(work: Path) -> Cases:
    found: Cases = {}
    for program, start in ((p, start) for p, starts in _FIXES.items() for start in starts):
        broken, fixed, fix = _versions(work, program, start)
        for has_before, how in ((True, " with --before"), (False, "")):
            run = partial(_patch, has_before=has_before)
            found[f"{fixed.program.name} reversed{how}"] = partial(run, fixed, broken, None)
            found[f"{fixed.program.name}{how}"] = partial(run, broken, fixed, fix)
    return found
