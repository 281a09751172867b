"""Plugins are a part of the program, and the program still does what it does with its own files."""

import shutil
from pathlib import Path

import pytest
from wrapper_support import ANSWER_ASSEMBLY, Project

from leofuzz._build import executables
from leofuzz._build.build import StaticOptions, open_program
from leofuzz._listener import Silence
from leofuzz._static.plan import Form
from leofuzz._static.resolved_targets import resolve_target
from leofuzz._targets.spec import parse_target
from leofuzz._wrapper import elf, ir_section

pytest_plugins = ["llvm_versions"]

TOUR = {
    "src/host.c": """
        #define _GNU_SOURCE
        #include <dlfcn.h>
        #include <stdio.h>
        #include <stdlib.h>
        int level = 7;
        const char *whose(void) { return "host"; }
        void say(const char *text, int n) { printf("%s %d\\n", text, n); }
        static void *use(const char *name, int flags) {
          void *handle = dlopen(name, flags);
          if (!handle) return puts(dlerror()), NULL;
          ((void (*)(void))dlsym(handle, "run"))();
          const char *(*own)(void) = dlsym(handle, "whose");
          puts(own ? own() : "none");
          say("error", dlerror() != NULL);
          say("secret", dlsym(handle, "secret") != NULL);
          return handle;
        }
        int main(void) {
          void *first = use("plugins/one.so", RTLD_NOW), *link = use("./alias.so", RTLD_NOW);
          say("same", first == link);
          dlclose(link);
          say("still open", dlopen("plugins/one.so", RTLD_NOW | RTLD_NOLOAD) == first);
          dlclose(first), dlclose(first);
          say("gone", !dlopen("plugins/one.so", RTLD_NOW | RTLD_NOLOAD));
          use(realpath("plugins/one.so", (char[4096]){0}), RTLD_LAZY);
          use("other/one.so", RTLD_NOW);
          use("nowhere/one.so", RTLD_NOW);
          dlclose(use("libclass.so.1", RTLD_NOW));
          use("libclass.so.1", RTLD_NOW);
          say("global", dlsym(RTLD_DEFAULT, "base_only") != NULL);
          use("plugins/base.so", RTLD_NOW | RTLD_GLOBAL);
          say("global", dlsym(RTLD_DEFAULT, "base_only") != NULL);
          use("plugins/derived.so", RTLD_NOW);
          use("native/one.so", RTLD_NOW);
          use("libnative.so", RTLD_NOW);
          say("answer", ((int (*)(void))dlsym(use("plugins/asm.so", RTLD_NOW), "answer"))());
        }
        """,
    "one.c": """
        #include <stdlib.h>
        void say(const char *, int);
        extern int level;
        int count = FIRST;
        static __thread int calls;
        __attribute__((visibility("hidden"))) int secret(void) { return FIRST; }
        const char *whose(void) { return "plugin"; }
        static void bye(void) { say("atexit", count); }
        __attribute__((constructor)) static void start(void) { say("start", count); atexit(bye); }
        __attribute__((destructor)) static void end(void) { say("end", count); }
        void run(void) { say(whose(), level + count++ + calls++ + secret()); }
        """,
    "class.cpp": """
        #include <stdexcept>
        #include <string>
        extern "C" void say(const char *, int);
        extern "C" int helped(void);
        struct Noisy { std::string name; ~Noisy() { say(name.c_str(), 0); } };
        static Noisy noisy{"a name that is too long to be kept in place"};
        extern "C" void run() {
          try { throw std::runtime_error(noisy.name += "!"); }
          catch (const std::exception &error) { say(error.what(), helped()); }
        }
        """,
    "helper.c": "int helped(void) { static int count; return ++count; }",
    "base.c": """
        #define _GNU_SOURCE
        #include <dlfcn.h>
        #include <string.h>
        void say(const char *, int);
        int base_only(void) { return 5; }
        __attribute__((used, section("rows"))) static int row = 3;
        extern int __start_rows[], __stop_rows[];
        static void tell(void) {
          Dl_info info;
          dladdr(tell, &info);
          say(strrchr(info.dli_fname, '/'), __stop_rows - __start_rows);
        }
        void run(void) { tell(); }
        """,
    "derived.c": """
        void say(const char *, int);
        int base_only(void), answer(void);
        static void go(void) { say("derived", CALLED()); }
        __attribute__((visibility("protected"))) void run(void) { go(); }
        """,
    "native.c": 'void say(const char *, int); void run(void) { say("native", 1); }',
    "answer.s": ANSWER_ASSEMBLY,
}


def opened(project, program="host"):
    return open_program(StaticOptions(project.path / program, project.path / "build"), Silence())


