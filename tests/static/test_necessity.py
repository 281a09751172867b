"""Every run that reaches a target has passed its sequence, and no line that runs is unreachable."""

from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from real_traces import check_necessary

from leofuzz._static.plan import Form

pytest_plugins = ["llvm_versions"]

FUNCTIONS = 6  # the even ones suit atexit, and the odd ones qsort

# Whatever could repeat for ever asks `pick`, which says 0 once the fuel is gone.
PRELUDE = """
#include <setjmp.h>
#include <stdlib.h>
void f0(void), f2(void), f4(void);
typedef int comparison(const void *, const void *);
comparison f1, f3, f5;
unsigned state, fuel = 150, work, armed;
int pair[2];
jmp_buf landing;
void (*pointer)(void);
void idle(void) {}
struct { void (*first)(void), (*second)(void), (*third)(void); }
  tables[] = {{idle, idle, idle}, {idle, f4, idle}}, *table = tables;
int pick(int n) {
  state = state * 1103515245 + 12345;
  return fuel && fuel-- ? (state >> 16) % n : 0;
}
__attribute__((constructor(101))) void seed(void) { state = atoi(getenv("SEED")) * 2654435761u; }
"""


class Writer:
    """Writes one function. A form's capitals are filled in, and `;` and braces end lines."""

    SIMPLE = (
        "work++;",
        "FORWARD;",
        "FORWARD;",
        "if (pick(2)) CALL;",
        "if (pick(4) == 1) RETURN;",
        "if (pick(3) == 1) goto LABEL;",
        "pointer = PLAIN;",
        "if (pointer && pick(2)) pointer();",
        "{ static comparison *table[] = {COMPARE, COMPARE}; if (pick(3)) table[pick(2)](0, 0); }",
        "if (pick(2)) qsort(pair, 2, sizeof *pair, COMPARE);",
        "{ comparison *order = COMPARE; if (pick(2)) qsort(pair, 2, sizeof *pair, order); }",
        "table->FIELD = PLAIN;",
        "if (pick(2)) table->FIELD();",
        "if (pick(2)) table = &tables[pick(2)];",
        "if (pick(2)) tables[0] = *table;",
        "if (pick(2)) atexit(PLAIN);",
        "if (pointer && pick(2)) atexit(pointer);",
        "if (armed && pick(2)) longjmp(landing, 1);",
        "if (pick(9) == 1) { armed = 0; exit(0); }",
    )
    NESTING = (
        "if (pick(2)) { BODY }",
        "if (pick(2) && pick(3) || pick(4) == 1) { BODY } else { BODY }",
        "while (pick(3)) { BODY if (pick(3) == 1) break; BODY }",
        "for (int i = 0; i < 2 && pick(4); i++) { if (pick(3) == 1) continue; BODY }",
        "do { BODY } while (pick(2));",
        "switch (pick(4)) { case 0: BODY case 1: BODY break; case 2: RETURN; default: BODY }",
        "if (!armed && pick(3)) { if (setjmp(landing)) { armed = 0; BODY } "
        "else { armed = 1; CALL; armed = 0; } }",
    )

    def __init__(self, random, index):
        self.random, self.index = random, index

    def call(self, first):
        callee = self.random.randint(first, FUNCTIONS)
        return "work++" if callee == FUNCTIONS else f"f{callee}({'0, 0' if callee % 2 else ''})"

    def body(self, depth):
        return " ".join(self.statement(depth) for _ in range(self.random.randint(1, 2)))

    def statement(self, depth):
        choice = self.random.choice
        text = choice(self.NESTING if depth and self.random.randint(0, 1) else self.SIMPLE)
        fillers = {
            "FORWARD": lambda: self.call(self.index + 1),
            "CALL": lambda: self.call(0),
            "RETURN": lambda: "return 0" if self.index % 2 else "return",
            "LABEL": lambda: choice(["top", "middle", "end"]),
            "PLAIN": lambda: choice(["f0", "f2", "f4"]),
            "FIELD": lambda: choice(["first", "second", "third"]),
            "COMPARE": lambda: choice(["f1", "f3", "f5"]),
            "BODY": lambda: self.body(depth - 1),
        }
        for name, filler in fillers.items():
            while name in text:
                text = text.replace(name, filler(), 1)
        return text

    def function(self, head):
        end = "return 0;" if self.index % 2 else "return;"
        text = f"{head} {{ top: {self.body(2)} middle: {self.body(2)} end: {end} }}"
        return text.replace("; ", ";\n").replace("{ ", "{\n").replace("} ", "}\n")


