"""A function's address survives any way of keeping it: each here has one route to its only call."""

import random

import pytest
from real_traces import check_necessary
from static_support import AS_WRAPPED, analysed, compiled

pytest_plugins = ["llvm_versions"]

PRELUDE = """
#include <pthread.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
typedef void (*fn)(void);
int count, one = 1;
void idle(void) {}
void *same(void *pointer) { return pointer; }
"""

# `@` becomes a number. SHARED(p) is p, perhaps by way of a function that all routes use.
# Each of these defines `fn get@(void)`, which returns FUNCTION from an initialiser.
SOURCES = (
    "fn get@(void) { return FUNCTION; }",
    "fn t@[] = {idle, FUNCTION}; fn get@(void) { return t@[one]; }",
    "fn t@[40] = {idle, FUNCTION}; fn get@(void) { fn *p = SHARED(t@); return p[one]; }",
    "struct s@ { char *a; int b : 3; fn f, g; } v@[] = {{0}, {0, 1, idle, FUNCTION}};"
    "fn get@(void) { struct s@ *p = SHARED(v@); return p[one].g; }",
    "struct s@ { int k; union { int n; char *s; } u; fn f; } v@[] = {{1, {.s = 0}}, "
    "{0, {.n = 1}, FUNCTION}}; fn get@(void) { struct s@ *p = SHARED(v@); return p[one].f; }",
    "struct s@ { char *a, *b; union { long n; fn f; } u; } v@ = {0, 0, {.f = FUNCTION}};"
    "fn get@(void) { struct s@ *p = SHARED(&v@); return p->u.f; }",
    "struct s@ { char *a; int n; fn t[30]; fn g; } v@ = {0, 1, {idle, FUNCTION}, idle};"
    "fn get@(void) { struct s@ *p = SHARED(&v@); return p->t[one]; }",
    "struct s@ { char *a; int n; fn t[30]; fn g; } v@ = {0, 1, {idle}, FUNCTION};"
    "fn get@(void) { return v@.g; }",
    "struct { char *a, *b; fn f; } v@ = {0, 0, FUNCTION}; fn *p@ = &v@.f;"
    "fn get@(void) { return *p@; }",
    "struct { int n; uintptr_t a; } v@ = {0, (uintptr_t)FUNCTION};"
    "fn get@(void) { return (fn)v@.a; }",
    "fn get@(void) { struct { int n; char *a; fn f; } v = {1, 0, FUNCTION}; return v.f; }",
)

