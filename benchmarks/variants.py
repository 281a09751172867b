"""The ways in which the benchmark runs LeoFuzz: its strategies and their ablations."""

import re
from dataclasses import dataclass, replace
from functools import cache, reduce
from pathlib import Path

from benchmarks.commands import Command, output_of
from benchmarks.errors import BenchmarkError
from benchmarks.trial import MAX_ALLOCATION_MB
from benchmarks.workspace import Workspace

LEOFUZZ, UNDIRECTED = "leofuzz", "afl"
REPORTS = "reports"


@dataclass(frozen=True)
class Variant:
    options: tuple[str, ...] = ()  # Of `fuzz`.
    static: tuple[str, ...] = ()
    own_analysis: bool = False  # Its first campaign on a build measures distances and compiles.
    target_by_target: bool = False  # A campaign for each, all sharing the trial's time.
    from_reports: bool = False  # `repro` on the program's reports, in place of `fuzz` on lines.
    workers: int = 1
    commit: str | None = None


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
    "leofuzz-fork": Variant(("--executor", "fork")),
    **WITHOUT_IDEAS,
}


def variant_of(name: str) -> Variant:
    """A name from the table or a commit's, and then any changes, as in `leofuzz+j2+reports`."""
    base, *changes = name.split("+")
    if base not in VARIANTS and not re.fullmatch("[0-9a-f]{7,40}", base):
        raise BenchmarkError(f"{base!r} is neither a commit nor one of {', '.join(VARIANTS)}.")
    return reduce(_changed, changes, VARIANTS.get(base) or Variant(commit=base))


def _changed(variant: Variant, change: str) -> Variant:
    if change == REPORTS:
        return replace(variant, from_reports=True)
    if re.fullmatch(r"j[1-9]\d*", change):
        workers = int(change[1:])
        return replace(variant, options=(*variant.options, "-j", str(workers)), workers=workers)
    if re.fullmatch(r"\w+=[\w.-]+", change):
        return replace(variant, options=(*variant.options, "--set", change))
    raise BenchmarkError(f"+{change} is none of +{REPORTS}, +j2 and +SETTING=NUMBER.")


@cache
def _fixed_arguments(leofuzz: str) -> tuple[str, ...]:
    """The peers try no other arguments, and neither do versions without this switch."""
    switch = "--fixed-args"
    return (switch,) if switch in output_of((leofuzz, "fuzz", "--help")) else ()


def fuzz_command(space: Workspace, fuzzer: str, build: Path, out: Path, limits: Command) -> Command:
    variant = variant_of(fuzzer)
    reports = (f"--report={path}" for path in space.program.reports)
    job: Command = ("repro", space.bitcode, *reports) if variant.from_reports else ("fuzz", build)
    folders: Command = ("-i", space.seeds, "-o", out)
    # The peers do neither, and a hang at a bug's line must not end a trial early.
    folders = (*folders, "--no-minimise", "--crashes-only", *_fixed_arguments(space.command()))
    options: Command = (*folders, *limits, "-m", str(MAX_ALLOCATION_MB), *variant.options)
    return (space.command(), *job, *options, "--", *space.program.args)
