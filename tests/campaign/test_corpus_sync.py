"""Inputs cross both ways with the real afl-fuzz and libFuzzer, and AFL++'s tools read OUT."""

import hashlib
import os
import re
import subprocess

import pytest
from campaign_support import fuzz, record, shelf, started, states, wait_for

from leofuzz._listener import Silence
from leofuzz._options import Options
from leofuzz._output import corpus_sync

# No fuzzer finds a password, so each can only come from whoever was given it.
PROGRAM = r"""
    #include <stdint.h>
    #include <stdio.h>
    #include <stdlib.h>
    volatile int sink;
    __attribute__((noinline)) static uint64_t hash(const uint8_t *bytes, size_t length) {
      uint64_t value = 0;
      for (size_t at = 0; at < length; at++)
        value = (value ^ value >> 29 ^ bytes[at]) * 0x9e3779b97f4a7c15u;
      return value;
    }
    int LLVMFuzzerTestOneInput(const uint8_t *in, size_t length) {
      if (hash(in, length) == %du)
        sink = 1; // ours
      if (hash(in, length) == %du)
        sink = 2; // theirs
      return 0;
    }
    #ifndef HARNESS
    int main(void) {
      uint8_t in[64];
      return LLVMFuzzerTestOneInput(in, fread(in, 1, sizeof in, stdin));
    }
    #endif
"""
OURS, THEIRS = b"LeoFuzz's own password", b"the neighbour's password"
AFL_SETTINGS = ("NO_UI", "NO_AFFINITY", "SKIP_CPUFREQ", "I_DONT_CARE_ABOUT_MISSING_CRASHES")


def hashed(data):
    value = 0
    for byte in data:
        value = (value ^ value >> 29 ^ byte) * 0x9E3779B97F4A7C15 % 2**64
    return value


def run(work, *command, status=0):
    env = {f"AFL_{name}": "1" for name in (*AFL_SETTINGS, "IMPORT_FIRST")}
    done = subprocess.run(
        list(map(str, command)),
        cwd=work.path,
        env={**os.environ, **env, "TERM": "dumb"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def built(module_work):
    module_work.build("p.c", PROGRAM % (hashed(OURS), hashed(THEIRS)), "// ours", "// theirs")
    module_work.write("ours/password", OURS)
    module_work.write("theirs/password", THEIRS)
    run(module_work, "afl-clang-fast", "-O0", "p.c", "-o", "for-afl")
    return module_work


def afl_fuzz(work, out, *name, status=0):
    options = ("-i", "theirs", "-o", out, "-s", 1, "-E", 300, "-t", 5000, *name)
    return run(work, "afl-fuzz", *options, "--", "./for-afl", status=status)


def test_inputs_cross_both_ways_with_afl_fuzz(built, tmp_path):
    out = tmp_path / "out"
    with started(built, out, "-i", "ours", "--until", "reached", "--no-concolic") as process:
        wait_for(lambda: states(record(out)["status"]) == ["reached", "pending"])
        assert re.search(r"Fuzzers alive : 1\b", run(built, "afl-whatsup", out))
        afl_fuzz(built, out, "-M", "main")
        assert process.wait() == 0
    assert [p.read_bytes() for p in shelf(out) if p.name.endswith("op:sync")].count(THEIRS) == 1
    assert OURS in [path.read_bytes() for path in out.glob("main/queue/*sync:default*")]


def test_a_campaign_joins_a_folder_that_afl_fuzz_began(built, tmp_path):
    afl_fuzz(built, tmp_path, "-S", "worker-1")
    assert states(fuzz(built, tmp_path, execs=300)[1]) == ["pending", "reached"]


def test_afls_tools_read_every_worker(built, tmp_path):
    out = tmp_path / "out"
    _, status = fuzz(built, out, "-j", 2, execs=150_000)
    summary = run(built, "afl-whatsup", "-d", out)
    assert summary.count(">>> prog (") == 2
    assert "Dead or remote : 2" in summary
    assert f"Total execs : {status['execs'] // 1000} thousands" in summary
    assert not re.search("error|not found|[Ii]llegal", summary)
    for name in ("default", "default-2"):
        run(built, "afl-plot", out / name, tmp_path / name)
        assert (tmp_path / name / "exec_speed.png").read_bytes().startswith(b"\x89PNG")


def test_an_unnamed_afl_fuzz_does_not_empty_our_folder(built, tmp_path):
    fuzz(built, tmp_path, "-i", "ours", execs=300)
    before = shelf(tmp_path)
    afl_fuzz(built, tmp_path, status=1)
    assert shelf(tmp_path) == before


def test_inputs_cross_both_ways_with_libfuzzer(built, tmp_path):
    built.tool("clang", "-fsanitize=fuzzer", "-DHARNESS", "p.c", "-o", "for-libfuzzer")
    out, corpus = tmp_path / "out", tmp_path / "corpus"
    options = ("-i", "ours", "--corpus", corpus, "--until", "reached", "--no-concolic")
    with started(built, out, *options) as process:
        wait_for((corpus / hashlib.sha1(OURS).hexdigest()).exists)
        (tmp_path / "merged").mkdir()
        run(built, "./for-libfuzzer", "-merge=1", tmp_path / "merged", corpus)
        assert OURS in [path.read_bytes() for path in (tmp_path / "merged").iterdir()]
        run(built, "./for-libfuzzer", "-merge=1", corpus, "theirs")
        assert process.wait() == 0
    assert THEIRS in [path.read_bytes() for path in shelf(out)]


def test_a_corpus_serves_as_the_seeds(built, tmp_path):
    corpus = built.write(tmp_path / "corpus/a", THEIRS).parent
    fuzz(built, tmp_path / "out", "--corpus", corpus, execs=1)
    assert shelf(tmp_path / "out")[0].read_bytes() == THEIRS


def test_a_file_is_read_once_and_again_if_it_was_half_written(tmp_path, monkeypatch):
    monkeypatch.setattr(corpus_sync, "_INTERVAL_S", 0)
    corpus = tmp_path / "corpus"
    others = corpus_sync.CorpusSync(
        Options(out=tmp_path / "out", corpora=[corpus], longest_input_bytes=8), Silence()
    )
    (corpus / "folder").mkdir()
    (corpus / ".hidden").write_bytes(b"no input")
    for content, expected in ((b"half", [b"half"]), (b"half", []), (b"half more", [b"half mor"])):
        (corpus / "a").write_bytes(content)
        assert list(others.inputs()) == expected
