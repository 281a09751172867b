"""Each way of reading the input, each model, and each way that a value travels."""

import pytest
from solver_support import LIBCXX, SANITISED, SOLVED, Session, build, toolchain_of

HEADERS = ("arpa/inet", "ctype", "fcntl", "pthread", "setjmp", "stdarg", "stdint", "stdio")
HEADERS += ("stdlib", "string", "sys/mman", "sys/uio", "unistd")
PRELUDE = "#define _GNU_SOURCE 1\n" + "".join(f"#include <{name}.h>\n" for name in HEADERS)
SEED = b"abcdefghijklmnop\nqrstuvw-123"

# Each is the body of a function that gives byte 5 of the input. `f` and `fd` are open on it.
READS = {
    "read": "read(fd, b, 2); read(fd, b, n); return b[3];",
    "lseek": "read(fd, b, n); lseek(fd, 5, SEEK_SET); read(dup(fd), b, 1); return b[0];",
    "pread": "pread(fd, b, n, 4); return b[1];",
    "pread64": "pread64(fd, b, n, 4); return b[1];",
    "readv": "struct iovec v[] = {{b, 3}, {b + 8, 4}}; readv(fd, v, 2); return b[10];",
    "mmap": "return ((char *)mmap(0, 8, PROT_READ, MAP_PRIVATE, fd, 0))[5];",
    "fread": "fread(b, 2, 1, f); fread(b, 1, n, f); return b[3];",
    "part_of_an_element": "fread(b, 60, 1, f); return b[5];",
    "fread_unlocked": "fread_unlocked(b, 1, n, f); return b[5];",
    "fseek": "fseek(f, -23, SEEK_END); return getc(f);",
    "rewind": "fread(b, 1, n, f); rewind(f); fseeko(f, 5, SEEK_CUR); return fgetc(f);",
    "getc_unlocked": "for (int i = 0; i < 5; ++i) getc_unlocked(f); return getc_unlocked(f);",
    "ungetc": "fread(b, 1, 5, f); ungetc(getc(f), f); return getc(f);",
    "getchar": 'freopen("input", "r", stdin); fread(b, 1, 5, stdin); return getchar();',
    "fgets": "fgets(b, 3, f); fgets(b, n, f); return b[3];",
    "getline": "char *s = 0; size_t z; getline(&s, &z, f); return s[5];",
}
# The same, with the input in `b`.
CARRIERS = {
    "memcpy": "memcpy(c, b + 1, n); return c[4];",
    "memmove_up": "memmove(b + 1, b, n); return b[6];",
    "memmove_down": "memmove(b, b + 1, n); return b[4];",
    "across_pages": "static char d[20000]; for (int i = 4080; i < 8300; i += 3) "
    "memmove(d + i, i == 4080 ? b : d + i - 3, 8); return d[8298 + 5];",
    "memset": "memset(c, b[5], n); return c[7];",
    "strcpy": "return strcpy(c, b)[5];",
    "strncpy": "return strncpy(c, b, n)[5];",
    "strcat": 'return strcat(strcpy(c, "xy"), b)[7];',
    "strncat": 'return strncat(strcpy(c, "xy"), b, n)[7];',
    "strdup": "return strdup(b)[5];",
    "realloc": "char *p = memcpy(malloc(8), b, 8); return ((char *)realloc(p, 1 << 20))[5];",
    "part_of_a_word": "volatile union { int i; char c[4]; } u; u.i = b[5] << 16; return u.c[2];",
    "indirect_call": "int (*volatile p)(int) = same; return p(b[5]);",
    "variadic": "return nth(2, 0, b[5]);",
    "variadic_on_stack": "return nth(8, 1, 2, 3, 4, 5, 6, b[4], b[5]);",
    "pair": "return pair_of(b[4], b[5]).y;",
    "by_value": "return last((struct big){{0, 1, b[5]}});",
    "callback": "qsort(b + 5, 2, 1, remember); return remembered;",
    "longjmp": "static jmp_buf j; if (!setjmp(j)) c[0] = b[5], longjmp(j, 1); return c[0];",
    "thread": "pthread_t t; pthread_create(&t, 0, keep, b); pthread_join(t, 0); return remembered;",
    "pointer": "char *p = c + (unsigned char)b[5]; return (p + 2) - (c + 2);",
}
# Conditions on the input in `b`.
CONDITIONS = {
    "memcmp": '!memcmp(b + 2, "\\1\\0magic", 7)',
    "memcmp_order": 'memcmp(b, "zz", 2) > 0',
    "bcmp": '!bcmp(b, "magic", 5)',
    "strcmp": '!strcmp(b, "magic")',
    "strcmp_longer": '(b[2] -= 99, !strcmp(b, "magic"))',
    "strncmp": '!strncmp("magic word", b, 7)',
    "strcasecmp": "!strcasecmp(b, \"MaGic\") && b[1] == 'A'",
    "strncasecmp": '!strncasecmp(b, "MaGic", 3)',
    "strlen": "strlen(b) == 7",
    "strnlen": "strnlen(b, 9) == 3",
    "strchr": "strchr(b, '#') == b + 9",
    "strchr_in_a_set": 'b[0] && strchr("#$%", b[0])',
    "strrchr": "strrchr(b, 'a') == b + 9",
    "memchr": "memchr(b, '#', n) != 0",
    "strstr": 'strstr(b, "magic") != 0',
    "memmem": 'memmem(b, 20, "magic", 5) != 0',
    "ntohl": "ntohl(*(uint32_t *)b) == 0x01020304 && ntohs(*(uint16_t *)(b + 4)) == 0x506",
    "toupper": "(toupper)(b[0]) == 'Q' && (tolower)(b[1]) == 'z' && b[1] != 'z'",
    "abs": "abs(b[0]) == 9 && b[0] < 0",
    "atoi": "atoi(b + 24) * 3 == -2100",
    "strtoul": "strtoul(b + 25, 0, 10) == 987",
    "ctype": "isdigit(b[0]) && isspace(b[1])",
    "table": "squares[b[0] & 7] == 49",
    "switch": "weekday(b[0] * 3) == 2",
    "switch_default": "weekday(b[0] / 50 + 2) == 0",
    "select": "(b[0] == 9 ? 4 : 5) == 4",
}
HELPERS = r"""
static int same(int x) { return x; }
static int nth(int n, ...) {
  va_list list;
  va_start(list, n);
  while (--n) va_arg(list, int);
  return va_arg(list, int);
}
struct pair { long x, y; };
static struct pair pair_of(long x, long y) { return (struct pair){x, y}; }
struct big { long x[3]; };
static long last(struct big b) { return b.x[2]; }
static int remembered;
static int remember(const void *x, const void *y) { remembered = *(char *)x; return -1; }
static void *keep(void *b) { remembered = ((char *)b)[5]; return 0; }
static const int squares[] = {0, 1, 4, 9, 16, 25, 36, 49};
static int weekday(int x) { switch (x) { case 3: return 1; case 6: return 2; } return 0; }
static volatile size_t n = 8;
static _Alignas(8) char b[64], c[64];
"""


