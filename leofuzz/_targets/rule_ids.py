"""What analysers' rules and CWEs warn of, after the tools' own lists of them."""

import re

from leofuzz._targets.faults import (
    ASSERTION,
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
    UNINITIALISED,
    USE_AFTER_FREE,
    Fault,
)
from leofuzz._targets.warned_faults import (
    ARRAY_SIZE,
    CLOSED_HANDLE,
    ESCAPE,
    LINT,
    NULL_ARGUMENT,
    NULL_ARITHMETIC,
    OVERLAP,
    READ_OUTSIDE,
    STALE,
    UNKNOWN,
    WRITE_OUTSIDE,
)

_HEAP = (UNKNOWN, USE_AFTER_FREE, DOUBLE_FREE, BAD_FREE, LEAKING, OUT_OF_BOUNDS, UNINITIALISED)

# Where a rule covers several faults, the message chooses among them, and the first is the default.
# Each entry goes through clang's analyser, compilers, clang-tidy, cppcheck, CodeQL, Infer, Coverity
# and MSVC. The ids are shell patterns, and the first entry that has one counts.
BY_RULE: tuple[tuple[tuple[Fault, ...], str], ...] = (
    (_HEAP, "unix.Malloc cplusplus.NewDelete"),
    ((UNKNOWN, NULL_USE, UNINITIALISED), "core.CallAndMessage"),
    ((NULL_USE, UNINITIALISED), "core.NullDereference"),
    ((UNINITIALISED, SHIFT, OUT_OF_BOUNDS), "core.UndefinedBinaryOperatorResult"),
    ((ARRAY_SIZE, UNINITIALISED), "core.VLASize"),
    ((UNKNOWN, RESOURCE_LEAK, NULL_USE), "*unix.Stream *unix.SimpleStream"),
    ((UNKNOWN, NULL_USE), "unix.API *unix.StdCLibraryFunction* invalidFunctionArg"),
    ((UNKNOWN, OUT_OF_BOUNDS, DIVISION, EXHAUSTED), "*.taint.GenericTaint *.TaintPropagation"),
    ((OUT_OF_BOUNDS, DIVISION, EXHAUSTED, HANGING), "TAINTED_SCALAR"),
    ((LEAKING, RESOURCE_LEAK), "RESOURCE_LEAK CTOR_DTOR_LEAK"),
    ((DANGLING, ESCAPE), "-Wdangling-pointer"),
    (
        (NULL_USE,),
        """nullability.NullableDereferenced alpha.cplusplus.SmartPtr cplusplus.StringChecker
        -Wnull-dereference -Wanalyzer-null-dereference -Wanalyzer-possible-null-dereference
        -Wanalyzer-jump-through-null bugprone-stringview-nullptr
        nullPointer nullPointerDefaultArg nullPointerRedundantCheck nullPointerOutOf*
        ctunullpointer* cpp/missing-null-test cpp/inconsistent-nullness-testing
        NULL_DEREFERENCE NULLPTR_DEREFERENCE* COMPARED_TO_NULL_AND_DEREFERENCED
        FORWARD_NULL NULL_RETURNS C6011 C28182""",
    ),
    (
        (NULL_ARGUMENT,),
        """core.NonNullParamChecker unix.cstring.NullArg nullability.Null*PassedToNonnull
        -Wnonnull -Wanalyzer-null-argument -Wanalyzer-possible-null-argument
        NULL_ARGUMENT* C6387 C28183""",
    ),
    ((NULL_ARITHMETIC,), "core.NullPointerArithm nullPointerArithmetic*"),
    ((READ_OUTSIDE,), "-Wstringop-overread C6385"),
    ((WRITE_OUTSIDE,), "-Wstringop-overflow -Wformat-overflow C6386"),
    (
        (OUT_OF_BOUNDS, READ_OUTSIDE, WRITE_OUTSIDE),
        """*security.ArrayBound* *unix.cstring.OutOfBounds unix.cstring.BadSizeArg
        cplusplus.PlacementNew security.insecureAPI.gets security.insecureAPI.strcpy
        -Warray-bounds -Wzero-length-bounds -Wfortify-source -Wbuiltin-memcpy-chk-size
        -Wanalyzer-out-of-bounds -Wanalyzer-tainted-array-index -Wanalyzer-tainted-offset
        -Wanalyzer-tainted-size arrayIndexOutOfBounds* bufferAccessOutOfBounds negativeIndex
        ctuArrayIndex objectIndex containerOutOfBounds* stlOutOfBounds negativeContainerIndex
        invalidscanf invalidScanfFormatWidth cpp/overflow-buffer cpp/overflow-destination
        cpp/static-buffer-overflow cpp/badly-bounded-write cpp/*overrunning-write*
        cpp/unbounded-write cpp/overrun-write cpp/invalid-pointer-deref cpp/unsafe-str*cat
        cpp/bad-strncpy-size cpp/dangerous-function-overflow cpp/potential-buffer-overflow
        cpp/unclear-array-index-validation cpp/offset-use-before-range-check
        BUFFER_OVERRUN_* ARRAY_OUT_OF_BOUNDS_* OVERRUN OVERRUN_* STRING_OVERFLOW STRING_SIZE
        ARRAY_VS_SINGLETON C6200 C6201 C6383 C4789""",
    ),
    (
        (OVERLAP,),
        """*unix.cstring.BufferOverlap -Wrestrict -Wanalyzer-overlapping-buffers
        overlappingWriteFunction OVERLAPPING_COPY""",
    ),
    (
        (USE_AFTER_FREE,),
        """-Wuse-after-free -Wanalyzer-use-after-free deallocuse deallocret thisUseAfterFree
        cpp/use-after-free USE_AFTER_FREE* USE_AFTER_DELETE* VECTOR_INVALIDATION*""",
    ),
    ((DOUBLE_FREE,), "-Wanalyzer-double-free doubleFree cpp/double-free"),
    (
        (BAD_FREE,),
        """unix.MismatchedDeallocator -Wfree-nonheap-object -Wmismatched-dealloc
        -Wmismatched-new-delete -Wanalyzer-free-of-non-heap -Wanalyzer-mismatching-deallocation
        mismatchAllocDealloc autovarInvalidDeallocation invalidFree cpp/new-*-mismatch
        BAD_FREE DELETE_ARRAY ALLOC_FREE_MISMATCH C6278 C6279 C6280 C6283""",
    ),
    (
        (ESCAPE,),
        """core.StackAddressEscape -Wreturn-local-addr -Wreturn-stack-address autoVariables
        returnReference returnTempReference returnDanglingLifetime danglingLifetime
        danglingReference cpp/return-stack-allocated-* cpp/stack-address-escape
        STACK_VARIABLE_ADDRESS_ESCAPE C4172""",
    ),
    (
        (STALE,),
        """cplusplus.InnerPointer -Wanalyzer-use-of-pointer-in-stale-stack-frame invalidLifetime
        danglingTemp* invalidContainer cpp/using-expired-stack-address USE_AFTER_LIFETIME*""",
    ),
    (
        (DIVISION,),
        """core.DivideZero optin.taint.TaintedDiv -Wdiv-by-zero -Wdivision-by-zero
        -Wanalyzer-tainted-divisor zerodiv zerodivcond DIVIDE_BY_ZERO C4723 C4724""",
    ),
    (
        (REALLOC_LEAK,),
        """bugprone-suspicious-realloc-usage memleakOnRealloc
        cpp/memory-leak-on-failed-call-to-realloc C6308""",
    ),
    (
        (LEAKING,),
        """cplusplus.NewDeleteLeaks -Wanalyzer-malloc-leak memleak leakReturnValNotUsed
        leakNoVarFunctionCall cpp/memory-never-freed cpp/memory-may-not-be-freed
        MEMORY_LEAK* BIABDUCTION_MEMORY_LEAK PULSE_MEMORY_LEAK C6014""",
    ),
    (
        (RESOURCE_LEAK,),
        """valist.Unterminated -Wanalyzer-file-leak -Wanalyzer-fd-leak -Wanalyzer-va-list-leak
        resourceLeak cpp/file-*-closed cpp/descriptor-*-closed PULSE_RESOURCE_LEAK C6335""",
    ),
    (
        (CLOSED_HANDLE,),
        "-Wanalyzer-double-fclose -Wanalyzer-fd-*-close useClosedFile",
    ),
    (
        (UNINITIALISED,),
        """core.uninitialized.* *.Uninitialized* -W*uninitialized* uninit* legacyUninitvar
        ctuuninitvar cpp/*uninitialized-* cpp/not-initialised *UNINITIALIZED_VALUE UNINIT UNINIT_*
        C4700 C4701 C4703 C6001""",
    ),
    (
        (OVERFLOW,),
        """-Winteger-overflow integerOverflow* cpp/integer-multiplication-cast-to-long
        INTEGER_OVERFLOW* OVERFLOW_BEFORE_WIDEN""",
    ),
    (
        (SHIFT,),
        """core.BitwiseShift -W*shift-count-* -Wshift-overflow -Wshift-negative-value
        shiftNegative* shiftTooManyBits* BAD_SHIFT C4293""",
    ),
    (
        (EXHAUSTED,),
        """optin.taint.TaintedAlloc -Walloc-size-larger-than -Wanalyzer-tainted-allocation-size
        negativeMemoryAllocationSize cpp/uncontrolled-allocation-size
        INFERBO_ALLOC_*_BIG INFERBO_ALLOC_*_NEGATIVE""",
    ),
    ((RECURSION,), "-Winfinite-recursion -Wanalyzer-infinite-recursion C4717"),
    ((HANGING,), "-Wanalyzer-infinite-loop bugprone-infinite-loop INFINITE_LOOP C6295"),
    ((ASSERTION,), "-Wanalyzer-tainted-assertion"),
    ((RACE,), "THREAD_SAFETY_VIOLATION LOCK_CONSISTENCY_VIOLATION DEADLOCK MISSING_LOCK C26100"),
    # Their names, words or CWEs suggest a fault, but they judge how the code is written, or their
    # line is not where a fault would be.
    (
        (LINT,),
        """security.insecureAPI.* deadcode.* *.TestAfterDivZero *.MallocOverflow *.ReturnPtrRange
        nullability.* -Wanalyzer-deref-before-check -Wanalyzer-allocation-size
        arrayIndexThenCheck argumentSize invalidTestForOverflow pointerAdditionResultNotNull
        floatConversionOverflow publicAllocationError leakUnsafeArgAlloc exceptDeallocThrow
        StlMissingComparison uselessCalls* mallocOnClass* memsetClass* virtualDestructor
        cpp/*-overflow-check cpp/comparison-with-wider-type cpp/redundant-null-check-*
        cpp/memory-unsafe-function-scan cpp/unterminated-variadic-call cpp/alloca-in-loop
        cpp/catch-missing-free cpp/inconsistent-null-check cpp/overflow-calculated
        cpp/no-space-for-terminator cpp/*allocation-size cpp/allocation-too-small
        DEAD_STORE DEADCODE UNUSED_VALUE REVERSE_INULL REVERSE_NEGATIVE FF1013""",
    ),
)

