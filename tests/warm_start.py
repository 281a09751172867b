"""Runs `leofuzz` in a fork of a process that has done its imports, which take most of a command.

test ──a line of JSON──► this file, as a server ──forks──► the command
"""

import functools
import gc
import importlib
import json
import os
import runpy
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

LIMIT_S = 600
HEAVY_MODULES = ("_cli.main", "_cli.display", "_build.build", "_campaign.start", "api")
HEAVY_MODULES += ("_jobs.patch.job", "_report.page")


@functools.cache
def _server():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-P", __file__], text=True, **pipes)


def _start(arguments, cwd, env, outputs):
    """Returns the process id. The server's next line is the exit status."""
    request = [arguments, str(cwd), env, outputs]
    print(json.dumps(request), file=_server().stdin, flush=True)
    return int(_server().stdout.readline())


@contextmanager
def killed_afterwards(arguments, cwd, env, log):
    """No other command can run meanwhile."""
    log.write_text("")
    pid = _start(list(map(str, arguments)), cwd, env, [str(log)] * 2)
    try:
        yield
    finally:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
        _server().stdout.readline()


def run(arguments, cwd, env):
    with tempfile.TemporaryDirectory() as folder:
        outputs = [f"{folder}/stdout", f"{folder}/stderr"]
        _start(arguments, cwd, env, outputs)
        status = int(_server().stdout.readline())
        texts = [Path(output).read_text(errors="replace") for output in outputs]
    return subprocess.CompletedProcess(arguments, status, *texts)


def _become_command(arguments, cwd, env, outputs):
    for number, path in enumerate([os.devnull, *outputs]):
        os.dup2(file := os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND), number)
        os.close(file)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv[1:] = arguments
    signal.alarm(LIMIT_S)
    runpy.run_module("leofuzz", run_name="__main__")
    sys.exit()


def _serve():
    importlib.import_module("leofuzz._threads").load_numpy_without_threads()
    for name in HEAVY_MODULES:
        importlib.import_module(f"leofuzz.{name}")
    gc.freeze()  # or each fork would copy every page
    for request in sys.stdin:
        if (child := os.fork()) == 0:
            _become_command(*json.loads(request))
        print(child, flush=True)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


if __name__ == "__main__":
    _serve()
