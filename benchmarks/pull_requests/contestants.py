"""One change, before libFuzzer as ClusterFuzzLite runs it, and before `leofuzz ci`."""

import json
import re
import shlex
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks.commands import Command, clean_environment, output_of, own_command
from benchmarks.errors import BenchmarkError
from benchmarks.pull_requests.harnesses import Harness, Version, build_time_s, corpus_for
from benchmarks.pull_requests.trees import STEP, Change, Tree, fresh

_FIRST_SEED = 1337  # ClusterFuzzLite's only one
_UNTESTED = 4


@dataclass(frozen=True)
class Run:
    build_s: float  # of the changed version
    verdict_s: float  # from the end of that build
    alarm: str = ""  # why it fails the change
    judged: str = ""  # the fault that only libFuzzer's new build has on that input
    note: str = ""


def _faults(tree: Tree, change: Change, name: str, path: Path) -> tuple[str, str]:
    """In libFuzzer's old build, and in its new one."""
    old, new = (Version(tree, branch).harnesses()[name] for branch in (change.old, change.new))
    return old.fault_on(path), new.fault_on(path)


def _affected(tree: Tree, change: Change, corpus: Path) -> dict[str, Harness]:
    """Those whose corpus runs a changed file of the base, or else all."""
    diff: Command = ("git", "-C", tree.repository, "diff", "--name-only", change.old, change.new)
    changed = {Path(line).name for line in output_of(diff).splitlines()}
    harnesses, affected = Version(tree, change.new).harnesses(), {}
    for name, old in Version(tree, change.old).harnesses().items():
        _, text = old.run("-runs=0", "-print_coverage=1", corpus / name)
        if changed & set(re.findall(r"(?m)^COVERED_FUNC: .*/(\S+):\d+$", text)):
            affected[name] = harnesses[name]
    return affected or harnesses


def run_libfuzzer(tree: Tree, change: Change, seconds: int, trial: int) -> Run:
    """The harnesses take equal turns. A fault ends its turn, and the job if it is new."""
    corpus = corpus_for(tree, change.old)
    harnesses, build_s = _affected(tree, change, corpus), Version(tree, change.new).build_s
    started_s, passed_over = time.monotonic(), list[str]()
    for at, (name, harness) in enumerate(harnesses.items()):
        left_s, artifacts = started_s + seconds - time.monotonic(), fresh(tree.root / "artifacts")
        turn_s = max(round(left_s / (len(harnesses) - at)), seconds // len(harnesses))
        options = (
            "-len_control=0",
            f"-seed={_FIRST_SEED + trial - 1}",
            f"-max_total_time={turn_s}",
        )
        harness.run(*options, f"-artifact_prefix={artifacts}/", corpus / name)
        for path in (each for each in artifacts.iterdir() if not each.name.startswith("slow-")):
            kind = path.name.partition("-")[0]
            old, new = _faults(tree, change, name, path)
            if new and not old:
                return Run(build_s, time.monotonic() - started_s, f"{name}: {kind}", new)
            passed_over.append(f"{name} ended on {new or kind}, and the base has {old or 'none'}")
    return Run(build_s, time.monotonic() - started_s, note=", ".join(passed_over))


def run_leofuzz(tree: Tree, change: Change, seconds: int, trial: int) -> Run:
    corpus, out = corpus_for(tree, change.old), tree.root / "run" / "out"
    tree.check_out(change.old, change.new)
    build = shlex.join(["exec", "bash", str(STEP), tree.project.name, "build"])
    command: Command = (
        *(own_command("leofuzz"), "ci", "--base", "HEAD", "--build", build, "--corpus", corpus),
        *("-V", str(seconds), "-s", str(trial), "-o", out),
    )
    with (log := tree.root / f"{change.name} {trial}.log").open("w") as output:
        env = clean_environment({})
        done = subprocess.run(command, cwd=tree.repository, env=env, stdout=output, stderr=output)
    if done.returncode not in (0, 1, _UNTESTED):
        raise BenchmarkError(f"leofuzz ci ended with status {done.returncode}. See {log}.")
    work = out / "work" / "work"
    times_s = build_time_s(work), time.time() - (work / "ended").stat().st_mtime
    headline = re.findall(r"\*\*(.*)\*\*", (out / "summary.md").read_text())[0]
    if done.returncode != 1:
        return Run(*times_s, note=headline)
    [run] = json.loads((out / "verdicts.sarif").read_text())["runs"]
    errors = [each for each in run["results"] if each["level"] == "error"]
    evidence = (
        (each["properties"]["program"], out / each["properties"]["input"]) for each in errors
    )
    for old, new in (_faults(tree, change, *each) for each in evidence):
        if new and new != old:
            return Run(*times_s, headline, new, f"on that input the base has {old}" * bool(old))
    return Run(*times_s, headline)
