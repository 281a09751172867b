"""LeoFuzz's static phase for a benchmark: timed once, and kept while its inputs stay the same."""

import hashlib
import json
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from benchmarks.commands import Command, clean_environment, own_command, run_logged
from benchmarks.trial import memory_folder
from benchmarks.variants import LEOFUZZ, VARIANTS, fuzz_command
from benchmarks.workspace import Workspace

_PRODUCT = ("leofuzz", "llvm_pass", "afl_core", "qsym_bridge")


@dataclass(frozen=True)
class Analysis:
    builds: tuple[Path, ...]
    time_s: float


@cache
def _product_digest() -> str:
    checkout, digest = Path(__file__).resolve().parent.parent, hashlib.sha256()
    for path in sorted(path for part in _PRODUCT for path in (checkout / part).rglob("*")):
        if path.suffix in (".py", ".c", ".cpp", ".h"):
            digest.update(path.read_bytes())
    return digest.hexdigest()


def _kept(
    space: Workspace, recipe: Sequence[str], make: Callable[[Path], float]
) -> tuple[Path, float]:
    """The BUILD that `make` writes, and the seconds that it took."""
    build = space.root / "builds" / hashlib.sha256(repr(recipe).encode()).hexdigest()[:12]
    stamp, made_of = build.with_suffix(".json"), [_product_digest(), space.bitcode.stat().st_mtime]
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
        command: Command = (own_command(LEOFUZZ), "static", space.bitcode, "--targets", listed)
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
    """Fuzzers share builds, so analyse one program on one thread."""
    variant, targets = VARIANTS[fuzzer], space.program.targets
    groups = [(target,) for target in targets] if variant.target_by_target else [targets]
    builds, times_s = zip(*(_static(space, each, variant.static) for each in groups), strict=True)
    if not variant.own_analysis:
        return Analysis(builds, round(sum(times_s), 3))
    build, time_s = _with_distances(space, fuzzer, builds[0])
    return Analysis((build,), round(times_s[0] + time_s, 3))
