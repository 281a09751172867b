"""What the program under test may change, and what its misbehaviour does to a campaign."""

import os
import re
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from campaign_support import fuzz, processes_of, states

from leofuzz._program.containment import VARIABLE, landlock_version
from leofuzz._program.invocation import split_path
from leofuzz._program.scratch import emptied

MEDDLER = r"""
    #include <arpa/inet.h>
    #include <signal.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    #include <unistd.h>
    static int put(const char *folder, const char *name) {
      char path[4096];
      snprintf(path, sizeof path, "%s%s", folder, name);
      FILE *file = fopen(path, "w");
      return file && fputs("changed", file) > 0 && fclose(file) == 0;
    }
    int main(void) {
      unsigned in = 0;
      if (fread(&in, 1, sizeof in, stdin) && in * 77 == 1001)
        puts("for the solver");
      if (put(".", "/own") && put(getenv("TMPDIR"), "/other") && put("/dev/null", "") && tmpfile())
        puts("at home"); // at home
      if (!getenv("OUTSIDE") || chdir(getenv("OUTSIDE")) != 0)
        return 0;
      put("/proc/self", "/comm");
      put(getenv("OUTSIDE"), "/new");
      put(".", "/written");
      unlink("removed");
      truncate("truncated", 0);
      struct sockaddr_in to = {AF_INET, htons(atoi(getenv("PORT"))), {htonl(INADDR_LOOPBACK)}};
      connect(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), (struct sockaddr *)&to, sizeof to);
      kill(atoi(getenv("BYSTANDER")), SIGUSR1);
    }
"""
WRITES = {"new", "written", "removed", "truncated"}
FIRST_VERSIONS = {"tcp": 4, "signal": 6}


@pytest.fixture(scope="module")
def meddler(module_work):
    module_work.build("meddler.c", MEDDLER, "// at home")
    return module_work


def meddle(work, folder, *arguments, version=""):
    """What the program managed to do outside, in any of its kinds of runs, and what was printed."""
    for name in ("written", "removed", "truncated"):
        (folder / name).write_text("precious")
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        subprocess.Popen(["sleep", "600"]) as bystander,
    ):
        env = {"OUTSIDE": str(folder), "PORT": str(server.getsockname()[1]), VARIABLE: str(version)}
        options = ("-o", folder / "out", "-E", 600, "-s", 1, "--set", "least_share=0.95")
        try:
            done = work.leofuzz(
                *("fuzz", *options, "--set", "most_share=0.95", *arguments),
                env=env | {"BYSTANDER": str(bystander.pid)},
            )
        finally:
            bystander.terminate()
        server.setblocking(False)
        try:
            has_connected = bool(server.accept())
        except BlockingIOError:
            has_connected = False
    assert states(work.status(folder / "out")) == ["reached"]
    deeds = {
        "new": (folder / "new").exists(),
        "written": (folder / "written").read_text() != "precious",
        "removed": not (folder / "removed").exists(),
        "truncated": (folder / "truncated").read_text() != "precious",
        "tcp": has_connected,
        "signal": bystander.returncode == -signal.SIGUSR1,
    }
    return {deed for deed, is_done in deeds.items() if is_done}, done.stderr


@pytest.mark.parametrize("forced", [0, 1, 4, 999])
def test_files_are_always_safe_and_landlock_enforces_what_it_offers(meddler, tmp_path, forced):
    version = min(forced, landlock_version())
    deeds, warnings = meddle(meddler, tmp_path, version=forced)
    assert deeds == {deed for deed, first in FIRST_VERSIONS.items() if version < first}
    assert re.search(r"not allowed to write /proc/\d+/comm", warnings)


def test_options_allow_more_and_are_remembered(meddler, tmp_path):
    allowed = {*WRITES, "tcp"}
    assert meddle(meddler, tmp_path, "--allow-write", tmp_path, "--allow-tcp")[0] >= allowed
    (tmp_path / "new").unlink()
    assert meddle(meddler, tmp_path)[0] >= allowed


@pytest.mark.parametrize(
    ("argument", "parts"),
    [
        ("/a b", ("", "/a b")),
        ("-o/a", ("-o", "/a")),
        ("--out-file=/a=/b", ("--out-file=", "/a=/b")),
        ("of=/a", ("of=", "/a")),
        ("s/a/b/", None),
        ("http://a/b", None),
        ("/a/@@", None),
    ],
)
def test_absolute_paths_are_found_in_arguments(argument, parts):
    assert split_path(argument) == parts


