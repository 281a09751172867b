"""What conditions mean: each is put into a program, which is run to see whether it holds."""

import random
import re
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from static_support import program_of

from leofuzz._listener import Silence
from leofuzz._static.conditions.insertion import MOST_CONDITIONS, insert_conditions
from leofuzz._static.conditions.syntax import parse
from leofuzz._static.conditions.tokens import ConditionError
from leofuzz._static.resolve import Resolver
from leofuzz._targets.spec import parse_target, parse_targets
from leofuzz._toolchain import cache

pytest_plugins = ["llvm_versions"]

PROGRAMS = Path(__file__).parents[1] / "programs"
OBSERVER = r"""
    #include <errno.h>
    #include <stdio.h>
    #include <stdlib.h>
    extern _Thread_local char leofuzz_condition_holds[1001];
    int look(void) {
      for (int number = 1; number <= 1000; number++)
        if (leofuzz_condition_holds[number])
          printf("%d\n", number);
      return 0;
    }
"""
OTHER_FILE = """
    static int private = 12, elsewhere = 13;
    int exported = 14;
    struct hidden { int secret; } the_hidden = {15};
    struct hidden *make_hidden(void) { return private + elsewhere ? &the_hidden : 0; }
"""


class Warnings(Silence):
    def __init__(self):
        self.texts = []

    def warn(self, text):
        self.texts.append(text)


def inserted(work, texts, listener=None):
    resolver, plugin = Resolver(program_of(work)), cache.pass_plugin(work.toolchain, Silence())
    specs, bitcode = list(map(parse_target, texts)), work.path / "prog.bc"
    return insert_conditions(
        specs, resolver, bitcode, work.toolchain, plugin, listener or Silence()
    )


def outcomes(work, texts, listener=None):
    """For each target, whether its condition ever held, or why it was refused."""
    made = inserted(work, texts, listener)
    work.write("made.bc", made.bitcode)
    work.write("observer.c", OBSERVER)
    runtime = cache.compiled(work.toolchain, "conditions", "-DLF_SANITIZER=1", "-DLF_REPORTS=1")
    inputs = ["made.bc", "-xc", "observer.c", "-xnone", runtime.object_file]
    work.tool("clang++", "-w", "-fsanitize=address", *inputs, "-o", "made")
    done = subprocess.run(
        [work.path / "made"], capture_output=True, text=True, env={"ASAN_OPTIONS": "detect_leaks=0"}
    )
    assert (done.returncode, done.stderr) == (0, "")
    held = set(map(int, done.stdout.split()))
    targets = (made.targets[text] for text in texts)
    return [each.condition.number in held if each.condition else each.place for each in targets]


def check(work, source, table, listener=None):
    """A row is a place, a condition, and whether it holds or a part of its refusal."""
    rows = [(place, *row) for place, rows in table.items() for row in rows]
    lines = (work.path / source).read_text().split("\n")
    places = {line.partition("// ")[2]: f"{source}:{n}" for n, line in enumerate(lines, start=1)}
    texts = [f"{places.get(place, place)} if {condition}" for place, condition, _ in rows]
    wrong = [
        (row, found)
        for row, found in zip(rows, outcomes(work, texts, listener), strict=True)
        if not (row[2] in str(found) if isinstance(row[2], str) else found is row[2])
    ]
    assert wrong == []


def true(*conditions):
    """Each also has to be false when it is turned round."""
    return [row for each in conditions for row in ((each, True), (f"!({each})", False))]


def undefined(*values):
    return [(f"({each}) || 1", False) for each in values]


