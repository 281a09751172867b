"""`jobs`: `repro`, `patch` and `verify` on real crashes, Debian's fixes and real analysers."""

import json
import re
import shutil
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from benchmarks.analyses import analyse
from benchmarks.builds import BITCODE, JUDGE, OLD_C
from benchmarks.commands import Command, clean_environment, own_command, require, run_logged
from benchmarks.cores import choose_cores, on_cores
from benchmarks.errors import BenchmarkError
from benchmarks.judge import judge_inputs, judge_script, replay
from benchmarks.leofuzz_driver import run_leofuzz
from benchmarks.markdown import table
from benchmarks.prepare import prepare
from benchmarks.programs import PROGRAMS, SFCONVERT, STB_VORBIS, XLS2CSV
from benchmarks.recipes import Program, Site
from benchmarks.results import write_json
from benchmarks.trial import MAX_ALLOCATION_MB, Trial
from benchmarks.variants import LEOFUZZ
from benchmarks.workspace import Workspace

_REPRO_S, _PATCH_S, _VERIFY_S = 300, 60, 60
_FINDING_TRIALS = 5
# The patches, by the starts of their names: those that a fix needs, and then the fix.
_FIXES = (
    (SFCONVERT, ("04_",)),
    (SFCONVERT, ("12_",)),
    (XLS2CSV, ("03-", "04-", "05-", "06-", "0007-", "0008-", "0009-")),
)
_XLS2CSV_FILES = ("xls2csv", "sheet", "xlsparse", "charsets", "substmap", "fileutil", "ole")
_DEFINES = ("-Isrc", "-DHAVE_CONFIG_H", '-DCATDOC_VERSION=""', '-DSYSTEMRC=""', '-DUSERRC=""')
_ANALYSED = {XLS2CSV: [f"src/{n}.c" for n in _XLS2CSV_FILES], STB_VORBIS: ["stb_vorbis.c"]}

_Row = dict[str, object]


def _job(space: Workspace, name: str, command: Command, seconds: int) -> tuple[_Row, Path]:
    """From nothing: the whole command is timed, its static phase too."""
    out, log = space.campaign(name), space.log(name)
    shutil.rmtree(out, ignore_errors=True)
    options: Command = ("-i", space.program.seeds, "-o", out, "-m", str(MAX_ALLOCATION_MB))
    limits = ("-V", str(seconds), "-s", "1", "--", *space.program.args)
    started_s = time.monotonic()
    with log.open("w") as output:
        whole: Command = (own_command(LEOFUZZ), *command, *options, *limits)
        done = subprocess.run(whole, env=clean_environment({}), stdout=output, stderr=output)
    if done.returncode > 1:
        raise BenchmarkError(f"{name} ended with status {done.returncode}. See {log}.")
    headline = re.findall(r"\*\*(.*)\*\*", (out / "summary.md").read_text())[0]
    time_s = round(time.monotonic() - started_s, 1)
    return {"exit status": done.returncode, "whole command, s": time_s, "verdict": headline}, out


@cache
def _reports(space: Workspace) -> dict[str, Path]:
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


def _repro(space: Workspace, site: Site) -> _Row:
    command: Command = ("repro", space.bitcode, "--report", _reports(space)[site.name])
    row, out = _job(space, f"repro-{site.name}", command, _REPRO_S)
    scripts = re.findall(r"findings/\d+", (out / "summary.md").read_text())
    crashed_at = judge_script(space, out / scripts[0] / "reproduce.sh") if scripts else None
    return row | {"the plain build crashes at": crashed_at}


def _patched(space: Workspace, patches: Sequence[Path]) -> Workspace:
    program, source = space.program, space.program.source
    if not (source and patches):
        return space
    source = replace(source, kept_patches=(*source.kept_patches, *(p.name for p in patches)))
    name = f"{program.name}-{re.split('[-_]', patches[-1].name)[0]}"
    program = replace(program, name=name, source=source, seed_folder=program.name)
    return Workspace(space.work, program)


def _patch(old: Workspace, new: Workspace, fix: Path | None, *, has_before: bool) -> _Row:
    """Without `fix`, the diff is the fix's reversal."""
    name = f"patch-from-{old.program.name}" + "-before" * has_before
    diff = fix or new.root / f"{name}.diff"
    if not fix:
        command: Command = ("diff", "-ru", "-x", "*.orig", "-x", "*.cache", old.source, new.source)
        diff.write_bytes(subprocess.run(command, capture_output=True).stdout)
    before: Command = ("--before", old.bitcode) if has_before else ()
    return _job(new, name, ("patch", new.bitcode, "--diff", diff, *before), _PATCH_S)[0]