def test_doctor_says_what_is_in_force(work):
    def line(version, **how):
        env = {VARIABLE: version, "LEOFUZZ_LLVM_CONFIG": str(work.toolchain.config)}
        done = work.leofuzz("doctor", env=env, **how)
        return next((x for x in done.stdout.splitlines() if "containment" in x), done.stderr)

    assert f"no Landlock, because of {VARIABLE}" in line("0")
    assert "Set it to a Landlock version" in line("latest", status=2)
    if landlock_version() >= 4:
        assert f"because of {VARIABLE}, not TCP" in line("3")
        assert "TCP" in line("").split(";")[0]


UNRULY = r"""
    #include <fcntl.h>
    #include <signal.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    #include <sys/stat.h>
    #include <unistd.h>
    static char in[16], name[32], block[1 << 16];
    static int is(const char *deed) { // hashed, so that only the seeds do these
      unsigned ours = 0, theirs = 0;
      for (int at = 0; at < 4; at++)
        ours = ours * 2654435761u + in[at], theirs = theirs * 2654435761u + deed[at];
      return ours == theirs;
    }
    static void ignore_signals(void) {
      for (int number = 1; number < 32; number++)
        signal(number, SIG_IGN);
    }
    int main(void) {
      read(0, in, sizeof in);
      for (int child = 0; is("fork") && child < 20; child++)
        if (fork() == 0) {
          setsid(), fork(), ignore_signals();
          for (int file = 0; file < 400; file++)
            close(file);
          for (;;)
            pause();
        }
      for (int file = 0; is("shut") && file < 1024; file++)
        close(file);
      if (is("deaf"))
        for (ignore_signals();;)
          pause();
      while (is("loud"))
        write(1, block, sizeof block), write(2, block, sizeof block);
      for (int file = 0; is("many") && file < 3000; file++)
        sprintf(name, "%d", file), close(open(name, O_CREAT, 0));
      if (is("huge"))
        for (int file = open("huge", O_CREAT | O_WRONLY, 0); write(file, block, sizeof block) > 0;)
          continue;
      for (int depth = 0; is("deep") && depth < 1500; depth++)
        mkdir("d", 0700), chdir("d");
      if (is("lock"))
        mkdir("d", 0700), mkdir("d/e", 0), chmod("d", 0), chmod(".", 0);
      while (is("hogs"))
        memset(malloc(1 << 20), 1, 1 << 20);
      if (is("kin!"))
        kill(0, SIGTERM);
      if (is("stop"))
        raise(SIGSTOP);
      if (in[0] == 'A' && in[1] == 'B')
        abort(); // bug
    }
"""
DEEDS = ("fork", "shut", "deaf", "loud", "many", "huge", "deep", "lock", "hogs", "kin!", "stop")


@pytest.fixture(scope="module")
def unruly(tmp_path_factory, module_work):
    work = type(module_work)(tmp_path_factory.mktemp("unruly"), module_work.toolchain)
    work.build("unruly.c", UNRULY, "// bug")
    for deed in (*DEEDS, "zz plain"):
        work.write(f"seeds/{deed}", deed.encode())
    return work


@pytest.mark.parametrize("executor", ["in-process", "fork"])
def test_no_misbehaviour_stops_the_campaign_or_outlives_it(unruly, tmp_path, executor):
    out = tmp_path / "out"
    options = ("-i", "seeds", "-t", 300, "-m", 32, "--executor", executor, "--no-minimise")
    _, status = fuzz(unruly, out, *options, execs=50_000, env={"STARTED_FOR": str(out)})
    assert status["stop_reason"] == "all targets triggered"
    assert processes_of(out) == []


@pytest.mark.parametrize("deed", DEEDS)
def test_no_misbehaviour_outlives_a_fresh_run(unruly, tmp_path, deed):
    out = unruly.path / "for-replays"
    if not out.exists():
        fuzz(unruly, out, "-t", 1, "-m", 32, "--executor", "fork", "-V", 0.001, execs=1)
    done = unruly.leofuzz("replay", out, f"seeds/{deed}", env={"STARTED_FOR": str(tmp_path)})
    assert done.stdout.splitlines()[-1].startswith(f"seeds/{deed}: ")
    assert processes_of(tmp_path) == []


def test_a_tree_of_any_depth_and_mode_is_cleared(tmp_path):
    handle = os.open(tmp_path, os.O_RDONLY)
    for _ in range(3000):
        os.mkdir("d", dir_fd=handle)
        inner = os.open("d", os.O_RDONLY, dir_fd=handle)
        os.fchmod(handle, 0o500)
        os.close(handle)
        handle = inner
    os.close(handle)
    assert list(Path(emptied(tmp_path)).iterdir()) == []