IN_C = {
    "parameters": true(
        "length > 64 && is_last == true && ratio == .5",
        "near.x == 1 && near.y == 2 && far.third == 6",
        "total == 7 && private == 11 && elsewhere == 13 && exported == 14 && per_thread == -5",
        "grid[1][2] == 6 && *grid[1] == 4 && **grid == 1 && sizeof grid[0] == 12",
        "&grid[1][0] - &grid[0][1] == 2 && *(grid[0] + 2) == 3 && *(2 + grid[1] - 1) == 5",
        '$_streq(words[1], "two #2") && $_strlen(*words) == 3 && strcmp(words[0], "p") < 0',
        "length == 'A' && length == '\\x41' && length == '\\101' && '\\xff' < 0",
        "length < INT_MAX && SIZE_MAX == -1 && (uint8_t)-length == 191 && INT8_MIN == -128",
        "length \u2265 65 and not (length \u2260 \u2018A\u2019) /* typeset */",
    ),
    "scopes.c:parameters": true("length == 65 && far.first == 4"),
    "outer": [*true("shadowed == 1 && calls == 40"), ("late", "declared only on line")],
    "before inner": true("shadowed == 2 && calls == 40"),
    "inner": true("shadowed == 3 && calls == 50"),
    "declaration": [("late == 9", "is declared by this line"), *true("shadowed == 2")],
    "after": true("late == 9 && shadowed == 2 && calls == 40"),
    "loop": [("i == 3 && sum == 3", True), ("i == 5", False), ("i && j", "there is no `j`")],
    "branching": [("changed == 1", True), ("changed == 2", False), ("i", "there is no `i`")],
    "sized": true("sized[3] == 3"),
    "jump": true("sum == 6"),
    "recursion": [("depth == 0", True), ("depth == 1", False)],  # as the outermost call looks
    "pointers": [
        *true(
            "p->kind == NESTED && p->kind > NEGATIVE && (*p).next->next == p && p[0].after",
            "p->flag == 1 && p->wide == 100000 && p->small == -3 && p->huge == 1ULL << 39",
            "p->flag - 2 < 0 && p->huge - (1ULL << 40) > 0",
            "p->word == 0x04030201 && p->bytes[2] == 3 && p->inner.at.x == -8",
            "p->rest[6] == 'r' && p->handler != NULL && none == 0 && !none",
            "((struct record *)untyped)->inner.at.y == 9 && sizeof(point) == 4",
            "((point *)&p->inner)->y == 9 && (char *)untyped + 8 > (char *)p",
            "hidden->secret == 15 && pages[4095] == 'p' && &p->name[4] == (char *)&p->after",
            '$_memeq(four, "abcd", 4) && !strncmp(four, "abcd", 4) && $_streq(p->name, "abc")',
            "!none || none->kind",
            "zero ? 1 / zero : least - 1 > 0",
        ),
        ("unset || 1", True),
        *undefined("none->kind", "*wild", "freed->kind", "large[9]", "four[4]", "four[minus]"),
        *undefined("pages[4096]", "*(int *)(pages + 4094)", "*(char *)-1", "*(char *)0x7fff8000"),
        *undefined(
            "p->name[4]", "p->bytes[minus]", "grid[0][3]", "p->rest[99]", "none->next->kind"
        ),
        *undefined("strlen(four)", "strlen(pages)", "strlen(NULL)", "memcmp(four, p, minus)"),
        *undefined("1 / zero", "1 % 0", "least / minus", "least % -1", "1 << 32", "1 >> minus"),
        *undefined("(int)1e10", "(unsigned)-1.0"),
        ("fred->kind", "did you mean freed? In scope: p, none, freed, large,"),
        ("exportd", "did you mean exported?"),
        ("zero < LIMIT", "is a macro, and bitcode has none; write what it stands for: scopes.c:7"),
        ("zero < PATH_MAX", "for a macro, write its value"),
        ("p->knid", "no field `knid`; did you mean kind? Its fields: kind, flag,"),
        ("zero = 1", "write `==`"),
        ("zero++", "changes a value"),
        ("zero >", "expected a value after `zero >`"),
        ("(zero", "expected `)`"),
        ("zero minus", "expected an operator"),
        ("zero == 'a", "is not closed"),
        ("zero == 'ab'", "is not one byte"),
        ("zero == 08", "no number"),
        ("zero == 0x10000000000000000", "does not fit"),
        ("", "nothing follows `if`"),
        ("*p == 1", "name a part of it"),
        ("*zero", "no pointer or array"),
        ("*untyped", "has no value"),
        ("untyped[1]", "no known size"),
        ("zero.kind", "has no fields"),
        ("p * 2", "C has no `*` for `record *` and `int`"),
        ("1.5 % 2", "C has no `%`"),
        ("four[1.5]", "an index is an integer"),
        ("&p->flag", "has no address"),
        ('four == "abcd"', "to compare strings"),
        ("scopes() > 1", "cannot be called"),
        ("strlen(zero)", "do not fit strlen(pointer)"),
        ("(struct absent *)p", "no type `struct absent`"),
        ("(" * 65 + "1" + ")" * 65, "more than 64 deep"),
        ("1" + "+1" * 64, "more than 64 deep"),
        ("1" + " " * 999 + "+1", "the limit is 1,000"),
    ],
}
IN_CXX = {
    "method": true(
        "position == 3 && this->position == 3 && alias == 3 && step == 4",
        "inherited == 5 && other == 6 && hidden == 2 && base.hidden == 1",
        "mode == Mode::Fast && mode != outer::Mode::Slow && colour == Green && this != nullptr",
        "level == 1 && ::level == 2 && outer::level == 1",
        "constant == 12 && half == 0.5 && most == 99 && count == 21 && Reader::count == 21",
    ),
    "Reader::next": true("step == 4"),
    "lambda": true("copied == 8 && shared == 9 && position == 3 && this->other == 6"),
    "template": [("item == 'a'", True), ("item == 300", True), ("item.size == 7", True)],
    "inlined": [("argument == 1", True), ("argument == 2", True), ("argument == 30", False)],
    "call": true("argument == 30 && reader.position == 3"),
    "returned": true("result.value == 4 && passed.value == 1"),
    "containers": [
        *true(
            "numbers.size() == 2 && numbers[1].size == 4 && !numbers.empty()",
            "numbers.data()->size == 3 && fixed.size() == 3 && fixed[2] == 7",
            """text == "a\\0b" && "a" != text && text.length() == 3 && text[2] == 'b'""",
            '$_streq(text.c_str(), "a") && view == "view" && (view == "wiew") + 1 == 1',
            "owned->size == 5 && (*owned).size == 5 && owned.get() != nullptr && !absent",
            "*with_deleter == 0",
            "shared->size() == 40 && (*shared)[39] == 'x' && *shared != \"x\"",
        ),
        *undefined("numbers[2].size", "text[3]", "fixed[-1]", "absent->size"),
        *true('alone[0] == "one"'),
        ("alone[" * 20 + "0" + '] == "one"' * 20, "one comparison of strings inside another"),
        ("owned.size()", "cannot be called"),
    ],
    "throwing": [
        ("stage == 1", True),
        ("stage == 2", False),
        ("reader[0]", "`operator[]` cannot be called"),
        ("reader.next()", "`reader.next` cannot be called"),
    ],
}


