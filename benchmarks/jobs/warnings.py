"""`verify` on real analysers' warnings."""

import json
from collections import Counter
from functools import partial
from pathlib import Path

from benchmarks.builds import BITCODE, JUDGE, OLD_C
from benchmarks.commands import Command, require, run_logged
from benchmarks.jobs.reports import core_reports
from benchmarks.jobs.running import Cases, Row, run_job
from benchmarks.prepare import prepare
from benchmarks.programs import STB_VORBIS, XLS2CSV
from benchmarks.recipes import Site
from benchmarks.workspace import Workspace

_VERIFY_S = 60
_XLS2CSV_FILES = ("xls2csv", "sheet", "xlsparse", "charsets", "substmap", "fileutil", "ole")
_DEFINES = ("-Isrc", "-DHAVE_CONFIG_H", '-DCATDOC_VERSION=""', '-DSYSTEMRC=""', '-DUSERRC=""')
_ANALYSED = {XLS2CSV: [f"src/{n}.c" for n in _XLS2CSV_FILES], STB_VORBIS: ["stb_vorbis.c"]}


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
    is_null = "zero page" in core_reports(space)[site.name].read_text()
    message = "Dereference of null pointer" if is_null else "Out of bound access"
    return f"{site.line}: warning: {message} [planted]\n"


def _verify(space: Workspace, analyser: str) -> Row:
    """A true warning is planted at each core site that is not in a helper."""
    planted = space.root / f"{analyser}-planted.txt"
    sites = [site for site in space.program.sites if site.core and not site.caller]
    planted.write_text("".join(_true_warning(space, site) for site in sites))
    files: Command = ("--warnings", _warnings(space, analyser), "--warnings", planted)
    row, out = run_job(space, f"verify-{analyser}", ("verify", space.bitcode, *files), _VERIFY_S)
    results = json.loads((out / "verdicts.sarif").read_text())["runs"][0]["results"]
    ours = Counter(each["properties"]["verdict"] for each in results if each["ruleId"] == "planted")
    return row | {"planted ones confirmed": f"{ours['confirmed']} of {len(sites)}"}


def cases(work: Path) -> Cases:
    found: Cases = {}
    prepare([Workspace(work, program) for program in _ANALYSED], [BITCODE, JUDGE])
    for program in _ANALYSED:
        for analyser in ("clang", "cppcheck"):
            found[f"{program.name} {analyser}"] = partial(
                _verify, Workspace(work, program), analyser
            )
    return found
