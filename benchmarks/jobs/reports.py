"""`repro` on the reports of real crashes."""

import re
from functools import cache, partial
from pathlib import Path

from benchmarks.analyses import analyse
from benchmarks.builds import BITCODE, JUDGE
from benchmarks.commands import Command
from benchmarks.errors import BenchmarkError
from benchmarks.jobs.running import Cases, Row, run_job
from benchmarks.judge import judge_inputs, judge_script, replay
from benchmarks.leofuzz_driver import run_leofuzz
from benchmarks.prepare import prepare
from benchmarks.programs import PROGRAMS
from benchmarks.recipes import Site
from benchmarks.trial import Trial
from benchmarks.variants import LEOFUZZ
from benchmarks.workspace import Workspace

_REPRO_S = 300
_FINDING_TRIALS = 5


@cache
def core_reports(space: Workspace) -> dict[str, Path]:
    """For each core site, what the plain build prints on an input that a campaign has found."""
    folder = space.root / "reports"
    folder.mkdir(exist_ok=True)
    paths = {site.name: folder / f"{site.name}.txt" for site in space.program.sites if site.core}
    for number in range(1, _FINDING_TRIALS + 1):
        if all(path.exists() for path in paths.values()):
            return paths
        trial = Trial(space, LEOFUZZ, 100 + number, 20 * number, stops_when_done=True)
        trial.clear()
        for crash, site in judge_inputs(space, run_leofuzz(trial, analyse(space)).crashes):
            if site in paths and not paths[site].exists():
                paths[site].write_text(replay(space, crash.path, {}, symbolise=True))
    raise BenchmarkError(f"no campaign found every core site of {space.program.name}. Run again.")


def _repro(space: Workspace, site: Site) -> Row:
    command: Command = ("repro", space.bitcode, "--report", core_reports(space)[site.name])
    row, out = run_job(space, f"repro-{site.name}", command, _REPRO_S)
    scripts = re.findall(r"findings/\d+", (out / "summary.md").read_text())
    crashed_at = judge_script(space, out / scripts[0] / "reproduce.sh") if scripts else None
    return row | {"the plain build crashes at": crashed_at}


def cases(work: Path) -> Cases:
    with_core = [Workspace(work, p) for p in PROGRAMS.values() if any(s.core for s in p.sites)]
    found: Cases = {}
    for space in prepare(with_core, [BITCODE, JUDGE]):
        core_reports(space)
        for site in (site for site in space.program.sites if site.core):
            found[f"{space.program.name} {site.name}"] = partial(_repro, space, site)
    return found