def program(prelude, cases, opening):
    """Exits with 42 if case argv[1] gives 0x21. With a second argument it reads a file."""
    functions = "".join(
        f"static int f{i}(int argc) {{ {opening} {x} }}\n" for i, x in enumerate(cases)
    )
    table = ", ".join(f"f{i}" for i in range(len(cases)))
    return f"""{prelude}{functions}static int (*const cases[])(int) = {{{table}}};
int main(int argc, char **argv) {{
  if ((unsigned char)(cases[atoi(argv[1])](argc) * 5) == 0x21 * 5)
    exit(42);
}}
"""


C_CASES = {
    **READS,
    **{name: f"read(fd, b, 63); {body}" for name, body in CARRIERS.items()},
    **{name: f"read(fd, b, 63); if ({x}) return 0x21; return 0;" for name, x in CONDITIONS.items()},
}
C_OPENING = 'FILE *f = argc > 2 ? fopen("input", "r") : stdin; int fd = fileno(f);'
C_PROGRAM = program(PRELUDE + HELPERS, C_CASES.values(), C_OPENING)

# On the input in the string `s` and the view `v`.
STRING_CONDITIONS = {
    "equal_strings": 's == std::string("abcmagic")',
    "equal_views": 'v.substr(3) == "magic"',
    "compare_text": '!s.compare("abcmagic")',
    "compare_part": '!s.compare(2, 5, "magic")',
    "compare_bytes": '!s.compare(2, 3, "magic", 3)',
    "compare_string": '!s.compare(2, 5, std::string("magic"))',
    "find": 's.find("magic", 1) != s.npos',
    "find_string": 's.find(std::string("magic")) != s.npos',
    "find_character": "s.find('#', 2) == 5",
    "rfind": 's.rfind("magic", 0) == 0',
    "map": 'std::map<std::string, int>{{"abcmagic", 1}}.count(s)',
}
CXX_CASES = {
    "read": "in.read(b, 2), in.read(b, 8); return b[3];",
    "first_byte": "if (!in.seekg(5)) in.clear(), in.ignore(5); in.read(b, 8); return b[0];",
    "get": "in.ignore(5); return in.get();",
    "get_into": "in.ignore(5); in.get(b[0]); return b[0];",
    "peek": "in.read(b, 5); return in.peek();",
    "getline": "in.getline(b, 64); return b[5];",
    "std_getline": "std::getline(in, s); return s[5];",
    "word": "in >> s; return s[5];",
    "iterator": "return std::vector<char>(std::istreambuf_iterator<char>(in), {})[5];",
    "unsynchronised": "std::ios::sync_with_stdio(false); in.read(b, 8); return b[5];",
    "string_copies": 'in.read(b, 8); s = "x" + std::string(b, 8); return s.substr(2)[4];',
    "push_back": "in.read(b, 8); s += b[4], s.push_back(b[5]); return s[1];",
    "string_stream": "in.read(b, 8); std::istringstream t({b, 8}); t.ignore(5); return t.get();",
    "compare": 'in.read(b, 5); if (std::string(b, 5) == "magic") return 0x21; return 0;',
    "getline_up_to": "in.getline(b, 64, 'k'); return b[5];",
    "short_copies": "in.read(b, 8); std::string t(b, 8), u(t); s = u; return s[5];",
    "long_copies": 'in.read(b, 24); std::string t(b, 24), u(t); s = u + "and more"; return s[5];',
    **{
        name: f"in.read(b, 8); std::string_view v = s.assign(b, 8); if ({x}) return 0x21; return 0;"
        for name, x in STRING_CONDITIONS.items()
    },
    "exception": "in.read(b, 8); try { raise(b[5]); } catch (int x) { return same(x); } return 0;",
    "virtual_call": "in.read(b, 8); return (new Derived)->get(b[5]);",
}
CXX_HEADERS = ("cstdlib", "fstream", "iostream", "map", "sstream", "string_view", "vector")
CXX_PROGRAM = program(
    "".join(f"#include <{name}>\n" for name in CXX_HEADERS)
    + """
int same(int x) { return x; }
void raise(char x) { std::string unwound; throw same(x); }
struct Base { virtual int get(int) { return 0; } };
struct Derived : Base { int get(int x) override { return x; } };
""",
    CXX_CASES.values(),
    'char b[64]; std::string s; std::ifstream file("input"); '
    "std::istream &in = argc > 2 ? file : std::cin;",
)
# What `leofuzz-cc` keeps of an optimised, fortified build.
FORTIFIED = ("-O2", "-D_FORTIFY_SOURCE=2", "-Xclang", "-disable-llvm-passes")


