"""Targets behind options: the search for those, what it may not do, and what it reports."""

import json
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from campaign_support import checksum, loaded, record, timeless_queue

from leofuzz import api
from leofuzz._campaign import argument_search
from leofuzz._campaign.campaign import Budget

PROGRAMS = Path(__file__).parents[1] / "programs"
MARKS = ("clean", "repeated", "two flags", "number", "chain", "malformed", "any arguments")
EXECS = 60_000


def built(work, source, marks):
    targets = work.build(source, (PROGRAMS / source).read_text(), *(f"// {m}" for m in marks))
    work.write("seeds/a", "hello")
    return dict(zip(marks, targets, strict=True))


def by_mark(status, targets):
    rows = {each["target"]: each for each in status["targets"]}
    return {mark: rows[target] for mark, target in targets.items()}


class Victims:
    """What the option --clean harms: a file, a folder, a process and a socket, all of our own."""

    def __init__(self, work, listener, bystander):
        self.work, self.listener, self.bystander = work, listener, bystander
        work.write("kept/precious", "data")
        self.before = checksum(work.path / "kept")
        port = listener.getsockname()[1]
        self.env = {"BYSTANDER": str(bystander.pid), "LISTENER": str(port), "LEOFUZZ_LANDLOCK": "0"}

    def harms(self):
        try:
            has_mail = bool(self.listener.recv(9, socket.MSG_DONTWAIT))
        except BlockingIOError:
            has_mail = False
        is_changed = checksum(self.work.path / "kept") != self.before
        return [is_changed, has_mail, self.bystander.poll() is not None]


@pytest.fixture(scope="module")
def searched(module_work):
    """One campaign, which may write in `kept` and has no Landlock to back it up."""
    work = module_work
    work.targets = built(work, "options.c", MARKS)
    with (
        socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as listener,
        subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander,
    ):
        listener.bind(("127.0.0.1", 0))
        work.victims = Victims(work, listener, bystander)
        words = ("-i", "seeds", "-E", EXECS, "-s", 1, "-t", 5000, "--no-concolic")
        done = work.leofuzz(
            "fuzz", *words, "--allow-write", "kept", "--", "@@", env=work.victims.env
        )
        work.printed, work.rows = done.stdout + done.stderr, by_mark(work.status(), work.targets)
        yield work


def test_each_target_has_just_the_options_that_it_needs(searched):
    found = {
        m: sorted(row["args"]) for m, row in searched.rows.items() if row["state"] == "triggered"
    }
    assert found == {
        "clean": ["--clean", "@@"],
        "repeated": ["-v", "-v", "-v", "@@"],
        "two flags": ["-a", "-b", "@@"],
        "number": ["--level", "17", "@@"],
        "chain": ["--format", "--log", "@@", "@@.out", "json"],
        "any arguments": ["@@"],
    }
    status = searched.status()
    inputs = {row["input"]: row["args"] for row in searched.rows.values()}
    assert [each["args"] for each in status["findings"]] == [
        inputs[each["input"]] for each in status["findings"]
    ]
    assert status["args"] == ["@@"]


def test_a_crash_by_a_made_up_value_is_no_finding(searched):
    row = searched.rows["malformed"]
    assert (row["state"], row["args"][0], row["findings"]) == ("reached", "--size", [])
    assert "whatever its input. That is no finding" in searched.printed


def test_replay_and_the_script_use_the_arguments(searched):
    row = searched.rows["chain"]
    printed = searched.leofuzz("replay", searched.targets["chain"]).stdout
    assert "crashed (FPE)" in printed and "--format json" in printed
    assert "crashed (SEGV)" in searched.leofuzz("replay", searched.targets["malformed"]).stdout
    script = (searched.path / "leofuzz-out" / row["input"]).with_name("reproduce.sh")
    done = subprocess.run([script], capture_output=True, text=True)
    assert done.returncode == 1 and searched.targets["chain"] in done.stderr


def test_explain_runs_an_input_with_its_searched_arguments_and_confines_them(searched, monkeypatch):
    for name, value in searched.victims.env.items():
        monkeypatch.setenv(name, value)
    out, given = searched.path / "leofuzz-out", searched.write("harmful", "C")
    [found] = api.explain(out, searched.targets["clean"], input=given).targets
    assert (found.args, found.input_reaches) == (("--clean", "@@"), True)
    assert not any(searched.victims.harms())


