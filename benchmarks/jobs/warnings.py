"""`verify` on real analysers' warnings."""

import json
import re
import shutil
from collections import Counter, defaultdict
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
_TIDY_CHECKS = "-*,clang-analyzer-*,bugprone-*,cert-*,misc-*"
_GCC = ("-fanalyzer", "-Wall", "-Wextra", "-fdiagnostics-format=json", "-c", "-o", "/dev/null")
# The first that fits a rule's id.
_ANALYSERS = {
    "planted": r"planted$",
    "gcc": r"-W|warning$",
    "clang-tidy": r"[a-z]+-",
    "clang": r"[a-z]+\.",
    "cppcheck": r"",
}


def _analyse(space: Workspace, folder: Path) -> None:
    """Each writes another format: plist, text, JSON in a log, and XML."""
    tree, log, files = space.tree(space.bitcode), space.log("analysers"), _ANALYSED[space.program]
    flags = (*OLD_C.split(), *_DEFINES)
    for file in files:
        plist = folder / f"{Path(file).stem}.plist"
        clang = (require("clang-19", "clang-19"), "--analyze", *flags, file)
        run_logged([*clang, "-o", plist], log, tree)
        run_logged([require("gcc", "gcc"), *_GCC, *flags, file], folder / "gcc.log", tree)
    tidy = (require("clang-tidy-19", "clang-tidy-19"), f"--checks={_TIDY_CHECKS}", "--config={}")
    run_logged([*tidy, *files, "--", *flags], folder / "clang-tidy.log", tree)
    options = ("-q", "--enable=warning,style", "--xml", f"--output-file={folder}/cppcheck.xml")
    run_logged([require("cppcheck", "cppcheck"), *options, *_DEFINES, *files], log, tree)


def _true_warning(space: Workspace, site: Site) -> str:
    """None where `free` is handed garbage, which is neither of these."""
    report = core_reports(space)[site.name].read_text()
    if re.search(r"#0 .*Deallocate", report):
        return ""
    message = "Dereference of null pointer" if "zero page" in report else "Out of bound access"
    return f"{site.line}: warning: {message} [planted]\n"


def _by_analyser(out: Path) -> Row:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for result in json.loads((out / "verdicts.sarif").read_text())["runs"][0]["results"]:
        name = next(name for name, form in _ANALYSERS.items() if re.match(form, result["ruleId"]))
        counts[name][result["properties"]["verdict"]] += 1
    return {
        name: ", ".join(f"{count} {verdict}" for verdict, count in sorted(counts[name].items()))
        for name in _ANALYSERS
    }


def _verify(space: Workspace) -> Row:
    """A true warning is planted at each core site that is not in a helper."""
    folder = space.root / "warnings"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    _analyse(space, folder)
    sites = [site for site in space.program.sites if site.core and not site.caller]
    (folder / "planted.txt").write_text("".join(_true_warning(space, site) for site in sites))
    command: Command = ("verify", space.bitcode, "--warnings", folder)
    row, out = run_job(space, "verify", command, _VERIFY_S)
    return row | _by_analyser(out)


def cases(work: Path) -> Cases:
    spaces = [Workspace(work, program) for program in _ANALYSED]
    prepare(spaces, [BITCODE, JUDGE])
    return {space.program.name: partial(_verify, space) for space in spaces}
