"""The fuzzing executable has the faults that the confirming one has, near a target."""

import pytest

from tests.jobs.jobs_support import compiled
from tests.solver.solver_support import toolchain_of
from tests.static.test_units import built, units_in

WITH_SCOPES = ("-g", "-O1", "-Xclang", "-disable-llvm-passes")

CXX = """
    #include <cstdio>
    struct Box {
      int cells[2];
      int &operator[](int index) { return cells[index]; }
      ~Box() {}
    };
    int main() {
      Box box;
      int kind = getchar(); // TARGET
      if (kind == 'a')
        box[2] = 1; // BUG stack-buffer-overflow
      if (kind == 'b') {
        int *number = new int;
        delete number;
        delete number; // BUG double-free
      }
      if (kind == 'c')
        (new char[8])[8] = 1; // BUG heap-buffer-overflow
    }
    """


def assert_all_found(work, source):
    lines = enumerate((work.path / source).read_text().split("\n"), start=1)
    kinds = {f"{source}:{number}": line.split()[-1] for number, line in lines if "// BUG" in line}
    work.write("seeds/z", "z")
    status = work.fuzz("-i", "seeds", execs=5000)
    assert {f["location"].rpartition("/")[2]: f["kind"] for f in status["findings"]} == kinds


@pytest.mark.parametrize(("llvm", "in_units"), [(14, False), (19, False), (19, True), (22, True)])
def test_in_its_function_its_callees_and_its_caller(work, monkeypatch, llvm, in_units):
    work.toolchain = toolchain_of(llvm)
    monkeypatch.setenv("LEOFUZZ_LLVM_CONFIG", str(work.toolchain.config))
    compiled(work, "unread.c", flags=WITH_SCOPES)
    # The crash in the callee would trigger a lone target, and end the campaign.
    markers = ("TARGET", "NEVER TRIGGERED")
    if in_units:
        assert units_in(work, built(work, "unread.c", *markers)[1]) > 1
    else:
        work.static([work.line("unread.c", marker) for marker in markers])
    assert_all_found(work, "unread.c")


def test_in_cxx(work):
    work.build("a.cpp", CXX, "TARGET")
    assert_all_found(work, "a.cpp")
