"""The fault that a warning speaks of: by its rule's id, else by its CWEs, else by its words."""

import re
from collections.abc import Collection, Iterator, Sequence
from fnmatch import translate
from functools import cache, lru_cache

from leofuzz._targets import faults, rule_ids
from leofuzz._targets import warned_faults as warned
from leofuzz._targets.faults import Fault

_LINT_LEVELS = ("style", "performance", "portability", "information")
# As clang-tidy, CodeChecker and -Werror spell other tools' rules.
_RESPELLINGS = (
    (re.compile(r"^(clang-analyzer|cppcheck)-|=\d*$"), ""),
    (re.compile(r"^(clang-diagnostic-|-Werror=)"), "-W"),
    (re.compile(r"^gcc-"), "-Wanalyzer-"),
)
_FREED = r"(free|delet|releas|dealloc)"
_OUTSIDE = r"out.?of.?bounds?"
# The first that fits counts.
_BY_WORDS = tuple(
    (pattern, fault)
    for pattern, fault in (
        (r"dead.?(store|code)|never (read|used)|\b(todo|fixme|prefer|deprecated)\b", warned.LINT),
        (r"null.?(pointer|ptr).(constant|literal)|use nullptr", warned.LINT),
        (r"(file|fd|descriptor|stream|handle|socket).leak|leak of (file|fd)", faults.RESOURCE_LEAK),
        (r"opened (file|stream) (is )?never closed|leaks? the handle", faults.RESOURCE_LEAK),
        (r"leaks the storage", faults.LEAKING),
        (r"resource.?leak|resource .{0,200}not released", faults.RESOURCE_LEAK),
        (r"due to array index out of bounds", faults.OUT_OF_BOUNDS),
        (r"uninit|garbage|(undefined|indeterminate) (value|pointer)", faults.UNINITIALISED),
        (r"leak.?on.?realloc|realloc mistake|suspicious.realloc", faults.REALLOC_LEAK),
        (r"mem(ory)?.{0,40}leak|leak.{0,40}(memory|block)|leak of ''|never.freed", faults.LEAKING),
        (r"^leak(ed|s)?\W*$|'' (is )?leak", faults.LEAKING),
        (rf"double.{{0,2}}{_FREED}|{_FREED}e? (already )?released|freed twice", faults.DOUBLE_FREE),
        (rf"use.{{0,40}}after.{{0,8}}{_FREED}|after it (is|was) {_FREED}", faults.USE_AFTER_FREE),
        (
            r"mismatch\w*.{0,3}(de)?alloc|not memory allocated|non.?heap|is offset by",
            faults.BAD_FREE,
        ),
        (
            r"(access|deref|read|writ).{0,40}(after.free|freed (memory|block))",
            faults.USE_AFTER_FREE,
        ),
        (r"(memory|block|allocation) .{0,20}not (be )?(freed|released)", faults.LEAKING),
        (r"(invalid|bad).?free|should (not )?be deallocated", faults.BAD_FREE),
        (r"address of (a )?(local|stack)|stack.?address", warned.ESCAPE),
        (r"dangling.(pointer|reference)", warned.STALE),
        (r"use.after.(scope|return)", faults.DANGLING),
        (r"(div|modulo|remainder)\w*.{0,4}zero|zero.?div", faults.DIVISION),
        (
            r"null.?(pointer|ptr|deref|arg)|(deref\w*|use) (of )?(a )?(possibly.)?'?null",
            faults.NULL_USE,
        ),
        (r"(pointer|argument|call) .{0,40}\b(is|be) null", faults.NULL_USE),
        (r"(integer|signed).{0,9}overflow|negation of", faults.OVERFLOW),
        (r"\bshift(ing)? (by|count|exponent|of|overflow)|(left|right|bad).shift", faults.SHIFT),
        (rf"{_OUTSIDE}.read|(over|under).?read", warned.READ_OUTSIDE),
        (rf"{_OUTSIDE}.write", warned.WRITE_OUTSIDE),
        (rf"{_OUTSIDE}|buffer.?(over|under)|heap.overflow|overrun", faults.OUT_OF_BOUNDS),
        (r"negative.?(array.)?index|insufficient space|past the end", faults.OUT_OF_BOUNDS),
        (r"array.(index.)?overflow|index.{0,20}out.of.range", faults.OUT_OF_BOUNDS),
        (r"with size zero|zero.allocated|specify the buffer size", faults.OUT_OF_BOUNDS),
        (r"(infinite|unbounded|uncontrolled|endless).recursion", faults.RECURSION),
        (r"(infinite|endless).?loop|loop bound", faults.HANGING),
        (r"as a divisor|divisor .{0,20}zero|divi\w+ by 0\b", faults.DIVISION),
        (r"alloc\w*.size.larger|(tainted|uncontrolled).?alloc|allocation size", faults.EXHAUSTED),
        (r"data race|deadlock", faults.RACE),
        (r"unused|unread|redundant|shadow|parenthes|indentation", warned.LINT),
    )
)
_QUOTED = re.compile(r"(?<!\w)['‘`\"](?!(free|delete|NULL|0)\W)[^'’`\"]{0,200}['’`\"]")  # noqa: RUF001
_DENIED = re.compile(r"\b(no|not an?) (?!\w*\W?(check|test))\w+([ -]\w+)?", re.IGNORECASE)
_LINT_NAME = re.compile(r"(?<![a-z])(style|naming|lint)(?![a-z])", re.IGNORECASE)
_OUTSIDE_FAULTS = {faults.OUT_OF_BOUNDS, warned.READ_OUTSIDE, warned.WRITE_OUTSIDE}


