"""A job's fuzzing executable, which is compiled in units."""

import subprocess
from collections import Counter

import pytest

from leofuzz._build.build import StaticOptions, open_program
from leofuzz._listener import Silence
from leofuzz._static.resolved_targets import resolve_target
from leofuzz._targets.spec import parse_target
from leofuzz._toolchain.processes import ToolProcesses
from tests.jobs.jobs_support import PROGRAMS, compiled
from tests.llvm_versions import any_llvm  # noqa: F401
from tests.solver.solver_support import toolchain_of
from tests.static.static_support import AS_WRAPPED


@pytest.fixture
def jobs(monkeypatch):
    """Counts the pass's jobs that are run."""
    counts, run = Counter(), ToolProcesses.run

    def counted(self, command, settings=None, cwd=None):
        counts[(settings or {}).get("LEOFUZZ_PASS_JOB")] += 1
        return run(self, command, settings, cwd)

    monkeypatch.setattr(ToolProcesses, "run", counted)
    return counts


def built(work, source, *markers, folder="leofuzz-build"):
    """The opened program, and its fuzzing executable."""
    options = StaticOptions(work.path / "prog.bc", work.path / folder, in_units=True)
    opened = open_program(options, Silence())
    targets = (parse_target(work.line(source, f"// {marker}")) for marker in markers)
    plan = opened.planned(
        [resolve_target(opened.resolver, target) for target in targets], Silence()
    )
    opened.write(plan, Silence(), fuzzing_only=True)
    [executable] = (work.path / folder / "bin").iterdir()
    return opened, executable


def units_in(work, executable):
    symbols = subprocess.check_output([work.toolchain.tool("llvm-nm"), executable], text=True)
    return symbols.count(" leofuzz_edges.")


def states(status):
    return [target["state"] for target in status["targets"]]


def test_a_c_program_does_the_same_and_its_variables_keep_their_red_zones(any_llvm):  # noqa: F811
    work = any_llvm
    compiled(work, "units.c")
    _, executable = built(work, "units.c", "sound", "overflow")
    assert units_in(work, executable) > 8
    work.write("seeds/p", b"p\1")
    status = work.fuzz("-i", "seeds", execs=3000)
    assert states(status) == ["reached", "triggered"]
    assert [finding["kind"] for finding in status["findings"]] == ["global-buffer-overflow"]


@pytest.mark.parametrize(("llvm", "flags"), [(14, ("-g",)), (19, AS_WRAPPED), (22, ("-g",))])
def test_a_cxx_program_does_the_same(work, monkeypatch, llvm, flags):
    work.toolchain = toolchain_of(llvm)
    monkeypatch.setenv("LEOFUZZ_LLVM_CONFIG", str(work.toolchain.config))
    compiled(work, "units.cpp", flags=(*flags, "-std=c++17"))
    _, executable = built(work, "units.cpp", "sound")
    assert units_in(work, executable) > 4
    assert states(work.fuzz("--no-compare", execs=10)) == ["reached"]


@pytest.mark.parametrize(
    "assembly",
    [
        'asm("nearby: ret"); void nearby(void); void far(void) { BULK nearby(); }',
        'void far(void) { BULK asm volatile("incl order(%rip)"); }',
    ],
)
def test_assembly_that_needs_one_object_gets_one(work, assembly):
    work.write("units.c", (PROGRAMS / "units.c").read_text() + assembly)
    work.bitcode("units.c")
    _, executable = built(work, "units.c", "sound")
    assert units_in(work, executable) == 0


def test_only_what_has_changed_is_compiled_and_the_store_leaves_no_trace(work, empty_store, jobs):
    compiled(work, "units.c")
    _, first = built(work, "units.c", "other", folder="first")
    assert jobs["unit"] > 8

    jobs.clear()
    opened, _ = built(work, "units.c", "pokes", folder="second")
    assert (jobs["unit"], jobs["export"]) == (5, 0)  # main, on_p, on_q, and two on their slices

    opened.builder(Silence()).store_untouched_units()
    jobs.clear()
    built(work, "units.c", "sound", folder="third")
    assert jobs["unit"] == 2  # main, and one on the slice of its guard

    jobs.clear()
    _, again = built(work, "units.c", "other", folder="again")
    assert jobs["unit"] == 0
    assert again.read_bytes() == first.read_bytes()

    source = (work.path / "units.c").read_text()
    work.write("units.c", "\n" + source.replace("BULK return 7", 'BULK puts("new"); return 7'))
    work.bitcode("units.c")
    jobs.clear()
    built(work, "units.c", "other", folder="patched")
    assert jobs["unit"] == 2  # the function's, and that of the strings


def test_two_programs_share_the_units_of_their_library(work, empty_store, jobs):
    head = "int puts(const char *);\n"
    body = 'pair->n += puts("shared") * puts("");' * 200
    functions = (f"void f{n}(struct pair *pair) {{ {body} }}\n" for n in range(3))
    work.write("lib.c", head + "struct pair { char c; int n; };\n" + "".join(functions))
    work.write("a.c", head + 'int main() {\n  puts("a"); // target\n}\n')
    work.write(
        "b.c",
        head + 'struct twin { char c; int n; } twin;\nint main() {\n  puts("shared"); puts("");\n'
        "  twin.n++; // target\n}\n",
    )
    work.bitcode("a.c", "lib.c")
    built(work, "a.c", "target", folder="a")
    assert jobs["unit"] == 5

    jobs.clear()
    work.bitcode("b.c", "lib.c")
    built(work, "b.c", "target", folder="b")
    assert jobs["unit"] == 2  # main, and that of the strings
