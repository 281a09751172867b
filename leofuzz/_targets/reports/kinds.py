"""The faults by the names that the sanitizers and ClusterFuzz have for them.

The kinds are those of compiler-rt's asan_errors.h and ubsan_checks.inc.
"""

import re
from collections.abc import Iterable
from functools import cache

from leofuzz._targets import faults
from leofuzz._targets.faults import Fault

Table = tuple[tuple[str, int, Fault], ...]  # pattern, flags, fault; the first row that fits counts
_compiled = cache(re.compile)  # when first needed: all of them would slow every job's start


def table(*rows: tuple[str, Fault], flags: int = 0) -> Table:
    return tuple((pattern, flags, fault) for pattern, fault in rows)


def first_found(rows: Table, texts: Iterable[str]) -> Fault | None:
    texts = list(texts)
    fitting = (
        fault for text, flags, fault in rows if any(map(_compiled(text, flags).search, texts))
    )
    return next(fitting, None)


def named(kind: str) -> Fault:
    return Fault(kind, (kind,))


def _checked(name: str, *kinds: str) -> Fault:
    return Fault(name, kinds, needs_checks=True)


# Each row has UBSan's message, its name for the check, and ClusterFuzz's.
_UNDEFINED = table(
    (
        "offset.* null pointer|offset (to|from) .* overflowed|pointer index expression"
        "|nullptr-|pointer-overflow",
        _checked("bad pointer arithmetic", "nullptr-*-offset", "pointer-overflow"),
    ),
    (
        "null pointer returned|invalid-null-return",
        _checked("a null result that is declared never to be", "invalid-null-return"),
    ),
    ("null pointer|null-pointer-use|invalid-null-argument", faults.NULL_USE),
    ("misaligned", _checked("a misaligned access", "misaligned-pointer-use")),
    (
        r"assumption of \d+ byte alignment|alignment-assumption",
        _checked("a false assumption of alignment", "alignment-assumption"),
    ),
    ("insufficient space|object-size|out.of.bounds", faults.OUT_OF_BOUNDS),
    ("division by zero|divide-by-zero", faults.DIVISION),
    (r"division of \S+ by -1", Fault(faults.OVERFLOW.name, ("FPE", *faults.OVERFLOW.kinds))),
    ("^implicit.", _checked("a lossy conversion", "implicit-*")),
    ("unsigned.integer.overflow|^negation of [^;]* type ''$", faults.UNSIGNED_OVERFLOW),
    ("integer.overflow|^negation of", faults.OVERFLOW),
    ("^(left )?shift |(invalid|undefined)-shift", faults.SHIFT),
    (
        "which is not a valid argument|invalid-builtin-use",
        _checked("a bad argument to a builtin", "invalid-builtin-use"),
    ),
    ("unreachable", _checked("unreachable code", "unreachable-call")),
    (
        "without returning a value|missing-return|no-return-value",
        _checked("a missing return", "missing-return"),
    ),
    (
        "variable length array|non-positive-vla",
        _checked("a bad length of an array", "non-positive-vla-index"),
    ),
    (
        "range of representable values|float-cast-overflow",
        _checked("a float out of range", "float-cast-overflow"),
    ),
    (
        "not a valid value for type|invalid-(bool|enum)-",
        _checked("a bad bool or enum", "invalid-bool-load", "invalid-enum-load"),
    ),
    (
        "incorrect.function|function-type-mismatch",
        _checked("a call through the wrong type", "function-type-mismatch"),
    ),
    (
        "not point to an object of type|control flow integrity"
        "|dynamic-type-mismatch|bad-(cast|type)",
        _checked("a bad cast", "dynamic-type-mismatch", "cfi-bad-type"),
    ),
)
_ADDRESS = table(
    ("^(attempting |heap-)?double-free", faults.DOUBLE_FREE),
    ("^(attempting free|bad-free|invalid-free)", faults.BAD_FREE),
    ("^attempting to call malloc_usable_size", named("bad-malloc_usable_size")),
    ("^heap-use-after-free", faults.USE_AFTER_FREE),
    ("^stack-overflow", faults.RECURSION),
    ("^(FPE|floating-point-exception|int-divide-by-zero)", faults.DIVISION),
    ("^null-deref", faults.NULL_USE),
    # Where a wild access lands is chance.
    ("^(SEGV|BUS|unknown|access-violation|wild-|tag-mismatch)", faults.BAD_ACCESS),
    ("^negative-size-param", faults.OUT_OF_BOUNDS),
    # Only the reporter's annotations of a container or a pool make these differ from an overflow.
    ("^container-overflow", Fault("container-overflow", ("container-overflow", "heap-buffer-*"))),
    ("^(timeout|hang)", faults.HANGING),
    (r"^(requested allocation|(allocator is )?out.of.memory|\w+alloc\w* param)", faults.EXHAUSTED),
    (r"^(allocation-size-too-big|\w+alloc\w*-overflow)|rss.limit", faults.EXHAUSTED),
    (
        "^invalid (allocation )?alignment|^invalid-.*-alignment",
        Fault("a bad alignment", ("invalid-*-alignment",)),
    ),
    ("^use-of-uninitialized", faults.UNINITIALISED),
    ("^(data.race|lock-order)", faults.RACE),
    ("^(deadly.signal|fatal.signal|undefined-behavior|ILL|TRAP|breakpoint)", faults.ANY_CRASH),
    ("^assert", faults.ASSERTION),
    (r"^(ABRT|fatal error|(security )?D?CHECK failure)", faults.ABORT),
    (r"^(detected memory leaks|\d+ byte|(in)?direct-leak)", faults.LEAKING),
    (
        "^(fuzz target |unexpected-exit|overwrites-const-input)",
        Fault("a breach of libFuzzer's rules", beyond="only libFuzzer checks its own rules"),
    ),
    flags=re.IGNORECASE,
)


def undefined_fault(message: str) -> Fault:
    """By what follows `runtime error:`."""
    return first_found(_UNDEFINED, [re.sub(r"'[^']*'", "''", message)]) or faults.UNDEFINED


def sanitizers_fault(words: str) -> Fault:
    """By the start of a report's heading, the kind in its summary, or ClusterFuzz's crash type."""
    if fault := first_found(_ADDRESS, [words]):
        return fault
    kind = re.match(r"[\w-]{1,60}", words.lower())
    return (first_found(_UNDEFINED, [kind[0]]) or named(kind[0])) if kind else faults.ANY_CRASH
