"""A program's own handlers for faults hide no crash, and still serve it where it means to go on."""

import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[1] / "programs" / "handlers.c"
LIBRARY = """
    #include <signal.h>
    #include <unistd.h>
    static void quit(int number) { _exit(70); }
    void set_in_library(int number) { signal(number, quit); }
"""
FAULTS = ("null", "wild", "constant", "division", "abort", "trap", "recursion")
LINK = ("-L.", "-lhandler")


@pytest.fixture(scope="module")
def built(module_work):
    module_work.write("library.c", LIBRARY)
    module_work.tool("clang", "-shared", "-fPIC", "library.c", "-o", "libhandler.so")
    markers = [f"// {fault}" for fault in FAULTS]
    module_work.build("p.c", SOURCE.read_bytes(), *markers, arguments=("--", *LINK))
    for fault in (*FAULTS, "plain"):
        module_work.write(f"faults/{fault}", fault)
    return module_work


def campaign(work, handler, seeds, *options):
    out = f"out-{handler}-{seeds}"
    options = ("-o", out, "-i", seeds, "-E", 30, "-s", 1, "-t", 5000, "--no-concolic", *options)
    work.leofuzz("fuzz", *options, env={"HANDLER": handler})
    return work.path / out, work.status(out)


@pytest.mark.parametrize(
    "handler", ["sysv", "ignores", "library", "exits", "aborts", "raises", "returns", "jumps"]
)
def test_each_crash_is_found_at_its_line(built, handler):
    _, status = campaign(built, handler, "faults", *["--executor", "fork"] * (handler == "exits"))
    assert [target["state"] for target in status["targets"]] == ["triggered"] * len(FAULTS)
    assert len(status["findings"]) == len(FAULTS)


def test_a_handler_may_repair_a_fault_or_leave_a_guard_page(built):
    for word in ("fine_repaired", "fine_guard_page"):
        built.write(f"fine/{word}", word)
    _, status = campaign(built, "quits", "fine", "--no-compare")
    assert (status["runs"]["crashed"], status["findings"]) == (0, [])


def test_the_script_shows_the_line_in_the_campaigns_build_and_the_users(built):
    out, status = campaign(built, "signal", "faults")
    flags = ("-g", "-w", "-fsanitize=address", *LINK, f"-Wl,-rpath,{built.path}")
    built.tool("clang", "p.c", *flags, "-o", "own")
    target = status["targets"][FAULTS.index("division")]
    for program in ([], [built.path / "own"]):
        done = subprocess.run(
            [(out / target["input"]).with_name("reproduce.sh"), *program],
            env={"HANDLER": "signal"},
            capture_output=True,
            text=True,
            timeout=60,
        )
        assert "AddressSanitizer: FPE" in done.stderr
        assert target["target"] in done.stderr