STRUCT = "struct s@ { char *a; int n; fn f, g; };"
# Each of these defines `fn pass@(fn f)`, which returns its argument.
CARRIERS = (
    "fn v@; fn pass@(fn f) { v@ = f; return v@; }",
    "_Thread_local struct { int n; fn f; } v@; fn pass@(fn f) { v@.f = f; return v@.f; }",
    "_Atomic fn v@; fn pass@(fn f) { v@ = f; return v@; }",
    "fn v@; fn pass@(fn f) { __sync_bool_compare_and_swap(&v@, 0, f);"
    "return __atomic_exchange_n(&v@, 0, 0); }",
    "fn pass@(fn f) { void *p = f; char *c = p; return one ? (fn)c : idle; }",
    "fn pass@(fn f) { uintptr_t n = (uintptr_t)f ^ 5; return (fn)(n ^ 5); }",
    "fn pass@(fn f) { union { fn f; long n; } a = {f}, b; b.n = a.n; return b.f; }",
    "fn pass@(fn f) { char b[8]; fn g; memcpy(b, &f, 8); memcpy(&g, b, 8); return g; }",
    "fn pass@(fn f) { fn t[2][2], *p = SHARED(t[1]); t[one][one] = f; return *++p; }",
    f"{STRUCT} fn pass@(fn f) {{ struct s@ *p = SHARED(malloc(99)); p->g = f;"
    "p = realloc(p, 999); return p->g; }",
    f"{STRUCT} fn pass@(fn f) {{ struct s@ a, b; a.g = f; b = a; return b.g; }}",
    f"{STRUCT} struct s@ v@; fn pass@(fn f) {{ struct s@ *p = SHARED(&v@); v@.g = f;"
    "return p->g; }",
    f"{STRUCT} void set@(fn *p, fn f) {{ *p = f; }}"
    "fn pass@(fn f) { struct s@ a; set@(SHARED(&a.g), f); return a.g; }",
    f"{STRUCT} fn pass@(fn f) {{ struct s@ a, b; char *x = SHARED(&a), *y = SHARED(&b); a.g = f;"
    "for (int i = 0; i < sizeof a; i++) { char c = x[i]; y[i] = c; } return b.g; }",
    f"{STRUCT} fn pass@(fn f) {{ struct s@ a, b; int *x = SHARED(&a), *y = SHARED(&b); a.g = f;"
    "for (int i = 0; i < sizeof a / 4; i++) y[i] = x[i]; return b.g; }",
    f"{STRUCT} void swap@(long *x, long *y, int n) {{"
    "while (n--) { long t = *x; *x++ = *y; *y++ = t; } }"
    "fn pass@(fn f) { struct s@ a = {0}, b = {0}; a.g = f;"
    "swap@(SHARED(&a), SHARED(&b), sizeof a / 8); return b.g; }",
    f"{STRUCT} fn pass@(fn f) {{ struct s@ a = {{0}}, b; void **x = SHARED(&a), **y = SHARED(&b);"
    "a.g = f; for (int i = 0; i < sizeof a / 8; i++) y[i] = x[i]; return b.g; }",
    f"{STRUCT} fn pass@(fn f) {{ struct s@ a; memcpy((char *)&a + one * 24, &f, 8); return a.g; }}",
    f"{STRUCT} fn pass@(fn f) {{ struct s@ a; fn g; a.g = f;"
    "memcpy(&g, (char *)&a + one * 24, 8); return g; }",
    f"{STRUCT} struct t@ {{ void *a; unsigned n; fn f; long more; }};"
    "fn pass@(fn f) { struct t@ a; a.f = f; return ((struct s@ *)SHARED(&a))->f; }",
    f"{STRUCT} struct t@ {{ fn other; struct s@ s; int link; }};"
    "fn pass@(fn f) { struct t@ a; a.s.g = f; int *link = SHARED(&a.link);"
    "return ((struct t@ *)((char *)link - offsetof(struct t@, link)))->s.g; }",
    f"{STRUCT} fn pass@(fn f) {{ struct s@ a; a.g = f;"
    "return *(fn *)((char *)&a + one * offsetof(struct s@, g)); }",
    f"{STRUCT} fn pass@(fn f) {{ struct s@ a; fn *p = (fn *)((char *)&a + one * 24); *p = f;"
    "return a.g; }",
    f"{STRUCT} fn pass@(fn f) {{ struct s@ a; a.g = f; return (&a.f)[one]; }}",
    "struct s@ { fn a, b, c; }; fn pass@(fn f) { struct s@ s; s.c = f;"
    "return ((fn *)&s)[2 * one]; }",
    "struct s@ { fn a, b, c; }; fn at@(fn *t, int i) { return t[i]; }"
    "fn pass@(fn f) { struct s@ s; s.c = f; return at@((fn *)&s, 2); }",
    "fn pass@(fn f) { union { struct { fn a, b, c; } s; fn t[3]; } u; u.s.c = f;"
    "return u.t[2 * one]; }",
    "struct s@ { fn f; int n; }; fn pass@(fn f) { struct s@ s = {f}; return *(fn *)SHARED(&s); }",
    f"{STRUCT} struct s@ id@(struct s@ s) {{ return s; }}"
    "fn pass@(fn f) { return id@((struct s@){.g = f}).g; }",
    "struct s@ { int a, b; fn f; }; struct s@ id@(struct s@ s) { return s; }"
    "fn pass@(fn f) { return id@((struct s@){.f = f}).f; }",
    "struct s@ { fn t[2]; }; struct s@ id@(struct s@ s) { return s; }"
    "fn pass@(fn f) { return id@((struct s@){{idle, f}}).t[one]; }",
    "fn next@(va_list l) { return va_arg(l, fn); }"
    "fn last@(int n, ...) { va_list l, m; va_start(l, n); va_copy(m, l); return next@(m); }"
    "fn pass@(fn f) { return last@(0, f); }",
    "struct s@ { int n; fn f; };"
    "fn last@(int n, ...) { va_list l; va_start(l, n); return va_arg(l, struct s@).f; }"
    "fn pass@(fn f) { return last@(0, (struct s@){0, f}); }",
    f"{STRUCT} fn last@(int n, ...) {{ va_list l; va_start(l, n); return va_arg(l, struct s@).g; }}"
    "fn pass@(fn f) { return last@(0, (struct s@){.g = f}); }",
    "fn id@(fn f) { return f; } fn (*p@)(fn) = id@; fn pass@(fn f) { return p@(f); }",
    f"{STRUCT} void *(*p@)(void *, const void *, size_t) = memcpy;"
    "fn pass@(fn f) { struct s@ a, b; a.g = f; p@(&b, &a, sizeof a); return b.g; }",
    f"{STRUCT} int c@(const void *k, const void *e) {{ return 0; }}"
    "fn pass@(fn f) { struct s@ a; a.g = f;"
    "return ((struct s@ *)bsearch(&one, &a, 1, sizeof a, c@))->g; }",
    "void *run@(void *p) { return p; } fn pass@(fn f) { pthread_t t; void *r;"
    "pthread_create(&t, 0, run@, f); pthread_join(t, &r); return r; }",
    "fn pass@(fn f) { pthread_key_t k; pthread_key_create(&k, 0); pthread_setspecific(k, &f);"
    "return *(fn *)pthread_getspecific(k); }",
)
SINGLE_ROUTES = [[source] for source in SOURCES] + [[SOURCES[0], carrier] for carrier in CARRIERS]