def test_c(any_llvm):
    any_llvm.write("scopes.c", (PROGRAMS / "scopes.c").read_bytes())
    any_llvm.write("other.c", OTHER_FILE)
    any_llvm.bitcode("scopes.c", "other.c")
    check(any_llvm, "scopes.c", IN_C)


def test_cxx(any_llvm):
    any_llvm.write("scopes.cpp", (PROGRAMS / "scopes.cpp").read_bytes())
    any_llvm.bitcode("scopes.cpp", flags=("-g", "-std=c++17"))
    check(any_llvm, "scopes.cpp", IN_CXX, warnings := Warnings())
    assert len(warnings.texts) == 3
    assert "item == 300 leaves out its line's code in each<Sized>" in warnings.texts[1]


def test_a_variable_that_is_optimised_away_is_not_taken_for_a_global(work):
    work.write("p.c", "int n;\nint main(int c, char **v) {\n int n = c * 3;\n return v[n][0];\n}")
    work.bitcode("p.c", flags=("-g", "-O2"))
    texts = ["p.c:4 if n == 3", *(f"p.c:9 if {n}" for n in range(MOST_CONDITIONS))]
    made = inserted(work, texts)
    assert made.bitcode is None
    assert "optimised away" in made.targets[texts[0]].place
    assert "line 9 has no code" in made.targets[texts[-2]].place
    assert "at most 1,000 targets" in made.targets[texts[-1]].place


