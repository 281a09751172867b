"""What a job builds, and when."""

import shutil
import subprocess
import sys
import threading
import time

import pytest
from jobs_support import PROGRAMS, compiled, line_of, options

from leofuzz import api
from leofuzz._build.background import BackgroundBuilds
from leofuzz._build.executables import Builder
from leofuzz._engine.engine import Engine
from leofuzz._errors import InputError, ToolError


@pytest.fixture(scope="module")
def built(module_work):
    compiled(module_work, "units.c")
    module_work.write("seeds/p", b"p\1")
    for marker in ("sound", "overflow"):
        module_work.write(f"{marker}.txt", warning(line_of("units.c", marker)))
    return module_work


def warning(line):
    return f"units.c:{line}:3: warning: out of bounds [-Warray-bounds]\n"


def verified(work, marker, execs, out, **more):
    chosen = options(work, execs, out, seeds=work.path / "seeds", **more)
    return api.verify(work.path / "prog.bc", work.path / f"{marker}.txt", chosen)


def hold_up(monkeypatch, hold):
    """Calls `hold` before each build but that of the fuzzing executable."""
    ensure = Builder.ensure

    def held_up(builder, variant):
        if variant.job != "fuzz":
            hold(builder, variant)
        return ensure(builder, variant)

    monkeypatch.setattr(Builder, "ensure", held_up)


def test_a_job_that_needs_no_other_executable_ends_their_builds(built, monkeypatch):
    endless = [sys.executable, "-c", "import signal; signal.pause()", str(built.path)]
    hold_up(monkeypatch, lambda builder, _: builder.toolchain.processes.run(endless))
    result = verified(built, "sound", 100, "short", until="reached")
    assert [verdict.outcome for verdict in result.verdicts] == ["reached"]
    assert subprocess.run(["pgrep", "-f", f"signal.pause.*{built.path}"]).returncode == 1
    [executable] = (built.path / "short/build/bin").iterdir()
    assert executable.name.startswith("fuzz-")

    assert "no crash" in built.leofuzz("replay", "short", "reached/0001").stdout
    assert (built.path / "short/program").is_file()


def queue_of(out):
    return [path.read_bytes() for path in sorted((out / "default/queue").glob("id:*"))]


def test_slow_builds_change_neither_the_queue_nor_the_clock(built, monkeypatch):
    """Each ends only once it is waited for, and an hour has then passed."""
    verified(built, "overflow", 3000, "quick", until="never")
    awaited = {job: threading.Event() for job in ("fuzz", "compare", "confirm")}
    hours, monotonic, wait = [], time.monotonic, BackgroundBuilds.wait_until_done

    def noted(builds, variant, *more):
        threading.Timer(0.1, awaited[variant.job].set).start()
        return wait(builds, variant, *more)

    def take_an_hour(_, variant):
        assert awaited[variant.job].wait(60)
        hours.append(variant.job)

    hold_up(monkeypatch, take_an_hour)
    monkeypatch.setattr(BackgroundBuilds, "wait_until_done", noted)
    monkeypatch.setattr(time, "monotonic", lambda: monotonic() + 3600 * len(hours))
    deadlines, set_budget = [], Engine.set_budget

    def note_budget(engine, execs, deadline_s):
        deadlines.append(deadline_s)
        set_budget(engine, execs, deadline_s)

    monkeypatch.setattr(Engine, "set_budget", note_budget)
    result = verified(built, "overflow", 3000, "slow", until="never", time_s=600)
    assert [verdict.outcome for verdict in result.verdicts] == ["confirmed"]
    assert hours == ["compare", "confirm"]
    assert queue_of(built.path / "slow") == queue_of(built.path / "quick")
    assert len(queue_of(built.path / "slow")) > 1
    assert built.status("slow")["elapsed_s"] < 3600
    assert max(filter(None, deadlines)) - deadlines[0] >= 2 * 3600


def test_other_workers_start_once_their_executables_are_there(built):
    result = verified(built, "overflow", 30_000, "two", jobs=2, until="never")
    assert [verdict.outcome for verdict in result.verdicts] == ["confirmed"]
    assert len(built.status("two")["workers"]) == 2


def test_a_job_goes_on_without_a_solver_whose_build_fails(built, monkeypatch):
    def fail(_, variant):
        if variant.job == "trace":
            raise ToolError("it is broken")

    hold_up(monkeypatch, fail)
    chosen = options(
        built, 3000, "unsolved", seeds=built.path / "seeds", concolic=True, until="never"
    )
    listener, warnings = api.Listener(), []
    listener.warn = warnings.append
    result = api.verify(
        built.path / "prog.bc", built.path / "overflow.txt", chosen, listener=listener
    )
    assert [verdict.outcome for verdict in result.verdicts] == ["confirmed"]
    assert warnings == ["going on without the solver, whose build failed: it is broken"]


def test_a_job_whose_link_fails_says_so_and_leaves_no_executable(work):
    work.write(
        "units.c", (PROGRAMS / "units.c").read_text() + "int lost(); int f() { return lost(); }"
    )
    warned = work.write("warning", warning(line_of("units.c", "sound")))
    with pytest.raises(InputError, match="undefined symbols: lost"):
        api.verify(work.bitcode("units.c"), warned, options(work, 1))
    assert not any((work.path / "out/build/bin").iterdir())


def test_a_finding_replays_without_the_store_and_the_build(built, empty_store):
    verified(built, "overflow", 3000, "kept")
    shutil.rmtree(empty_store)
    shutil.rmtree(built.path / "kept/build")
    script = subprocess.run(built.path / "kept/findings/0001/reproduce.sh", capture_output=True)
    assert b"global-buffer-overflow" in script.stderr
    assert ": crashed (" in built.leofuzz("replay", "kept").stdout


def test_a_program_that_never_reads_its_input_is_still_refused(built):
    with pytest.raises(InputError, match="never reads its input"):
        verified(built, "sound", 100, "unread", arguments=("@@",))


def test_a_verdict_that_needs_no_run_needs_no_build(work, monkeypatch):
    code = "int unused(int *p) {\n  return p[%d];\n}\nint main(void) { return 0; } // %s\n"
    for name, parts in {"old": (1, "a"), "dead": (2, "a"), "comment": (1, "b")}.items():
        work.write(f"{name}/units.c", code % parts)
        work.bitcode(f"{name}/units.c", output=f"{name}.bc")
    frame = "ERROR: AddressSanitizer: SEGV on unknown address 0x0\n  #0 0x1 in unused units.c:2\n"
    monkeypatch.setattr(Builder, "ensure", lambda *_: pytest.fail("it was built"))
    old = work.path / "old.bc"
    results = [
        api.repro(old, work.write("report", frame), options(work, 1, "repro")),
        api.verify(old, work.write("warning", warning(2)), options(work, 1, "verify")),
    ]
    for name in ("dead", "comment"):
        diff = subprocess.run(
            ["diff", "-u", "old/units.c", f"{name}/units.c"], cwd=work.path, capture_output=True
        )
        paths = (work.path / f"{name}.bc", work.write(f"{name}.diff", diff.stdout))
        results.append(api.patch(*paths, options(work, 1, f"out-{name}"), before=old))
    assert all(result.verdicts for result in results)
    assert not list(work.path.glob("**/bin"))