def _named_by(text: str) -> Iterator[Fault]:
    words = _DENIED.sub("", _QUOTED.sub("''", text[:2000]))
    return (fault for pattern, fault in _BY_WORDS if re.search(pattern, words, re.IGNORECASE))


def fault_in(text: str) -> Fault | None:
    """Goes by its words, less the names that it quotes."""
    return next(_named_by(text), None)


def _chosen(choices: Sequence[Fault], message: str) -> Fault:
    named = _named_by(message) if len(choices) > 1 else ()
    return next((fault for fault in named if fault in choices), choices[0])


@lru_cache(maxsize=4096)
def _names(rule: str) -> tuple[str, ...]:
    """Compilers and clang-tidy list a warning's flags or aliases."""
    names = rule[:500].split(",")
    for pattern, replacement in _RESPELLINGS:
        names = [pattern.sub(replacement, name) for name in names]
    return tuple(name for name in names if name not in ("-Werror", "-warnings-as-errors"))


@cache
def _by_rule() -> list[tuple[re.Pattern[str], tuple[Fault, ...]]]:
    """Compiled when first needed, since that would slow the other jobs' start."""
    return [
        (re.compile("|".join(map(translate, ids.split()))), choices)
        for choices, ids in rule_ids.BY_RULE
    ]


@lru_cache(maxsize=4096)
def _listed(names: tuple[str, ...]) -> tuple[Fault, ...]:
    listed = (choices for ids, choices in _by_rule() if any(map(ids.match, names)))
    is_lint = any(map(rule_ids.LINT_FAMILIES.match, names))
    return next(listed, (warned.LINT,) * is_lint)


def _tagged(cwes: Collection[int]) -> list[Fault]:
    tagged = [fault for fault, numbers in rule_ids.BY_CWE if any(n in cwes for n in numbers)]
    if len(_OUTSIDE_FAULTS.intersection(tagged)) > 1:
        return [faults.OUT_OF_BOUNDS if each in _OUTSIDE_FAULTS else each for each in tagged]
    return tagged


def warned_fault(rule: str, level: str, cwes: Collection[int], message: str) -> Fault:
    names = _names(rule)
    if listed := _listed(names):
        return _chosen(listed, message)
    if level in _LINT_LEVELS:
        return warned.LINT
    if tagged := _tagged(cwes):
        return _chosen(tagged, message)
    if cwes and rule_ids.WIDE_CWES.isdisjoint(cwes):
        return warned.UNKNOWN
    if any(map(rule_ids.NAMING_FAMILIES.match, names)):
        message = ""
    unnamed = warned.LINT if _LINT_NAME.search(rule) else fault_in(message)
    return fault_in(" ".join(names)) or unnamed or warned.UNKNOWN
