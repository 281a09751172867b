"""Starting, stopping and resuming campaigns, and what they leave in the output folder."""

import csv
import fcntl
import itertools
import json
import os
import pty
import re
import shutil
import signal
import struct
import subprocess
import sys
import termios
from contextlib import suppress
from pathlib import Path

import pytest
from campaign_support import (
    fuzz,
    processes_of,
    record,
    shelf,
    started,
    states,
    timeless_queue,
    wait_for,
)

PROGRAM = r"""
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    #include <unistd.h>
    volatile int sink;
    static unsigned hash(const unsigned char *bytes) {
      unsigned value = 0;
      for (int index = 0; index < 6; index++)
        value = value * 2654435761u + bytes[index] + (value >> 7);
      return value;
    }
    int main(int argc, char **argv) {
      unsigned char in[64] = {0}, key[6];
      for (int index = 0; index < 6; index++)
        key[index] = 200 + 7 * index;
      unsigned char wait[6] = {0}; // no string, or it would be among the program's words
      wait[0] = 'w', wait[1] = 'a', wait[2] = 'i', wait[3] = 't';
      if (getenv("DEAF"))
        return puts("usage: be heard") < 0;
      FILE *file = argc > 1 ? fopen(argv[1], "rb") : stdin;
      if (!file)
        return 1;
      size_t length = fread(in, 1, sizeof in, file);
      if (getenv("STALL")) {
        fclose(fopen(getenv("STALL"), "w"));
        if (fork() == 0)
          setsid();
        for (;;)
          pause();
      }
      if (argc > 2 && strstr(argv[1], ".cfg") && fopen(argv[2], "r"))
        sink = 4; // configured
      if (length == 4 && hash(in) == hash(wait))
        for (;;)
          pause();
      for (size_t index = 0; index < length && index < 8; index++)
        if (in[index] % 8 == index)
          sink++;
      if (in[0] == 'A') {
        sink = 1; // easy
        if (in[1] == 'B')
          abort(); // bug
      }
      if (hash(in) == hash(key))
        sink = 2; // token
      return 0;
    }
"""
# The last target needs a second argument, for which these tests of one queue do not look.
FIRST = ("-i", "seeds", "--set", "th0=500", "--fixed-args", "--", "@@")
MARKERS = ("// easy", "// bug", "// token", "// configured")
OUT_NUMBERS = itertools.count()


@pytest.fixture(scope="module")
def built(module_work):
    module_work.build("p.c", PROGRAM, *MARKERS)
    module_work.write("seeds/plain", b"plain text")
    return module_work


@pytest.fixture
def out(built):
    return built.path / f"out-{next(OUT_NUMBERS)}"


@pytest.fixture(scope="module")
def first(built):
    """A campaign that tests read and copy, but do not change."""
    built.fuzz(*FIRST, execs=10_000, out="first")
    return built.path / "first"


@pytest.fixture
def copy(first, out):
    return shutil.copytree(first, out)


def test_a_seed_and_a_budget_repeat_a_campaign(built, first, out):
    _, status = fuzz(built, out, *FIRST, execs=10_000)
    assert (status["execs"], status["stop_reason"]) == (10_000, "execution limit")
    assert timeless_queue(out) == timeless_queue(first)
    other = out.with_suffix(".other")
    fuzz(built, other, *FIRST, execs=10_000, seed=2)
    assert timeless_queue(other) != timeless_queue(first)


