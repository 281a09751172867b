"""`leofuzz ci`, from a checkout to its verdict."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from ci_support import GUARD, LIBRARY, commit, git, project, snapshot

CHECKOUT = Path(__file__).parents[2]
BUILD = ("--build", ".clusterfuzzlite/build.sh")


@pytest.fixture(autouse=True)
def one_llvm(toolchain, monkeypatch):
    monkeypatch.setenv("LEOFUZZ_LLVM_CONFIG", str(toolchain.tool("llvm-config")))
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)


def run_script(work, script, home, **variables):
    """A CI service's step, with this checkout's commands where its set-up would put them."""
    (home / ".venv").mkdir(exist_ok=True)
    (home / ".venv/bin").symlink_to(Path(sys.executable).parent)
    env = {**os.environ, **variables, "HOME": str(home)}
    command = ["bash", "-eo", "pipefail", "-c", script]
    return subprocess.run(command, cwd=work.path, env=env, capture_output=True, text=True)


def sarif_results(work):
    results = json.loads((work.path / "leofuzz-out/verdicts.sarif").read_text())["runs"][0][
        "results"
    ]
    places = (each["locations"][0]["physicalLocation"] for each in results)
    return [
        (each["ruleId"], place["artifactLocation"]["uri"], place["region"]["startLine"])
        for each, place in zip(results, places, strict=True)
    ]


def test_the_action_fails_a_change_that_adds_a_crash(work, tmp_path_factory):
    project(work)
    work.write("lib.c", LIBRARY.replace(GUARD, "").replace("+ 1", "+ 2").encode())
    before, home = snapshot(work.path), tmp_path_factory.mktemp("runner")
    steps = yaml.safe_load((CHECKOUT / "action.yml").read_text())["runs"]["steps"]
    [step] = [each for each in steps if "env" in each]
    inputs = {
        "${{ inputs.base }}": "main",
        "${{ inputs.build }}": BUILD[1],
        "${{ inputs.time }}": "",
    }
    variables = {name: inputs[value] for name, value in step["env"].items()}
    variables |= {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(home / "summary")}
    done = run_script(work, step["run"], home, GITHUB_ACTION_PATH=str(home), **variables)
    assert done.returncode == 1, done.stdout + done.stderr
    assert "::error file=lib.c,line=7,endLine=7," in done.stdout
    assert "Not fuzzed, since no path leads to a changed line: count_fuzzer." in done.stdout
    assert sarif_results(work) == [("new-fault", "lib.c", 7), ("untested-change", "lib.c", 14)]
    rows = [line for line in (home / "summary").read_text().split("\n") if line.startswith("| ")]
    assert rows[1].startswith("| laid to the patch") and "in fill_fuzzer" in rows[1]
    assert rows[2].startswith("| unreachable | `lib.c:14`")
    assert snapshot(work.path) == before
    assert git(work.path, "status", "--porcelain") == " M lib.c\n"
    script = work.path / "leofuzz-out/programs/fill_fuzzer/findings/0001/reproduce.sh"
    assert (
        "stack-buffer-overflow" in subprocess.run([script], capture_output=True, text=True).stderr
    )
    [kept] = (home / ".cache/leofuzz-corpus/fill_fuzzer-failures").iterdir()
    assert kept.read_bytes() == script.with_name("input").read_bytes()
    work.leofuzz("report")
    assert "programs/fill_fuzzer/report.html" in (work.path / "leofuzz-out/report.html").read_text()
    assert "Name one, such as leofuzz-out/programs/" in work.leofuzz("status", status=2).stderr


def test_a_fix_passes_with_a_regression_test_and_a_second_run_builds_no_base(
    work, tmp_path_factory
):
    project(work, LIBRARY.replace(GUARD, ""))
    base = git(work.path, "rev-parse", "HEAD").strip()
    commit(work, {"lib.c": LIBRARY})
    own = work.write(".leofuzz/corpus/fill_fuzzer/mine", b"F\x01")
    script = "\n".join(
        yaml.safe_load((CHECKOUT / "examples/gitlab-ci.yml").read_text())["fuzz"]["script"]
    )
    home = tmp_path_factory.mktemp("runner")
    done = run_script(
        work, script, home, LEOFUZZ_HOME=str(home), CI_MERGE_REQUEST_DIFF_BASE_SHA=base
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "No fault was found. Changes: 2 reached. Regression tests: 1." in done.stdout
    [test] = (work.path / "leofuzz-out/programs/fill_fuzzer/regressions").iterdir()
    assert test.read_bytes()[0] == ord("F") and test.read_bytes()[1] > 8
    kept = [path.read_bytes() for path in own.parent.glob("leofuzz-*")]
    assert own.exists() and any(data[:1] == b"F" for data in kept) and max(map(len, kept)) <= 16

    commit(work, {"lib.c": LIBRARY.replace(GUARD, "").replace("+ 1", "+ 2")})
    printed = work.leofuzz("ci", "--base", base, *BUILD, status=4).stdout
    assert "is from the store" in printed and "none of its code ran" in printed


def test_an_input_that_failed_the_base_is_offered_though_it_adds_no_edge(work):
    unguarded = LIBRARY.replace(GUARD, "")
    project(work, unguarded)
    work.write("lib.c", unguarded.replace("1, data[1])", "1, data[1] & 7)").encode())
    work.write("corpus/fill_fuzzer/short", b"F\x01")
    work.write("corpus/fill_fuzzer-failures/known", b"F\x09 and more")
    work.leofuzz("ci", "--base", "main", *BUILD, "--corpus", "corpus", "-E", "20")
    [test] = (work.path / "leofuzz-out/programs/fill_fuzzer/regressions").iterdir()
    assert test.read_bytes() == b"F\x09 and more"


def test_a_line_behind_the_fault_gets_no_advice_and_no_warning(work):
    project(work)
    crash = "  if (data[1] == 7) {\n    memset(buffer, 1, data[1] + 9);\n    return 7;\n  }\n"
    work.write("lib.c", LIBRARY.replace(GUARD, GUARD + crash).encode())
    work.leofuzz("ci", "--base", "main", *BUILD, status=1)
    summary = (work.path / "leofuzz-out/summary.md").read_text()
    assert "| not reached | `lib.c:11` | `the job stopped at the fault" in summary
    assert "Add a seed" not in summary and sarif_results(work) == [("new-fault", "lib.c", 10)]


def test_a_tool_of_the_settings_is_fuzzed_though_its_base_does_not_build(work):
    main = (
        '#include <stdio.h>\nint main(int n, char **v) { uint8_t d[4]; FILE *f = fopen(v[2], "r");'
    )
    main += " size_t size = fread(d, 1, 4, f); fclose(f); return fill(d, size) > 1; }\n"
    settings = 'base = "main"\nbuild = "test -e ready; $CC $CFLAGS tool.c -o tool"\nexecs = 6000\n'
    settings += 'seed = 1\nno-concolic = true\n[programs.tool]\nargs = "-x @@"\n'
    commit(work, {"tool.c": LIBRARY + main, "other.toml": settings})
    work.write("ready", b"")
    work.write("tool.c", (LIBRARY.replace(GUARD, "") + main).encode())
    done = work.leofuzz("ci", "--settings", "other.toml", "--set", "text=0", status=1)
    assert "the build of the base failed" in done.stderr
    assert "the old program survives the input; in tool" in done.stdout
    assert "The base did not build" in (work.path / "leofuzz-out/summary.md").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--base", "mian", "--build", "true"], "the base mian is no commit or branch here"),
        (["--base", "main", "--build", "true"], "the build has left no program in $OUT"),
        (["--base", "main", "--build", "cc a.c -o $OUT/a"], "Have the build use $CC and $CXX"),
        (["--base", "main", "--build", "true", "-o", "."], "is not empty"),
        (["--base", "main", "--build", "echo ' ::error::x ##[error]'; exit 3"], "with status 3"),
    ],
)
def test_mistakes_get_their_cause(work, arguments, cause):
    commit(work, {"a.c": "int main(void) {}\n"})
    work.write("a.c", b"int main(void) { return 1; }\n")
    before, done = snapshot(work.path), work.leofuzz("ci", *arguments, status=2)
    assert cause in done.stderr and snapshot(work.path) == before
    assert " ::error" not in done.stderr and "##[" not in done.stderr


def test_a_shallow_clone_is_told_how_to_get_the_base(work):
    origin = type(work)(work.path / "origin", work.toolchain)
    commit(origin, {"a.c": "1"})
    base = git(origin.path, "rev-parse", "HEAD").strip()
    commit(origin, {"a.c": "2"})
    git(work.path, "clone", "--depth=1", origin.path.as_uri(), "clone")
    clone = type(work)(work.path / "clone", work.toolchain)
    assert (
        "fetch-depth: 0" in clone.leofuzz("ci", "--base", base, "--build", "true", status=2).stderr
    )
    assert "nothing to fuzz" in clone.leofuzz("ci", "--base", "HEAD", "--build", "false").stdout
