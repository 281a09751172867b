"""Runs the changes that have no result yet, and tabulates all."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from benchmarks.cores import choose_cores, on_cores
from benchmarks.machine import describe_machine
from benchmarks.markdown import spread, table
from benchmarks.pull_requests.contestants import Run, run_leofuzz, run_libfuzzer
from benchmarks.pull_requests.projects import PROJECTS
from benchmarks.pull_requests.trees import Change, Tree
from benchmarks.result_file import ResultFile

CONTESTANTS = {"leofuzz": run_leofuzz, "libfuzzer": run_libfuzzer}


@dataclass(frozen=True)
class PullRequests:
    work: Path
    results: ResultFile
    seconds: int
    trials: int

    def measure(self, projects: Iterable[str], fuzzers: Collection[str], jobs: int) -> str:
        """A project has one checkout, so its changes follow each other."""
        self.results.kept("machine", lambda: asdict(describe_machine(jobs)))
        trees = [Tree(self.work, PROJECTS[name]) for name in projects]
        on_cores(choose_cores(jobs), trees, partial(self._measure_project, fuzzers))
        text = "\n\n".join(self._table(trees, is_reverted=each) for each in (True, False))
        (path := self.results.report_folder() / "report.md").write_text(text + "\n")
        return f"{text}\n\nThe tables are in {path}."

    def _names(self, tree: Tree, change: Change, fuzzer: str) -> Iterator[tuple[int, str]]:
        for trial in range(1, self.trials + 1):
            yield trial, f"{tree.project.name} {change.name} {fuzzer} {self.seconds}s {trial}"

    def _measure_project(self, fuzzers: Collection[str], tree: Tree) -> None:
        def measure(fuzzer: str, change: Change, trial: int) -> object:
            tree.prepare()
            return asdict(CONTESTANTS[fuzzer](tree, change, self.seconds, trial))

        for change in tree.changes:
            for fuzzer in fuzzers:
                for trial, name in self._names(tree, change, fuzzer):
                    self.results.kept(name, partial(measure, fuzzer, change, trial))

    def _table(self, trees: Sequence[Tree], *, is_reverted: bool) -> str:
        stored, rows = self.results.read(), []
        for tree in trees:
            for change in (each for each in tree.changes if each.is_reverted == is_reverted):
                rows.append([f"{tree.project.name} {change.patch}"])
                for fuzzer in CONTESTANTS:
                    names = (name for _, name in self._names(tree, change, fuzzer))
                    rows[-1] += _cells([Run(**stored[name]) for name in names if name in stored])
        columns = (each for name in CONTESTANTS for each in (name, "build, s", "verdict, s"))
        return table(("reverted fix" if is_reverted else "harmless change", *columns), rows)


def _outcome(run: Run) -> str:
    if not run.alarm:
        return "untested" if run.note.startswith("The change is untested") else "passes"
    return f"fails: {run.judged}" if run.judged else f"FALSE ALARM: {run.alarm}"


def _cells(runs: Sequence[Run]) -> list[str]:
    if not runs:
        return ["not run", "", ""]
    times_s = ([each.build_s for each in runs], [each.verdict_s for each in runs])
    return ["; ".join(map(_outcome, runs)), *(spread(each, ".0f") for each in times_s)]