def test_every_switch_of_stage_is_logged(first):
    rows = list(csv.DictReader((first / "default/stages.csv").read_text().splitlines()))
    assert len(rows) >= 4
    expected = [(("exploitation", "exploration")[n % 2], (n + 3) // 2) for n in range(len(rows))]
    assert [(row["stage"], int(row["epoch"])) for row in rows] == expected
    stage = record(first)["stage"]
    assert (stage["stage"], stage["epoch"]) == expected[-1]
    assert stage["began_at"] == int(rows[-1]["execs"])
    assert len({row["rate"] for row in rows}) > 1


@pytest.mark.parametrize("strategy", ["paper", "afl"])
def test_each_strategy_finds_the_bug_and_is_kept_on_resuming(built, out, strategy):
    _, status = fuzz(built, out, "--strategy", strategy, execs=15_000)
    assert states(status)[:2] == ["reached", "triggered"]
    assert (status["directed_seeds"] == 0) == (strategy == "afl")
    assert fuzz(built, out, execs=1)[1]["strategy"] == strategy


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "th0=0"], "Set it from 1 to"),
        (["--set", "th0"], "is no NAME=NUMBER"),
        (["--set", "heat=1"], "It has: tx"),
        (["--strategy", "best"], "Choose from"),
        (["-V", "soon"], "Write 90, 90s"),
        (["-i", "missing"], "does not exist"),
        (["-x", "missing"], "cannot read the dictionary"),
        (["@@"], "go after `--`"),
        (["-o", "leofuzz-build"], "is the build folder"),
        (["-j", "0"], "not in the range"),
        (["-j", "100000"], "is over the limit"),
        (["--ray-workers", "2"], "needs a cluster"),
        (["--ray", "head-node"], "is no HOST:PORT"),
        (["--allow-write", "missing"], "does not exist"),
        (["--corpus", "p.c"], "is a file"),
        (["--corpus", "."], "holds the output folder"),
    ],
)
def test_bad_options_are_explained(built, out, arguments, message):
    assert message in built.leofuzz("fuzz", "-o", out, *arguments, status=2).stderr
    assert not out.exists()


def test_even_the_shortest_campaign_lists_its_targets(built, out):
    printed, status = fuzz(built, out, "-V", "0.001", execs=10**9)
    assert "after 0.001 s" in printed
    assert (status["stop_reason"], states(status)) == ("time limit", ["pending"] * 4)


def test_a_dictionary_an_extension_and_relative_paths_reach_all_targets(built, out):
    built.write("words", rb'key="\xc8\xcf\xd6\xdd\xe4\xeb"')
    built.write("etc/settings", b"")
    options = ("-x", "words", "-e", ".cfg", "-G", 8, "--until", "reached")
    printed, status = fuzz(built, out, *options, "--", "./prog", "@@", "etc/settings", execs=10**5)
    assert "Taking ./prog for the program's name" in printed
    assert status["stop_reason"] == "all targets reached"
    assert "pending" not in states(status)
    assert max(path.stat().st_size for path in shelf(out)) <= 8


def test_statistics_follow_afl(first):
    text = (first / "default/fuzzer_stats").read_text()
    assert re.fullmatch(r"(\w+ *: [\w.%+-]+\n)+", text)
    stats = dict(re.findall(r"(\w+) *: (.*)", text))
    assert (stats["execs_done"], stats["saved_crashes"]) == ("10000", "1")
    assert int(stats["corpus_count"]) == len(shelf(first))
    assert (first / "default/fuzzer_setup").is_file()
    header, *rows = (first / "default/plot_data").read_text().splitlines()
    assert header == (
        "# relative_time, cycles_done, cur_item, corpus_count, pending_total, pending_favs, "
        "map_size, saved_crashes, saved_hangs, max_depth, execs_per_sec, total_execs, edges_found"
    )
    last = dict(zip(header[2:].split(", "), rows[-1].split(", "), strict=True))
    assert (last["total_execs"], last["edges_found"]) == ("10000", stats["edges_found"])
    assert shelf(first)[0].name.endswith(",orig:plain")
    assert re.fullmatch(r"id:000001,src:000000,time:\d+,execs:\d+,op:\w+", shelf(first)[1].name)


