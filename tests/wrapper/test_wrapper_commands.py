"""Whatever clang is asked, the wrapper answers the same; and what it saves is fit for `static`."""

import os
import shutil

import pytest
from conftest import Workspace
from wrapper_support import ANSWER, ANSWER_ASSEMBLY, Project

from leofuzz._toolchain import llvm

SCOPED = """
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    static inline __attribute__((always_inline)) int twice(int n) { return n + n; }
    int main(int count, char **words) {
      char unread[4];
      memcpy(unread, words[0], count);
      return printf("%d\\n", twice(atoi("21"))) < 0;
    }
    """
SAME_FILES = {
    "warning.c": "int main(void) { int unused; return 0; }",
    "error.c": "int main(void) { return missing; }",
    "a.h": "int x;",
    "a.s": ANSWER_ASSEMBLY,
}


@pytest.mark.parametrize(
    "arguments",
    [
        "-Wl,--version",
        "-E main.c",
        "-M main.c",
        "-S answer.c",
        "a.h",
        "-c a.s",
        "-c error.c",
        "-c -Wall -lm warning.c",
        "-c answer.c -o /dev/null",
        "-c -O2 -MD -MP answer.c && cat answer.d",
        "-c -O2 -Wp,-MMD,deps answer.c && cat deps",
        "-Wall warning.c -lmissing",
    ],
)
def test_the_same_answer_as_clang(work, arguments):
    def answer(compiler):
        folder = Workspace(work.path / "project", work.toolchain)
        done = Project(folder, SAME_FILES).attempt(f"{compiler} {arguments}")
        files = sorted(path.name for path in folder.path.iterdir())
        shutil.rmtree(folder.path)
        return done.returncode, done.stdout, done.stderr, files

    assert answer("$CC") == answer("$CLANG")


@pytest.mark.parametrize(
    "script",
    [
        "$CC -c main.c answer.c; $CC main.o answer.o; mv a.out p; mv a.out.bc p.bc",
        "$CC -O2 -c -xc - -o a.o <answer.c; $CC -x c - -x none a.o --output=p <main.c",
        "cp answer.c 'a b.c'; echo '-O1 -c \"a b.c\" @2' >1; echo '-o a\\ b.o' >2; $CC @1;"
        "echo '\"a b.o\"' >3; $CC main.c -Wl,@3 -o p",
        "$CC -c main.c answer.c; ld -r main.o answer.o -o a; mv a b.obj; rm *.[co]; $CC b.obj -op",
        "$CC -r answer.c -o all.o; $CC main.c all.o -o p",
        "echo 'int answer(void);' >a.h; $CC -O2 a.h; $CC -O2 -include a.h main.c answer.c -o p",
        "$CLANG -g -flto -c answer.c; $CC -flto main.c answer.o -o p",
    ],
)
def test_ways_to_build(work, script):
    project = Project(work)
    project.sh(script)
    assert project.functions() == {"main", "answer"}
    assert project.output() == "42"


def assert_fit_for_static(project):
    ir = project.ir()
    assert "call void @llvm.lifetime.start" in ir and "!DILocation(line: 7" in ir
    assert "@twice(" in ir and "@llvm.memcpy" in ir  # no pass has run
    for unwanted in ("| DISPFlagOptimized", "available_externally", "_chk"):
        assert unwanted not in ir
    for unwanted in ("@__asan", "@__sanitizer_cov", "@__tsan", "__profc", "__llvm_gcov"):
        assert unwanted not in ir
    return ir


@pytest.mark.parametrize(
    "flags",
    [
        "-O3 -g0 -s -static -fno-pic -Wall -Werror -D_FORTIFY_SOURCE=2",
        "-Ofast -flto=thin -gline-tables-only -gsplit-dwarf",
        "-O1 -fsanitize=address,fuzzer-no-link",
        "-fsanitize=thread --coverage -fprofile-instr-generate",
    ],
)
def test_the_projects_flags_do_not_spoil_the_ir(work, flags):
    project = Project(work, {"a.c": SCOPED})
    project.sh(f"$CC {flags} -Qunused-arguments -c a.c; $CC {flags} a.o -o p")
    assert_fit_for_static(project)
    if "thread" not in flags:  # that sanitizer does not start under every kernel
        project.env["ASAN_OPTIONS"] = "detect_leaks=0"
        assert project.output() == "42"


