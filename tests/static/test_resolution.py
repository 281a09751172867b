"""Which code a target names, or why none."""

import os
from pathlib import PurePosixPath

import pytest
from hypothesis import given
from hypothesis import strategies as st
from static_support import analysed, compiled

C_SOURCES = {
    "src/a/x.c": """
        static int helper(int n) { return n + 1; }
        int from_a(int n) { return helper(n); }
        """,
    "src/b/x.c": """
        static int helper(int n) { return n + 2; }
        int from_b(int n) { return helper(n); }
        """,
    "src/main.c": """
        int from_a(int), from_b(int), count;
        static inline __attribute__((always_inline)) int inlined(int n) {
          return n * count;
        }
        void early(int n) {
          if (n) return;
          count++;

          count--;
        }
        int main(int argc, char **argv) {
          early(argc);
          count = from_a(
            // the next line has no code either
            7
          );
          return from_b(inlined(argc));
        }
        """,
}

CXX_SOURCE = """
    int parse(int n) { return n; }
    namespace ns {
    int parse(int n) { return n; }
    int parse(const char *text) { return *text; }
    struct Reader {
      Reader() { size = 1; }
      ~Reader() { size = 0; }
      int read() const { return size; }
      bool operator<(const Reader &) { return size; }
      int operator()(int n) { return n; }
      operator bool() { return size; }
      int size;
    };
    struct Other { int read() { return 0; } };
    }
    template <typename T> struct Box { T get() { return T(); } };
    template <typename T> T twice(T n) { return n + n; }
    namespace { int hidden() { return 0; } }
    int operator_count() { return 0; }
    template <typename T> bool operator<(Box<T>, int) { return 0; }
    template <typename T> bool operator<<(Box<T>, int) { return 0; }
    int main() {
      ns::Reader r;
      Box<int>() < 1, Box<int>() << 1;
      Box<int>().get(), Box<ns::Other>().get().read(), twice(1), twice(1.0), operator_count();
      return parse(1) + ns::parse(1) + ns::parse("") + r.read() + (r < r) + r(1) + !r + hidden();
    }
    """


@pytest.fixture(scope="module")
def c_program(module_work):
    return compiled(module_work, C_SOURCES)


@pytest.fixture(scope="module")
def cxx_program(module_work):
    return compiled(module_work, {"a.cpp": CXX_SOURCE})


def resolved(program, text):
    [target] = analysed(program, [text]).targets
    assert target.reason is None
    return "/".join(PurePosixPath(program.files[target.file]).parts[-2:]), list(target.crash_lines)


def reason(program, text):
    [target] = analysed(program, [text]).targets
    assert target.sequences is None
    return target.reason


@pytest.mark.parametrize(
    ("text", "file", "lines"),
    [
        ("main.c:7", "src/main.c", [7]),
        ("./main.c:7", "src/main.c", [7]),
        ("../src/main.c:7", "src/main.c", [7]),
        ("/another/machine/main.c:7:3", "src/main.c", [7]),
        (r"C:\src\main.c:7", "src/main.c", [7]),
        ("a/x.c:1", "a/x.c", [1]),
        ("elsewhere//b/./x.c:1", "b/x.c", [1]),
        ("a/x.c:helper", "a/x.c", [1]),
        ("b/x.c:helper", "b/x.c", [1]),
        ("main.c:6", "src/main.c", [6]),
        ("main.c:3", "src/main.c", [3]),
        ("inlined", "src/main.c", [3]),
        ("main.c:14", "src/main.c", [13]),
        ("main.c:15", "src/main.c", [13]),
        ("early", "src/main.c", [6, 7, 9, 10]),
        ("early()", "src/main.c", [6, 7, 9, 10]),
        ("void early(int n)", "src/main.c", [6, 7, 9, 10]),
    ],
)
def test_c_targets(c_program, text, file, lines):
    assert resolved(c_program, text) == (file, lines)


