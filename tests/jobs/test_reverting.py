"""The old program as made from the new one and a diff, against a real build of the old source."""

import re
import shutil

import pytest
from conftest import Workspace
from hypothesis import given
from hypothesis import strategies as st

from leofuzz._build.build import StaticOptions, open_program
from leofuzz._errors import InputError
from leofuzz._jobs.patch.old_program.overlay import real
from leofuzz._jobs.patch.old_program.reverting import revert
from leofuzz._jobs.patch.placing import Placer
from leofuzz._listener import Silence
from leofuzz._targets.diffs import read_diff
from leofuzz._toolchain import llvm
from leofuzz._wrapper import dependencies, provenance
from leofuzz._wrapper.compilation import Compilation
from leofuzz._wrapper.provenance import Binding, Module, Provenance
from leofuzz._wrapper.recompiling import Recompiler
from tests.wrapper.wrapper_support import Project

GIT = "git -c user.name=test -c user.email=test@example.invalid"
OLD = {
    "main.c": """
        #include <stdio.h>
        #include "limit.h"
        int answer(void);
        int main(void) { return printf("%d %d %s\\n", answer(), LIMIT, __FILE__) < 0; }
        """,
    "answer.c": 'int answer(void) {\n  return\n#include "sub/row.def"\n  ;\n}\n',
    "sub/row.def": "41\n",
    "in clude/limit.h": "#define LIMIT 1\n",
    "rest.c": "static int same(void) { return 5; }\nint rest(void) { return same(); }\n",
}
NEW = {"sub/row.def": "42\n", "in clude/limit.h": "// raised\n#define LIMIT 2\n"}
ONE_STEP = "$CC -I'in clude' *.c -o p"


def comparable(toolchain, bitcode):
    """All of the IR and its debug information, but for what the wrapper adds."""
    text = toolchain.require("llvm-dis", [bitcode, "-o", "-"])
    text = re.sub(
        r"(?m)^(; ModuleID|source_filename|!leofuzz\.|!\d+ = !\{!\"leofuzz-).*\n", "", text
    )
    return re.sub(r"!\d+", "!", text)


class Change(Project):
    """A commit in a repository. None deletes a file."""

    def __init__(self, work, old, new, build=ONE_STEP, *, builds_old=True):
        super().__init__(Workspace(work.path / "tree", work.toolchain), old)
        self.outside = work.path
        self.sh(f"git init -q; git add -A; {GIT} commit -qm old")
        if builds_old:
            self.sh(f"{build}\ncp -L p.bc ../real.bc; git clean -fdxq")
        for name, text in new.items():
            (self.path / name).unlink() if text is None else self.work.write(name, text)
        self.sh(f"git add -A; {GIT} commit -qm new; git show > ../diff; {build}")

    def place(self, bitcode="p.bc"):
        self.new = open_program(StaticOptions(self.path / bitcode, self.outside / "b"), Silence())
        placer = Placer(self.new.resolver, self.new.options.bitcode, Silence())
        return placer.place(read_diff(self.outside / "diff"), self.outside / "diff")

    def revert(self, bitcode="p.bc"):
        placed = self.place(bitcode)
        return revert(self.new, placed, self.outside / "old", Silence())

    def assert_is_real(self):
        old = self.revert()
        assert old.gaps == ()
        made, built, new = (
            comparable(self.work.toolchain, path)
            for path in (old.bitcode, self.outside / "real.bc", self.path / "p.bc")
        )
        assert made == built != new

    def printed(self, old):
        assert old.bitcode, old.gaps
        opened = open_program(StaticOptions(old.bitcode, self.outside / "old"), Silence())
        self.work.tool("clang++", "-w", old.bitcode, *opened.plan.link_flags, "-o", "../again")
        return self.sh("../again").strip()


@pytest.mark.parametrize(
    "build",
    [
        ONE_STEP,
        "for f in *.c; do $CC -MMD -fPIC -I'in clude' -c $f; done; $CC *.o -o p",
        "CPATH='in clude' $CC -O2 -c *.c; ar rc a.a answer.o; $CC main.o a.a -o p; rm p *.[oa]",
        "$CC -c -fPIC answer.c; $CC -shared answer.o -o liba.so; mkdir b; ln -s .. b/up; cd b/up\n"
        "$CC -isystem 'in clude' -c b/up/main.c; $CC main.o -L. -la -o p",
    ],
    ids=["one step", "objects", "cleaned archive", "library and links"],
)
def test_it_is_the_real_old_program(work, build):
    change = Change(work, OLD, NEW, build)
    listing = "find . -type f -not -path './.git/*' | sort | xargs -d '\\n' cksum"
    before = change.sh(listing)
    change.assert_is_real()
    assert change.sh(listing) == before


