"""The faults that only warnings speak of."""

from leofuzz._targets.faults import DANGLING, NULL_USE, OUT_OF_BOUNDS, Fault

READ_OUTSIDE = Fault("a read out of bounds", OUT_OF_BOUNDS.kinds)
WRITE_OUTSIDE = Fault("a write out of bounds", OUT_OF_BOUNDS.kinds)
OVERLAP = Fault("a copy between buffers that overlap", ("*-param-overlap",))
NULL_ARGUMENT = Fault("a null argument", NULL_USE.kinds)
NULL_ARITHMETIC = Fault("arithmetic on a null pointer", (*NULL_USE.kinds, "nullptr-with-*"))
ESCAPE = Fault("a local that outlives its function", ("stack-use-after-return",))
STALE = Fault("a use of a dead object", (*DANGLING.kinds, "heap-use-after-free"))
ARRAY_SIZE = Fault("an array of a bad size", ("non-positive-vla-index",), needs_checks=True)
CLOSED_HANDLE = Fault("a use of a closed handle", beyond="this build does not track handles")
LINT = Fault("a lint", beyond="a lint names no fault that a run can show")
UNKNOWN = Fault("an unknown fault", beyond="its rule and words name no fault that LeoFuzz knows")