@pytest.mark.parametrize(
    ("text", "phrases"),
    [
        ("main.c:8", ["no code", "7 and 9"]),
        ("main.c:999", ["no code", "code: 17"]),
        ("x.c:1", ["src/a/x.c", "src/b/x.c"]),
        ("helper", ["src/a/x.c:helper", "src/b/x.c:helper"]),
        ("ain.c:7", ["ain.c", "-g"]),
        ("missing", ["no function named missing"]),
        ("main.c", ["file.c:LINE"]),
        ("not early", ["no function"]),
    ],
)
def test_unresolved(c_program, text, phrases):
    assert all(phrase in reason(c_program, text) for phrase in phrases)


@pytest.mark.parametrize(
    ("text", "lines", "copies"),
    [
        ("parse", [1], 1),
        ("::parse", [1], 1),
        ("ns::parse", [3, 4], 2),
        ("ns::parse(int)", [3], 1),
        ("ns::parse(char const*)", [4], 1),
        ("_ZN2ns5parseEi", [3], 1),
        ("Reader::Reader", [6], 1),
        ("~Reader", [7], 1),
        ("Reader::read", [8], 1),
        ("ns::Reader::read() const", [8], 1),
        ("Reader::operator<", [9], 1),
        ("Reader::operator()", [10], 1),
        ("ns::Reader::operator()(int)", [10], 1),
        ("operator bool", [11], 1),
        ("Box::get", [16], 2),
        ("Box<ns::Other>::get", [16], 1),
        ("twice", [17], 2),
        ("int twice<int>(int)", [17], 1),
        ("hidden", [18], 1),
        ("(anonymous namespace)::hidden()", [18], 1),
        ("operator_count", [19], 1),
        ("bool operator<<int>(Box<int>, int)", [20], 1),
        ("operator<<", [21], 1),
    ],
)
def test_cxx_functions(cxx_program, text, lines, copies):
    analysis = analysed(cxx_program, [text])
    assert resolved(cxx_program, text)[1] == lines
    assert (
        len(analysis.steps[analysis.targets[0].sequences["cfg"].probes[-1]].line_copies) == copies
    )


NAMED_CXX = """
    namespace std { inline namespace __cxx11 { template <typename C> struct basic_string {}; } }
    using text = std::basic_string<char>;
    struct [[gnu::abi_tag("v2")]] Tag {};
    Tag tagged() { return {}; } // tagged
    int load(const text &) { return 0; } // by reference
    int load(const char *, unsigned long) { return 0; } // by pointer
    int load() { return 0; } // bare
    template <typename T> struct Box {
      Box() {} // constructor
      ~Box() {} // destructor
      template <typename U> U as() { return U(); } // as
      operator const char *() { return 0; } // conversion
      int operator[](int) { return 0; } // index
      Box *operator->() { return this; } // arrow
      static void *operator new[](unsigned long) noexcept { return 0; } // allocation
    };
    struct Plain { Plain(); };
    Plain::Plain() {} // aliased
    int operator""_kb(unsigned long long n) { return n; } // literal
    int (*chooser(int))() { return load; } // chooser
    template <typename T> int (*pick(T))() { return load; } // pick
    int outer(int n) {
      struct Local { int get() const { return 1; } }; // local
      auto add = [&](int m) {
        return n + m; // lambda
      };
      return Local().get() + add(1);
    }
    int main() {
      Box<int> box;
      tagged(), box.as<long>(), box[0], box->as<int>(), new Box<int>[1], Plain(), 1_kb;
      return load(text()) + load(box, 0) + chooser(0)() + pick(0)() + outer(0);
    }
    """


@pytest.fixture(scope="module")
def named_program(module_work):
    return compiled(module_work, {"b.cpp": NAMED_CXX})


