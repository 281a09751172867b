"""The main job, on each supported LLVM that the rest of the suite does not run on."""

import shutil
from pathlib import Path

import pytest

from leofuzz._toolchain import llvm

EXAMPLES = Path(__file__).parents[1] / "examples"
OTHER_MAJORS = (14, 22)

CXX = """
    #include <cstdio>
    #include <cstdlib>
    struct Failure { int code; };
    struct Handler {
      virtual int handle(int n) = 0;
      virtual int unused(int n) = 0;
    };
    template <int limit> struct Divider : Handler {
      int handle(int n) override { return limit / n; } // BUG
      int unused(int n) override { return n; } // DEAD
    };
    Handler *handler = new Divider<100>;
    int main() {
      auto check = [](int c) { if (c == 'L') throw Failure{getchar()}; };
      try {
        check(getchar());
      } catch (const Failure &failure) {
        return handler->handle(failure.code - 'F');
      }
    }
    """


@pytest.fixture(params=OTHER_MAJORS)
def other(request, work, monkeypatch):
    config = f"llvm-config-{request.param}"
    if not shutil.which(config):
        pytest.skip(f"needs LLVM {request.param}")
    monkeypatch.setenv(llvm.CHOICE_VARIABLE, config)
    [work.toolchain] = llvm.installed()
    if work.toolchain.missing:
        pytest.skip(work.toolchain.shortfall())
    return work


def test_the_example(other):
    shutil.copytree(EXAMPLES, other.path, dirs_exist_ok=True)
    other.bitcode("pix.c")
    other.leofuzz("static", "prog.bc", "--targets", "targets.txt")
    status = other.fuzz("-i", "seeds", "--", "@@", execs=2_000_000)
    assert [target["state"] for target in status["targets"]] == ["triggered"] * 5
    assert status["executor"] == "in-process"


def test_a_cxx_program(other):
    other.build("a.cpp", CXX, "BUG", "DEAD")
    other.write("seeds/z", "hello")
    status = other.fuzz("-i", "seeds", execs=100_000)
    assert [target["state"] for target in status["targets"]] == ["triggered", "unreachable"]
    assert [finding["kind"] for finding in status["findings"]] == ["FPE"]


def test_an_empty_block_is_as_the_sanitizer_has_it(other):
    code = """
        #include <stdio.h>
        #include <stdlib.h>
        int main(void) {
          *(volatile char *)malloc(getchar() != 'z') = 0; // BUG
        }
    """
    other.build("z.c", code, "BUG")
    other.write("seeds/a", "a")
    other.write("seeds/z", "z")
    status = other.fuzz("-i", "seeds", execs=100)
    is_reported = not other.toolchain.version.startswith("14.")
    assert (bool(status["runs"]["crashed"]), bool(status["findings"])) == (is_reported, is_reported)
