"""`patch` on Debian's fixes and their reversals."""

import re
import subprocess
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.builds import BITCODE
from benchmarks.commands import Command
from benchmarks.jobs.running import Cases, Row, run_job
from benchmarks.prepare import prepare
from benchmarks.programs import SFCONVERT, XLS2CSV
from benchmarks.workspace import Workspace

_PATCH_S = 60
# The patches, by the starts of their names: those that a fix needs, and then the fix.
_FIXES = (
    (SFCONVERT, ("04_",)),
    (SFCONVERT, ("12_",)),
    (XLS2CSV, ("03-", "04-", "05-", "06-", "0007-", "0008-", "0009-")),
)


def _patched(space: Workspace, patches: Sequence[Path]) -> Workspace:
    program, source = space.program, space.program.source
    if not (source and patches):
        return space
    source = replace(source, kept_patches=(*source.kept_patches, *(p.name for p in patches)))
    name = f"{program.name}-{re.split('[-_]', patches[-1].name)[0]}"
    program = replace(program, name=name, source=source, seed_folder=program.name)
    return Workspace(space.work, program)


def _patch(old: Workspace, new: Workspace, fix: Path | None, *, has_before: bool) -> Row:
    """Without `fix`, the diff is the fix's reversal."""
    name = f"patch-from-{old.program.name}" + "-before" * has_before
    diff = fix or new.root / f"{name}.diff"
    if not fix:
        command: Command = ("diff", "-ru", "-x", "*.orig", "-x", "*.cache", old.source, new.source)
        diff.write_bytes(subprocess.run(command, capture_output=True).stdout)
    before: Command = ("--before", old.bitcode) if has_before else ()
    return run_job(new, name, ("patch", new.bitcode, "--diff", diff, *before), _PATCH_S)[0]


def cases(work: Path) -> Cases:
    found: Cases = {}
    for program, starts in _FIXES:
        space = Workspace(work, program)
        patches = [next(space.source.glob(f"debian/patches/{start}*")) for start in starts]
        broken, fixed = prepare(
            [_patched(space, patches[:-1]), _patched(space, patches)], [BITCODE]
        )
        for has_before, how in ((True, " with --before"), (False, "")):
            run = partial(_patch, has_before=has_before)
            found[f"{fixed.program.name} reversed{how}"] = partial(run, fixed, broken, None)
            found[f"{fixed.program.name}{how}"] = partial(run, broken, fixed, patches[-1])
    return found