INTEGER_TYPES = ["_Bool", "char", "unsigned char", "short", "unsigned short", "int", "unsigned"]
INTEGER_TYPES += ["long", "unsigned long", "long long", "unsigned long long"]
NUMBERS = [
    "0",
    "1",
    "2",
    "7",
    "31",
    "33",
    "010",
    "'a'",
    "'\\377'",
    "3u",
    "5l",
    "9ull",
    "0x7fffffff",
]
NUMBERS += ["0x80000000", "2147483648", "4294967295u", "0xffffffffffffffff", "0b101"]
REALS = ["f", "d", "ld", "0.1", "0.1f", "1e3", ".5L", "0x1.8p1", "3."]
FIELDS = ["bits.a", "bits.b", "bits.c", "bits.d", "bits.e"]
OPERATORS = "|| && | ^ & == != < > <= >= << >> + - * / % + - * < >".split()  # noqa: SIM905


def expression(draws, depth):
    """With few brackets, so that precedence decides."""

    def inner():
        return expression(draws, depth - 1)

    def real():
        return f"{draws.choice(REALS)} {draws.choice('+-*/')} {draws.choice(REALS + NUMBERS[1:])}"

    forms = [
        lambda: f"v{draws.randrange(2 * len(INTEGER_TYPES))}",
        lambda: draws.choice(NUMBERS + FIELDS),
        *[lambda: f"{inner()} {draws.choice(OPERATORS)} {inner()}"] * 6,
        lambda: f"({inner()})",
        lambda: f"{draws.choice('-+~!')} {inner()}",
        lambda: f"({draws.choice(INTEGER_TYPES)}) {inner()}",
        lambda: f"{inner()} ? {inner()} : {inner()}",
        lambda: f"({draws.choice(INTEGER_TYPES)})(-{real()})",
        lambda: f"({real()} {draws.choice(OPERATORS[5:11])} ({inner()}))",
    ]
    return draws.choice(forms if depth else forms[:2])()


def test_random_expressions_have_the_compilers_values(work):
    """The program computes each first. One that traps there must make its condition false."""
    draws = random.Random(1)
    expressions = list(dict.fromkeys(expression(draws, 3) for _ in range(400)))
    values = ["-1", "-2147483647 - 1", "200", "-77", "3", "1ul << 63", "0", "40000"]
    kinds = enumerate(2 * INTEGER_TYPES)
    lines = [
        "#include <setjmp.h>\n#include <signal.h>\n#include <stdio.h>\nint look(void);",
        *(f"{kind} v{n} = {draws.choice(values)};" for n, kind in kinds),
        "struct { int a : 3; unsigned b : 31, c : 32; long d : 20, e : 50; }",
        "bits = {-2, 5, 6, -7, 8};",
        "float f = 0.1f; double d = -2.5; long double ld = 1e10L, value[400]; int size[400];",
        "sigjmp_buf back; void trapped(int signal) { siglongjmp(back, 1); }",
        "int main(void) { signal(SIGILL, trapped); signal(SIGFPE, trapped);",
        *(
            f'if (sigsetjmp(back, 1)) printf("-{n + 1}\\n"); '
            f"else value[{n}] = ({each}), size[{n}] = sizeof(+({each}));"
            for n, each in enumerate(expressions)
        ),
        "look(); // here\n}",
    ]
    work.write("p.c", "\n".join(lines))
    checks = "shift-exponent,integer-divide-by-zero,float-cast-overflow"
    work.bitcode("p.c", flags=("-g", "-fwrapv", f"-fsanitize={checks}", "-fsanitize-trap=all"))
    texts = [
        f"{work.line('p.c', '// here')} if ({each}) == value[{n}] & sizeof(+({each})) == size[{n}]"
        f" | !size[{n}]"
        for n, each in enumerate(expressions)
    ]
    found = outcomes(work, texts)
    printed = subprocess.run([work.path / "made"], capture_output=True, text=True).stdout.split()
    trapped = {-int(word) - 1 for word in printed if word.startswith("-")}
    assert 20 < len(trapped) < len(expressions) / 2
    assert [e for n, e in enumerate(expressions) if found[n] is not (n not in trapped)] == []


