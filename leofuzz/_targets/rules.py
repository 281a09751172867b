"""The fault that an analyser's warning speaks of."""

import re

from leofuzz._targets.faults import (
    BAD_FREE,
    DANGLING,
    DIVISION,
    DOUBLE_FREE,
    EXHAUSTED,
    HANGING,
    LEAKING,
    NULL_USE,
    OUT_OF_BOUNDS,
    OVERFLOW,
    RACE,
    REALLOC_LEAK,
    RECURSION,
    RESOURCE_LEAK,
    SHIFT,
    STYLE,
    UNINITIALISED,
    USE_AFTER_FREE,
    Fault,
)

# The first that fits counts.
_BY_WORDS = tuple(
    (re.compile(pattern, re.IGNORECASE), fault)
    for pattern, fault in (
        (r"dead.?(store|code)|never (read|used)|^(readability|modernize|performance)-", STYLE),
        (
            r"resource.?leak|(file|fd|descriptor|stream|handle).leak|leak of (file|fd)",
            RESOURCE_LEAK,
        ),
        (r"opened (file|stream) (is )?never closed", RESOURCE_LEAK),
        (r"uninit|garbage|(undefined|indeterminate) (value|pointer)", UNINITIALISED),
        (r"leak.?on.?realloc|realloc mistake|suspicious.realloc", REALLOC_LEAK),
        (r"leak|cwe.?401", LEAKING),
        (r"double.?(.?free|.?delete)|(free|delete) released|freed twice|cwe.?415", DOUBLE_FREE),
        (r"after.{0,8}(free|delete|release|dealloc)|dealloc(use|ret)|cwe.?416", USE_AFTER_FREE),
        (r"mismatch\w*.{0,3}(de)?alloc|not memory allocated|non.?heap|is offset by", BAD_FREE),
        (r"autovar\w*dealloc|invalid.?free|should be deallocated by", BAD_FREE),
        (r"dangling|stack.?address|invalid.?lifetime|after.(scope|return)", DANGLING),
        (r"divi\w*.{0,4}zero|zerodiv|cwe.?369", DIVISION),
        (r"null.?(pointer|deref|arg)|(dereference|use) of (possibly.)?null|nonnull", NULL_USE),
        (r"cwe.?476", NULL_USE),
        (r"(integer|signed).{0,9}overflow|negation of|cwe.?190", OVERFLOW),
        (r"\bshift|bitwise.?shift", SHIFT),
        (r"out.?of.?bound|array.?bound|buffer.?(over|under|access)|negative.?index", OUT_OF_BOUNDS),
        (r"stringop|overflows? |overrun|over-read|insufficient space|insecureAPI", OUT_OF_BOUNDS),
        (r"cwe.?(12[0-7]|78[678])", OUT_OF_BOUNDS),
        (r"recursion", RECURSION),
        (r"infinite.?loop|endless", HANGING),
        (r"alloc\w*.size.larger|tainted.?alloc|cwe.?(770|789)", EXHAUSTED),
        (r"data race|deadlock", RACE),
        (r"unused|unread|redundant|shadow|parenthes|indentation", STYLE),
    )
)
_QUOTED = re.compile(r"(?<!\w)['‘`\"](?!free|delete|NULL|0)[^'’`\"]{0,200}['’`\"]")  # noqa: RUF001


def fault_in(text: str) -> Fault | None:
    """Goes by an analyser's or UBSan's words, less the names that it quotes."""
    words = _QUOTED.sub("''", text[:2000])
    return next((fault for pattern, fault in _BY_WORDS if pattern.search(words)), None)
