"""A default container: a CPU quota, no ptrace, busy cores, and a Python that lacks some calls."""

import os
import subprocess
import sys

import pytest
from campaign_support import loaded

from leofuzz import _cores
from leofuzz._campaign.config import check_options
from leofuzz._engine.events import ExitKind
from leofuzz._errors import InputError
from leofuzz._options import Options
from leofuzz._program.invocation import TestCase
from leofuzz._triage.oracles import Oracle

WITHOUT_PTRACE = r"""
    #include <errno.h>
    #include <linux/filter.h>
    #include <linux/seccomp.h>
    #include <sys/prctl.h>
    #include <sys/syscall.h>
    #include <unistd.h>
    int main(int argc, char **argv) {
      struct sock_filter rules[] = {
          BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
          BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ptrace, 0, 1),
          BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
          BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
      if (!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
          !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}))
        execvp(argv[1], argv + 1);
      return 99;
    }
"""
PROGRAM = r"""
    #define _GNU_SOURCE
    #include <pthread.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <time.h>
    #include <unistd.h>
    static void *rest(void *nothing) { for (;;) pause(); }
    static void wipe_stack(void) { volatile char room[4096] = {0}; }
    static void parse(int first) {
      char *volatile block = malloc(16);
      if (first == 'Z')
        return; // leak
      free(block);
    }
    // Beside a busy loop it gets a 70th of the core, so these 15 ms take a second.
    static void starve(void) {
      cpu_set_t one = {0};
      CPU_SET(sched_getcpu(), &one);
      sched_setaffinity(0, sizeof one, &one);
      for (const int is_child = !fork(); is_child;)
        continue;
      nice(19);
      for (clock_t start = clock(); clock() - start < 15 * CLOCKS_PER_SEC / 1000;)
        continue;
    }
    int main(int argc, char **argv) {
      int first = getchar();
      if (argc > 1)
        pthread_create(&(pthread_t){0}, NULL, rest, NULL);
      if (first == 'W')
        starve(); // work
      parse(first);
      wipe_stack();
    }
"""
# All that is missing if Python is built against glibc 2.17, as for conda and uv, or an older one.
OLD_PYTHON = """
    import os, signal
    newer = ("pidfd", "memfd", "eventfd", "timerfd", "getrandom", "copy_file_range", "setns")
    for module in (os, signal):
        for name in list(vars(module)):
            if name.startswith((*newer, "P_PIDFD", "PIDFD_", "MFD_", "EFD_", "TFD_", "GRND_")):
                delattr(module, name)
"""


def cgroups(monkeypatch, folder, groups, root, kind, files):
    (folder / "cgroup").write_text(groups)
    (folder / "mountinfo").write_text(f"36 27 0:32 {root} {folder}/fs rw shared:1 - {kind}\n")
    for name, text in files.items():
        (path := folder / "fs" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text}\n")
    monkeypatch.setattr(_cores, "_SELF", folder)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)))


V1, V2 = "cgroup cgroup rw,cpu,cpuacct", "cgroup2 cgroup2 rw"
PERIOD = {"cpu.cfs_period_us": 100000}


@pytest.mark.parametrize(
    ("groups", "root", "kind", "files", "cores"),
    [
        ("0::/", "/", V2, {"cpu.max": "150000 100000"}, 2),
        ("0::/", "/", V2, {"cpu.max": "max 100000"}, 64),
        ("0::/pod/a", "/", V2, {"pod/cpu.max": "50000 100000", "pod/a/cpu.max": "max 1"}, 1),
        ("2:cpu,cpuacct:/docker/a", "/docker/a", V1, {"cpu.cfs_quota_us": 300000, **PERIOD}, 3),
        ("2:cpu,cpuacct:/", "/", V1, {"cpu.cfs_quota_us": -1, **PERIOD}, 64),
    ],
)
def test_the_quota_limits_the_workers(monkeypatch, tmp_path, groups, root, kind, files, cores):
    cgroups(monkeypatch, tmp_path, groups, root, kind, files)
    check_options(Options(jobs=4 * cores))
    with pytest.raises(InputError, match=f"Use -j {cores},"):
        check_options(Options(jobs=4 * cores + 1))


@pytest.fixture(scope="module")
def work(module_work):
    module_work.write("deny.c", WITHOUT_PTRACE)
    module_work.tool("clang", "deny.c", "-o", "deny")
    module_work.write("p.c", PROGRAM)
    module_work.bitcode("p.c")
    return module_work


def run(work, before, *arguments):
    command = [*before, sys.executable, "-m", "leofuzz", *map(str, arguments)]
    done = subprocess.run(command, cwd=work.path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [((), ["1 confirmed"]), (("thread",), ["1 not checkable", "warning: LeakSanitizer cannot"])],
)
def test_without_ptrace_a_leak_is_confirmed_or_unchecked(work, tmp_path, arguments, words):
    warning = "warning: Potential leak of memory pointed to by 'block' [unix.Malloc]"
    work.write("found.txt", f"{work.line('p.c', '// leak')}:5: {warning}\n")
    work.write("leaky/z", "Z")
    options = ("-i", "leaky", "-o", tmp_path, "-E", 20, "-s", 1, "-t", 5000, "--no-concolic")
    job = ("verify", "prog.bc", "--warnings", "found.txt", *options, "--", *arguments)
    text = run(work, ["./deny"], *job)
    assert all(each in text for each in words), text


def test_a_run_that_waits_for_a_core_is_no_hang(work, tmp_path):
    work.static([work.line("p.c", "// work")])
    options = {"out": tmp_path, "time_limit_ms": 300}
    with loaded(work.path / "leofuzz-build", **options) as campaign:
        assert campaign.handler.search.engine.run_once(b"W", 2**62).exit_kind is ExitKind.RAN_WELL
        run = campaign.health.reproducer.run(TestCase(b"W"), Oracle.HANG)
    assert (run.status, run.was_stopped) == (0, False)


def test_doctors_campaign_and_two_workers_run_on_a_python_without_the_newer_calls(work, tmp_path):
    work.write("site/sitecustomize.py", OLD_PYTHON)
    old_python = ["env", f"PYTHONPATH={work.path / 'site'}"]
    assert "Ready: a tiny campaign" in run(work, old_python, "doctor")
    work.static([work.line("p.c", "// leak")])
    text = run(work, old_python, "fuzz", "-o", tmp_path, "-j", 2, "-E", 2000, "--no-concolic")
    assert "lost worker" not in text and "stopped: execution limit" in text