OPERANDS = ["p", "none", "freed", "large", "four", "pages", "wild", "untyped", "hidden", "grid"]
OPERANDS += ["words", "zero", "least", "minus", "unset", "NULL", "NESTED", "4096", "2.5", '"ab"']
FORMS = ["*@", "&@", "!@", "-@", "@[@]", "@->next", "@->huge", "@.name", "@->rest", "@->handler"]
FORMS += ["(@ + @)", "(@ - @)", "(@ / @)", "(@ << @)", "(@ < @)", "(@ && @)", "(@ ? @ : @)"]
FORMS += ["(char *)@", "(long)@", "(float)@", "((struct record *)@)", "sizeof(@)", "strlen(@)"]
FORMS += ["memcmp(@, @, @)", "strncmp(@, @, @)", "$_streq(@, @)"]


def test_any_use_of_bad_pointers_is_refused_or_does_no_harm(work):
    draws = random.Random(1)

    def draw(depth):
        form = draws.choice(FORMS if depth and draws.random() < 0.8 else OPERANDS)
        return re.sub("@", lambda _: draw(depth - 1), form)

    work.write("scopes.c", (PROGRAMS / "scopes.c").read_bytes())
    work.write("other.c", OTHER_FILE)
    work.bitcode("scopes.c", "other.c")
    line = work.line("scopes.c", "// pointers")
    found = outcomes(work, list(dict.fromkeys(f"{line} if {draw(3)}" for _ in range(900))))
    assert found.count(True) > 30 and found.count(False) > 30
    assert all("; " in each for each in found if isinstance(each, str))


PIECES = [*"()[]?:,.!~-+*&=<'\"\\ #", "->", "&&", "::", "sizeof", "int", "T", "x", "1", "0x", "/*"]
SOUP = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=30).map("".join)


@given(SOUP)
def test_any_text_is_parsed_or_refused(text):
    try:
        node = parse(text, "T".__eq__)
    except ConditionError as error:
        assert "; " in str(error) and 0 <= error.at <= len(text)
    else:
        assert parse(text[node.start : node.end], "T".__eq__).depth == node.depth


@pytest.mark.parametrize(
    "piece", ["(", "!", "a[", "a?b:", "f(", "(int)", "a||b&&c|d^e&f==g<h+(", "a."]
)
def test_deep_nesting_is_refused(piece):
    with pytest.raises(ConditionError, match="more than 64 deep"):
        parse(piece * (999 // len(piece)) + "a")


@pytest.mark.parametrize(
    ("line", "place", "condition"),
    [
        ("a.c:12 if n > 1, # why", ("a.c", 12, None), "n > 1"),
        ("my dir/a.c : 12:3 \t if(n ? a.b:2)// why", ("my dir/a.c", 12, None), "(n ? a.b:2)"),
        ("a.c:12 if c == '#' || c == '\"' # \"why\"", ("a.c", 12, None), "c == '#' || c == '\"'"),
        ('a.c:1 if $_streq(s, "a \\" # // b") #', ("a.c", 1, None), '$_streq(s, "a \\" # // b")'),
        ('"a.c:12 if n" # why', ("a.c", 12, None), "n"),
        ("a.c:12 if", ("a.c", 12, None), ""),
        ("ns::f(int, int) if n ? 1:2", (None, None, "ns::f(int, int)"), "n ? 1:2"),
        ("a.c:f if ::n", ("a.c", None, "f"), "::n"),
        ("a.c:12 # if n", ("a.c", 12, None), None),
        ("a.c:12:    if (n > 1) {", ("a.c", 12, None), None),
        ("a.c:12:5: warning: null if n is 0", ("a.c", 12, None), None),
        ("what if then/a.c:12", ("what if then/a.c", 12, None), None),
    ],
)
def test_spellings(line, place, condition):
    [spec] = parse_targets(line)
    assert ((spec.path, spec.line, spec.function), spec.condition) == (place, condition)
    assert parse_targets(spec.text) == [spec]


@pytest.mark.parametrize("piece", [" if", '\\"', "'", "\u201c", " ", "1:"])
def test_a_long_condition(piece):
    [spec] = parse_targets("a.c:1 if x" + piece * 300_000 + "x")
    assert spec.line == 1 and len(spec.condition) > 300_000
