"""Bad input gets its cause, a next step and exit status 2; unusual input works."""

import json
import random
import shutil

import pytest
from static_support import program_of

from leofuzz._errors import InputError, ToolError
from leofuzz._static import bitcode
from leofuzz._static.plan import read_plan
from leofuzz._toolchain import llvm

CODE = """
    #include <stdio.h>
    int main(void) {
      if (getchar() == 'x')
        *(volatile int *)0 = 1;
      return 0;
    }
    """
WITH_LIBRARY = """
    int getchar(void), foo(int);
    void called_by_name(int c) {
      if (c == 'x')
        *(volatile int *)0 = 1;
    }
    int main(void) { return foo(getchar()); }
    """


def refusal(work, *arguments, targets=("a.c:4",), bitcode="prog.bc"):
    return work.static(targets, *arguments, bitcode=bitcode, status=2).stderr


def triggers(work):
    work.write("seeds/z", "z")
    return [t["state"] for t in work.fuzz("-i", "seeds", execs=2000)["targets"]] == ["triggered"]


@pytest.fixture
def good(work):
    work.write("a.c", CODE)
    return work.bitcode("a.c", flags=("-g", "-fdebug-compilation-dir=."))


@pytest.mark.parametrize(
    ("code", "flags", "cause", "next_step"),
    [
        (CODE, [], "no debug information", "-g"),
        ("int f(void) { return 0; }", ["-g"], "no entry point", "llvm-link"),
        ("int main() {}", ["-g", "--target=aarch64-linux-gnu"], "for aarch64", "x86-64"),
        ("int main() {}", ["-g", "--target=arm64-apple-macos"], "for arm64-apple", "x86-64"),
        (CODE, ["-g", "-fsanitize=address"], "sanitizer's instrumentation", "without"),
    ],
    ids=["no-debug", "no-main", "arm", "apple", "sanitised"],
)
def test_unfit_bitcode(work, code, flags, cause, next_step):
    work.write("a.c", code)
    work.bitcode("a.c", flags=flags)
    message = refusal(work)
    assert cause in message and next_step in message
    assert not (work.path / "leofuzz-build").exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "cannot read"),
        (b"", "is empty"),
        (b"\x7fELF\2\1", "a compiled program"),
        (CODE, "not LLVM bitcode"),
        (b"BC\xc0\xde" + b"\xff" * 99, "damaged"),
    ],
    ids=["missing", "empty", "elf", "source", "damaged"],
)
def test_files_that_are_no_bitcode(work, content, cause):
    if content is not None:
        work.write("prog.bc", content)
    message = refusal(work)
    assert cause in message and "clang -g -c -emit-llvm" in message


def open_bitcode(work, data):
    path = work.write("changed.bc", bytes(data))
    bitcode.producer_major(path)
    bitcode.check(path, work.toolchain)
    return program_of(work, path.name)


@pytest.mark.parametrize(
    "failure",
    ["raise RuntimeError('Invalid record')", "__import__('os').kill(__import__('os').getpid(), 9)"],
    ids=["refuses", "dies"],
)
def test_the_toolchain_decides_what_llvmlite_cannot_read(work, good, monkeypatch, failure):
    """As when the bitcode is from a newer LLVM than llvmlite's."""
    work.write("old/llvmlite/__init__.py", "")
    work.write("old/llvmlite/binding.py", f"def parse_bitcode(data): open('asked', 'w'); {failure}")
    monkeypatch.setenv("PYTHONPATH", str(work.path / "old"))
    monkeypatch.chdir(work.path)
    bitcode.check(good, work.toolchain)
    assert (work.path / "asked").exists()
    with pytest.raises(InputError, match="is damaged"):
        bitcode.check(work.write("cut.bc", good.read_bytes()[:400]), work.toolchain)
    for code, flags, cause in [
        ("int main(void); int f(void) { return main(); }", [], "no entry point"),
        ("int main() {}", ["--target=aarch64-linux-gnu"], "for aarch64"),
        ("int main() {}", ["-fsanitize=address"], "sanitizer's instrumentation"),
    ]:
        work.write("a.c", code)
        with pytest.raises(InputError, match=cause):
            bitcode.check(work.bitcode("a.c", flags=flags), work.toolchain)


def test_truncated_bitcode(work, good):
    data = good.read_bytes()
    for length in (3, 4, 20, *random.Random(1).sample(range(len(data) - 16), 5)):
        with pytest.raises(InputError, match=r"is damaged.*clang -g"):
            open_bitcode(work, data[:length])


