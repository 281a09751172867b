"""Checks for undefined behaviour that the project compiled in count as crashes, as in OSS-Fuzz."""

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


def kinds_found(work, flags, markers, code=PROGRAM):
    work.write("u.cpp", code)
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


HASHING = r"""
    #include <stdio.h>
    volatile unsigned sink;
    int main() {
      unsigned kind = getchar(), number = getchar() & 255;
      sink = -(kind * 4000000007u + 4000000007u - 4200000000u); // hash
      if (kind == 's')
        sink = 1u << number; // shift
      if (kind == 'a')
        sink = 0x7fffff80 + (int)number; // addition
      if (kind == 'u')
        sink = 100u - number; // difference
    }
"""
FATAL_IN_OSS_FUZZ = (
    "array-bounds,bool,builtin,enum,function,integer-divide-by-zero,null,object-size,return,"
    "returns-nonnull-attribute,shift,signed-integer-overflow,unreachable,vla-bound,vptr"
)
OSS_FUZZ = (
    f"-fsanitize={FATAL_IN_OSS_FUZZ},unsigned-integer-overflow",
    f"-fno-sanitize-recover={FATAL_IN_OSS_FUZZ}",
)


def hashing(work, *flags):
    work.write("h.c", HASHING)
    work.write("seeds/s", "x\1")
    work.bitcode("h.c", flags=("-g", *flags))


def test_unsigned_overflow_is_silent_where_oss_fuzz_has_it_so(work):
    hashing(work, *OSS_FUZZ)
    work.static([work.line("h.c", f"// {x}") for x in ("hash", "shift", "addition", "difference")])
    status = work.fuzz("-i", "seeds", execs=5000)
    states = [target["state"] for target in status["targets"]]
    assert states == ["reached", "triggered", "triggered", "reached"]
    kinds = sorted(finding["kind"] for finding in status["findings"])
    assert kinds == ["invalid-shift-exponent", "signed-integer-overflow"]
    work.tool("clang", "-g", "-w", *OSS_FUZZ, "h.c", "-o", "own")
    script = work.path / "leofuzz-out/findings/0001/reproduce.sh"
    for program in ([], [work.path / "own"]):
        done = subprocess.run([script, *program], capture_output=True, text=True, timeout=60)
        assert done.stderr.count("runtime error") == 1
        assert f"Sanitizer: {status['findings'][0]['kind']}" in done.stderr


def test_unsigned_overflow_is_a_crash_where_the_project_makes_it_fatal(work):
    code = PROGRAM.replace("0x7fffff80 +", "0xffffff80 +")
    code = code.replace("1 >> (number & 63)", "-(unsigned)number")
    flags = ["-fsanitize=unsigned-integer-overflow", "-fno-sanitize-recover=all"]
    kinds = kinds_found(work, flags, ["// addition", "// shift"], code)
    assert kinds == ["unsigned-integer-overflow"] * 2


def test_a_report_of_unsigned_overflow_is_still_reproduced(work):
    hashing(work, *OSS_FUZZ)
    place = work.line("h.c", "// difference")
    message = "unsigned integer overflow: 100 - 200 cannot be represented in type 'unsigned int'"
    work.write("report.txt", f"{place}:17: runtime error: {message}\n")
    options = ("-i", "seeds", "-E", 5000, "-s", 1, "-t", 5000, "--no-concolic")
    done = work.leofuzz("repro", "prog.bc", "--report", "report.txt", *options)
    assert "unsigned-integer-overflow" in done.stdout


def test_the_vptr_check_leaves_nothing_for_the_next_run(work):
    work.write("u.cpp", PROGRAM.replace("Base base;", "Derived base; base.field = kind;"))
    work.bitcode("u.cpp", flags=("-g", "-fsanitize=vptr"))
    work.static([work.line("u.cpp", "// cast")])
    assert work.fuzz(execs=3000)["executor"] == "in-process"
