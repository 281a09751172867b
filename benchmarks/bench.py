"""One machine, made ready for trials."""

from collections.abc import Sequence
from dataclasses import replace

from benchmarks.analyses import Analysis, analyse
from benchmarks.builds import BITCODE, JUDGE, Build
from benchmarks.cores import on_cores
from benchmarks.judge import first_crashes, judge_inputs
from benchmarks.leofuzz_driver import run_leofuzz
from benchmarks.machine import describe_machine
from benchmarks.peers import PEERS, prove
from benchmarks.prepare import prepare
from benchmarks.reach import build_tripwire, first_reaches
from benchmarks.results import Result
from benchmarks.trial import Trial
from benchmarks.workspace import Workspace


def builds_of(fuzzer: str) -> tuple[Build, ...]:
    return PEERS[fuzzer].builds if fuzzer in PEERS else (BITCODE,)


class Bench:
    def __init__(self, trials: Sequence[Trial], cores: list[int]) -> None:
        """Builds all that the trials need, so that nothing is built while one is timed."""
        spaces = list(dict.fromkeys(trial.space for trial in trials))
        for checkout in {space.checkout for space in spaces if space.checkout}:
            checkout.install(spaces[0].work)
        ready = prepare(spaces, [JUDGE])
        for space, fuzzer in dict.fromkeys((trial.space, trial.fuzzer) for trial in trials):
            if space in ready:
                prepare([space], builds_of(fuzzer))
        self.trials = [trial for trial in trials if trial.space in ready]
        prove(self.trials, spaces[0].work)
        self._wire, self._machine = build_tripwire(spaces[0].work), describe_machine(len(cores))
        self._analyses: dict[tuple[Workspace, str], Analysis] = {}
        on_cores(cores, ready, self._analyse)

    def _analyse(self, space: Workspace) -> None:
        for fuzzer in {each.fuzzer for each in self.trials if each.space == space} - PEERS.keys():
            self._analyses[space, fuzzer] = analyse(space, fuzzer)

    def measure(self, trial: Trial) -> Result:
        """Judging follows the timing on the same core, so it disturbs no other trial's core."""
        space, analysis = trial.space, self._analyses.get((trial.space, trial.fuzzer))
        trial.clear()
        campaign = run_leofuzz(trial, analysis) if analysis else PEERS[trial.fuzzer].run(trial)
        verdicts = judge_inputs(space, campaign.crashes)
        inputs = (*campaign.queue, *campaign.crashes)
        commit = space.checkout and space.checkout.commit
        return Result(
            program=space.program.name,
            fuzzer=trial.fuzzer,
            trial=trial.number,
            seconds=trial.seconds,
            wall_s=round(campaign.wall_s, 3),
            execs=campaign.execs,
            crashes=len(verdicts),
            crashes_replayed=sum(site is not None for _, site in verdicts),
            first_crash_s=first_crashes(verdicts),
            machine=replace(self._machine, checkout=commit or self._machine.checkout),
            leofuzz=campaign.leofuzz,
            first_reach_s=None if trial.times_only else first_reaches(space, inputs, self._wire),
            analysis_s=analysis.time_s if analysis else None,
            sites=() if space.program.source else tuple(site.name for site in space.program.sites),
            version=trial.version,
        )
