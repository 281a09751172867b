"""What code without bitcode may do with the program's functions."""

import ctypes
from functools import cache

_ANY_ARGUMENT = -1

# C library functions that call or keep a function, and which arguments lead to it.
_CALLBACK_ARGUMENTS = {
    name: sum(1 << position for position in positions)
    for positions, names in {
        (0,): "atexit at_quick_exit on_exit __cxa_atexit __cxa_thread_atexit clone argp_parse "
        "dl_iterate_phdr obstack_printf _obstack_newchunk obstack_free",
        (1,): "signal __sysv_signal sysv_signal bsd_signal sigset sigaction pthread_once "
        "pthread_key_create call_once thrd_create tss_create makecontext ftw ftw64 nftw nftw64 "
        "twalk twalk_r tdestroy timer_create mq_notify",
        (2,): "pthread_create tsearch tfind tdelete fopencookie fts_open",
        (3,): "qsort qsort_r",
        (4,): "bsearch lfind lsearch",
        (0, 1, 2): "pthread_atfork register_printf_specifier register_printf_function",
        (2, 3): "scandir scandir64 glob glob64",
        (3, 4): "_obstack_begin _obstack_begin_1 scandirat",
    }.items()
    for name in names.split()
}

# C++ library functions that make no virtual call and keep no function.
_HARMLESS_PREFIXES = (
    *("_Znw", "_Zna", "_Zdl", "_Zda", "_ZNSaI", "_ZSt18_Rb_tree", "_ZSt28_Rb_tree"),
    *("_ZSt29_Rb_tree", "_ZNSt7__cxx1112basic_string", "_ZNKSt7__cxx1112basic_string"),
    *("_ZNSt8ios_base4Init", "__cxa_guard_", "__cxa_begin_catch", "__cxa_free_exception"),
    *("__cxa_get_exception_ptr", "__cxa_pure_virtual", "__dynamic_cast"),
)

# The rest of that library finds the program's functions only through its arguments.
_CXX_LIBRARY_PREFIXES = ("_ZSt", "_ZNS", "_ZNKS", "__cxa_", "_Unwind_")


@cache
def _c_library() -> ctypes.CDLL:
    return ctypes.CDLL("libm.so.6")  # a look-up also searches libc, which it depends on


@cache
def _in_c_library(symbol: str) -> bool:
    try:
        _c_library()[symbol]
    except AttributeError:
        return False
    return True


def may_call_back(symbol: str, opaque_arguments: int = _ANY_ARGUMENT) -> bool:
    """Whether an outside function may call, or keep, a function whose address was stored.

    An unknown library needs no argument for that: it may have given out its own table of hooks.
    """
    if symbol in _CALLBACK_ARGUMENTS:
        return bool(opaque_arguments & _CALLBACK_ARGUMENTS[symbol])
    if symbol.startswith(_HARMLESS_PREFIXES) or _in_c_library(symbol):
        return False
    return bool(opaque_arguments) or not symbol.startswith(_CXX_LIBRARY_PREFIXES)


def is_entry_point(symbol: str) -> bool:
    """`main`, a harness's functions, and the replacements that libraries call by name."""
    allocators = ("malloc", "calloc", "realloc", "free")
    prefixes = ("LLVMFuzzer", "_Znw", "_Zna", "_Zdl", "_Zda")
    return symbol in ("main", *allocators) or symbol.startswith(prefixes)
