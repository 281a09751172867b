"""The programs that the benchmark writes itself: FEData's, and the puzzles that prove a peer."""

import json
import shutil
from pathlib import Path

from benchmarks.commands import Command, clean_environment, own_command, run_logged
from benchmarks.recipes import Program, Recipe, Site
from benchmarks.workspace import Workspace

FEDATA = {
    "fedata-plain": "--paths 400 --bugs 10 --seed 1",
    "fedata-magic": "--paths 300 --bugs 10 --magic 30 --seed 2",
    "fedata-mixed": "--paths 200 --bugs 10 --magic 10 --checksums 3 --seed 3",
}
HELLO = "hello"  # The folder in seeds/ with the paper's seed.


def generate_fedata(folder: Path, options: Command, log: Path) -> None:
    command: Command = (own_command("leofuzz"), "fedata", "generate", "-o", folder, *options)
    run_logged(command, log, Path.cwd(), clean_environment({}))


def fedata_space(work: Path, name: str) -> Workspace:
    recipe = Recipe(configure=None, makes=(("program",),), executable="program")
    space = Workspace(work, Program(name, None, recipe, ("@@",), ()))
    if not (space.source / "targets.txt").exists():
        generate_fedata(space.source, FEDATA[name].split(), space.log("generate"))
    manifest = json.loads((space.source / "manifest.json").read_text())
    sites = tuple(Site(bug["target"], core=True) for bug in manifest["bugs"])
    return Workspace(work, Program(name, None, recipe, ("@@",), sites, (), HELLO))


def puzzle_space(work: Path, *, harness: bool, magic: bool) -> Workspace:
    flags = ("-DHARNESS",) * harness + ("-DMAGIC",) * magic
    recipe = Recipe(
        configure=None,
        makes=() if harness else (("overflow", f"CPPFLAGS={' '.join(flags)}"),),
        executable="overflow",
        harness="overflow.c" if harness else None,
        flags=flags,
    )
    name = "puzzle" + "-harness" * harness + "-magic" * magic
    sites = (Site("overflow.c:100", core=True),)
    space = Workspace(work, Program(name, None, recipe, ("@@",), sites, (), HELLO))
    shutil.copytree(Path(__file__).with_name("puzzles"), space.source, dirs_exist_ok=True)
    return space