def test_a_flipped_bit_is_refused_or_leaves_a_program(work, good):
    """Bitcode has no checksum, so some flips give another valid module."""
    original, refused = good.read_bytes(), 0
    bits = random.Random(1).sample(range(8 * len(original)), 24)
    for bit in (*bits, 8 * original.rindex(b"main") + 7):
        data = bytearray(original)
        data[bit // 8] ^= 1 << bit % 8
        try:
            assert open_bitcode(work, data).blocks
        except InputError:
            refused += 1
    assert refused >= 5


@pytest.mark.parametrize("flags", [["-c"], ["-S"]], ids=["binary", "textual"])
def test_bitcode_newer_than_the_toolchain(work, monkeypatch, flags):
    if work.toolchain.major == 14 or not shutil.which("llvm-config-14"):
        pytest.skip("needs LLVM 14 beside a newer one")
    work.write("a.c", CODE)
    work.tool("clang", "-g", "-emit-llvm", *flags, "a.c", "-o", "prog.bc")
    monkeypatch.setenv("LEOFUZZ_LLVM_CONFIG", "llvm-config-14")
    message = refusal(work)
    assert f"made by LLVM {work.toolchain.major}, which is newer" in message
    assert "clang-14" in message and "LEOFUZZ_LLVM_CONFIG" in message


def test_no_usable_target(work, good):
    done = work.static(["a.c:1", "b.c:1"], status=2)
    assert "no usable target" in done.stderr
    assert "nearest with code: 3" in done.stdout and "named b.c" in done.stdout


def test_drawing_a_target_that_is_not_listed(work, good):
    assert "cannot draw a.c:3" in refusal(work, "--dot", "a.c:3")


def test_a_build_of_a_newer_format_is_left_alone(work, good):
    plan = work.write("leofuzz-build/plan.json", '{"format": 99}')
    message = refusal(work)
    assert "format 99" in message and "Upgrade" in message
    assert list(plan.parent.iterdir()) == [plan]
    assert json.loads(plan.read_text()) == {"format": 99}


@pytest.mark.parametrize("kind", ["static", "shared"])
def test_a_library(work, kind):
    work.write("a.c", WITH_LIBRARY)
    work.bitcode("a.c")
    work.write("foo.c", "void called_by_name(int); int foo(int c) { return called_by_name(c), 0; }")
    work.tool("clang", "-c", "-fPIC", "foo.c")
    if kind == "static":
        work.tool("llvm-ar", "rcs", "libfoo.a", "foo.o")
    else:
        work.tool("clang", "-shared", "foo.o", "-o", "libfoo.so")
    work.static(["a.c:4"], "--", "-L.", "-lfoo")
    assert triggers(work)


def test_dead_code_may_use_undefined_symbols(work):
    dead = "extern int absent; int missing(void); int dead(void) { return missing() + absent; }\n"
    work.write("a.c", CODE + dead)
    work.bitcode("a.c")
    work.static(["a.c:4"], "--", "-Wl,--unresolved-symbols=ignore-all")
    assert triggers(work)


def test_undefined_symbols_leave_the_earlier_build_whole(work, good):
    def contents():
        paths = (work.path / "leofuzz-build").rglob("*")
        return {path: path.read_bytes() for path in paths if path.is_file()}

    work.static(["a.c:4"])
    before = contents()
    work.write("b.c", WITH_LIBRARY)
    work.bitcode("b.c", output="other.bc")
    message = refusal(work, targets=["main"], bitcode="other.bc")
    assert "undefined symbols: foo." in message and "-- -l" in message
    assert "-lmissing" in refusal(work, "--", "-lmissing")
    assert contents() == before
    assert triggers(work)


def test_textual_ir_in_a_folder_with_an_odd_name(work):
    work.path /= "my földer, 2"
    work.write("é b.c", CODE)
    work.tool("clang", "-g", "-S", "-emit-llvm", "é b.c", "-o", "prög 1.ll")
    assert not work.static(["é b.c:4"], bitcode="prög 1.ll").stderr
    assert triggers(work)


def test_optimised_bitcode_warns_and_explains_a_lost_line(work):
    work.write("a.c", "int main(void) {\n  char unread[4];\n  unread[1] = 1;\n  return 0;\n}")
    work.bitcode("a.c", flags=("-g", "-O2"))
    done = work.static(["a.c:3", "a.c:4"])
    assert "is optimised" in done.stderr and "-O0" in done.stderr
    assert "the optimiser removed it" in done.stdout


def test_doctor_with_a_complete_toolchain(work):
    output = work.leofuzz("doctor").stdout
    assert f"LLVM {work.toolchain.version} is complete" in output and "Ready" in output


def test_doctor_with_an_incomplete_toolchain(work):
    config = work.write("llvm-config", '#!/bin/sh\nprintf "19.1.0\\n$PWD\\n$PWD\\nYES\\n"\n')
    config.chmod(0o755)
    done = work.leofuzz("doctor", status=3, env={"LEOFUZZ_LLVM_CONFIG": str(config)})
    assert "install clang-19 llvm-19 llvm-19-dev libclang-rt-19-dev" in done.stderr


def test_doctor_with_a_wrong_choice(work):
    done = work.leofuzz("doctor", status=2, env={"LEOFUZZ_LLVM_CONFIG": "no-such-program"})
    assert "no-such-program" in done.stderr and "unset it" in done.stderr


def test_no_toolchain_at_all(monkeypatch):
    monkeypatch.setattr(llvm, "installed", list)
    with pytest.raises(ToolError, match=r"no LLVM 14 or newer.*apt-get install clang-19"):
        llvm.choose(None)


def test_a_line_after_a_lone_carriage_return_is_found_by_either_count(work):
    lines = ["int a, b, c;", "int main(void) {", "  a++;\r", "", "  b++;", "  c++;", "}", ""]
    work.write("p.c", "\r\n".join(lines).encode())
    work.bitcode("p.c")
    done = work.static(["p.c:3", "p.c:5", "p.c:6"])
    said = [line for line in (done.stdout + done.stderr).split("\n") if "carriage" in line]
    assert len(said) == 2
    assert "p.c:5" in said[0] and "Taking its line 6" in said[0]
    assert "p.c:6" in said[1] and "`b++;`" in said[1] and "write 7" in said[1]
    targets = read_plan(work.path / "leofuzz-build").targets
    assert [each.crash_lines for each in targets] == [(3,), (6,), (6,)]
