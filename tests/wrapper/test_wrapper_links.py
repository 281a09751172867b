"""P.bc holds the code that the linker took, bound as the linker and the loader bound it."""

import pytest
from wrapper_support import ANSWER_ASSEMBLY, Project

from leofuzz._build.link_inputs import read_link_inputs
from leofuzz._errors import InputError
from leofuzz._static import bitcode

SHARED = "$CC -shared -fPIC"
RUN_PATH = "-L. -Wl,-rpath,$PWD"
LINKERS = {"bfd": "", "lld": "--ld-path=$(command -v ld.lld-19)"}
HARNESS = """
    #include <stddef.h>
    int LLVMFuzzerTestOneInput(const char *data, size_t size) {
      if (size && data[0] == 'x')
        *(volatile int *)0 = 1;
      return 0;
    }
    """
ENGINE = "int LLVMFuzzerTestOneInput(); int main(void) { return LLVMFuzzerTestOneInput(0, 0L); }"


def starts(name):
    return f"""
        int puts(const char *);
        __attribute__((constructor)) static void start(void) {{ puts("{name}"); }}
        """


@pytest.mark.parametrize(("archiver", "linker"), [("ar rcs", "bfd"), ("ar rcsT", "lld")])
def test_only_the_members_that_were_pulled_in(work, archiver, linker):
    files = {
        "x/part.c": "int by_hand(void); int answer(void) { return by_hand(); }",
        "y/part.c": "int main(void) { return 1; }" + starts("unused"),
        "a-long-name-for-a-member.s": ANSWER_ASSEMBLY.replace("answer", "by_hand"),
    }
    project = Project(work, files)
    project.sh(
        f"""$CC -c x/part.c -o x/part.o; $CC -c y/part.c -o y/part.o; $CC -c a-*.s; mkdir lib
        {archiver} lib/libparts.a x/part.o y/part.o a-*.o
        $CC main.c -Llib -lparts -o p -Wl,--gc-sections {LINKERS[linker]}
        rm -r lib x y *.o"""
    )
    assert project.functions() == {"main", "answer"}
    assert project.output() == "42"


@pytest.mark.parametrize("compiler", ["$CC", "$CLANG"])
def test_a_whole_archive(work, compiler):
    project = Project(work, {"a.c": starts("early")})
    project.sh(
        f"""{compiler} -c a.c; ar rcs a.a a.o
        $CC main.c answer.c -Wl,--whole-archive a.a -Wl,--no-whole-archive -o p"""
    )
    assert project.output() == "early\n42"


@pytest.mark.parametrize(
    "script",
    [
        "$CC main.c a.S -o p",
        "cc -c -fno-pic fixed.c; $CC -static main.c fixed.o -o p; rm fixed.o",
        "cc -c answer.c; ar rcs liba.a answer.o; $CC main.c -L . -l a -o p",
        f"cc -shared answer.c -o liba.so; $CC main.c {RUN_PATH} -la -o p",
        f"{SHARED} a.S b.c -o liba.so; $CC main.c {RUN_PATH} -la -o p",
        "$CC -c main.c a.S; ld -r main.o a.o -o all.o; $CC all.o -o p",
    ],
)
def test_code_without_ir(work, script):
    fixed = "int table[2] = {42}, at; int answer(void) { return table[at]; }"
    project = Project(work, {"a.S": ANSWER_ASSEMBLY, "fixed.c": fixed, "b.c": "int b;"})
    project.sh(script)
    assert project.functions() == {"main"}
    assert project.output() == "42"


def test_a_member_that_only_unoptimised_code_needs(work):
    files = {
        "t.h": "template <class T> struct S { static T get() { return 42; } };\n"
        "extern template struct S<int>;",
        "a.cc": '#include "t.h"\nextern "C" int answer() { return S<int>::get(); }',
        "b.cc": '#include "t.h"\ntemplate struct S<int>;',
    }
    project = Project(work, files)
    project.sh("$CC -O2 -c main.c a.cc b.cc; ar rcs l.a a.o b.o; $CXX main.o l.a -o p")
    assert "_ZN1SIiE3getEv" not in project.sh("nm p")
    assert project.output() == "42"


def test_a_prebuilt_object_is_not_displaced_by_a_member(work):
    project = Project(work, {"other.c": "int answer(void) { return 1; }"})
    project.sh("cc -c answer.c; $CC -c other.c; ar rcs l.a other.o; $CC -s main.c answer.o l.a -op")
    assert project.output() == "42"


def test_a_second_definition_that_the_linker_was_told_to_allow(work):
    project = Project(work, {"other.c": "int answer(void) { return 1; }"})
    project.sh("$CC main.c answer.c other.c -Wl,-z,muldefs -o p")
    assert project.output() == "42"


