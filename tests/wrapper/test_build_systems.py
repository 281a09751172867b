"""Each build system, with only the compiler's name changed."""

import shutil

import pytest
from wrapper_support import Project

FILES = {
    "answer.c": "int half(void); int answer(void) { return 2 * half(); }",
    "half.c": "#include <math.h>\nvolatile int n = 441; int half(void) { return sqrt(n); }",
    "other.c": 'int puts(const char *); int main(void) { return puts("other") < 0; }',
}
AUTOTOOLS = {
    "configure.ac": """
        AC_INIT([p], [1])
        AM_INIT_AUTOMAKE([foreign no-dependencies])
        LT_INIT([disable-static])
        AC_SEARCH_LIBS([sqrt], [m])
        AC_CONFIG_FILES([Makefile])
        AC_OUTPUT
        """,
    "Makefile.am": """
        noinst_LTLIBRARIES = libhalf.la
        libhalf_la_SOURCES = half.c
        lib_LTLIBRARIES = libanswer.la
        libanswer_la_SOURCES = answer.c
        libanswer_la_LIBADD = libhalf.la
        bin_PROGRAMS = p other
        p_SOURCES = main.c
        p_LDADD = libanswer.la
        """,
}
CMAKE = """
    cmake_minimum_required(VERSION 3.13)
    project(p C)
    add_library(half STATIC half.c)
    set_property(TARGET half PROPERTY POSITION_INDEPENDENT_CODE ON)
    add_library(answer SHARED answer.c)
    set_property(TARGET answer PROPERTY SOVERSION 1)
    target_link_libraries(answer PRIVATE half m)
    target_precompile_headers(answer PRIVATE <stdio.h>)
    add_executable(p main.c)
    target_link_libraries(p answer)
    add_executable(other other.c)
    """
MESON = """
    project('p', 'c', default_options: ['buildtype=release', 'b_lto=true'])
    m = meson.get_compiler('c').find_library('m')
    half = static_library('half', 'half.c', dependencies: m)
    answer = shared_library('answer', 'answer.c', link_with: half, version: '1.2.3')
    executable('p', 'main.c', link_with: answer)
    executable('other', 'other.c')
    """
MAKEFILE = """\
CFLAGS = -O2
all: p other
p: main.o libanswer.a
\t$(CC) $^ -lm -o $@
libanswer.a: answer.o half.o
\tar rcs $@ $^
"""


def assert_two_programs(project, folder="."):
    assert project.functions(f"{folder}/p") == {"main", "answer", "half"}
    assert project.functions(f"{folder}/other") == {"main"}
    assert project.output(f"{folder}/p") == "42"
    assert project.output(f"{folder}/other") == "other"


def test_configure_gets_the_same_answers_as_from_clang(work):
    checks = "AC_PROG_CC\nAC_CHECK_FUNCS([strlen no_such_function])\nAC_SEARCH_LIBS([sqrt], [m])\n"
    project = Project(work, {"configure.ac": f"AC_INIT([p], [1])\n{checks}"})
    project.sh("autoconf")

    def answers(compiler):
        printed = project.sh(f"CC={compiler} ./configure")
        return printed.replace(compiler, "CC")

    expected = answers(project.env["CLANG"])
    assert "no_such_function... no" in expected and "sqrt... -lm" in expected
    assert answers("leofuzz-cc") == expected
    assert not list(work.path.glob("*.bc*"))


def test_autotools_with_libtool(work):
    project = Project(work, FILES | AUTOTOOLS)
    # The cached answers spare libtool's slow tests of the system's headers.
    headers = "stdio stdlib string inttypes stdint strings sys_stat sys_types unistd dlfcn"
    project.env |= {f"ac_cv_header_{name}_h": "yes" for name in headers.split()}
    project.sh("libtoolize -q; aclocal; automake -a; autoconf; ./configure; make -j8")
    assert (work.path / "p").read_text().startswith("#!")
    assert (work.path / "p.bc").samefile(work.path / ".libs/p.bc")
    assert_two_programs(project)


@pytest.mark.parametrize(
    ("files", "script"),
    [
        ({"CMakeLists.txt": CMAKE}, "cmake -GNinja -Bb -DCMAKE_BUILD_TYPE=Release"),
        ({"meson.build": MESON}, "meson setup b"),
    ],
    ids=["cmake", "meson"],
)
def test_generators(work, files, script):
    project = Project(work, FILES | files)
    project.sh(f"{script}; ninja -C b -j8")
    assert_two_programs(project, "b")


def test_make_in_parallel_gives_the_same_as_one_by_one(work):
    def built(jobs):
        shutil.rmtree(work.path)
        project = Project(work, FILES | {"Makefile": MAKEFILE})
        project.sh(f"make -j{jobs}")
        return project, [(work.path / name).read_bytes() for name in ("p.bc", "other.bc")]

    _, one_by_one = built(1)
    project, in_parallel = built(8)
    assert in_parallel == one_by_one
    assert_two_programs(project)
