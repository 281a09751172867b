"""Calls through pointers lead to the functions that can get there, and to no others."""

import pytest
from static_support import AS_WRAPPED, analysed, compiled, program_of

from leofuzz._static.plan import Form

pytest_plugins = ["llvm_versions"]

# Every function has the same parameters, so only the flow of its address tells them apart.
C_PROGRAM = """
    #include <signal.h>
    #include <stdio.h>
    #include <stdlib.h>
    #define HANDLER(name) static int name(int n) { return n; }
    HANDLER(file_open) HANDLER(file_read) HANDLER(file_close)
    HANDLER(pipe_open) HANDLER(pipe_read) HANDLER(pipe_close)
    HANDLER(add) HANDLER(subtract) HANDLER(shout) HANDLER(hooked) HANDLER(forgotten)
    HANDLER(unlisted) HANDLER(given)
    static void on_signal(int n) {}
    static int order(const void *a, const void *b) { return 0; }
    static int unused_order(const void *a, const void *b) { return 0; }
    typedef int handler(int);
    struct driver { const char *name; handler *open, *read, *close; };
    const struct driver file = {"file", file_open, file_read, file_close};
    const struct driver pipe = {"pipe", pipe_open, pipe_read, pipe_close};
    const struct driver spare = {"spare", unlisted, unlisted, unlisted};
    struct stream { int size; const struct driver *driver; handler *hook; };
    handler *operators[] = {add, subtract}, *commands[] = {shout}, *never_called = forgotten;
    int (*orders[])(const void *, const void *) = {order}, (*other)(const void *, const void *);
    struct settings { int level; char *buffer, *name; handler *notify; };
    void library_start(struct settings *), library_write(const char *);

    int opening(struct stream *stream) { return stream->driver->open(0); }
    int reading(struct stream *stream) { return stream->driver->read(0); }
    int hooking(struct stream *stream) { return stream->hook(0); }
    int calculating(int n) { return operators[n](n); }
    int commanding(handler **table, int n) { return table[n](n); }
    void sorting(int *pair) { qsort(pair, 2, sizeof *pair, orders[0]); }
    void trapping(void) { sigaction(SIGINT, &(struct sigaction){.sa_handler = on_signal}, 0); }
    void starting(char *text) {
      struct settings settings = {1, text, text, given};
      library_start(&settings);
      library_write(text);
    }
    int main(int argc, char **argv) {
      struct stream *stream = malloc(sizeof *stream);
      stream->driver = argc > 1 ? &file : &pipe;
      stream->hook = hooked;
      other = unused_order;
      printf("%p %p", never_called, other);
      switch (argc) {
      case 1: return opening(stream);
      case 2: return reading(stream);
      case 3: return hooking(stream);
      case 4: return calculating(argc);
      case 5: return commanding(commands, argc);
      case 6: sorting(&argc); break;
      case 7: trapping(); break;
      case 8: starting((char *)stream); break;
      }
    }
    """
C_CALLERS = {
    "file_open": "opening",
    "pipe_open": "opening",
    "pipe_read": "reading",
    "hooked": "hooking",
    "subtract": "calculating",
    "shout": "commanding",
    "order": "sorting",
    "on_signal": "trapping",
    "given": "starting",
    **dict.fromkeys(["file_close", "forgotten", "unlisted", "unused_order"]),
}

CXX_PROGRAM = """
    extern "C" void *malloc(unsigned long);
    void *operator new(unsigned long size) { return malloc(size); } // all objects look alike
    struct Shape { virtual int area() = 0; virtual int sides() = 0; virtual int name() = 0; };
    struct Tagged { virtual int tag() { return 0; } };
    struct Square : Tagged, Shape {
      int area() override { return 1; }
      int sides() override { return 4; }
      int name() override { return 0; }
    };
    struct Circle : Shape {
      int area() override { return 3; }
      int sides() override { return 0; }
      int name() override { return 0; }
    };
    struct Unmade : Circle { int area() override { return 0; } };
    struct Sink { virtual int flush() { return 0; } };
    Shape *unused() { return new Unmade; }
    int measuring(Shape &shape) { return shape.area(); }
    int counting(Shape *shape) { return shape->sides(); }
    int flushing(Sink *sink) { return sink->flush(); }
    int applying(int (*function)(int)) { return function(0); }
    int main(int argc, char **) {
      Shape *shape = argc > 9 ? (Shape *)new Square : new Circle;
      if (argc == 1) return measuring(*shape);
      if (argc == 2) return counting(shape);
      if (argc == 3) return flushing(new Sink);
      if (argc == 4) throw 1;
      return applying([](int n) { return n; });
    }
    """
CXX_CALLERS = {
    "Square::area": "measuring",
    "Circle::area": "measuring",
    "Square::sides": "counting",
    "Circle::sides": "counting",
    "Sink::flush": "flushing",
    "operator()": "applying",
    **dict.fromkeys(["Circle::name", "Unmade::area", "Tagged::tag"]),
}


def callers(program, names):
    """For each function, the one that main must call on the way to it. None if unreachable."""
    analysis = analysed(program, names)
    assert all(target.sequences for target in analysis.targets)
    return {
        target.text: None if target.reason else analysis.sequence(target, Form.CG)[1].function
        for target in analysis.targets
    }


@pytest.mark.parametrize("flags", [("-g",), AS_WRAPPED, ("-g", "-fno-rtti")])
@pytest.mark.parametrize(
    ("source", "code", "expected"),
    [("a.c", C_PROGRAM, C_CALLERS), ("a.cpp", CXX_PROGRAM, CXX_CALLERS)],
    ids=["c", "c++"],
)
def test_each_function_has_its_own_caller(any_llvm, source, code, expected, flags):
    program = compiled(any_llvm, {source: code}, flags)
    assert not program.is_optimised
    assert callers(program, expected) == expected