def test_wrapped_functions(work):
    wrappers = """
        int __real_answer(void), __real_atoi(const char *), atoi(const char *);
        int __wrap_atoi(const char *text) { return 2 * __real_atoi(text); }
        int __wrap_answer(void) { return __real_answer() + atoi("4") + sizeof "@atoi"; }
        """
    project = Project(work, {"w.c": wrappers})
    project.sh("$CC main.c answer.c w.c -Wl,--wrap=answer,--wrap,atoi -o p")
    assert project.output() == "56"
    assert "call i32 @__wrap_atoi(" in project.ir() and "call i32 @answer(" in project.ir()


def test_a_wrapper_beside_its_caller_and_with_no_cache(work):
    """Its module has both names, with other types. A file is no folder even for root."""
    beside = """
        int answer(void), __real_answer(void), printf(const char *, ...);
        int __wrap_answer(char *unused) { return __real_answer() + 1; }
        int (*pointer)(void) = answer;
        int main(void) { return printf("%d\\n", answer() + pointer()) < 0; }
        """
    project = Project(work, {"main.c": beside})
    project.sh("XDG_CACHE_HOME=$PWD/main.c $CC main.c answer.c -Wl,--wrap=answer -o p")
    assert project.output() == "86"
    assert "@pointer = dso_local global ptr @__wrap_answer" in project.ir()


def test_bitcode_that_is_an_input_is_not_overwritten(work):
    project = Project(work)
    project.sh("$CC -c -emit-llvm main.c -o p.bc; cp p.bc before")
    done = project.attempt("$CC p.bc answer.c -o p; ./p; cmp p.bc before")
    assert done.returncode == 0 and "is an input" in done.stderr


def test_a_cxx_library_with_a_name_that_the_program_has_too(work):
    header = """
        #include <stdexcept>
        struct Shape { virtual ~Shape() {} virtual int sides() { throw std::range_error("4"); } };
        inline int &count() { static int n; return n; }
        struct Counter { Counter() { count()++; } };
        Shape *make();
        """
    files = {
        "h.h": header,
        "l.cc": '#include "h.h"\nstatic Counter c; int twin; Shape *make() { return new Shape; }',
        "a.cc": """
            #include "h.h"
            static Counter c; int twin; Shape own;
            extern "C" int answer() {
              try { return make()->sides(); }
              catch (std::exception &e) { return (e.what()[0] - '0') * 10 + count(); }
            }
            """,
    }
    project = Project(work, files)
    project.sh(
        f"""$CXX -fPIC -c l.cc a.cc; $CC -c main.c; $CXX -shared l.o -o libl.so
        $CXX main.o a.o {RUN_PATH} -ll -o p"""
    )
    assert project.output() == "42"


def test_shared_libraries_bring_their_own_libraries(work):
    files = {
        "a.c": "int inner(int); int answer(void) { return inner(1764); }" + starts("outer"),
        "b.c": "#include <math.h>\nint inner(int n) { return sqrt(n); }" + starts("inner"),
        "unused.c": starts("unused"),
    }
    project = Project(work, files)
    project.sh(
        f"""mkdir d; {SHARED} b.c -lm -Wl,-soname,libb.so.1 -o d/libb.so.1
        ln -s libb.so.1 d/libb.so
        {SHARED} a.c -Ld -lb -Wl,-rpath,$PWD/d -o liba.so; strip liba.so
        {SHARED} unused.c -o libunused.so
        $CC main.c {RUN_PATH} -Wl,--as-needed -la -lunused -o p"""
    )
    assert {"answer", "inner"} <= project.functions()
    assert project.output() == "inner\nouter\n42"
    assert "liba" not in project.sh("ldd again")


@pytest.mark.parametrize(
    ("flags", "printed"),
    [
        ("", "1 1 1"),
        ("-Wl,-Bsymbolic", "1 2 3"),
        ("-Wl,--version-script=exports", "1 2 3"),
    ],
)
def test_one_name_in_the_program_and_two_libraries(work, flags, printed):
    library = """
        int state = N;
        int helper(void) { return state; }
        __attribute__((visibility("default"))) int NAME(void) { return helper(); }
        """
    main = """
        int printf(const char *, ...), a(void), b(void), state = 1;
        int helper(void) { return state; }
        int main(void) { printf("%d %d %d", helper(), a(), b()); }
        """
    project = Project(work, {"l.c": library, "main.c": main, "exports": "{global:a;b;local:*;};"})
    project.sh(
        f"""{SHARED} {flags} -DN=2 -DNAME=a l.c -o liba.so
        {SHARED} {flags} -DN=3 -DNAME=b l.c -o libb.so; $CC main.c {RUN_PATH} -la -lb -o p"""
    )
    assert project.output() == printed