@st.composite
def programs(draw):
    random = draw(st.randoms(use_true_random=True))  # seeded by Hypothesis
    parts = [PRELUDE, Writer(random, -1).function("int main(void)")]
    for index in range(FUNCTIONS):
        role = random.choice(["constructor", "destructor", *["noinline"] * 8])
        head = f"int f{index}(const void *a, const void *b)"
        head = head if index % 2 else f"__attribute__(({role})) void f{index}(void)"
        parts.append(Writer(random, index).function(head))
    return "\n".join(parts) + "\n"


def test_generated_programs(work):
    totals = Counter()

    @settings(max_examples=40)
    @given(programs())
    def check(code):
        totals.update(check_necessary(work, "prog.c", code, range(12))[1])

    check()
    assert all(totals[kind] > 500 for kind in (*Form, "refuted paths")), totals


CASES = {
    "virtual.cpp": """
        #include <stdlib.h>
        struct Shape { virtual int sides() = 0; virtual ~Shape() {} };
        struct Named { virtual int name() { return 0; } };
        struct Square : Named, Shape {
          int sides() override { return 4; } // RUNS
          int corners() { return 4; } // RUNS
          ~Square() { name(); } // RUNS
        };
        struct Circle : Shape { int sides() override { return 0; } }; // RUNS
        int main() {
          int seed = atoi(getenv("SEED"));
          Shape *shape = seed & 1 ? (Shape *)new Square : new Circle;
          if (seed & 2)
            shape->sides();
          else if (int (Square::*member)() = &Square::corners; seed & 1)
            (static_cast<Square *>(shape)->*member)();
          delete shape;
        }
        """,
    "exceptions.cpp": """
        #include <stdlib.h>
        int count;
        struct Failure { ~Failure() { count++; } }; // RUNS
        struct Guard { ~Guard() { count++; } }; // RUNS
        void inner(int seed) {
          if (seed == 1) throw Failure();
          if (seed == 2) throw 2;
        }
        void outer(int seed) {
          Guard guard;
          try { inner(seed); } catch (int) {
            count++; // RUNS
            throw;
          }
          count++;
        }
        int main() {
          try { outer(atoi(getenv("SEED"))); } catch (Failure &) {
            count++; // RUNS
          } catch (...) {
            count++; // RUNS
          }
        }
        """,
    "templates.cpp": """
        #include <stdlib.h>
        template <typename T> T twice(T value) {
          if (value > 0)
            value += value; // RUNS
          return value;
        }
        int early() { return twice('a'); }
        struct Global {
          Global() { if (atoi(getenv("SEED")) == 3) early(); } // RUNS
          ~Global() { twice(0L); } // RUNS
        } global;
        int main() {
          int seed = atoi(getenv("SEED"));
          if (seed == 1) twice(1);
          if (seed == 2) twice(1.0);
        }
        """,
    "threads.cpp": """
        #include <stdlib.h>
        #include <thread>
        int count;
        struct Local { ~Local() { count++; } }; // RUNS
        void job(int seed) {
          thread_local Local local;
          if (seed & 1)
            count++; // RUNS
        }
        int main() {
          int seed = atoi(getenv("SEED"));
          if (seed & 2) job(seed); else std::thread(job, seed).join();
        }
        """,
    "inheritance.cpp": """
        struct Base { virtual int id() { return 0; } virtual ~Base() {} int size; }; // RUNS
        int ask(Base *base) { return base->id(); }
        struct Left : virtual Base {
          Left() { ask(this); }
          int id() override { return 1; } // RUNS
          virtual Base *self() { return this; } // RUNS
        };
        struct Right : virtual Base { virtual int turn() { return 2; } }; // RUNS
        struct Both : Left, Right {
          int id() override { return 3; } // RUNS
          Both *self() override { return this; } // RUNS
          virtual int only() { return 4; } // RUNS
          virtual int member() { return 5; } // RUNS
        };
        struct Empty { virtual int get() = 0; };
        struct Over : virtual Empty { int get() override { return 6; } }; // RUNS
        struct Holder { Over over; } holder;
        struct Fixed { constexpr Fixed() {} virtual int get() const { return 7; } }; // RUNS
        const struct { int n; Fixed fixed; } constant{};
        int main() {
          Left alone, *left = new Both;
          (&alone)->self(), ask(left->self()), ask(new Base);
          dynamic_cast<Right *>(left)->turn();
          static_cast<Both *>(left)->only();
          int (Both::*member)() = &Both::member;
          (static_cast<Both *>(left)->*member)();
          Empty *empty = &holder.over;
          const Fixed *fixed = &constant.fixed;
          return empty->get() + fixed->get() - 13;
        }
        """,
    "containers.cpp": """
        #include <exception>
        #include <functional>
        #include <list>
        #include <map>
        #include <memory>
        #include <ostream>
        int count;
        void in_map() { count++; } // RUNS
        void in_list() { count++; } // RUNS
        void in_function() { count++; } // RUNS
        void thrown() { count++; } // RUNS
        struct Owned { ~Owned() { count++; } }; // RUNS
        struct Error : std::exception {
          const char *what() const noexcept override { return ""; } // RUNS
        };
        struct Buffer : std::streambuf { int overflow(int c) override { return c; } }; // RUNS
        std::ostream &mark(std::ostream &out) { return out; } // RUNS
        int main() {
          std::map<int, void (*)()> map{{1, nullptr}, {2, in_map}};
          std::next(map.begin())->second();
          std::list<void (*)()> list{in_list};
          list.back()();
          std::function<void()> plain = in_function, copy = plain, closure = [&] {
            count++; // RUNS
          };
          copy(), closure();
          std::make_shared<Owned>();
          try { throw &thrown; } catch (void (*function)()) { function(); }
          try { throw Error(); } catch (std::exception &error) { error.what(); }
          Buffer buffer;
          std::ostream out(&buffer);
          out << 'x' << mark;
        }
        """,
    "sections.c": """
        int count;
        static void listed(void) { count++; } // RUNS
        struct entry { char *name; void (*run)(void); };
        __attribute__((section("entries"), used)) static struct entry entry = {"", listed};
        extern struct entry __start_entries[];
        int main(void) { __start_entries[0].run(); }
        """,
    "once.cpp": """
        #include <mutex>
        std::once_flag flag;
        int count;
        void set_up() { count++; } // RUNS
        int main() { std::call_once(flag, set_up); }
        """,
    "loader.c": """
        int count;
        static void early(void) { count++; } // RUNS
        __attribute__((section(".init_array"), used)) static void (*entry)(void) = early;
        static void chosen(void) { count++; } // RUNS
        static void *choose(void) { return chosen; } // RUNS
        void dispatch(void) __attribute__((ifunc("choose")));
        int main(void) { dispatch(); }
        """,
    "signals.c": """
        #include <signal.h>
        int count;
        void plain(int number) { count++; } // RUNS
        void in_struct(int number) { count++; } // RUNS
        int main(void) {
          struct sigaction action = {.sa_handler = in_struct};
          signal(SIGUSR1, plain);
          sigaction(SIGUSR2, &action, 0);
          raise(SIGUSR1);
          raise(SIGUSR2);
        }
        """,
    "library.c": """
        void (**library_hook(void))(void);
        void library_run(long function);
        int count;
        void hooked(void) { count++; } // RUNS
        void as_number(void) { count++; } // RUNS
        int main(void) {
          *library_hook() = hooked;
          library_run((long)as_number);
        }
        """,
    "library_types.c": """
        int count;
        void nested(void) { count++; } // RUNS
        void after_union(void) { count++; } // RUNS
        void by_cookie(void) { count++; } // RUNS
        void relay(void *cookie) { (*(void (**)(void))cookie)(); }
        struct inner { union { long n; char *s; }; char *name; void (*run)(void); };
        struct outer { char *name; int n; void (*run)(void); struct inner *inner; };
        struct api { int n; char *name; void (*call)(void (*)(void *), void *); };
        struct api *library_api(void);
        void library_walk(struct outer *);
        void filled_in(void) { count++; } // RUNS
        struct form { long a, b, c, d; void (*run)(void); };
        void fill(struct form *form) { form->run = filled_in; }
        void library_ask(void (*)(struct form *));
        int main(void) {
          library_ask(fill);
          struct inner inner = {{0}, "", after_union};
          struct outer outer = {"", 0, nested, &inner};
          library_walk(&outer);
          void (*function)(void) = by_cookie;
          struct api *api = library_api();
          api->call(relay, &function);
        }
        """,
}
LIBRARY = """
static void (*hook)(void);
void (**library_hook(void))(void) { return &hook; }
void library_run(long function) { hook(), ((void (*)(void))function)(); }
void library_walk(void **outer) {
  ((void (*)(void))outer[2])(), ((void (**)(void))outer[3])[2]();
}
void library_ask(void (*fill)(void *)) { void (*form[5])(void); fill(form), form[4](); }
static void call(void (*function)(void *), void *cookie) { function(cookie); }
void *library_api(void) { static void *api[] = {0, 0, call}; return api; }
"""


@pytest.mark.parametrize("source", CASES)
def test_ways_into_a_function(any_llvm, source):
    work = any_llvm
    ran, _ = check_necessary(work, source, CASES[source], range(4), LIBRARY)
    lines = enumerate((work.path / source).read_text().split("\n"), start=1)
    assert {f"{source}:{number}" for number, line in lines if "RUNS" in line} <= ran
