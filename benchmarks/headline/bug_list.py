"""The headline's bugs and rivals. Both follow from a survey that was made before tuning."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import geometric_mean

from benchmarks.builds import AFLPP, AFLPP_CMPLOG, LIBFUZZER
from benchmarks.comparison import Comparison, load_comparisons
from benchmarks.programs import PROGRAMS
from benchmarks.recipes import Program, Site
from benchmarks.result_file import PUBLISHED, ResultFile
from benchmarks.results import Result
from benchmarks.survival import Times

SURVEY = ResultFile(PUBLISHED, "survey")
EASY_S = 10
AFLPP_SET_UPS = (AFLPP.product, AFLPP_CMPLOG.product)


def bug_of(site_name: str) -> str:
    """All crashes in helpers that one line calls are that line's bug."""
    return site_name.rpartition(" from ")[2]


def times_of(trials: Sequence[Result], bug: str) -> Times:
    def first_s(trial: Result) -> float | None:
        times_s = (trial.found_s(site) for site in trial.first_crash_s if bug_of(site) == bug)
        return min((time_s for time_s in times_s if time_s is not None), default=None)

    return Times([first_s(trial) for trial in trials], trials[0].seconds)


@dataclass(frozen=True)
class Entry:
    program: Program  # Its targets are the easy bugs and the guarded lines too.
    bugs: tuple[str, ...]
    rivals: tuple[str, ...]

    @property
    def sites(self) -> tuple[Site, ...]:
        """Every way in which the judge may name one of the bugs."""
        helpers = sorted({site.line for site in self.program.sites if site.caller})
        return (*map(Site, self.bugs), *(Site(h, bug) for bug in self.bugs for h in helpers))


def _is_easy(survey: Comparison, bug: str) -> bool:
    medians_s = (times_of(survey.trials[name], bug).median_s() for name in AFLPP_SET_UPS)
    return any(median_s is not None and median_s < EASY_S for median_s in medians_s)


def entry_of(survey: Comparison) -> Entry:
    program = PROGRAMS[survey.program]
    sites = (s for r in survey.results for s in r.first_crash_s if r.found_s(s) is not None)
    found = sorted(set(map(bug_of, sites)))
    bugs = tuple(bug for bug in found if not _is_easy(survey, bug))

    def mean_s(name: str, among: Sequence[str]) -> float:
        return geometric_mean(times_of(survey.trials[name], b).restricted_mean_s() for b in among)

    better = min(AFLPP_SET_UPS, key=lambda name: (mean_s(name, bugs or found), mean_s(name, found)))
    rivals = (better, *[LIBFUZZER.product] * bool(program.recipe.harness))
    added = (bug for bug in found if bug not in program.targets)
    return Entry(replace(program, guarded_lines=(*program.guarded_lines, *added)), bugs, rivals)


def bug_list() -> dict[str, Entry]:
    entries = map(entry_of, load_comparisons(SURVEY))
    return {entry.program.name: entry for entry in entries if entry.bugs}