def test_plugins_behave_as_the_dynamic_linker_has_them(any_llvm):
    project = Project(any_llvm, TOUR)
    project.sh("""
        mkdir plugins other native lib; shared="-w -shared -fPIC"
        $CC -w -rdynamic src/host.c -lstdc++ -o src/host -Wl,-rpath,'$ORIGIN/../lib'
        $CC $shared -DFIRST=10 one.c -o plugins/one.so; ln -s plugins/one.so alias.so
        $CC $shared -DFIRST=20 one.c -o other/one.so
        $CC $shared helper.c -o lib/libhelper.so
        $CXX $shared class.cpp -Llib -lhelper -Wl,-rpath,$PWD/lib,-soname,libclass.so.1 \\
            -o lib/libclass.so.1.2; ln -s libclass.so.1.2 lib/libclass.so.1
        $CC $shared base.c -o plugins/base.so
        $CC $shared -DCALLED=base_only derived.c -o plugins/derived.so
        $CC $shared -DCALLED=answer derived.c answer.s -o plugins/asm.so
        $CLANG $shared native.c -o native/one.so; cp native/one.so lib/libnative.so
        """)
    program = opened(project, "src/host")
    assert len(program.whole.plugins.joined) == 7
    confirming = program.build(executables.CONFIRMING, Silence())
    expected = project.sh("src/host")
    assert expected.count("start 10") == 2 and "answer 42" in expected
    project.sh("for file in plugins/* other/* lib/libhelper.so; do : > $file; done")
    assert project.sh(str(confirming)) == expected


HOST = """
    #include <dlfcn.h>
    #include <stdio.h>
    void *lt_dlopen(const char *), *lt_dlsym(void *, const char *);
    void *g_module_open(const char *, int), *load(const char *);
    int lt_dlinit(void), g_module_symbol(void *, const char *, void **);
    struct api { int version; void (*log)(void); };
    struct module { const char *name; void (*run)(struct api *); };
    static void logged(void) {} // given
    static void idle(struct api *api) {}
    static void lonely(void) {} // nobody
    void by_name(void) {} // named
    void only_late(void) { by_name(); }
    int main(int argc, char **argv) {
      static struct module built_in = {"idle", idle};
      struct module *module = &built_in;
      if (argc > 2) only_late();
      if (argc > 1) { OPEN; }
      module->run(&(struct api){1, logged});
      return argc > 9 && (void *)argv == lonely;
    }
    """
MODULE = """
    #include <stdio.h>
    struct api { int version; void (*log)(void); };
    void by_name(void) __attribute__((weak));
    static void run(struct api *api) { api->log(); if (by_name) by_name(); puts("ran"); } // inside
    struct { const char *name; void (*run)(struct api *); } module = {"m", run};
    """
LOADER = """
    #include <dlfcn.h>
    void *open_module(const char *path) { return dlsym(dlopen(path, RTLD_NOW), "module"); }
    """
DLOPEN = 'module = dlsym(dlopen(argv[1], RTLD_NOW), "module")'
WAYS = {
    "dlopen": (DLOPEN, ""),
    "libltdl": ('lt_dlinit(); module = lt_dlsym(lt_dlopen(argv[1]), "module")', "libltdl.so.7"),
    "GModule": (
        'g_module_symbol(g_module_open(argv[1], 0), "module", (void **)&module)',
        "libgmodule-2.0.so.0",
    ),
    "a library's library": ("module = load(argv[1])", "./libfront.so"),
}


def modular(work, way, host_flags, compiler):
    opening, library = WAYS[way]
    if library.startswith("lib"):
        if not Path("/usr/lib/x86_64-linux-gnu", library).exists():
            pytest.skip(f"needs {library}")
        library = f"-l:{library}"
    front = "void *open_module(const char *); void *load(char *p) { return open_module(p); }"
    files = {"host.c": HOST.replace("OPEN", opening), "module.c": MODULE}
    project = Project(work, {**files, "loader.c": LOADER, "front.c": front})
    if "front" in library:
        project.sh("""
            mkdir .far; $CLANG -shared -fPIC loader.c -o $PWD/.far/libloader.so
            $CLANG -shared -fPIC front.c -L.far -lloader -Wl,-rpath,$PWD/.far -o libfront.so""")
    project.sh(f"""
        $CC -w host.c {host_flags} {library} -o host
        {compiler} -w -shared -fPIC module.c -o module.so""")
    return project


def planned(project, program, *places):
    specs = (parse_target(project.work.line(*place)) for place in places)
    return program.planned([resolve_target(program.resolver, spec) for spec in specs], Silence())