def test_types_that_llvm_link_merges_stay_apart(work):
    sources = {
        "a.c": """
            struct pair { int (*first)(void), (*second)(void); };
            int one(void) { return 1; }
            int two(void) { return 2; }
            struct pair pair = {one, two};
            int calling(struct pair *p) { return p->second(); }
            """,
        "b.c": """
            struct twin { int (*left)(void), (*right)(void); };
            int three(void) { return 3; }
            struct twin twin = {0, three};
            extern struct pair pair;
            int calling(struct pair *);
            int other(struct twin *t) { return t->right(); }
            int main(int argc, char **argv) { return argc ? calling(&pair) : other(&twin); }
            """,
    }
    expected = {"one": None, "two": "calling", "three": "other"}
    assert callers(compiled(work, sources), expected) == expected


def test_optimised_bitcode_loses_no_callee(work):
    program = compiled(work, {"a.c": C_PROGRAM}, ("-g", "-O1", "-fno-inline"))
    assert program.is_optimised
    found = callers(program, [name for name, caller in C_CALLERS.items() if caller])
    assert None not in found.values()


def test_a_library_finds_functions_and_variables_by_name(work):
    code = """
        int count;
        void in_table(void) { count++; }
        void in_variable(void) { count++; }
        void (*table[])(void) = {in_table}, (*hook)(void) = in_variable, library_run(void);
        void by_name(int n) { table[n](); }
        int main(void) { library_run(); }
        """
    compiled(work, {"a.c": code})

    def usable(*wanted):
        analysis = analysed(program_of(work, wanted=wanted), ["in_table", "in_variable"])
        return [target.is_usable for target in analysis.targets]

    assert usable("printf") == [False, False]
    assert usable("by_name") == [True, False]
    assert usable("hook") == [False, True]


def test_a_harness_owes_nothing_to_its_initialisation_or_an_earlier_run(work):
    code = """
        #include <signal.h>
        #include <stdlib.h>
        int count, is_set;
        void (*handler)(void);
        void early(int n) { count++; }
        void once(int n) { count++; }
        void chosen(void) { count++; }
        int order(const void *a, const void *b) { return 0; }
        int LLVMFuzzerInitialize(int *argc, char ***argv) {
          signal(SIGUSR1, early);
          handler = chosen;
          return 0;
        }
        size_t LLVMFuzzerCustomMutator(char *data, size_t size, size_t most, unsigned seed) {
          return size;
        }
        int LLVMFuzzerTestOneInput(char *data, size_t size) {
          if (!is_set++) signal(SIGUSR2, once);
          handler();
          qsort(data, size, 1, order);
          return raise(data[0]);
        }
        """
    names = ["early", "once", "LLVMFuzzerCustomMutator", "chosen", "order"]
    analysis = analysed(compiled(work, {"a.c": code}), names)
    assert all(target.is_usable for target in analysis.targets)
    starts = [analysis.sequence(target, Form.ICFG)[0].function for target in analysis.targets]
    assert starts == [*names[:3], "LLVMFuzzerTestOneInput", "LLVMFuzzerTestOneInput"]


def test_a_body_that_a_library_may_replace_is_no_step(work):
    code = """
        int count;
        void own(void) { count++; }
        inline void borrowed(int n) { if (n) own(); }
        int main(int argc, char **argv) { borrowed(argc); }
        """
    work.write("a.c", code)
    work.tool("clang", *AS_WRAPPED[:-1], "-S", "-emit-llvm", "a.c", "-o", "a.ll")
    assert "define available_externally" in (work.path / "a.ll").read_text()
    analysis = analysed(program_of(work, "a.ll"), ["own"])
    steps = analysis.sequence(analysis.targets[0], Form.ICFG)
    assert [step.function for step in steps] == ["main", "own"]


def test_a_coroutine_calls_its_awaiter(work):
    code = """
        #include <coroutine>
        struct Task {
          struct promise_type {
            Task get_return_object() { return {}; }
            std::suspend_never initial_suspend() { return {}; }
            std::suspend_never final_suspend() noexcept { return {}; }
            void return_void() {}
            void unhandled_exception() {}
          };
        };
        struct Pause : std::suspend_always { void await_suspend(std::coroutine_handle<>) {} };
        Task job() { co_await Pause(); }
        int main() { job(); }
        """
    flags = ("-g", "-std=c++20", "-Xclang", "-disable-llvm-passes")
    expected = {"Pause::await_suspend": "job"}
    assert callers(compiled(work, {"a.cpp": code}, flags), expected) == expected


def test_an_unreachable_target_that_a_run_reaches_is_corrected(work):
    code = """
        #include <stdio.h>
        int hidden(void) {
          return 1 / (getchar() - 'x'); // HIDDEN
        }
        __asm__(".globl detour; detour: jmp hidden");
        int detour(void);
        int main(void) {
          if (getchar() == 'h')
            detour();
          return 0; // END
        }
        """
    work.write("a.c", code.replace("int hidden", "__attribute__((used)) int hidden"))
    work.bitcode("a.c")
    hidden = work.line("a.c", "HIDDEN")
    assert "unreachable" in work.static([hidden, work.line("a.c", "END")]).stdout
    work.write("seeds/a", "ab")
    done = work.leofuzz("fuzz", "-i", "seeds", "-E", 20_000, "-s", 1, "-t", 5000)
    assert f"{hidden} looked unreachable" in done.stdout + done.stderr
    first = work.status()["targets"][0]
    assert (first["state"], first["reason"]) == ("triggered", None)