def unsolved(subject, cases, names, *, stdin):
    failures = []
    for name in names:
        arguments = [list(cases).index(name), *([] if stdin else ["input"])]
        session = Session(subject.called(*arguments, stdin=stdin))
        answer = session.solve(SEED, queries=40)
        if answer is None or session.counters.full_flipped != session.counters.full_checked:
            failures.append(name)
    return failures


@pytest.fixture(scope="module")
def c_subject(module_work):
    return build(module_work, "routes.c", C_PROGRAM)


@pytest.fixture(scope="module", params=["-stdlib=libstdc++", LIBCXX])
def cxx_subject(module_work, request):
    return build(module_work, "routes.cpp", CXX_PROGRAM, flags=[request.param])


@pytest.mark.parametrize("name", C_CASES)
def test_input_is_followed_in_c(c_subject, name):
    assert not unsolved(c_subject, C_CASES, [name], stdin=False)


def test_each_read_works_on_standard_input(c_subject):
    assert not unsolved(c_subject, C_CASES, READS, stdin=True)


@pytest.mark.parametrize("stdin", [False, True], ids=["ifstream", "cin"])
@pytest.mark.parametrize("name", CXX_CASES)
def test_input_is_followed_in_cxx(cxx_subject, name, stdin):
    assert not unsolved(cxx_subject, CXX_CASES, [name], stdin=stdin)


@pytest.mark.parametrize("major", [14, 22])
def test_fortified_builds_on_the_oldest_and_newest_llvm(work, major):
    work.toolchain = toolchain_of(major)
    subject = build(work, "routes.c", C_PROGRAM, flags=FORTIFIED)
    assert not unsolved(subject, C_CASES, C_CASES, stdin=False)
    subject = build(work, "routes.cpp", CXX_PROGRAM, flags=(*FORTIFIED, "-std=c++17"))
    assert not unsolved(subject, CXX_CASES, CXX_CASES, stdin=False)


def test_bitcode_that_is_already_optimised(work):
    subject = build(work, "routes.c", C_PROGRAM, flags=["-O2"])
    assert not unsolved(subject, C_CASES, ["read", "pair", "variadic", "strcmp"], stdin=False)


def test_the_runtime_is_clean_under_the_sanitizers(work, monkeypatch):
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")
    subject = build(work, "routes.c", C_PROGRAM, variant=SANITISED, memory_limit_mb=0)
    every_line = [(0, line) for line in range(C_PROGRAM.count("\n"))]
    for number, name in enumerate(C_CASES):
        run = subject.called(number, "input").run(SEED, target_lines=every_line)
        assert (name, run.status) == (name, 0)
        assert any(run.trace.events("OPTION"))


def test_a_harness_gets_its_buffer_labelled(work):
    code = """
    #include <stdlib.h>
    int LLVMFuzzerTestOneInput(const unsigned char *data, size_t size) {
      if (data[1] * 256 + data[size - 1] * 7 == 9000)
        exit(42);
      return 0;
    }
    """
    subject = build(work, "harness.c", code, is_harness=True)
    for called in (subject.called("input"), subject.called(stdin=True)):
        assert called.run(Session(called).solve(bytes(10_000)).data).status == SOLVED