def functions_before(plan, target):
    return {plan.steps[probe].function for probe in target.sequences[Form.ICFG].probes}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("compiler", ["$CC", "$CLANG"])
def test_what_a_plugin_may_call_is_reachable_and_needs_no_other_caller(work, way, compiler):
    project = modular(work, way, "-rdynamic", compiler)
    program = opened(project)
    places = [("host.c", "// given"), ("host.c", "// named"), ("host.c", "// nobody")]
    plan = planned(project, program, *places, *[("module.c", "// inside")] * (compiler == "$CC"))
    given, named, nobody, *inside = plan.targets
    assert all(target.is_usable for target in (given, named, *inside)) and not nobody.is_usable
    assert "only_late" not in functions_before(plan, named)
    if compiler == "$CC":
        (work.path / "module.so").write_bytes(b"")
        confirming = program.build(executables.CONFIRMING, Silence())
        assert project.sh(f"ASAN_OPTIONS=detect_leaks=0 {confirming} ./module.so") == "ran\n"


def test_what_is_not_exported_keeps_its_sequence(work):
    project = modular(work, "dlopen", "", "$CLANG")
    plan = planned(project, opened(project), ("host.c", "// named"), ("host.c", "// given"))
    assert functions_before(plan, plan.targets[0]) == {"main", "only_late", "by_name"}
    assert plan.targets[1].is_usable


def test_dlsym_finds_the_programs_own_function_by_its_name(work):
    code = """
        #include <dlfcn.h>
        void wanted(void) {} // wanted
        void other(void) {} // other
        int main(void) { ((void (*)(void))dlsym(dlopen(0, RTLD_NOW), "wanted"))(); }
        """
    project = Project(work, {"host.c": code})
    project.sh("$CC -rdynamic host.c -o host")
    plan = planned(project, opened(project), ("host.c", "// wanted"), ("host.c", "// other"))
    assert [target.is_usable for target in plan.targets] == [True, False]


def test_a_plugin_without_bitcode_calls_the_executables_copy_of_a_library(work):
    host = """
        #include <dlfcn.h>
        #include <stdio.h>
        int counted(void);
        int twin(void) { return 100; }
        int main(void) {
          counted();
          printf("%d", ((int (*)(void))dlsym(dlopen("./module.so", RTLD_NOW), "run"))());
        }
        """
    library = "int counted(void) { static int n; return ++n; }\nint unused(void) { return 0; }"
    module = (
        "int counted(void); int twin(void) { return 10; } int run() { return counted() + twin(); }"
    )
    project = Project(work, {"host.c": host, "core.c": library, "module.c": module})
    project.sh("""
        $CC -shared -fPIC core.c -o libcore.so; $CC host.c -L. -lcore -Wl,-rpath,$PWD -o host
        $CLANG -shared -fPIC module.c -L. -lcore -o module.so""")
    program = opened(project)
    assert planned(project, program, ("core.c", "unused")).targets[0].is_usable
    assert project.sh(str(program.build(executables.CONFIRMING, Silence()))) == "12"


def test_only_this_builds_plugins_are_taken(work):
    files = {"host.c": HOST.replace("OPEN", DLOPEN), "module.c": MODULE, "Makefile": ""}
    project = Project(
        work, {**files, "alien.c": "int lacking(void); int f() { return lacking(); }"}
    )
    project.sh("""
        mkdir -p debug/{bin,modules} release/bin; $CC -w host.c -o debug/bin/host
        $CC -w -shared -fPIC module.c -o debug/modules/m.so; cp debug/modules/m.so debug/bin
        $CC -shared -fPIC alien.c -o debug/modules/alien.so
        cp debug/bin/host* release/bin; cp debug/modules/m.so release/n.so""")
    unreadable = work.path / "debug/modules/unreadable.so"
    project.sh(f"$CLANG -w -shared -fPIC module.c -o {unreadable}")
    record = ir_section.pack(ir_section.MODULE, b"BC\xc0\xde from a later LLVM")
    elf.read(unreadable).add_section(unreadable, ir_section.SECTION, record)
    plugins = opened(project, "debug/bin/host").whole.plugins
    assert [plugin.path.name for plugin in plugins.joined] == ["m.so"]
    assert {path.name for path in plugins.others} == {"alien.so", "unreadable.so"}