@pytest.mark.parametrize(
    ("text", "marker", "shown"),
    [
        ("tagged", "tagged", "tagged"),
        ("tagged[abi:v2]()", "tagged", "tagged"),
        ("load(const std::string &name)", "by reference", "load"),
        ("int load(const char *data, unsigned long size);", "by pointer", "load"),
        ("load(void)", "bare", "load"),
        ("b.cpp:load()", "bare", "load"),
        ("Box::Box", "constructor", "Box::Box"),
        ("Box<int>::~Box()", "destructor", "Box::~Box"),
        ("_ZN3BoxIiED1Ev", "destructor", "Box::~Box"),
        ("_ZN5PlainC1Ev", "aliased", "Plain::Plain"),
        ("long Box<int>::as<long>()", "as", "Box::as"),
        ("Box::operator const char *", "conversion", "Box::operator const char *"),
        ("Box<int>::operator char const*()", "conversion", "Box::operator const char *"),
        ("operator []", "index", "Box::operator[]"),
        ("Box::operator->", "arrow", "Box::operator->"),
        ("Box<int>::operator new[](unsigned long)", "allocation", "Box::operator new[]"),
        ('operator"" _kb(unsigned long long)', "literal", 'operator""_kb'),
        ("chooser", "chooser", "chooser"),
        ("pick<int>", "pick", "pick"),
        ("outer(int)::Local::get() const", "local", "outer::Local::get"),
        ("Local::get", "local", "outer::Local::get"),
        ("outer(int)::$_0::operator()(int) const", "lambda", "outer::$_0::operator()"),
    ],
)
def test_cxx_names_in_and_out(module_work, named_program, text, marker, shown):
    analysis = analysed(named_program, [text])
    [target] = analysis.targets
    assert target.reason is None
    source = (module_work.path / "b.cpp").read_text().split("\n")
    assert source[target.crash_lines[0] - 1].endswith(f"// {marker}")
    assert source[target.crash_lines[-1] - 1].endswith(f"// {marker}")
    assert analysis.sequence(target, "cfg")[-1].function == shown


NAME_PIECES = [*"()<>[]*&,~ ", "::", "operator", " const", "f", "Box", "_Z", "C1E", "[abi:x]"]


@given(st.lists(st.sampled_from(NAME_PIECES), min_size=1, max_size=12).map("".join))
def test_any_name_resolves_or_has_a_reason(named_program, text):
    [target] = analysed(named_program, [text]).targets
    assert target.sequences or target.reason


def test_each_choice_that_a_reason_offers_resolves(cxx_program):
    offered = reason(cxx_program, "read").removeprefix("read matches ").partition(";")[0]
    assert [resolved(cxx_program, text)[1] for text in offered.split(" and ")] == [[14], [8]]


def test_the_programs_own_function_beats_the_standard_librarys(work):
    code = """
        namespace std { struct text { int size() { return 1; } }; }
        struct Own { int size() { return 2; } };
        int main() { return std::text().size() + Own().size(); }
        """
    program = compiled(work, {"a.cpp": code})
    assert resolved(program, "size")[1] == [2]
    assert resolved(program, "text::size")[1] == [1]


def test_a_whole_relative_path_beats_a_longer_one(work):
    sources = {
        "x.c": "int f(void);\nint main(void) { return f(); }",
        "a/x.c": "int f() {return 0;}",
    }
    program = compiled(work, sources, flags=("-g", "-fdebug-compilation-dir=."))
    assert resolved(program, "x.c:2") == ("x.c", [2])


def test_a_file_name_that_is_not_utf8(work):
    name = os.fsdecode(b"caf\xe9.c")
    program = compiled(work, {name: "int main(void) { return 0; }"})
    assert resolved(program, f"{name}:1")[1] == [1]


def test_lines_resolve_without_the_source(work):
    program = compiled(work, C_SOURCES)
    (work.path / "src/main.c").unlink()
    assert resolved(program, "main.c:13") == ("src/main.c", [13])
    assert "13 and 17" in reason(program, "main.c:15")
