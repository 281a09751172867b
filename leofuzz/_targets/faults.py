"""The faults that reports and warnings speak of, and the kinds of finding that would show each."""

from dataclasses import dataclass

NEAR_NULL = "null-SEGV"  # a pattern's name for a SEGV in the first page
HANG = "hang"
LEAK = "memory-leak"
UNSET_VALUE = "use-of-uninitialized-value"
EXHAUSTION = (
    *("out-of-memory", "allocation-size-too-big", "rss-limit-exceeded"),
    *("calloc-overflow", "reallocarray-overflow"),
)


@dataclass(frozen=True)
class Fault:
    name: str
    kinds: tuple[str, ...] = ()  # as shell patterns
    needs_checks: bool = False  # for undefined behaviour, compiled in by the project
    can_be_added: bool = False  # or else by the job, on the lines that are named
    beyond: str = ""  # why no build can show it

    def why_not_checkable(self, *, has_checks: bool) -> str:
        if self.needs_checks and not (has_checks or self.can_be_added):
            return f"{self.name} shows only in a program compiled with -fsanitize=undefined"
        return self.beyond


_OUTSIDE = (
    *("*-buffer-*flow", "*-param-overlap", "negative-size-param", "unknown-crash", "SEGV", "BUS"),
    *("container-overflow", "out-of-bounds-index", "insufficient-object-size"),
)
_NULL = (NEAR_NULL, "null-pointer-use", "invalid-null-argument")

ANY_CRASH = Fault("a crash", ("*",))
BAD_ACCESS = Fault("a bad access", (*_OUTSIDE, "*use-after-*", *_NULL))
NULL_USE = Fault("a use of a null pointer", _NULL)
OUT_OF_BOUNDS = Fault("an access out of bounds", _OUTSIDE)
USE_AFTER_FREE = Fault("a use after free", ("heap-use-after-free",))
DOUBLE_FREE = Fault("a double free", ("double-free",))
BAD_FREE = Fault("a bad free", ("bad-free", "alloc-dealloc-mismatch", "new-delete-type-mismatch"))
DANGLING = Fault("a use of a dead local", ("stack-use-after-*",))
DIVISION = Fault("a division by zero", ("FPE", "*-divide-by-zero"))
# glibc aborts where the sanitizer would have named the fault.
ABORT = Fault("an abort", ("ABRT", *DOUBLE_FREE.kinds, *BAD_FREE.kinds, "*-buffer-*flow"))
RECURSION = Fault("a stack overflow", ("stack-overflow",))
HANGING = Fault("a hang", (HANG,))
EXHAUSTED = Fault("memory exhaustion", EXHAUSTION)
LEAKING = Fault("a leak", (LEAK,))
OVERFLOW = Fault(
    "an integer overflow", ("*-integer-overflow",), needs_checks=True, can_be_added=True
)
UNSIGNED_OVERFLOW = Fault(OVERFLOW.name, ("unsigned-integer-overflow",), needs_checks=True)
SHIFT = Fault("a bad shift", ("invalid-shift-*",), needs_checks=True, can_be_added=True)
UNDEFINED = Fault("undefined behaviour", ("*",), needs_checks=True)
UNINITIALISED = Fault("an uninitialised read", (UNSET_VALUE,))
RACE = Fault("a data race", beyond="this build cannot detect data races")
RESOURCE_LEAK = Fault("a leaked handle", beyond="only leaks of memory can be detected")
# A block that leaks for another reason would seem to confirm it.
REALLOC_LEAK = Fault("a leak after a failed realloc", beyond="no run makes an allocation fail")

WILD = "wild-access"  # a pattern's name for a bad access that it is chance where it has landed
OVERRUN = ("*-buffer-*flow", "*-param-overlap", "negative-size-param", "unknown-crash")

ASSERTION = Fault("a failed assertion", ("ABRT",))
EXCEPTION = Fault("an uncaught exception", ("ABRT",))
# Symptoms: a check in a library has stopped the program, where the sanitizer would name the cause.
CONTAINER_CHECK = Fault("a failed check in the C++ library", ("ABRT", *BAD_ACCESS.kinds))
FORTIFIED = Fault("an overflow that a fortified call caught", ("ABRT", *OVERRUN))
SMASHED_STACK = Fault("a smashed stack", ("*stack-buffer-*flow",))
CORRUPT_HEAP = Fault("a corrupt heap", ("ABRT", "SEGV", "BUS", *DOUBLE_FREE.kinds, *BAD_FREE.kinds))