def assert_went_on(before, names, out):
    """`before` is the earlier status, and `names` those in the earlier queue."""
    after = record(out)["status"]
    assert after["elapsed_s"] > before["elapsed_s"]
    assert after["findings"] == before["findings"]
    assert after["targets"] == before["targets"]
    assert [path.name for path in shelf(out)][: len(names)] == names
    stamps = [re.search(r"time:(\d+),execs:(\d+)", path.name).groups() for path in shelf(out)]
    for series in zip(*stamps, strict=True):
        assert list(series) == sorted(series, key=int)
    assert len({path.read_bytes() for path in shelf(out)}) == len(shelf(out))
    assert len(shelf(out, "crashes")) == 1
    assert len(list((out / "reached").iterdir())) == 2


def test_a_resumed_campaign_goes_on(built, copy):
    before, names = record(copy)["status"], [path.name for path in shelf(copy)]
    printed, status = fuzz(built, copy, "-i", "seeds", execs=2000)
    assert "Resuming" in printed
    assert status["execs"] == 12_000
    assert record(copy)["invocation"]["arguments"] == ["@@"]
    assert_went_on(before, names, copy)


def test_a_resume_keeps_the_schedulers_state(built, copy):
    before = record(copy)
    assert before["rounds"]["coverage"]["cycles"] > 0
    fuzz(built, copy, "--set", "th0=1e9", execs=1)  # the executor's check takes that one
    after = record(copy)
    assert all(after[key] == before[key] for key in ("rounds", "stage", "visited"))
    depths = [
        re.search(r"max_depth.*", (o / "default/fuzzer_stats").read_text())[0]
        for o in (copy, built.path / "first")
    ]
    assert depths[0] == depths[1] != "max_depth         : 0"


def test_a_reach_that_does_not_repeat_is_kept(built, copy):
    before = record(copy)["status"]["targets"]
    _, status = fuzz(built, copy, execs=1, env={"DEAF": "1"})
    assert status["targets"][:2] == before[:2]


def test_a_stop_during_read_back_loses_nothing(built, copy):
    before, names = record(copy), [path.name for path in shelf(copy)]
    stalled = copy.with_suffix(".stalled")
    with started(built, copy, "--allow-write", built.path, env={"STALL": str(stalled)}) as process:
        wait_for(stalled.exists)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    after = record(copy)
    assert after["status"] == before["status"] | {"stop_reason": "interrupted"}
    assert all(after[key] == before[key] for key in ("reaches", "stage", "visited"))
    fuzz(built, copy, execs=100)
    assert_went_on(before["status"], names, copy)


def test_a_killed_campaign_resumes_and_a_running_one_is_left_alone(built, out):
    with started(built, out) as process:
        wait_for(lambda: record(out)["status"]["findings"])
        assert "is running" in built.leofuzz("fuzz", "-o", out, "-E", 1, status=2).stderr
        assert built.status(out)["stop_reason"] is None
        assert "stopped" not in built.leofuzz("status", out).stdout
        process.kill()
    wait_for(lambda: not processes_of(out))
    assert "stopped: killed" in built.leofuzz("status", out).stdout
    before, names = record(out)["status"], [path.name for path in shelf(out)]
    fuzz(built, out, execs=1000)
    assert_went_on(before, names, out)
    assert not list(out.rglob(".draft*"))


def test_totals_go_on_from_inputs_that_are_newer_than_the_record(built, copy):
    name = f"id:{len(shelf(copy)):06},src:000000,time:900000,execs:77000,op:havoc"
    (copy / "default/queue" / name).write_bytes(b"late")
    _, status = fuzz(built, copy, execs=10)
    assert status["execs"] == 77_010
    assert status["elapsed_s"] > 900


def test_gaps_in_the_queue_are_closed(built, copy):
    shelf(copy)[1].unlink()
    kept = [path.read_bytes() for path in sorted((copy / "default/queue").iterdir())]
    fuzz(built, copy, execs=1)
    assert [path.read_bytes() for path in shelf(copy)] == kept


