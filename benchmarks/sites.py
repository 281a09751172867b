"""`resolve`: every program builds through the wrapper, and every line where it crashed resolves."""

import shutil
from collections.abc import Sequence

from benchmarks.builds import BITCODE
from benchmarks.commands import Command, clean_environment, own_command, run_logged
from benchmarks.errors import BenchmarkError
from benchmarks.leofuzz_driver import read_status
from benchmarks.prepare import prepare
from benchmarks.recipes import Program
from benchmarks.variants import LEOFUZZ
from benchmarks.workspace import Workspace


def crash_lines(program: Program) -> list[str]:
    """Both lines of a site that is in a helper."""
    return list(dict.fromkeys(line for site in program.sites for line in (site.line, site.target)))


def _faults(space: Workspace) -> list[str]:
    """The states come from a campaign of a few runs, which also shows that the program works."""
    folder, log, leofuzz = space.root / "sites", space.log("sites"), own_command(LEOFUZZ)
    shutil.rmtree(folder / "leofuzz-out", ignore_errors=True)
    folder.mkdir(exist_ok=True)
    (folder / "targets.txt").write_text("\n".join(crash_lines(space.program)) + "\n")
    static: Command = (leofuzz, "static", space.bitcode, "--targets", "targets.txt")
    options: Command = ("-i", space.seeds, "-E", "50", "-s", "1")
    for command in (static, (leofuzz, "fuzz", *options, "--", *space.program.args)):
        run_logged(command, log, folder, clean_environment({}))
    status = read_status(folder / "leofuzz-out")
    return [
        f"{space.program.name}: {target['target']} is {target['state']}: {target['reason']}"
        for target in status["targets"]
        if target["state"] in ("unresolved", "unreachable")
    ]


def check_sites(spaces: Sequence[Workspace]) -> str:
    prepare(spaces, [BITCODE])
    faults = [
        fault
        for space in spaces
        for fault in (_faults(space) if space.bitcode.exists() else [f"no {space.bitcode}"])
    ]
    if faults:
        raise BenchmarkError("\n".join(["not every site resolves:", *faults]))
    return "\n".join(
        f"{space.program.name}: all {len(crash_lines(space.program))} lines of its crash sites "
        "resolve and are reachable"
        for space in spaces
    )
