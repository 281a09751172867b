"""The release's commands, options and Python names, which interface.json lists, all still work."""

import json
import re
from pathlib import Path

import pytest
from released_support import FEDATA, JOBS, json_keys, python_names, unpack

INTERFACE = json.loads(Path(__file__).with_name("interface.json").read_text())
COMMANDS = INTERFACE["commands"]

# Each option that takes a value has a sample here. The others are switches.
SEARCH = {
    **{"--input": "seeds", "--time": "10m", "--execs": 300, "--until": "never", "--seed": 7},
    **{"--timeout": 5000, "--memory": "2G", "--dictionary": "tokens", "--extension": "bin"},
    **{"--max-length": 64, "--jobs": 1, "--corpus": "corpus", "--allow-write": "corpus"},
    **{"--strategy": "paper", "--executor": "fork", "--set": "tx=1000"},
}
JOB = {**SEARCH, "--link": "-lm"}
VALUES = {
    "static": {"--targets": "targets.txt", "--sequences": "cg", "--dot": "commands.c:14"},
    "fuzz": SEARCH,
    "repro": {**JOB, "--report": "crash.txt"},
    "patch": {**JOB, "--diff": "change.diff", "--before": "old.bc", "--crash": "known"},
    "verify": {**JOB, "--warnings": "warnings.txt"},
    "fedata generate": {
        **{"--paths": 12, "--dataflow": 6, "--magic": 1, "--magic-bytes": 2, "--checksums": 1},
        **{"--checksum-bits": 8, "--bugs": 1, "--decoys": 1, "--cwe": "369,476", "--seed": 3},
        "--skeleton": "xls2csv",
    },
    "fedata extract": {"--credit": "by us"},
}
NEEDS_A_CLUSTER = ("--ray", "--ray-workers")  # tests/campaign/test_cluster.py runs these


def every_option(command, output):
    """A command line with each recorded option, in its long spelling."""
    values, words = {**VALUES[command], "--output": output}, command.split()
    for option in COMMANDS[command]:
        [*_, name] = re.findall(r"(?<!\S)-\S+", option)
        if name not in NEEDS_A_CLUSTER:
            words += [name, values[name]] if name in values else [name]
    return words


@pytest.fixture(scope="module")
def project(module_work):
    unpack(module_work.path)
    module_work.write("tokens", '"Daz"\n')
    module_work.write("corpus/first", "Ea")
    return module_work


def check_campaign(project, out):
    status = project.status(out)
    shown = [status[key] for key in ("executor", "random_seed", "solver", "stop_reason")]
    assert shown == ["fork", 7, None, "execution limit"]
    assert status["strategy"].startswith("paper")


def test_the_python_names_are_all_there():
    assert sorted(set(INTERFACE["python"]) - set(python_names())) == []


@pytest.mark.parametrize("command", COMMANDS)
def test_the_help_has_every_spelling_and_choice(work, command):
    printed = work.leofuzz(*command.split(), "--help").stdout
    for option in COMMANDS[command]:
        spellings = re.findall(r"(?<!\S)-\S+", option)
        [line] = re.findall(rf"(?m)^  {', '.join(spellings)}(?: .*)?$", printed)
        assert set(re.split("[ |]", option)) <= set(re.findall(r"[\w-]+", line))


def test_static_and_fuzz_take_every_option(project):
    project.leofuzz(*every_option("static", "other-build"), "new.bc", "--", "-lm")
    project.leofuzz(*every_option("fuzz", "other"), "other-build", "--", "@@")
    assert list((project.path / "other-build").glob("sequence-*.dot"))
    check_campaign(project, "other")


@pytest.mark.parametrize("job", JOBS)
def test_a_job_takes_every_option(project, job):
    project.write("seeds/triggers", "Rf")  # so that the exit status does not depend on luck
    project.write("seeds/new-crash", "L\x10")
    arguments = every_option(job, f"other-{job}")
    project.leofuzz(*arguments, "new.bc", "--", "@@", status=int(job == "patch"))
    check_campaign(project, f"other-{job}")


def test_fedata_takes_every_option(project):
    project.leofuzz(*every_option("fedata generate", "all"))
    assert "no bug" not in project.leofuzz("fedata", "check", "all", "all/witness").stdout
    project.leofuzz(*every_option("fedata extract", "skeleton.json"), "new.bc")
    assert "by us" in (project.path / "skeleton.json").read_text()


def test_fedatas_manifest_keeps_its_keys(work):
    work.leofuzz(*FEDATA)
    keys = json_keys(work.path / "generated/manifest.json")
    assert set(INTERFACE["manifest.json"]) <= set(keys)


@pytest.mark.parametrize(
    ("key", "option"), [("strategies", "--strategy=unknown"), ("settings", "--set=unknown=1")]
)
def test_strategies_and_settings_keep_their_names(project, key, option):
    """The refusal of an unknown name lists those that are known."""
    refusal = project.leofuzz("fuzz", "build", "-o", "refused", option, status=2).stderr
    assert set(INTERFACE[key]) <= set(re.findall(r"[\w+-]+", refusal))


def test_a_strategy_can_read_every_property_of_a_seed(project):
    prefix = "leofuzz.strategy.Seed."
    names = [name.removeprefix(prefix) for name in INTERFACE["python"] if name.startswith(prefix)]
    seen = project.path / "seen.json"
    source = f"""
        import json, pathlib
        from leofuzz.strategy import Strategy

        def energy(seed):
            values = {{name: getattr(seed, name) for name in {names}}}
            pathlib.Path({str(seen)!r}).write_text(json.dumps(values))
            return seed.afl_energy

        strategy = Strategy(energy=energy, like="paper")
        """
    project.write("mine.py", source)
    arguments = ("build", "-i", "seeds", "--strategy", "mine.py", "--", "@@")
    project.fuzz(*arguments, execs=3000, out="mine")
    assert "afl_energy" in names and list(json.loads(seen.read_text())) == names
