"""The trials of one program at one budget, by fuzzer."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from benchmarks.errors import BenchmarkError
from benchmarks.programs import PROGRAMS
from benchmarks.result_file import ResultFile
from benchmarks.results import Result, load_results
from benchmarks.run import FUZZERS
from benchmarks.survival import Times


@dataclass(frozen=True)
class Comparison:
    program: str
    seconds: int
    trials: Mapping[str, Sequence[Result]]  # The first fuzzer is the one that others are held to.

    @property
    def results(self) -> list[Result]:
        return [result for trials in self.trials.values() for result in trials]

    @property
    def kinds(self) -> dict[str, str]:
        """By site: core, listed, or unlisted where only a trial found it."""
        kinds = dict.fromkeys(self.results[0].sites, "core")
        if program := PROGRAMS.get(self.program):
            kinds = {site.name: "core" if site.core else "listed" for site in program.sites}
        seen = {name for result in self.results for name in result.first_crash_s}
        return kinds | dict.fromkeys(sorted(seen - kinds.keys()), "unlisted")

    @property
    def listed(self) -> list[str]:
        return [site for site, kind in self.kinds.items() if kind != "unlisted"]

    def to_trigger(self, fuzzer: str, site: str) -> Times:
        return Times([trial.found_s(site) for trial in self.trials[fuzzer]], self.seconds)

    def to_reach(self, fuzzer: str, site: str) -> Times:
        measured = (trial for trial in self.trials[fuzzer] if trial.first_reach_s is not None)
        return Times([trial.reached_s(site) for trial in measured], self.seconds)


def _place(fuzzer: str) -> int:
    """Commits and changed variants come last."""
    return FUZZERS.index(fuzzer) if fuzzer in FUZZERS else len(FUZZERS)


def load_comparisons(file: ResultFile) -> list[Comparison]:
    if not (results := load_results(file)):
        raise BenchmarkError(
            f"{file.path} holds no results. Do `run` first, or give --results and --suite."
        )
    groups: dict[tuple[str, int], dict[str, list[Result]]] = defaultdict(lambda: defaultdict(list))
    for result in sorted(results, key=lambda each: (_place(each.fuzzer), each.trial)):
        groups[result.program, result.seconds][result.fuzzer].append(result)
    return [Comparison(*key, dict(trials)) for key, trials in sorted(groups.items())]
