"""LeoFuzz's static phase for a benchmark: timed once, and kept while its inputs stay the same."""

import hashlib
import json
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.checkouts import WORKING_TREE
from benchmarks.commands import Command, clean_environment, run_logged
from benchmarks.trial import memory_folder
from benchmarks.variants import LEOFUZZ, fuzz_command, variant_of
from benchmarks.workspace import Workspace


@dataclass(frozen=True)
class Analysis:
    builds: tuple[Path, ...]
    time_s: float


def _kept(
    space: Workspace, recipe: Sequence[str], make: Callable[[Path], float]
) -> tuple[Path, float]:
    """The BUILD that `make` writes, and the seconds that it took."""
    checkout = space.checkout or WORKING_TREE
    name = hashlib.sha256(repr((checkout.commit, recipe)).encode()).hexdigest()[:12]
    build = space.root / "builds" / name
    stamp, made_of = build.with_suffix(".json"), [checkout.digest, space.bitcode.stat().st_mtime]
    if not stamp.exists() or json.loads(stamp.read_text())["made_of"] != made_of:
        stamp.unlink(missing_ok=True)
        shutil.rmtree(build, ignore_errors=True)
        build.parent.mkdir(exist_ok=True)
        facts = {"made_of": made_of, "recipe": recipe, "time_s": make(build)}
        (partial := stamp.with_suffix(".partial")).write_text(json.dumps(facts))
        partial.rename(stamp)
    return build, json.loads(stamp.read_text())["time_s"]


def _static(space: Workspace, targets: Sequence[str], options: Sequence[str]) -> tuple[Path, float]:
    def make(build: Path) -> float:
        listed = build.with_suffix(".txt")
        listed.write_text("".join(f"{target}\n" for target in targets))
        command: Command = (space.command(), "static", space.bitcode, "--targets", listed)
        log, env = space.log("static"), clean_environment({})
        return run_logged([*command, "-o", build, *options], log, space.root, env)

    return _kept(space, [*targets, *options], make)


def _with_distances(space: Workspace, fuzzer: str, plain: Path) -> tuple[Path, float]:
    def make(build: Path) -> float:
        shutil.copytree(plain, build, symlinks=True)
        with memory_folder() as folder:
            command = fuzz_command(space, fuzzer, build, folder / "out", ("-E", "1"))
            return run_logged(command, space.log("static"), folder, clean_environment({}))

    return _kept(space, [plain.name, fuzzer], make)


def analyse(space: Workspace, fuzzer: str = LEOFUZZ) -> Analysis:
    """Fuzzers share builds, so analyse one program on one thread.

    `repro` makes its own build, but finds most of this one's objects in the store.
    """
    variant, targets = variant_of(fuzzer), space.program.targets
    groups = [(target,) for target in targets] if variant.target_by_target else [targets]
    builds, times_s = zip(*(_static(space, each, variant.static) for each in groups), strict=True)
    if not variant.own_analysis:
        return Analysis(builds, round(sum(times_s), 3))
    build, time_s = _with_distances(space, fuzzer, builds[0])
    return Analysis((build,), round(times_s[0] + time_s, 3))