CAMPAIGN = {
    "host.c": """
        #include <dlfcn.h>
        #include <stdio.h>
        #include <stdlib.h>
        void put(unsigned char *data) {
          char *block = malloc(8);
          block[data[1] % 8] = 1; // in the host
          free(block);
        }
        int main(int argc, char **argv) {
          unsigned char data[64] = {0};
          fread(data, 1, 63, fopen(argv[2], "rb"));
          dlopen("/no/such/folder/other.so", RTLD_NOW);
          void *handle = dlopen(argv[1], RTLD_NOW);
          if (!handle) return puts(dlerror());
          ((void (*)(unsigned char *))dlsym(handle, "run"))(data);
          dlclose(handle);
        }
        """,
    "plug.c": """
        #include <stdlib.h>
        #include <string.h>
        void put(unsigned char *);
        static char *block;
        __attribute__((constructor)) static void start(void) { block = malloc(8); }
        __attribute__((destructor)) static void end(void) { free(block); }
        void run(unsigned char *data) {
          if (data[0] == 'H') put(data);
          if (*(unsigned *)(data + 4) == 0x5ec12e75)
            block[data[1] % 8] = 1; // in the plugin
        }
        """,
    "spare.c": "void run(unsigned char *data) {}",
    "seeds/a": b"H\x01234567",
}
BUILD = """$CC -w -rdynamic host.c -o host
    $CC -w -shared -fPIC spare.c -o spare.so; $PLUG -w -g -shared -fPIC plug.c -o plug.so"""


def broken(work, source, compiler="$CC"):
    """A project whose `source` has been given a bug, by c.diff."""
    project = Project(work, CAMPAIGN)
    project.sh(f"""
        mkdir a; cp {source} a; sed -i 's/% 8]/% 80]/' {source}
        diff -u a/{source} {source} > c.diff || true; rm -r a; PLUG={compiler}; {BUILD}""")
    return project


def test_a_campaign_triggers_a_plugins_line_in_one_process_and_without_the_tree(work):
    project = broken(work, "plug.c")
    target = work.line("plug.c", "// in the plugin")
    work.static([target], bitcode="host")
    for name in ("host", "host.bc", "plug.so", "spare.so"):
        (work.path / name).unlink()
    arguments = ("-i", "seeds", "--no-tokens", "--", "host", work.path / "plug.so", "@@")
    status = work.fuzz(*arguments, execs=20_000)
    assert (status["targets"][0]["state"], status["executor"]) == ("triggered", "in-process")
    forked = work.fuzz("--executor", "fork", *arguments, execs=20_000, out="forked")
    assert forked["targets"][0]["state"] == "triggered"
    shutil.rmtree(work.path / "leofuzz-build")
    report = project.attempt(str(work.path / "leofuzz-out/findings/0001/reproduce.sh")).stderr
    assert "heap-buffer-overflow" in report and target in report


def test_repro_and_verify_get_into_a_plugin(work):
    broken(work, "plug.c")
    target = work.line("plug.c", "// in the plugin")
    budget = ("-i", "seeds", "-E", 300_000, "-s", 1, "-t", 5000)
    arguments = ("--", "./plug.so", "@@")
    work.write(
        "report",
        f"""
        ==1==ERROR: AddressSanitizer: heap-buffer-overflow on address 0x602000000018
        WRITE of size 1 at 0x602000000018 thread T0
            #0 0x7f0000001000 in run /src/{target}
            #1 0x550000002000 in main /src/{work.line("host.c", "dlsym")}
        """,
    )
    done = work.leofuzz("repro", "host", "--report", "report", *budget, *arguments)
    assert "Reproduced: same crash" in done.stdout and "drifted" not in done.stdout
    work.write(
        "warnings", f"{target}:5: warning: Out of bound memory access [security.ArrayBound]\n"
    )
    solving = ("-o", "solved", "--no-compare", "--no-tokens", *arguments)
    done = work.leofuzz("verify", "host", "--warnings", "warnings", *budget, *solving)
    assert "without the solver" not in done.stderr
    assert work.status("solved")["targets"][0]["state"] == "triggered"


@pytest.mark.parametrize(
    ("source", "compiler", "more", "outcome"),
    [
        ("host.c", "$CLANG", (), "the old program survives"),
        ("plug.c", "$CC", (), "the old program survives"),
        ("plug.c", "$CC", ("--before", "host.bc"), "the old program survives"),
        ("plug.c", "$CLANG", (), "plug.so may be made from plug.c"),
    ],
)
def test_patch_runs_the_campaign(work, source, compiler, more, outcome):
    broken(work, source, compiler)
    budget = ("-i", "seeds", "-E", 3000, "-s", 1, "-t", 5000, "--no-concolic", *more)
    is_seen = compiler == "$CC" or source == "host.c"
    arguments = ("--diff", "c.diff", *budget, "--", "host", work.path / "plug.so", "@@")
    done = work.leofuzz("patch", "host.bc", *arguments, status=int(is_seen))
    assert outcome in " ".join((done.stdout + done.stderr).split())
    assert work.status()["execs"] > 0
