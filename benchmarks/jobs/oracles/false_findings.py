"""`verify` with made-up warnings on the lines that run, and other tools' word on each finding."""

import json
import re
import tempfile
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path

from benchmarks.builds import BITCODE, FOR_VALGRIND, MSAN, UBSAN, product_of
from benchmarks.commands import Command
from benchmarks.hard.programs import HARD_PROGRAMS
from benchmarks.jobs.oracles.tools import (
    MEMORY,
    OVERFLOW,
    SHIFT,
    VALGRIND,
    VALGRIND_FILLING,
    Tool,
    errors_of,
)
from benchmarks.jobs.running import Cases, Row, run_job
from benchmarks.leofuzz_driver import read_status
from benchmarks.prepare import prepare
from benchmarks.workspace import Workspace

_VERIFY_S = 60
_MOST_LINES = 1000  # for each rule
_MOST_INPUTS = 500
_ORIGIN_FRAMES = 3
# cppcheck's rules, and what a line must have to get one.
_RULES = {
    "uninitvar": r"\w",
    "integerOverflow": r"\+|-(?!>)|[\w)\]] ?\* ?[\w(=]",
    "shiftTooManyBits": r"<<|>>",
}
_JUDGES = {
    "use-of-uninitialized-value": (VALGRIND, VALGRIND_FILLING, MEMORY),
    "signed-integer-overflow": (OVERFLOW,),
    "invalid-shift": (SHIFT,),
}
_TOP_FRAMES = re.compile(r"(?:use-of-uninitialized-value|runtime error).*\n((?: +#.*\n){1,2})")
_faults = lru_cache(Tool.faults)


def _executed_lines(space: Workspace) -> dict[str, str]:
    """The text of each `path:line` that a seed runs, according to Callgrind."""
    product = product_of(space, FOR_VALGRIND)
    tree, numbers = space.tree(product), dict[Path, set[int]]()
    with tempfile.NamedTemporaryFile("r") as profile:
        options = (
            "--compress-strings=no",
            "--compress-pos=no",
            f"--callgrind-out-file={profile.name}",
        )
        for seed in space.seeds.iterdir():
            errors_of(space, ("valgrind", "--tool=callgrind", *options, product), seed)
            text = re.sub(r"(?m)^calls=.*\n.*\n", "", Path(profile.name).read_text())
            for file, costs in re.findall(r"(?m)^f[lie]=(.*)\n((?:(?!f[lie]=).*\n)*)", text):
                lines = map(int, re.findall(r"(?m)^[1-9]\d*", costs))
                numbers.setdefault(Path(file), set()).update(lines)
    return {
        f"{file.relative_to(tree)}:{number}": line
        for file in sorted(numbers)
        if file.is_relative_to(tree) and file.exists()
        for number, line in enumerate(file.read_text("latin-1").split("\n"), 1)
        if number in numbers[file]
    }


def _warnings(space: Workspace) -> Path:
    lines, path = _executed_lines(space), space.root / "made-up-warnings.txt"
    with path.open("w") as file:
        for rule, pattern in _RULES.items():
            fitting = [place for place, text in lines.items() if re.search(pattern, text)]
            for place in fitting[:: 1 + len(fitting) // _MOST_LINES]:
                print(f"{place}:1: error: made up [{rule}]", file=file)
    return path


def _origin(report: str, work: Path) -> list[str]:
    """The functions in which the uninitialised value was made, innermost first."""
    stack = report.partition("value was created")[2]
    return re.findall(rf"(\w+) \(?{re.escape(str(work))}/\S+:\d", stack)[:_ORIGIN_FRAMES]


def _judged(space: Workspace, path: Path, line: str, report: str, tools: Sequence[Tool]) -> str:
    """LeoFuzz may report a value on a line where it decides nothing, and no other tool does."""
    origins = []
    for tool in tools:
        if line in (faults := _faults(tool, space, path)):
            return "same line"
        origins += [_origin(each, space.work) for each in faults.values()]
    origin = _origin(report, space.work)
    return "same origin" if origin and origin in origins else "not confirmed"


def _findings(space: Workspace, out: Path) -> dict[str, str]:
    verdicts = {}
    for each in read_status(out)["findings"]:
        if tools := _JUDGES.get(re.sub("-(base|exponent)$", "", each["kind"])):
            path, line = out / each["input"], Path(each["location"]).name
            report = path.with_name("report.txt").read_text(errors="replace")
            verdict = _judged(space, path, line, report, tools)
            verdicts[f"{each['id']} {each['kind']} {line}"] = verdict
    return verdicts


def _sweep(space: Workspace, out: Path, inputs: Sequence[Path]) -> dict[str, str]:
    """The job's own executables show faults on any line here, as `patch` would take them."""
    verdicts: dict[str, str] = {}
    seen: set[str] = set()
    for name in ("uninitialised", "arithmetic"):
        (executable,) = (out / "build/bin").glob(f"{name}-*")
        for path in inputs:
            stacks = set(_TOP_FRAMES.findall(errors_of(space, [executable], path, symbolise=False)))
            places = {" ".join(re.findall(r"\+0x\w+", stack)) for stack in stacks}
            output = "" if places <= seen else errors_of(space, [executable], path)
            seen |= places
            for kind, tools in _JUDGES.items():
                for line, report in tools[-1].by_line(output, space.tree(space.bitcode)).items():
                    if (key := f"{kind} {line}") not in verdicts:
                        verdicts[key] = _judged(space, path, line, report, tools)
    return verdicts


def _verify(space: Workspace) -> Row:
    command: Command = ("verify", space.bitcode, "--warnings", _warnings(space), "--fixed-args")
    row, out = run_job(space, "oracle-verify", command, _VERIFY_S)
    results = json.loads((out / "verdicts.sarif").read_text())["runs"][0]["results"]
    ran = (r["ruleId"] for r in results if r["properties"]["verdict"] in ("reached", "confirmed"))
    queue = sorted((out / "default/queue").glob("id:*"))
    inputs = queue[:: 1 + len(queue) // _MOST_INPUTS]
    return row | {
        "executions": read_status(out)["execs"],
        "warned lines that ran": dict(sorted(Counter(ran).items())),
        "findings": _findings(space, out),
        "queue": len(queue),
        "inputs swept": len(inputs),
        "faults in the sweep": _sweep(space, out, inputs),
    }


def cases(work: Path) -> Cases:
    spaces = [Workspace(work, program) for program in HARD_PROGRAMS.values()]
    built = prepare(spaces, [BITCODE, MSAN, UBSAN, FOR_VALGRIND])
    return {space.program.name: partial(_verify, space) for space in built}
