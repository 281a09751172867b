"""Opens and resumes the folders that the release wrote. record.sh recorded them.

The archive holds a stub that fails in place of each executable. Those in a `bin` folder stay
stubs, since a new LeoFuzz must build its own. OUT/program is an ordinary AddressSanitizer build,
so the tests make it again from the recorded source.
"""

import dataclasses
import functools
import html
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from released_support import CAMPAIGNS, JOBS, json_keys, run_job, unpack, verdicts_of

from leofuzz import api

MORE_EXECS = 3_000
LASTING_FILES = ("*/queue/*", "*/crashes/*", "*/hangs/*", "reached/*", "findings/*/input")
GROWING_FILES = ("*/plot_data", "*/*.csv")


@pytest.fixture(scope="module")
def released(module_work):
    """The project's folder, with BUILD in `build` and an OUT for each campaign."""
    unpack(module_work.path)
    module_work.tool("clang", "-g", "-fsanitize=address", "commands.c", "-o", "fuzz/program")
    for job in JOBS:
        module_work.write(f"{job}/program", (module_work.path / "fuzz/program").read_bytes())
    return module_work


@pytest.fixture(scope="module")
def expected(released):
    """By campaign: the status, and a job's verdicts, as the release gave them."""
    return json.loads((released.path / "expected.json").read_text())


