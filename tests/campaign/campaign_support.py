"""Starting campaigns in the background, and looking into their folders."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from leofuzz._campaign.campaign import Budget
from leofuzz._campaign.start import open_campaign
from leofuzz._listener import Silence
from leofuzz._options import Options

# Each bug is behind two bytes of its own, and the loop keeps the queue growing.
BUGS = range(6)
MANY_BUGS = r"""
    #include <stdio.h>
    #include <stdlib.h>
    #include <unistd.h>
    volatile int sink;
    #define STEP(n) case n: sink += n; if (in[at + 1] % 16 == n) sink ^= at; break;
    int main(void) {
      unsigned char in[256] = {0};
      size_t length = fread(in, 1, sizeof in - 1, stdin);
      for (size_t at = 12; at < length; at++)
        switch (in[at] - 160) { STEP(0) STEP(1) STEP(2) STEP(3) STEP(4) STEP(5) STEP(6) STEP(7) }
      if (getenv("GATE") && access(getenv("GATE"), F_OK) != 0)
        return 0;
"""
for bug in BUGS:
    MANY_BUGS += f"""
      if (in[{2 * bug}] == {200 + bug} && in[{2 * bug + 1}] * 3 % ODDS == {bug + 1})
        abort(); // bug {bug}
"""
MANY_BUGS += "    }\n"


# A strategy under which the main worker all but sleeps, so that only workers can find the bugs.
IDLE_MAIN_WORKER = """
import sys, time
from leofuzz.strategy import Strategy

def energy(seed):
    if "fuzz" not in sys.argv:
        return seed.afl_energy
    time.sleep(0.05)
    return 1

strategy = Strategy(energy=energy, like="LIKE")
"""


def idle_main_worker(folder, like="paper"):
    (folder / "idle.py").write_text(IDLE_MAIN_WORKER.replace("LIKE", like))
    return "--strategy", folder / "idle.py"


def build_many_bugs(work, odds=251):
    """`odds` are those against a bug's second byte."""
    return work.build(
        "p.c", MANY_BUGS.replace("ODDS", str(odds)), *(f"// bug {bug}" for bug in BUGS)
    )


def first_bug_of(data, odds=251):
    data = data.ljust(2 * len(BUGS), b"\0")
    met = (n for n in BUGS if data[2 * n] == 200 + n and data[2 * n + 1] * 3 % odds == n + 1)
    return next(met, None)


def workers_of(out):
    """The process ids, by worker."""
    found = {}
    for pid in processes_of(out):
        with suppress(OSError):
            words = Path(f"/proc/{pid}/cmdline").read_text().split("\0")
            if "supervisor" not in words[0] and any("_workers.worker" in word for word in words):
                found[int(words[-3])] = pid
    return found


def worker_execs(out):
    workers = record(out)["status"]["workers"]
    return {worker["name"]: worker["execs"] for worker in workers if worker["active"]}


def record(out):
    return json.loads((out / "campaign.json").read_text())


def fuzz(work, out, *arguments, execs, seed=1, **how):
    """What was printed, and the status."""
    done = work.leofuzz(
        "fuzz", "-o", out, "-E", execs, "-s", seed, "-t", 5000, "--no-concolic", *arguments, **how
    )
    return done.stdout + done.stderr, record(out)["status"]


def states(status):
    return [target["state"] for target in status["targets"]]


def shelf(out, name="queue"):
    paths = sorted((out / "default" / name).glob("id:*"))
    assert [path.name[:9] for path in paths] == [f"id:{n:06}" for n in range(len(paths))]
    return paths


def timeless_queue(out):
    return [(re.sub(r"time:\d+", "", path.name), path.read_bytes()) for path in shelf(out)]


def checksum(*roots):
    """The names, modes, times and contents of all that is in the folders, or of the files."""
    paths = (path for root in roots for path in (root, *root.rglob("*")))
    return {
        path: (status.st_mode, status.st_ctime_ns, path.is_file() and path.read_bytes())
        for path in paths
        if (status := path.lstat())
    }


def wait_for(condition):
    for _ in range(3000):
        with suppress(FileNotFoundError):
            if condition():
                return
        time.sleep(0.02)
    pytest.fail("it never happened")


def processes_of(out):
    """Those that have the variable which `started` sets."""
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            if f"STARTED_FOR={out}\0".encode() in path.read_bytes():
                found.append(int(path.parent.name))
    return found


@contextmanager
def started(work, out, *arguments, env=None, stdout=subprocess.DEVNULL):
    command = [sys.executable, "-m", "leofuzz", "fuzz", "-o", out, "-s", "1", "-t", "60000"]
    with subprocess.Popen(
        ["env", "--default-signal=HUP", *command, *arguments],  # the suite may run under nohup
        cwd=work.path,
        env={**os.environ, "STARTED_FOR": str(out), **(env or {})},
        stdin=subprocess.DEVNULL,
        stdout=stdout,
        stderr=stdout,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


class Warnings(Silence):
    def __init__(self):
        self.told = []

    def warn(self, message):
        self.told.append(message)


@contextmanager
def loaded(build, listener=None, **options):
    """A campaign in this process, which has run its seeds and waits for a budget."""
    options = Options(**{"random_seed": 1, "time_limit_ms": 60_000, "concolic": False, **options})
    with open_campaign(build, options, listener or Silence(), lambda _: None) as campaign:
        campaign.load(Budget())
        yield campaign