@pytest.mark.parametrize("major", [14, 19, 22])
def test_each_llvm(work, major):
    if not (config := shutil.which(f"llvm-config-{major}")):
        pytest.skip(f"needs LLVM {major}")
    work.toolchain = llvm._inspect(config)
    project = Project(work, {"a.c": SCOPED, "b.c": "int hidden, main;"})
    project.sh("$CC -c a.c; $CC -O2 -shared -fvisibility=hidden b.c -o b.so; $CC a.o ./b.so -o p")
    ir = assert_fit_for_static(project)
    assert f"clang version {major}." in ir and "@hidden" in ir
    assert project.output() == "42"


def test_an_unoptimised_source_is_read_once(work):
    """A header that is a pipe can be read only once."""
    project = Project(work, {"a.c": '#include "/dev/fd/9"\n'})
    project.sh("$CC -c a.c 9< <(cat answer.c); $CC main.c a.o -o p")
    assert "answer" in project.functions()


@pytest.mark.parametrize(
    "flags", ["-fsanitize-trap=undefined", "-fsanitize-minimal-runtime"], ids=str
)
def test_undefined_behaviour_checks_keep_their_handlers(work, flags):
    project = Project(work, {"a.c": SCOPED})
    project.sh(f"$CC -O2 -fsanitize=undefined {flags} a.c -o p")
    assert "call void @__ubsan_handle_add_overflow(" in project.ir()


@pytest.mark.parametrize(
    ("code", "flags"),
    [
        (
            "#include <emmintrin.h>\nint answer(void) {"
            " return _mm_cvtsi128_si32(_mm_slli_epi32(_mm_set1_epi32(21), 1)); }",
            "-O2 -msse4.2",
        ),
        ("inline int six(void) { return 6; } int answer(void) { return six() * 7; }", "-O2"),
        (f"#ifndef __OPTIMIZE__\n#error needs -O\n#endif\n{ANSWER}", "-O2"),
        ('#include "b.c"\nint answer(void) { return shared + 42; }', "-fcommon"),
    ],
    ids=["sse", "c99-inline", "needs-optimiser", "common"],
)
def test_awkward_sources(work, code, flags):
    project = Project(work, {"a.c": code, "b.c": "int shared;"})
    project.sh(f"$CC {flags} main.c a.c b.c -o p")
    assert "answer" in project.functions() and "| DISPFlagOptimized" not in project.ir()
    assert project.output() == "42"


def test_an_object_with_very_many_sections(work):
    sections = (
        '__asm__(".altmacro\\n.macro s n\\n.section .s\\\\n\\n.endm\\n.set i,0\\n.rept 66000\\n"'
    )
    sections += '"s %i\\n.set i,i+1\\n.endr\\n.text");'
    project = Project(work, {"a.c": sections + ANSWER})
    project.sh("$CC -c a.c")
    assert ".leofuzz" in project.sh(f"{work.toolchain.tool('llvm-readelf')} -S a.o | tail -20")


def test_a_source_without_ir_is_reported_and_still_linked(work):
    project = Project(work)
    done = project.attempt("$CC -O1 -c -xc <(cat answer.c) -o a.o; $CC main.c a.o -o p")
    assert "cannot save the IR" in done.stderr and "it is a pipe" in done.stderr
    assert project.output() == "42"


def test_a_wrong_choice_of_llvm(work):
    done = Project(work).attempt("LEOFUZZ_LLVM_CONFIG=nothing $CC -c main.c")
    assert done.returncode == 2 and "unset it" in done.stderr and "Traceback" not in done.stderr


def test_a_cache_that_cannot_be_written(work):
    assert "clang" in Project(work).sh(f"XDG_CACHE_HOME={os.devnull} $CC --version")


def test_a_compile_imports_little(work):
    project = Project(work)
    done = project.attempt("$CC --version; PYTHONPROFILEIMPORTTIME=1 $CC -c main.c")
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "leofuzz._wrapper.compiling" in imported
    assert not imported & {"leofuzz._toolchain.llvm", "leofuzz._files", "leofuzz._wrapper.linking"}
