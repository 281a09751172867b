"""The fault that a warning speaks of."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from leofuzz._targets import faults
from leofuzz._targets import warned_faults as warned
from leofuzz._targets.frames import Place
from leofuzz._targets.warning import Alarm

SCARY = "a buffer overflow, a null pointer dereference or a memory leak"


def fault_of(message, rule="", *cwes, level="warning"):
    return Alarm(Place(), message, rule, level, cwes=cwes).fault


@pytest.mark.parametrize(
    ("rule", "fault"),
    [
        ("core.DivideZero", faults.DIVISION),
        ("clang-analyzer-core.DivideZero,-warnings-as-errors", faults.DIVISION),
        ("clang-diagnostic-division-by-zero", faults.DIVISION),
        ("-Werror,-Wdivision-by-zero", faults.DIVISION),
        ("-Werror=analyzer-double-free", faults.DOUBLE_FREE),
        ("-Warray-bounds=", faults.OUT_OF_BOUNDS),
        ("-Wstringop-overread", warned.READ_OUTSIDE),
        ("-Wmaybe-uninitialized", faults.UNINITIALISED),
        ("gcc-malloc-leak", faults.LEAKING),
        ("bugprone-infinite-loop", faults.HANGING),
        ("zerodivcond", faults.DIVISION),
        ("resourceLeak", faults.RESOURCE_LEAK),
        ("memleakOnRealloc", faults.REALLOC_LEAK),
        ("cpp/memory-never-freed", faults.LEAKING),
        ("cpp/very-likely-overrunning-write", faults.OUT_OF_BOUNDS),
        ("NULLPTR_DEREFERENCE", faults.NULL_USE),
        ("BUFFER_OVERRUN_L2", faults.OUT_OF_BOUNDS),
        ("FORWARD_NULL", faults.NULL_USE),
        ("C6386", warned.WRITE_OUTSIDE),
    ],
)
def test_a_known_rule_outweighs_its_cwe_and_its_words(rule, fault):
    assert fault_of("Endlosschleife", rule) is fault
    assert fault_of("a use after free", rule, 416) is fault


@pytest.mark.parametrize(
    ("message", "rule", "fault"),
    [
        ("Attempt to free released memory", "unix.Malloc", faults.DOUBLE_FREE),
        ("Attempt to release already released memory", "unix.Malloc", faults.DOUBLE_FREE),
        ("Attempt to delete released memory", "cplusplus.NewDelete", faults.DOUBLE_FREE),
        ("Use of memory after it is freed", "unix.Malloc", faults.USE_AFTER_FREE),
        ("Use of memory after it is released", "unix.Malloc", faults.USE_AFTER_FREE),
        ("Potential leak of memory pointed to by 'unused'", "unix.Malloc", faults.LEAKING),
        ("Use of memory allocated with size zero", "unix.Malloc", faults.OUT_OF_BOUNDS),
        ("Argument to 'free()' is offset by 4 bytes", "unix.Malloc", faults.BAD_FREE),
        (
            "Argument to 'free()' is the address of the local variable 'a', which is not memory "
            "allocated by 'malloc()'",
            "unix.Malloc",
            faults.BAD_FREE,
        ),
        ("Attempt to free non-owned memory", "unix.Malloc", warned.UNKNOWN),
        ("Called C++ object pointer is null", "core.CallAndMessage", faults.NULL_USE),
        ("1st argument is an uninitialized value", "core.CallAndMessage", faults.UNINITIALISED),
        ("Dereference of undefined pointer value", "core.NullDereference", faults.UNINITIALISED),
        ("Stream pointer might be NULL", "unix.Stream", faults.NULL_USE),
        (
            "The 1st argument to 'read' should not be NULL",
            "unix.StdCLibraryFunctions",
            faults.NULL_USE,
        ),
        (
            'Handle variable "fd" going out of scope leaks the handle',
            "RESOURCE_LEAK",
            faults.RESOURCE_LEAK,
        ),
        ('Variable "p" going out of scope leaks the storage', "RESOURCE_LEAK", faults.LEAKING),
        ("storing the address of local variable 'a'", "-Wdangling-pointer=", warned.ESCAPE),
    ],
)
def test_words_choose_among_a_rules_faults(message, rule, fault):
    assert fault_of(message, rule) is fault


@pytest.mark.parametrize(
    "rule",
    [
        "misc-include-cleaner",
        "misc-no-recursion",
        "bugprone-implicit-widening-of-multiplication-result",
        "cppcoreguidelines-pro-bounds-constant-array-index",
        "cert-err33-c,bugprone-unused-return-value",
        "clang-analyzer-security.insecureAPI.DeprecatedOrUnsafeBufferHandling",
        "clang-diagnostic-unsafe-buffer-usage",
        "-Wzero-as-null-pointer-constant",
        "-Wdangling-else",
        "-Wanalyzer-deref-before-check",
        "arrayIndexThenCheck",
        "cpp/redundant-null-check-simple",
        "cpp/signed-overflow-check",
        "REVERSE_INULL",
        "misra-c2012-18.1",
        "C26446",
        "FF1013",
    ],
)
def test_a_lint_is_one_whatever_its_words_and_tags(rule):
    assert fault_of(SCARY, rule, 119, 476) is warned.LINT


@pytest.mark.parametrize(
    ("message", "cwes", "fault"),
    [
        ("division by zero", (401,), faults.LEAKING),
        ("", (125,), warned.READ_OUTSIDE),
        ("", (125, 787), faults.OUT_OF_BOUNDS),
        ("", (190, 789), faults.EXHAUSTED),
        ("an integer overflow", (190, 789), faults.OVERFLOW),
        (SCARY, (200,), warned.UNKNOWN),
        ("division by zero", (20,), faults.DIVISION),
        ("Does not check its destination (CWE-120).", (), faults.OUT_OF_BOUNDS),
    ],
)
def test_cwes_go_before_words(message, cwes, fault):
    assert fault_of(message, "acme-17", *cwes) is fault


@pytest.mark.parametrize(
    ("message", "rule", "fault"),
    [
        ("Dereference of null pointer (loaded from variable 'leak')", "", faults.NULL_USE),
        ("Array 'a[2]' accessed at index 2, which is out of bounds.", "", faults.OUT_OF_BOUNDS),
        ("double-'free' of 'p'", "", faults.DOUBLE_FREE),
        ("use after 'free' of 'p'", "", faults.USE_AFTER_FREE),
        ("leak of 'p'", "", faults.LEAKING),
        ("The left operand of '+' is a garbage value", "", faults.UNINITIALISED),
        ("Either the condition is redundant or there is division by zero", "", faults.DIVISION),
        ("Memory leak: unused_buf", "", faults.LEAKING),
        ("Look here", "rules.c.double-free", faults.DOUBLE_FREE),
        ("Look here", "lint.rules.use-after-free", faults.USE_AFTER_FREE),
        ("No check for a null pointer", "x", faults.NULL_USE),
        ("Access to freed memory", "x", faults.USE_AFTER_FREE),
        ("Magic sizes invite a buffer overflow", "acme/style-7", warned.LINT),
        ("Something else", "x", warned.UNKNOWN),
        ("This may leak a password", "x", warned.UNKNOWN),
        ("There is no buffer overflow here", "x", warned.UNKNOWN),
        ("'null_pointer' is a poor name", "x", warned.UNKNOWN),
        ("The comment says: buffer overflow", "cpp/commented-out-code", warned.UNKNOWN),
        ("TODO: fix the memory leak", "x", warned.LINT),
    ],
)
def test_words_come_last(message, rule, fault):
    assert fault_of(message, rule) is fault


def test_a_style_level_makes_a_lint():
    assert fault_of(SCARY, "nanInArithmeticExpression", 369, level="style") is warned.LINT


@given(st.text(), st.text(), st.lists(st.integers(0, 1400), max_size=3))
def test_no_warning_is_confirmed_by_just_any_crash(message, rule, cwes):
    fault = fault_of(message, rule, *cwes)
    assert "*" not in fault.kinds
    assert bool(fault.kinds) != bool(fault.beyond)