def program(routes, *, is_shared):
    """A route is a source and then carriers."""
    parts = [PRELUDE, f"#define SHARED(p) {'same(p)' if is_shared else '((void *)(p))'}"]
    calls = []
    for route, (source, *carriers) in enumerate(routes):
        parts.append(f"void f{route}(void) {{ count++; }} // RUNS")
        parts.append(source.replace("FUNCTION", f"f{route}").replace("@", str(route)))
        value = f"get{route}()"
        for step, carrier in enumerate(carriers):
            parts.append(carrier.replace("@", f"{route}_{step}"))
            value = f"pass{route}_{step}({value})"
        calls.append(f"{value}();")
    return "\n".join([*parts, "int main(void) {", *calls, "}"]) + "\n"


def check(work, routes, *, is_shared):
    code = program(routes, is_shared=is_shared)
    ran, _ = check_necessary(work, "a.c", code, [0])
    lines = enumerate((work.path / "a.c").read_text().split("\n"), start=1)
    assert {f"a.c:{number}" for number, line in lines if "RUNS" in line} <= ran


@pytest.mark.parametrize("is_shared", [False, True])
def test_each_way_by_itself(any_llvm, is_shared):
    check(any_llvm, SINGLE_ROUTES, is_shared=is_shared)


@pytest.mark.parametrize("seed", range(6))
def test_generated_routes(work, seed):
    chance = random.Random(seed)
    routes = [[chance.choice(SOURCES), *chance.sample(CARRIERS, 3)] for _ in range(8)]
    check(work, routes, is_shared=seed % 2)


@pytest.mark.parametrize("flags", [AS_WRAPPED, ("-g", "-O2", "-fno-inline")], ids=["checks", "O2"])
def test_other_code_from_the_same_source(any_llvm, flags):
    # Indexing on from a member is undefined, and the optimiser deletes that route.
    routes = [route for route in SINGLE_ROUTES if "(&a.f)[one]" not in route[-1]]
    code = program(routes, is_shared=False)
    names = [f"f{route}" for route in range(len(routes))]
    targets = analysed(compiled(any_llvm, {"a.c": code}, flags), names).targets
    assert [target.text for target in targets if target.reason] == []