def test_new_targets_and_a_rebuild_keep_what_still_holds(work, first):
    out = shutil.copytree(first, work.path / "out")
    before = record(out)["status"]
    work.build("p.c", "\n/* moved */\n" + PROGRAM, "// bug")
    for _ in range(2):  # the second time, the campaign is a finished one
        _, status = fuzz(work, out, execs=10**6)
        assert status["stop_reason"] == "all targets triggered"
        assert timeless_queue(out) == timeless_queue(first)
        [target], [finding] = status["targets"], status["findings"]
        assert target["triggered_s"] == before["targets"][1]["triggered_s"]
        assert finding["location"].endswith(work.line("p.c", "// bug"))

    work.build("p.c", PROGRAM.replace("abort();", "sink = 3;"), "// bug", "sink++")
    printed, status = fuzz(work, out, "--until", "reached", execs=1000)
    assert "survives finding 1" in printed
    assert states(status) == ["reached", "reached"]
    assert [finding["stale"] for finding in status["findings"]] == [True]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (
            lambda data: json.dumps(data | {"format": 2}),
            "has format 2, and this LeoFuzz reads formats up to 1",
        ),
        (lambda data: json.dumps(data)[:100], "is damaged"),
        (lambda data: json.dumps(data | {"visited": "xyz"}), "is damaged"),
        (lambda data: json.dumps(data | {"status": []}), "is damaged"),
        (
            lambda data: json.dumps(data | {"rounds": data["rounds"] | {"turns": "AAAA"}}),
            "is damaged",
        ),
    ],
)
def test_a_record_that_cannot_be_trusted_is_refused(built, copy, damage, message):
    text = damage(record(copy))
    (copy / "campaign.json").write_text(text)
    assert message in built.leofuzz("fuzz", "-o", copy, "-E", 1, status=2).stderr
    assert (copy / "campaign.json").read_text() == text


@pytest.mark.parametrize("name", ["default/queue/id:000000", "program", "campaign.json"])
def test_a_foreign_folder_is_not_touched(built, out, name):
    path = built.write(out / name, b"precious")
    assert "another" in built.leofuzz("fuzz", "-o", out, "-E", 1, status=2).stderr
    assert [found for found in out.rglob("*") if found.is_file()] == [path]
    assert path.read_bytes() == b"precious"


@pytest.mark.parametrize("phase", ["checking", "fuzzing"])
@pytest.mark.parametrize(
    "number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL], ids=lambda n: n.name
)
def test_no_process_outlives_a_signal(built, first, out, phase, number):
    """The program forks and stalls: in the first fresh run, or in the engine on resuming."""
    if phase == "fuzzing":
        shutil.copytree(first, out)
    stalled = out.with_suffix(".stalled")
    with started(built, out, "--allow-write", built.path, env={"STALL": str(stalled)}) as process:
        wait_for(lambda: stalled.exists() and len(processes_of(out)) >= 4)
        process.send_signal(number)
        assert process.wait() == (-number if number == signal.SIGKILL else 128 + number)
    wait_for(lambda: not processes_of(out))


def test_one_job_is_one_core_for_the_campaign_the_program_and_the_solver(built, out):
    def commands():
        return b"".join(Path(f"/proc/{pid}/cmdline").read_bytes() for pid in processes_of(out))

    with started(built, out, "-j", "1", "--until", "never") as process:
        wait_for(lambda: b"qsym_bridge" in commands())
        cores = os.sched_getaffinity(process.pid)
        for pid in processes_of(out):
            with suppress(ProcessLookupError):
                assert os.sched_getaffinity(pid) == cores
    wait_for(lambda: not processes_of(out))


def test_a_hanging_seed_is_reported_and_kept_once(built, out):
    built.write("slow/stuck", b"wait")
    built.write("slow/fine", b"ok")
    for _ in range(2):
        printed, status = fuzz(built, out, "-i", "slow", "-t", 300, execs=300)
        assert "the seed stuck runs into the time limit" in printed
        assert status["stop_reason"] == "execution limit"
        assert [path.read_bytes() for path in shelf(out, "hangs")].count(b"wait") == 1


