"""The ways in which the benchmark runs LeoFuzz: its strategies and their ablations."""

from dataclasses import dataclass
from pathlib import Path

from benchmarks.commands import Command, own_command
from benchmarks.trial import MAX_ALLOCATION_MB
from benchmarks.workspace import Workspace

LEOFUZZ, FORKING, UNDIRECTED = "leofuzz", "leofuzz-fork", "afl"


@dataclass(frozen=True)
class Variant:
    options: tuple[str, ...] = ()  # Of `fuzz`.
    static: tuple[str, ...] = ()
    own_analysis: bool = False  # Its first campaign on a build measures distances and compiles.
    target_by_target: bool = False  # A campaign for each, all sharing the trial's time.


_PAPER = ("--strategy", "paper")
BASELINES = {
    **{name: Variant(("--strategy", name)) for name in ("qsym", "lolly", "berry")},
    **{
        name: Variant(("--strategy", name), own_analysis=True)
        for name in ("aflgo", "beacon", "windranger")
    },
}
ABLATIONS = {
    "paper-cfg": Variant(_PAPER, static=("--sequences", "cfg")),
    **{
        f"paper-no-{part}": Variant((*_PAPER, f"--no-{part}"))
        for part in ("mes", "cee", "concolic")
    },
    "paper-single": Variant(_PAPER, target_by_target=True),
}
WITHOUT_IDEAS = {"no-pursuit": Variant(("--set", "pursuit_share=0"))}
VARIANTS = {
    LEOFUZZ: Variant(),
    "paper": Variant(_PAPER),
    **BASELINES,
    **ABLATIONS,
    UNDIRECTED: Variant(("--strategy", UNDIRECTED)),
    FORKING: Variant(("--executor", "fork")),
    **WITHOUT_IDEAS,
}


def fuzz_command(space: Workspace, fuzzer: str, build: Path, out: Path, limits: Command) -> Command:
    folders: Command = (build, "-i", space.program.seeds, "-o", out)
    # The peers do neither, and a hang at a bug's line must not end a trial early.
    folders = (*folders, "--no-minimise", "--crashes-only")
    options: Command = (*folders, *limits, "-m", str(MAX_ALLOCATION_MB), *VARIANTS[fuzzer].options)
    return (own_command(LEOFUZZ), "fuzz", *options, "--", *space.program.args)