def _warnings(space: Workspace, analyser: str) -> Path:
    tree, log = space.tree(space.bitcode), space.log(analyser)
    path, files = space.root / f"{analyser}-warnings", _ANALYSED[space.program]
    if analyser == "cppcheck":
        options = ("-q", "--enable=warning,style", *_DEFINES, f"--output-file={path}")
        run_logged([require("cppcheck", "cppcheck"), *options, *files], log, tree)
        return path
    path.mkdir(exist_ok=True)
    flags = ("--analyze", "--analyzer-output", "sarif", *OLD_C.split(), *_DEFINES)
    for file in files:
        output = path / f"{Path(file).stem}.sarif"
        run_logged([require("clang-19", "clang-19"), *flags, file, "-o", output], log, tree)
    return path


def _true_warning(space: Workspace, site: Site) -> str:
    is_null = "zero page" in _reports(space)[site.name].read_text()
    message = "Dereference of null pointer" if is_null else "Out of bound access"
    return f"{site.line}: warning: {message} [planted]\n"


def _verify(space: Workspace, analyser: str) -> _Row:
    """A true warning is planted at each core site that is not in a helper."""
    planted = space.root / f"{analyser}-planted.txt"
    sites = [site for site in space.program.sites if site.core and not site.caller]
    planted.write_text("".join(_true_warning(space, site) for site in sites))
    files: Command = ("--warnings", _warnings(space, analyser), "--warnings", planted)
    row, out = _job(space, f"verify-{analyser}", ("verify", space.bitcode, *files), _VERIFY_S)
    results = json.loads((out / "verdicts.sarif").read_text())["runs"][0]["results"]
    ours = Counter(each["properties"]["verdict"] for each in results if each["ruleId"] == "planted")
    return row | {"planted ones confirmed": f"{ours['confirmed']} of {len(sites)}"}


def _cases(work: Path) -> dict[tuple[str, str], Callable[[], _Row]]:
    def space_of(program: Program) -> Workspace:
        return Workspace(work, program)

    with_core = [space_of(p) for p in PROGRAMS.values() if any(site.core for site in p.sites)]
    cases: dict[tuple[str, str], Callable[[], _Row]] = {}
    for space in prepare(with_core, [BITCODE, JUDGE]):
        _reports(space)
        for site in (site for site in space.program.sites if site.core):
            cases["repro", f"{space.program.name} {site.name}"] = partial(_repro, space, site)
    for program, starts in _FIXES:
        space = space_of(program)
        patches = [next(space.source.glob(f"debian/patches/{start}*")) for start in starts]
        broken, fixed = prepare(
            [_patched(space, patches[:-1]), _patched(space, patches)], [BITCODE]
        )
        for has_before, how in ((True, " with --before"), (False, "")):
            run = partial(_patch, has_before=has_before)
            cases["patch", f"{fixed.program.name} reversed{how}"] = partial(
                run, fixed, broken, None
            )
            cases["patch", f"{fixed.program.name}{how}"] = partial(run, broken, fixed, patches[-1])
    for program in _ANALYSED:
        for analyser in ("clang", "cppcheck"):
            cases["verify", f"{program.name} {analyser}"] = partial(
                _verify, space_of(program), analyser
            )
    return cases


def measure_jobs(work: Path, results: Path, jobs: int) -> str:
    def path_of(key: tuple[str, str]) -> Path:
        return results / "jobs" / (re.sub(r"[^\w.]+", "-", " ".join(key)) + ".json")

    def measure(key: tuple[str, str]) -> None:
        write_json(path_of(key), row := cases[key]())
        print(*key, row, flush=True)

    cases = _cases(work)
    on_cores(choose_cores(jobs), (key for key in cases if not path_of(key).exists()), measure)
    tables = []
    for job in dict.fromkeys(job for job, _ in cases):
        rows = {key[1]: json.loads(path_of(key).read_text()) for key in cases if key[0] == job}
        header = (job, *next(iter(rows.values())))
        tables.append(
            table(header, ((name, *map(str, row.values())) for name, row in rows.items()))
        )
    return "\n\n".join(tables)
