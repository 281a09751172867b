"""`repro` and `verify` choose among several programs."""

import json

import pytest
from jobs_support import REPEATABLE

LIBRARY = """
    #include <stdint.h>
    #include <stdlib.h>
    int divide(const uint8_t *data, size_t size) {
      return size > 1 && data[0] == 'D' ? 100 / (data[1] - 7) : 0; // division
    }
    int look_up(const uint8_t *data, size_t size) {
      static const char table[4] = "abc";
      return size > 1 && data[0] == 'T' ? table[data[1] % 5] : 0; // index
    }
"""
HARNESS = """
    #include <stddef.h>
    int NAME(const unsigned char *, size_t);
    int LLVMFuzzerTestOneInput(const unsigned char *d, size_t size) { NAME(d, size); return 0; }
"""
PROGRAMS = ("divide.bc", "look_up.bc")


@pytest.fixture(scope="module")
def built(module_work):
    module_work.write("lib.c", LIBRARY)
    for name in ("divide", "look_up"):
        module_work.write(f"{name}.c", HARNESS.replace("NAME", name))
        module_work.bitcode("lib.c", f"{name}.c", output=f"{name}.bc")
    return module_work


def test_each_warning_is_confirmed_in_the_program_that_reaches_it(built):
    warned = {"// division": "zerodiv", "// index": "arrayIndexOutOfBounds"}
    lines = (
        f"{built.line('lib.c', marker)}:1: error: x [{rule}]\n" for marker, rule in warned.items()
    )
    built.write("found.txt", "".join(lines))
    arguments = ("--warnings", "found.txt", "-E", 50_000, "-j", 2, *REPEATABLE)
    assert "2 warnings: 2 confirmed." in built.leofuzz("verify", *PROGRAMS, *arguments).stdout
    [run] = json.loads((built.path / "leofuzz-out/verdicts.sarif").read_text())["runs"]
    assert [each["properties"]["program"] for each in run["results"]] == ["divide", "look_up"]
    assert all(
        (built.path / "leofuzz-out" / r["properties"]["input"]).exists() for r in run["results"]
    )


def test_the_program_that_a_report_names_goes_first_and_ends_the_job(built):
    heading = "==1==ERROR: AddressSanitizer: global-buffer-overflow on address 0x1234\n"
    built.write("crash.txt", f"{heading}    #0 0x1 in look_up {built.line('lib.c', '// index')}\n")
    arguments = ("--report", "crash.txt", "-E", 50_000, "-o", "reproduced", *REPEATABLE)
    assert "Reproduced: same crash." in built.leofuzz("repro", *PROGRAMS, *arguments).stdout
    assert [path.name for path in (built.path / "reproduced/programs").iterdir()] == ["look_up"]
