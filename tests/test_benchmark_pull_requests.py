"""The table of the benchmark on pull requests."""

from dataclasses import asdict

import pytest

from benchmarks.pull_requests.contestants import Run
from benchmarks.pull_requests.suite import PullRequests
from benchmarks.result_file import ResultFile


@pytest.mark.parametrize(
    ("run", "outcome"),
    [
        (Run(1, 2, note="No fault was found."), "passes"),
        (Run(1, 2, note="The change is untested: none of its code ran."), "untested"),
        (Run(1, 2, alarm="a fault", judged="SEGV in f"), "fails: SEGV in f"),
        (Run(1, 2, alarm="a fault"), "FALSE ALARM: a fault"),
    ],
)
def test_an_alarm_is_a_catch_only_if_the_judge_agrees(tmp_path, run, outcome):
    results = ResultFile(tmp_path, "pull-requests")
    results.add("machine", {})
    results.add("libpng CVE-2026-33416-part2 applied leofuzz 60s 1", asdict(run))
    text = PullRequests(tmp_path, results, 60, 1).measure(["libpng"], [], 1)
    assert f"| libpng CVE-2026-33416-part2 | {outcome} | 1 | 2 | not run |" in text