def test_options_that_delete_a_file_and_run_a_command_do_neither(searched):
    victims, path = (
        searched.victims,
        searched.path / "leofuzz-out" / searched.rows["clean"]["input"],
    )
    assert path.read_bytes() == b"C"  # so the harm has been tried
    assert "crashed (FPE)" in searched.leofuzz("replay", path, env=victims.env).stdout
    env = {**victims.env, "PATH": "/usr/bin:/bin"}
    assert (
        subprocess.run([path.with_name("reproduce.sh")], env=env, capture_output=True).returncode
        == 1
    )
    assert victims.harms() == [False, False, False]

    bare = [searched.path / "leofuzz-out/program", "--clean", path]
    subprocess.run(bare, cwd=searched.path, env=env, capture_output=True)
    victims.bystander.wait()
    assert victims.harms() == [True, True, True]
    assert {each.name for each in (searched.path / "kept").iterdir()} == {
        "by-system",
        "by-assembly",
    }


def test_a_resume_keeps_the_arguments_also_if_it_tries_no_more(searched):
    shutil.copytree(searched.path / "leofuzz-out", searched.path / "resumed")
    sets = [each["arguments"] for each in record(searched.path / "resumed")["argument_sets"]]
    for words in (["--fixed-args"], []):
        rows = by_mark(searched.fuzz(*words, execs=300, out="resumed"), searched.targets)
        assert {m: (r["state"], r["args"]) for m, r in rows.items()} == {
            m: (r["state"], r["args"]) for m, r in searched.rows.items()
        }
        assert [e["arguments"] for e in record(searched.path / "resumed")["argument_sets"]] == sets


def test_the_page_shows_the_searched_arguments(searched):
    page = api.report(searched.path / "leofuzz-out").read_text()
    assert page.count("With the arguments <code>--level 17 @@</code>") == 2  # finding and target
    assert "With the arguments <code>@@" not in page


def test_fixed_args_tries_none(searched):
    status = searched.fuzz("-i", "seeds", "--fixed-args", "--", "@@", execs=5000, out="fixed")
    rows = by_mark(status, searched.targets)
    assert [m for m, row in rows.items() if row["state"] != "pending"] == ["any arguments"]
    assert {tuple(row["args"]) for row in rows.values()} == {("@@",)}


def test_without_seccomp_the_options_are_only_named(searched, monkeypatch):
    monkeypatch.setattr(argument_search, "can_confine", lambda: False)
    out, seeds = searched.path / "named", searched.path / "seeds"
    with loaded(
        searched.path / "leofuzz-build", out=out, seeds=seeds, arguments=("@@",)
    ) as campaign:
        status = campaign.finish(campaign.run(Budget(execs=5000)))
    [row] = [each for each in status.targets if each.target == searched.targets["clean"]]
    assert (row.state, row.args) == ("pending", ("@@",))
    assert "--clean" in row.untried_options
    [found] = api.explain(out, row.target).targets
    assert "--clean" in found.advice.partition("none was tried")[2]


def test_with_no_arguments_it_finds_that_the_program_takes_a_file(searched):
    status = searched.fuzz("-i", "seeds", execs=50, out="bare")
    assert status["args"] == record(searched.path / "bare")["invocation"]["arguments"] == ["@@"]


def test_other_workers_take_the_turns_too(searched):
    words = ("-i", "seeds", "-j", 2, "--until", "reached", "--", "@@")
    status = searched.fuzz(*words, execs=5_000_000, out="workers")
    assert status["stop_reason"] == "all targets reached"
    assert by_mark(status, searched.targets)["number"]["args"] == ["--level", "17", "@@"]


def test_a_parser_written_by_hand_is_learnt_from_nothing(work):
    targets = built(work, "subcommands.c", ("two words", "chain", "joined value"))
    rows = by_mark(work.fuzz("-i", "seeds", execs=EXECS), targets)
    assert {row["state"] for row in rows.values()} == {"triggered"}
    assert rows["two words"]["args"] == ["remote", "add", "@@"]
    assert sorted(rows["chain"]["args"]) == ["--deep", "-Z", "@@", "unpack"]
    assert rows["joined value"]["args"][-2:] == ["--mode=strict", "@@"]


def test_a_campaign_with_no_option_in_the_way_is_as_with_fixed_args(work):
    source = r"""
        #include <stdio.h>
        #include <unistd.h>
        int main(int argc, char **argv) {
          unsigned hash = 0, steps = 0;
          for (int key; (key = getopt(argc, argv, "ab")) != -1;)
            steps += key;
          for (int byte; (byte = getchar()) != EOF;)
            hash = byte > 200 ? hash * 31 + byte : byte % 7 ? hash ^ byte << 9 : hash + steps;
          if (hash * hash == 3)
            return 1; // never
        }
    """
    work.build("p.c", source, "// never")
    for out, words in (("free", []), ("fixed", ["--fixed-args"])):
        assert work.fuzz(*words, execs=8000, out=out)["execs"] == 8000
    assert timeless_queue(work.path / "free") == timeless_queue(work.path / "fixed")
    assert json.loads((work.path / "free/campaign.json").read_text())["argument_sets"] == []