# All their rules that warn of a fault are above. That is compilers, MSVC, clang-tidy's modules and
# coding standards.
LINT_FAMILIES = re.compile(
    r"-W(?!analyzer-)|C\d{4,5}$|(abseil|altera|android|boost|bugprone|cert|concurrency"
    r"|cppcoreguidelines|darwin|fuchsia|google|hicpp|linuxkernel|llvm|llvmlibc|misc|modernize|mpi"
    r"|objc|openmp|performance|portability|readability|zircon)-"
    r"|(?i:(.*[^a-z])?(misra|autosar)(?![a-z]))"
)
# These name a rule for its fault, and their messages may quote anything, such as a comment.
NAMING_FAMILIES = re.compile(
    r"-Wanalyzer-|cpp/|(alpha|core|cplusplus|optin|osx|security|unix|valist|webkit)\."
)

# Of a warning's several CWEs, the first here counts, unless the message names another of them.
BY_CWE: tuple[tuple[Fault, tuple[int, ...]], ...] = (
    (USE_AFTER_FREE, (416,)),
    (DOUBLE_FREE, (415,)),
    (BAD_FREE, (590, 761, 762, 763)),
    (OUT_OF_BOUNDS, (119, 120, 121, 122, 129, 680, 786, 788, 805, 806, 823)),
    (READ_OUTSIDE, (125, 126, 127)),
    (WRITE_OUTSIDE, (123, 124, 787)),
    (NULL_USE, (476, 690)),
    (DIVISION, (369,)),
    (ESCAPE, (562,)),
    (STALE, (825,)),
    (LEAKING, (401,)),
    (RESOURCE_LEAK, (403, 773, 775)),
    (CLOSED_HANDLE, (910, 1341)),
    (UNINITIALISED, (456, 457, 824, 908)),
    (EXHAUSTED, (770, 789)),
    (OVERFLOW, (190, 191)),
    (SHIFT, (1335,)),
    (RECURSION, (674,)),
    (HANGING, (835,)),
    (ASSERTION, (617,)),
    (RACE, (362, 366, 833)),
)
# Classes so wide that they leave the fault open.
WIDE_CWES = frozenset({20, 131, 193, 252, 400, 404, 664, 672, 682, 691, 703, 754, 758, 771, 772})
