"""The other fuzzers, and the proof that each is set up well before it is measured."""

import os
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks.aflpp_driver import run_aflpp
from benchmarks.builds import (
    AFLPP,
    AFLPP_CMPLOG,
    JUDGE,
    LIBFUZZER,
    NEWER_AFLPP,
    NEWER_AFLPP_CMPLOG,
    Build,
)
from benchmarks.errors import BenchmarkError
from benchmarks.generated import puzzle_space
from benchmarks.judge import first_crashes, judge_inputs
from benchmarks.libfuzzer_driver import run_libfuzzer
from benchmarks.prepare import prepare
from benchmarks.trial import Campaign, Trial

_PUZZLE_S = 120  # A proof ends at its crash, usually within seconds.


@dataclass(frozen=True)
class Peer:
    builds: tuple[Build, ...]
    run: Callable[[Trial], Campaign]
    solves_magic: bool


def _aflpp(target: Build, logging: Build | None = None) -> Peer:
    run = partial(run_aflpp, target=target, logging=logging)
    return Peer((target, logging or target), run, solves_magic=logging is not None)


AFLPP_PEERS = {
    AFLPP.product: _aflpp(AFLPP),
    # Debian's 4.04c silently ignores a -c binary that differs from the target.
    AFLPP_CMPLOG.product: _aflpp(AFLPP_CMPLOG, AFLPP_CMPLOG),
    NEWER_AFLPP.product: _aflpp(NEWER_AFLPP),
    NEWER_AFLPP_CMPLOG.product: _aflpp(NEWER_AFLPP, NEWER_AFLPP_CMPLOG),
}
PEERS = {**AFLPP_PEERS, LIBFUZZER.product: Peer((LIBFUZZER,), run_libfuzzer, solves_magic=True)}
PACKAGED_PEERS = (AFLPP.product, AFLPP_CMPLOG.product, LIBFUZZER.product)


def use_aflpp(folder: Path | None, work: Path) -> None:
    """Puts another AFL++ in the place of Debian's. A work folder keeps to one."""
    if folder:
        if not all(shutil.which(tool, path=folder) for tool in ("afl-fuzz", AFLPP.cc)):
            raise BenchmarkError(
                f"{folder} lacks afl-fuzz or {AFLPP.cc}. Name AFL++'s built folder."
            )
        os.environ["PATH"] = f"{folder.resolve()}{os.pathsep}{os.environ['PATH']}"
    stamp, chosen = work / "aflpp.txt", str(folder.resolve()) if folder else "Debian's"
    if stamp.exists() and stamp.read_text() != chosen:
        raise BenchmarkError(f"{work} uses this AFL++: {stamp.read_text()}. Choose another --work.")
    work.mkdir(parents=True, exist_ok=True)
    stamp.write_text(chosen)


def prove(trials: Iterable[Trial], work: Path) -> None:
    uses = {(t.fuzzer, bool(t.space.program.recipe.harness)) for t in trials if t.fuzzer in PEERS}
    for name, harness in sorted(uses):
        peer = PEERS[name]
        space = puzzle_space(work, harness=harness, magic=peer.solves_magic)
        trial, proof = Trial(space, name, 1, _PUZZLE_S, True), space.root / f"{name}.proven"
        if proof.exists():
            continue
        prepare([space], [JUDGE, *peer.builds])
        for build in peer.builds:  # A dictionary would give the answer away.
            space.dictionary(build.product).unlink(missing_ok=True)
        trial.clear()
        campaign = peer.run(trial)
        crashes = first_crashes(judge_inputs(space, campaign.crashes))
        has_feedback = len(campaign.queue) > 1  # It has kept more than the seed.
        if (found_s := crashes.get(space.program.sites[0].name)) is None or not has_feedback:
            raise BenchmarkError(
                f"{name} did not solve {space.program.name} in {_PUZZLE_S} s, so its set-up is "
                f"wrong and its figures would mislead. See {space.log(trial.label)}."
            )
        print(f"{name} solved {space.program.name} in {found_s:.1f} s", flush=True)
        proof.touch()