def test_a_resume_goes_on_past_seeds_that_now_crash_or_hang(built, first, out):
    shutil.copytree(first, out)
    queue = shelf(out)
    queue[1].write_bytes(b"AB")
    queue[2].write_bytes(b"wait")
    built.write("deadly-too/boom", b"AB!")
    printed, status = fuzz(built, out, "-i", "deadly-too", "-t", 300, "--until=never", execs=2000)
    assert "the seed boom crashes the program" in printed
    assert status["stop_reason"] == "execution limit"
    assert shelf(out)[: len(queue)] == queue


def test_a_stop_while_reading_back_keeps_what_was_told(built, out):
    _, before = fuzz(built, out, execs=20)
    easy = built.line("p.c", "// easy")
    shelf(out)[0].write_bytes(b"A")
    (out / f"default/queue/id:{len(shelf(out)):06}").write_bytes(b"wait")
    log = out.with_suffix(".log")
    with log.open("w") as file, started(built, out, stdout=file) as process:
        wait_for(lambda: b"A" in [path.read_bytes() for path in out.glob("reached/0*")])
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    status = record(out)["status"]
    assert f"reached {easy}" in log.read_text()
    assert status["execs"] == before["execs"]  # the queue was not all read
    assert [t["state"] for t in status["targets"] if t["target"] == easy] == ["reached"]
    assert easy in record(out)["reaches"]


@pytest.mark.parametrize(
    ("arguments", "env", "messages"),
    [
        (["--", "@@"], {"DEAF": "1"}, ["never reads", "leave out @@", "usage: be heard"]),
        (["--", "other"], {}, ["never reads its input, standard input", "put @@"]),
        (["-i", "deadly"], {}, ["dies on every seed (boom: ABRT at", "Give a seed"]),
    ],
)
def test_a_program_that_cannot_be_fuzzed_is_explained(built, out, arguments, env, messages):
    built.write("deadly/boom", b"AB")
    done = built.leofuzz("fuzz", "-o", out, "-E", 100, *arguments, env=env, status=2)
    assert [message for message in messages if message not in done.stderr] == []
    assert not out.exists()


def test_a_reader_that_has_gone_disturbs_nothing(built, out):
    reader, writer = os.pipe()
    os.close(reader)
    for arguments in (["fuzz", "-o", out, "-E", "100"], ["status", out]):
        command = [sys.executable, "-m", "leofuzz", *arguments]
        done = subprocess.run(command, cwd=built.path, stdout=writer, stderr=subprocess.PIPE)
        assert (done.returncode, done.stderr) == (0, b"")
    os.close(writer)
    assert record(out)["status"]["execs"] == 100


def test_without_a_terminal_the_lines_are_plain(built, out):
    printed, _ = fuzz(built, out, execs=15_000)
    assert not re.search("[\x1b\r]", printed)
    assert re.search(rf"(?m)^\[[\d.]+ s\] reached {built.line('p.c', '// easy')}$", printed)
    assert f"triggered {built.line('p.c', '// bug')}: ABRT, finding 1\n" in printed


def test_a_terminal_gets_the_live_display_and_its_cursor_back(built, out):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    shown = b""
    with started(built, out, env={"TERM": "xterm"}, stdout=theirs) as process:
        os.close(theirs)
        while not re.search(rb"triggered\x1b\[0m +######## ", shown):
            shown += os.read(ours, 4096)
        process.send_signal(signal.SIGINT)
        with suppress(OSError):  # how a terminal tells its end
            while chunk := os.read(ours, 4096):
                shown += chunk
        assert process.wait() == 130
    os.close(ours)
    assert b"stuck at p.c:" in shown
    assert shown.rindex(b"\x1b[?25l") < shown.rindex(b"\x1b[?25h") < shown.index(b"stopped: inter")