def test_the_library_that_the_loader_searches_first_wins(work):
    files = {"a.c": "int a;", "deep.c": "int answer(void) { return 1; }"}
    project = Project(work, files)
    project.sh(
        f"""{SHARED} deep.c -o libdeep.so; {SHARED} a.c {RUN_PATH} -ldeep -o liba.so
        {SHARED} answer.c -o libb.so; $CC main.c {RUN_PATH} -la -lb -o p"""
    )
    assert project.output() == "42"


@pytest.mark.parametrize(
    "script",
    [
        "export LIB_FUZZING_ENGINE=-fsanitize=fuzzer",
        "cc -c engine.c; ar rcs libe.a engine.o; export LIB_FUZZING_ENGINE='-L. -le'",
        "$CC -w -c engine.c; export LIB_FUZZING_ENGINE=$PWD/engine.o",
    ],
)
def test_a_fuzzing_engine_is_left_out(work, script):
    project = Project(work, {"h.c": HARNESS, "engine.c": ENGINE})
    flags = "-O1 -fsanitize=fuzzer-no-link" if "-fsanitize" in script else ""
    project.sh(f"{script}; $CC {flags} -c h.c; $CXX {flags} h.o $LIB_FUZZING_ENGINE -o p")
    assert project.functions() == {"LLVMFuzzerTestOneInput"}
    link_inputs = read_link_inputs(work.path / "p.bc", work.path)
    assert link_inputs.flags == ("-lstdc++",) and not link_inputs.files


@pytest.mark.parametrize(
    ("engine", "has_main"),
    [
        ("-fsanitize=fuzzer", False),
        ("engine.o", False),
        ("-fsanitize=fuzzer -fno-sanitize=all", True),
    ],
)
def test_a_weak_main_gives_way_to_an_engine(work, engine, has_main):
    harness = HARNESS + "\n__attribute__((weak)) int main(void) { return 0; }\n"
    project = Project(work, {"h.c": harness, "engine.c": ENGINE})
    project.sh(f"cc -c engine.c; $CC -c h.c; $CC h.o {engine} -o p")
    assert "LLVMFuzzerTestOneInput" in project.functions()
    assert ("main" in project.functions()) == has_main


def test_a_failure_is_reported_twice_and_leaves_no_old_bitcode(work):
    project = Project(work)
    project.sh("$CC main.c answer.c -o p; cc -c main.c answer.c")
    done = project.attempt("$CC main.o answer.o -o p; ./p")
    assert done.stdout == "42\n" and not (work.path / "p.bc").exists()
    with pytest.raises(InputError) as refusal:
        bitcode.locate(work.path / "p.bc")
    by_program = work.static(["main"], bitcode="p", status=2).stderr
    for message in (done.stderr, str(refusal.value), by_program):
        assert "none of its objects has IR" in message and "clean tree" in message
    project.sh("$CC main.c answer.c -o p")
    assert not list(work.path.glob("*.failed"))


def test_from_a_build_to_a_triggered_target(work):
    files = {
        "main.c": "int getchar(void), by_hand(int); int main(void) { return by_hand(getchar()); }",
        "by_hand.c": "int check(int); int by_hand(int c) { return check(c); }",
        "check.c": """
            #include <math.h>
            int check(int c) {
              volatile int *kept = 0;
              if (sqrt(c) < 11) {
                int scoped = 0;
                kept = &scoped;
              }
              if (c == 'x')
                return *kept;
              return 0;
            }
            """,
    }
    project = Project(work, files)
    project.sh(
        f"""cc -c by_hand.c; $CC -O2 -c main.c; ar rcs a.a main.o by_hand.o
        {SHARED} -O2 check.c -lm -o libcheck.so; $CC a.a {RUN_PATH} -lcheck -o p
        rm a.a *.o; {SHARED} answer.c -o libcheck.so"""
    )
    done = work.static([work.line("check.c", "*kept;")], "--", "-lrt", bitcode="p")
    told = " ".join((done.stdout + done.stderr).split())
    assert "a.a(by_hand.o)" in told and "libcheck.so has changed" in told
    assert "optimised" not in told and "unreachable" not in told
    work.write("seeds/z", "z")
    status = work.fuzz("-i", "seeds", execs=5000)
    assert [target["state"] for target in status["targets"]] == ["triggered"]
    assert "use-after-scope" in status["findings"][0]["kind"]


def test_a_common_global_is_checked_and_its_build_folder_can_move(work):
    main = """
        int getchar(void), answer(void), table[4];
        int main(void) {
          return getchar() == '!' ? table[answer() - 38] : 0; // overflow
        }
        """
    project = Project(work, {"main.c": main, "b.c": "int table[4];", "a.s": ANSWER_ASSEMBLY})
    project.sh("$CC -fcommon main.c b.c a.s -o p")
    work.static([work.line("main.c", "// overflow")], bitcode="p.bc")
    project.sh("mv leofuzz-build moved; rm -r moved/bin")
    status = work.fuzz("moved", execs=5000)
    assert [finding["kind"] for finding in status["findings"]] == ["global-buffer-overflow"]