@pytest.mark.parametrize("major", [14, 22])
def test_other_llvms_and_cxx(work, major):
    toolchain = llvm.choose(major)
    if toolchain.major != major:
        pytest.skip(f"LLVM {major} is not installed")
    cxx = 'template <int N> int get() { return N; }\nextern "C" int more() { return get<%d>(); }\n'
    build = "$CXX -c more.cc; $CC -O1 -I'in clude' -c *.c; $CXX *.o -o p"
    old, new = {**OLD, "more.cc": cxx % 1}, {**NEW, "more.cc": cxx % 2}
    Change(Workspace(work.path, toolchain), old, new, build).assert_is_real()


def test_a_precompiled_header_does_not_keep_the_new_code(work):
    build = (
        "$CC -x c-header all.h -o all.h.pch; $CC -include all.h -c main.c; $CC main.o answer.c -o p"
    )
    main = OLD["main.c"].replace('#include "limit.h"', "")
    old = {**OLD, "main.c": main, "all.h": '#include "in clude/limit.h"\n'}
    change = Change(work, old, NEW, build, builds_old=False)
    assert change.printed(change.revert()) == "41 1 main.c"


def test_files_that_come_go_and_move(work):
    filler = "".join(f"extern int unused{n};\n" for n in range(9))
    old = {
        **OLD,
        "answer.c": '#include "was.h"\nint gone(void), rest(void);\n'
        "int answer(void) { return gone() + rest() + WAS; }\n",
        "was.h": f"{filler}#define WAS 100\n",
        "gone.c": '#include "gone.h"\nint gone(void) { return GONE; }\n',
        "gone.h": "#define GONE 10\n",
        "Makefile": "SOURCES = answer.c gone.c\n",
    }
    new = {
        "answer.c": '#include "sub/is.h"\nint fresh(void);\nint answer(void) { return fresh(); }\n',
        "sub/is.h": f"{filler}#define WAS 200\n",
        "fresh.c": "int fresh(void) { return 7; }\n",
        "Makefile": "# all of them\nSOURCES = answer.c \\\n  fresh.c\n",
        **dict.fromkeys(("was.h", "gone.c", "gone.h")),
    }
    build = "$CC -I'in clude' -c *.c; ar rc a.a rest.o; rm rest.o; $CC *.o a.a -o p"
    change = Change(work, old, new, build, builds_old=False)
    reverted = change.revert()
    assert (reverted.gaps, change.printed(reverted)) == ((), "115 1 main.c")
    assert "@fresh" not in comparable(work.toolchain, reverted.bitcode)
    (change.path / "a.a").unlink()
    assert change.revert().gaps == (
        "the old code uses rest, which nothing in the new program's link defines",
    )


def test_deleted_sources_that_nothing_calls(work):
    gone = {
        "hello.c": 'int puts(const char *);\n__attribute__((constructor)) void f() { puts("hi"); }',
        "tool.c": "int main(void) { return 1; }\n",
    }
    change = Change(work, {**OLD, **gone}, dict.fromkeys(gone), builds_old=False)
    reverted = change.revert()
    assert (reverted.gaps, change.printed(reverted)) == ((), "hi\n41 1 main.c")


def test_a_header_that_the_build_copies_and_the_time_of_the_build(work):
    answer = "#include <stdlib.h>\nint answer(void) { return atoi(__TIME__ + 6) + %s; }\n"
    build = "mkdir copy; cp 'in clude/limit.h' copy; SOURCE_DATE_EPOCH=77 $CC -Icopy *.c -o p"
    old = {**OLD, "answer.c": answer % 'abs(atoi("1")) + (int)atol("0")'}
    Change(work, old, {**NEW, "answer.c": answer % 2}, build).assert_is_real()


def test_a_new_harness_is_kept_and_named(work):
    old = {**OLD, "fuzz/README": "soon\n"}
    build = "$CC -I'in clude' answer.c fuzz/run.c -o p"
    change = Change(work, old, {**NEW, "fuzz/run.c": OLD["main.c"]}, build, builds_old=False)
    reverted = change.revert()
    assert reverted.gaps == ("fuzz/run.c is new, but was kept for its main",)
    assert change.printed(reverted) == "41 1 fuzz/run.c"


