"""Checks for undefined behaviour that the project compiled in count as crashes."""

import subprocess

import pytest

PROGRAM = r"""
    #include <stdio.h>
    struct Base { virtual ~Base() {} };
    struct Derived : Base { int field = 0; };
    volatile int sink;
    int main() {
      int kind = getchar(), number = getchar();
      if (kind == 'a')
        sink = 0x7fffff80 + number; // addition
      if (kind == 's')
        sink = 1 >> (number & 63); // shift
      Base base;
      if (kind == 'c')
        sink = !static_cast<Derived *>(&base); // cast
    }
"""
CHECKS = "-fsanitize=signed-integer-overflow,shift"


def kinds_found(work, flags, markers):
    work.write("u.cpp", PROGRAM)
    work.bitcode("u.cpp", flags=("-g", *flags))
    targets = [work.line("u.cpp", marker) for marker in markers]
    work.static(targets)
    status = work.fuzz(execs=30_000)
    assert status["stop_reason"] == "all targets triggered"
    kinds = {finding["targets"][0]: finding["kind"] for finding in status["findings"]}
    return [kinds[target] for target in targets]


def test_each_check_is_a_finding_of_its_own_kind(work):
    kinds = kinds_found(work, ["-fsanitize=undefined,vptr"], ["// addition", "// shift", "// cast"])
    assert kinds == ["signed-integer-overflow", "invalid-shift-exponent", "dynamic-type-mismatch"]
    work.tool("clang++", "-g", "-fsanitize=undefined", "u.cpp", "-o", "own")
    script = work.path / "leofuzz-out/findings/0001/reproduce.sh"
    done = subprocess.run([script, work.path / "own"], capture_output=True, text=True, timeout=60)
    assert (done.returncode, "runtime error" in done.stderr) == (1, True)


@pytest.mark.parametrize("flag", ["-fsanitize-trap=all", "-fsanitize-minimal-runtime"])
def test_checks_without_a_report_are_illegal_instructions(work, flag):
    assert kinds_found(work, [CHECKS, flag], ["// addition", "// shift"]) == ["ILL", "ILL"]