def like(old, new):
    """`new` without the keys that `old` lacks, since a later version may add some."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: like(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(like, old, new))
    return new


def files(out, *patterns):
    paths = (path for pattern in patterns for path in out.glob(pattern) if path.is_file())
    return {path.relative_to(out): path.read_bytes() for path in paths}


def page_rows(path):
    rows = re.findall(r"(?s)<tr.*?</tr>", path.read_text())
    return [" ".join(html.unescape(re.sub(r"<[^>]*>", " ", row)).split()) for row in rows]


def test_the_recording_has_every_state_and_several_kinds_of_finding(expected):
    status = expected["fuzz"]["status"]
    states = {"unresolved", "unreachable", "pending", "reached", "triggered"}
    kinds = {
        "heap-buffer-overflow",
        "heap-use-after-free",
        "FPE",
        "allocation-size-too-big",
        "hang",
    }
    assert {target["state"] for target in status["targets"]} == states
    assert {finding["kind"] for finding in status["findings"]} == kinds
    assert len(status["workers"]) == 2 and status["solver"]["queries"] > 0


@pytest.mark.parametrize("out", CAMPAIGNS)
class TestBeforeAResume:
    def test_the_status_has_every_key_and_value(self, released, expected, out):
        old = expected[out]["status"]
        assert like(old, released.status(out)) == old

    def test_the_report_has_every_verdict_or_state(self, released, expected, out):
        released.leofuzz("report", out)
        rows = page_rows(released.path / out / "report.html")
        states = [(each["target"], each["state"]) for each in expected[out]["status"]["targets"]]
        for subject, outcome, *_ in expected[out].get("verdicts", states):
            pairs = (f"{outcome} {subject} ", f"{subject} {outcome} ")
            assert any(f"{row} ".startswith(pairs) for row in rows), (subject, outcome, rows)

    def test_every_finding_replays(self, released, expected, out):
        check_replays(released, out, expected[out]["status"]["findings"])

    def test_every_script_reproduces(self, released, expected, out):
        check_scripts(released, out, expected[out]["status"]["findings"])


def check_replays(work, out, findings):
    printed = work.leofuzz("replay", out).stdout
    for finding in findings:
        assert f"{finding['input']}: crashed ({finding['kind']})" in printed


def check_scripts(work, out, findings):
    for finding in findings:
        script = (work.path / out / finding["input"]).with_name("reproduce.sh")
        done = subprocess.run([script], capture_output=True, text=True, errors="replace")
        kind = "ABRT" if finding["kind"] == "hang" else finding["kind"]
        assert done.returncode != 0
        assert f"SUMMARY: AddressSanitizer: {kind} " in done.stderr
        assert f" in {finding['function']} " in done.stderr


class Resumed:
    """A copy of the project, in which one campaign has gone on. `old` is the untouched one."""

    def __init__(self, work, old, out):
        self.work, self.name = work, out
        self.out, self.old_out = work.path / out, old / out
        self.result = None
        if out == "fuzz":  # the release has stored the arguments and the limits
            work.leofuzz(
                "fuzz", "build", "-o", out, "-j2", "-s1", "--no-concolic", "-E", MORE_EXECS
            )
        else:
            with pytest.MonkeyPatch.context() as patch:
                patch.chdir(work.path)
                self.result = run_job(out, MORE_EXECS)
        self.status = work.status(out)


@pytest.fixture(scope="module")
def resume(released, tmp_path_factory):
    work = dataclasses.replace(released, path=tmp_path_factory.mktemp("resumed") / "project")
    shutil.copytree(released.path, work.path)
    return functools.cache(lambda out: Resumed(work, released.path, out))


@pytest.mark.parametrize("out", CAMPAIGNS)
class TestAfterAResume:
    def test_no_input_is_lost(self, resume, out):
        resumed = resume(out)
        old = files(resumed.old_out, *LASTING_FILES)
        assert Path("reached/0001") in old
        assert old.items() <= files(resumed.out, *LASTING_FILES).items()
        queued = resumed.status["directed_seeds"] + resumed.status["coverage_seeds"]
        assert queued >= len(files(resumed.old_out, "default/queue/*")) > 0

    def test_the_logs_go_on(self, resume, out):
        resumed = resume(out)
        old, new = files(resumed.old_out, *GROWING_FILES), files(resumed.out, *GROWING_FILES)
        assert Path("default/progress.csv") in old
        assert {path: new[path][: len(text)] for path, text in old.items()} == old

    def test_targets_keep_their_states_times_and_inputs(self, resume, expected, out):
        keys = ("target", "state", "reached_s", "triggered_s", "input", "match", "steps_passed")
        old = [{key: each[key] for key in keys} for each in expected[out]["status"]["targets"]]
        assert like(old, resume(out).status["targets"]) == old

    def test_findings_stay_as_they_were(self, resume, expected, out):
        resumed, old = resume(out), expected[out]["status"]["findings"]
        # A resume may fill in what the release had not yet measured.
        known = [{key: value for key, value in each.items() if value is not None} for each in old]
        assert like(known, resumed.status["findings"][: len(old)]) == known
        check_replays(resumed.work, out, old)
        check_scripts(resumed.work, out, old)

    def test_the_counters_go_on(self, resume, expected, out):
        old, new = expected[out]["status"], resume(out).status
        assert old["execs"] < new["execs"] < old["execs"] + 10 * MORE_EXECS
        assert old["elapsed_s"] < new["elapsed_s"]
        assert like(old["solver"], new["solver"]) == old["solver"]  # it is off in this command
        assert all(new["runs"][name] >= count for name, count in old["runs"].items())
        for before, after in zip(old["workers"], new["workers"], strict=True):
            assert after["name"] == before["name"] and after["execs"] >= before["execs"]

    def test_afls_statistics_keep_their_keys(self, resume, out):
        resumed = resume(out)
        old, new = (
            set(re.findall(r"(?m)^\w+", (each / "default/fuzzer_stats").read_text()))
            for each in (resumed.old_out, resumed.out)
        )
        assert "execs_done" in old and old <= new


@pytest.mark.parametrize("job", JOBS)
def test_a_resumed_job_gives_the_same_verdicts(resume, expected, job):
    old, new = expected[job], verdicts_of(resume(job).result)
    assert new["exit_status"] == old["exit_status"]
    assert sorted(new["verdicts"]) == sorted(old["verdicts"])


def test_the_sarif_keeps_its_keys(resume):
    resumed = resume("verify")
    old, new = (json_keys(each / "verdicts.sarif") for each in (resumed.old_out, resumed.out))
    assert ".runs[].results[].properties.verdict" in old and set(old) <= set(new)


def test_the_api_writes_the_report(released):
    assert api.report(released.path / "repro") == released.path / "repro/report.html"