@pytest.fixture(scope="module")
def built(module_work):
    build = "$CC -I'in clude' -c *.c; $CLANG -fno-ident -c plain/gcc.c; $CC *.o -o p"
    extra = {
        "plain/gcc.c": "int plain;\n",
        "rest.c": "/* part.c */\nint rest(void) { return 5; }\n",
        "tools/part.c": "int rest(void) { return 5; }\n",
        "tests/rest.c": "int test;\n",
    }
    change = Change(module_work, {**OLD, **extra}, {"sub/row.def": "42\n"}, build, builds_old=False)
    change.sh("cp -a . ../saved; cp ../diff ../saved.diff")
    return change


@pytest.fixture
def change(built):
    yield built
    shutil.rmtree(built.path, ignore_errors=True)
    shutil.copytree(built.outside / "saved", built.path)
    shutil.copy(built.outside / "saved.diff", built.outside / "diff")


@pytest.mark.parametrize(
    ("mishap", "cause"),
    [
        ("echo '// later' >> answer.c", "answer.c has changed since answer.c was compiled"),
        ("rm p rest.c", "rest.c is gone since rest.c was compiled"),
        ("sed -i 's/^-41/-4 1/' ../diff", "the old answer.c does not compile: .*error: expected"),
    ],
)
def test_what_cannot_be_made_has_its_cause(change, mishap, cause):
    change.sh(mishap)
    old = change.revert()
    assert old.bitcode is None and re.search(cause, old.gaps[0])


def test_untouched_sources_are_not_needed_while_the_program_is_there(change):
    change.sh("rm rest.c main.c *.o")
    old = change.revert()
    assert old.gaps == () and b"leofuzz-link-1" in old.bitcode.read_bytes()


def test_a_moved_tree(change):
    change.sh("mv ../tree ../moved")
    old = change.revert(change.outside / "moved/p.bc")
    assert old.bitcode is None and f"{change.path}, is gone" in old.gaps[0]


def edit(name, old, new):
    rows = "".join(f"{mark}{row}\n" for mark, side in (("-", old), ("+", new)) for row in side)
    return f"--- a/{name}\n+++ b/{name}\n@@ -1,{len(old)} +1,{len(new)} @@\n{rows}"


def test_bitcode_from_plain_clang(change):
    change.sh("$CLANG -g -I'in clude' -c -emit-llvm main.c -o p.bc")
    (change.outside / "diff").write_text(edit("in clude/limit.h", ["x"], ["#define LIMIT 1"]))
    old = change.revert()
    assert old.bitcode is None and "does not say how it was compiled" in old.gaps[0]


@pytest.mark.parametrize(
    ("build", "gap"),
    [
        ("$CLANG -c rest.c", "rest.o may include sub/row.def, and leofuzz-cc has no IR of it"),
        (
            "$CC -xc -c - -o rest.o < rest.c",
            "sub/row.def may be in objects that do not say how they were compiled",
        ),
    ],
)
def test_an_object_that_may_have_read_the_change_is_a_gap(change, build, gap):
    change.sh(f"{build}; $CC *.o -o p")
    old = change.revert()
    assert old.bitcode and old.gaps == (gap,)


def test_a_program_from_before_the_diff(change):
    change.sh("echo 41 > sub/row.def; $CC -c answer.c; $CC *.o -o p; touch -d tomorrow sub/row.def")
    with pytest.raises(InputError, match="as it was before"):
        change.revert()
    change.sh("echo 42 > sub/row.def")
    old = change.revert()
    assert old.bitcode is None and "row.def has changed since" in old.gaps[0]


def test_a_lost_hunk_is_a_gap(change):
    with (change.outside / "diff").open("a") as diff:
        diff.write(edit("main.c", ["int a;"], ["int b;"]))
    old = change.revert()
    assert old.bitcode and old.gaps == ("the hunk at main.c:1 is not in the source",)


