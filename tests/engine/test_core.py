"""The engine under AddressSanitizer and UBSan, and the runtime under UBSan, on real programs."""

import os
import re
import subprocess
from dataclasses import replace

import pytest
from engine_support import C_FLAGS, CORE, HERE, INVOCATION, Outcome, Subject, build_drivers
from test_binary import PUZZLES

from leofuzz._build.build import StaticOptions, build
from leofuzz._cli.plain import PlainListener
from leofuzz._program.fresh import FreshRunner
from leofuzz._program.invocation import TestCase
from leofuzz._toolchain import cache
from leofuzz._triage.crash import read_crash

PROGRAMS = HERE.parent / "programs"
UNITS = ("units", "text_units", "binary_units")
EXITED, CRASHED = Outcome.EXITED, Outcome.CRASHED


def names(path, macro):
    return re.findall(rf"(?<!define )\b{macro}\((\w+)\)", path.read_text())


@pytest.fixture(scope="module")
def binaries(module_work):
    sources = sorted([*CORE.glob("engine/**/*.c"), *CORE.glob("mutation/*.c")])
    build_drivers(module_work, sources, *UNITS, "executor_driver", "campaign_driver")
    return module_work.path


@pytest.fixture(scope="module")
def subject(module_work, binaries):
    """Builds a program with a runtime in which undefined behaviour is a crash."""
    for sanitizer in (False, True):
        module_work.tool(
            "clang",
            *(
                *C_FLAGS,
                "-fPIE",
                "-fno-builtin",
                f"-DLF_SANITIZER={sanitizer:d}",
                "-r",
                "-nostdlib",
            ),
            *("-fsanitize=undefined", "-fsanitize-trap=undefined", "-fno-sanitize=function"),
            *(*sorted((CORE / "runtime").rglob("*.c")), "-o", f"runtime-{sanitizer}.o"),
        )
    plain_runtime = cache.runtime
    built = {}

    def checked_runtime(toolchain, *, sanitizer):
        object_file = module_work.path / f"runtime-{sanitizer}.o"
        return replace(plain_runtime(toolchain, sanitizer=sanitizer), object_file=object_file)

    def make(source, *arguments, sanitizer=True, marker="// target", link_flags=()):
        folder = module_work.path / f"{source}-{sanitizer}"
        if folder not in built:
            module_work.write(source, (PROGRAMS / source).read_bytes())
            targets = module_work.write("targets.txt", module_work.line(source, marker))
            options = StaticOptions(module_work.bitcode(source), folder, sanitizer=sanitizer)
            options = replace(options, link_flags=link_flags)
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(cache, "runtime", checked_runtime)
                build(options, targets, PlainListener(), lambda plan: None)
            built[folder] = Subject(binaries, folder, arguments)
        return built[folder]

    return make


@pytest.mark.parametrize(
    ("file", "name"), [(file, name) for file in UNITS for name in names(HERE / f"{file}.c", "TEST")]
)
def test_unit(binaries, file, name):
    done = subprocess.run([binaries / file, name], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


LEFTOVERS = {"leftovers.c": ("-a", "-bc", "input"), "leftovers.cpp": ()}


@pytest.mark.parametrize(
    ("source", "kind"),
    [(source, kind) for source in LEFTOVERS for kind in names(PROGRAMS / source, "KIND")],
)
def test_state_is_undone_in_one_process(subject, source, kind):
    program = subject(source, *LEFTOVERS[source])
    [forked], _ = program.runs("fork", [kind])
    runs, pids = program.runs("in-process", [kind] * 4)
    assert forked.outcome == EXITED
    assert {(run.outcome, run.hit_counts) for run in runs} == {(EXITED, forked.hit_counts)}
    # The first use of a converter costs one new process.
    assert len(set(pids[kind == "converters" :])) == 1


@pytest.mark.parametrize("sanitizer", [True, False])
@pytest.mark.parametrize("source", LEFTOVERS)
def test_no_kind_of_state_disturbs_another(subject, source, sanitizer):
    program = subject(source, *LEFTOVERS[source], sanitizer=sanitizer)
    kinds = names(PROGRAMS / source, "KIND")
    inputs = kinds + kinds[::-1] + kinds[::2] + kinds[1::2]
    forked, forked_pids = program.runs("fork", inputs)
    runs, pids = program.runs("in-process", inputs)
    assert {run.outcome for run in forked} == {EXITED}
    assert len({run.hit_counts for run in forked}) == len(kinds)
    assert [(run.outcome, run.hit_counts) for run in runs] == [
        (run.outcome, run.hit_counts) for run in forked
    ]
    assert len(set(forked_pids)) == len(inputs)
    assert len(set(pids)) <= 4


FAULTS = names(PROGRAMS / "faults.cpp", "KIND")


@pytest.mark.parametrize("kind", FAULTS)
def test_the_runtime_crashes_exactly_where_the_plain_sanitizer_does(subject, kind, tmp_path):
    program = subject("faults.cpp")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PID_LOG", os.devnull)
        plain = FreshRunner(lambda build: program.executable(build.job), INVOCATION, tmp_path).run(
            TestCase(kind.encode())
        )
    is_fault = not kind.startswith("fine_")
    assert (read_crash(plain, lambda module, offset: ()) is not None) == is_fault

    inputs = ["fine_last_byte", kind, "fine_last_byte", kind, "fine_last_byte"]
    runs, pids = program.runs("in-process", inputs)
    assert runs == program.runs("fork", inputs)[0]
    assert [run.outcome for run in runs[:2]] == [EXITED, CRASHED if is_fault else EXITED]
    # Only a report from one of the sanitizer's own interceptors costs the process.
    assert len(set(pids)) == (3 if kind == "string_overflow" else 1)


def test_each_fault_has_a_signature_of_its_own(subject):
    faults = [kind for kind in FAULTS if not kind.startswith("fine_")]
    runs, _ = subject("faults.cpp").runs("in-process", faults)
    assert len({run.signature for run in runs}) == len(faults)


def test_a_whole_campaign_is_clean_under_the_sanitizers(subject):
    program = subject("puzzles.c")
    words = program.executable("compare"), "", "x" * 200, "say(a, [1]);"
    [(seeds, crashes, pursuits, execs)], _ = program.drive("campaign_driver", *words)
    assert seeds > 2
    assert pursuits > 2
    assert crashes >= 8  # every puzzle but the one that needs a number to start from
    assert execs == 40000


@pytest.mark.parametrize("puzzle", ["lengths", "checksums"])
def test_repairs_are_clean_under_the_sanitizers(subject, puzzle):
    program = subject("containers.c", marker="// lengths", link_flags=("-l:libz.so.1",))
    words = program.executable("compare"), "0x" + PUZZLES[puzzle][1].hex()
    [(_, crashes, _, execs)], _ = program.drive("campaign_driver", *words)
    assert crashes > 0
    assert execs == 40000


def test_following_an_object_is_clean_under_the_sanitizers(subject):
    program = subject("far_causes.c", marker="// move")
    words = program.executable("compare"), "x" * 24
    [(_, crashes, pursuits, execs)], _ = program.drive("campaign_driver", *words)
    assert pursuits > 2
    assert crashes == 0  # its bug is out of reach, so any would be the runtime's
    assert execs == 40000