HARMLESS = [
    *((name, ["a"], ["b"]) for name in ("NEWS", "doc/p.1", "tests/in.xml", ".github/ci.yml")),
    ("tests/rest.c", ["long test;"], ["int test;"]),
    ("tests/Makefile.am", ["TESTS = a"], ["TESTS = a b"]),
    ("libp.pc.in", ["a"], ["b"]),
    ("Makefile", ["CFLAGS = -O2 # fast"], ["# flags", "CFLAGS = \\", "  -O2"]),
    ("Makefile", ["OBJECTS = a.o"], ["OBJECTS = a.o b.o", "OBJECTS += c.o", "c.o: c.c c.h"]),
    ("meson.build", ["files('a.c')"], ["files('a.c', 'b.c')"]),
    ("configure.ac", ["dnl old"], ["dnl new"]),
    ("fuzzing/inputs/test12", ["a"], ["b"]),
    ("Makefile", ["CFLAGS = -Wall -O2"], ["CFLAGS = -Wall -Wformat=2 -O2 -pedantic"]),
    ("CMakeLists.txt", ["set(P_VERSION_PATCH 15)"], ["set(P_VERSION_PATCH 16)"]),
]
MAY_MATTER = [
    *((name, ["a"], ["b"]) for name in ("flags", "history.y", "limit.h.in", "gen.py", "VERSION")),
    ("Makefile", ["CFLAGS = -DA"], ["CFLAGS = -DB"]),
    ("Makefile", ["CFLAGS = -DVERSION=1"], ["CFLAGS = -DVERSION=2"]),
    ("Makefile", ["CFLAGS = -O2"], ["CFLAGS = -O2 -Wp,-DA"]),
    ("Makefile", ["CFLAGS = -DA"], ["#CFLAGS = -DA"]),
    ("Makefile", ["OBJECTS = slow.o"], ["OBJECTS = fast.o"]),
    ("CMakeLists.txt", [], ["add_compile_options(-include a.h)"]),
    ("configure.ac", ["#define A 1"], ["#define A 2"]),
    ("plain/gcc.c", ["long plain;"], ["int plain;"]),
    ("tools/part.c", ["int rest(void);"], ["int rest(void) { return 5; }"]),
]


def test_which_other_files_are_gaps(change):
    change.place()
    placer = Placer(change.new.resolver, change.path / "p.bc", Silence())
    for name, old, new in HARMLESS + MAY_MATTER:
        (change.outside / "diff").write_text(edit(name, old, new))
        placed = placer.place(read_diff(change.outside / "diff"), "diff")
        reverted = revert(change.new, placed, change.outside / "old", Silence())
        assert reverted.bitcode == change.path / "p.bc"
        assert [name in gap for gap in reverted.gaps] == [True] * (
            (name, old, new) in MAY_MATTER
        ), new


def test_a_rebuild_has_the_same_bitcode_and_no_environment(work):
    project = Project(work)
    build = "$CC -c main.c; $CC -O2 main.o answer.c -o p; cat p.bc main.o | cksum"
    assert project.sh(f"export TOKEN=one; {build}") == project.sh(f"export TOKEN=two; {build}")
    made = provenance.stored_in((work.path / "p.bc").read_bytes())
    assert [list(each.read) for each in made.compilations] == [["main.c"], ["answer.c"]]


def test_flags_that_run_code_or_write_files_are_not_passed_on(work):
    work.write("a.c", "int *a = A;\n")
    work.write("more", "-MJ written")
    refused = [
        ("-fplugin=./none.so",),
        ("-Xclang", "-load"),
        ("-MJ", "written"),
        ("-Wp,-DB,-MD,written",),
        ("-fproc-stat-report=written",),
        ("-ftime-trace=written",),
        ("--config=./more",),
        ("@more",),
        ("-I", "@more"),
        ("-fmodules",),
        ("-gen-cdb-fragment-path",),
        ("-target", "../more"),
    ]
    made = Compilation(
        str(work.path),
        False,
        (("-DA=1",), ("-Wno-int-conversion",), *refused),
        "none",
        "a.c",
        {},
        True,
        False,
    )
    compiler = Recompiler(made, work.toolchain.bin_folder)
    assert compiler.compile([], frozenset())[1] == [work.path / "a.c"]
    assert sorted(path.name for path in work.path.iterdir()) == ["a.c", "more"]
    assert "-fplugin=./none.so" in compiler.refused


JSON = st.recursive(st.none() | st.integers() | st.text("a/\0\ud800", max_size=3), st.lists)


@given(st.integers(0, len(Compilation._fields) - 1), JSON)
def test_a_damaged_provenance_is_none_or_usable(field, value):
    whole = Compilation("/a", False, (("-I", "\udcff"),), "c", "a.c", {"a.c": 1}, True, False)

    def stored(made):
        return Provenance(((Module("0", made),),), (Binding(("-lm",)),), (0,), ("/a.a",))

    assert provenance.stored_in(provenance.as_module(stored(whole))) == stored(whole)
    damaged = stored(whole._replace(**{whole._fields[field]: value}))
    if read := provenance.stored_in(provenance.as_module(damaged)):
        assert all(path.is_absolute() for path in read.files_read(real))


def test_the_files_that_were_read_may_have_any_name(work):
    names = ["a b.h", "c#d.h", "e$f.h", "g: h.h", "é.h", f"{'long' * 30}.h"]
    for name in names:
        work.write(name, "")
    work.write("a.c", "".join(f'#include "{name}"\n' for name in names))
    rule = work.toolchain.require("clang", ["-MM", "-MP", work.path / "a.c"])
    assert dependencies.parse(rule.encode()) == [str(work.path / n) for n in ("a.c", *names)]
