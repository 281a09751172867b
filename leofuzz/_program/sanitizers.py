"""The environment variables that configure the sanitizers in a run."""

import os
import re

from leofuzz._build.executables import UNINITIALISED
from leofuzz._listener import Listener
from leofuzz._program.invocation import Invocation
from leofuzz._program.run_mode import RunMode
from leofuzz._targets.faults import HANG

INPUT_VARIABLE = "LEOFUZZ_INPUT"  # see afl_core/include/fault_handlers.h

# For the checks that the project compiled in: a failed one is a crash, with a kind and a stack.
_UBSAN_OPTIONS = (
    "halt_on_error={halts:d}:print_stacktrace=1:report_error_type=1"
    ":silence_unsigned_overflow={silent:d}"
)

# What finding a crash and reading its report depend on, also against a program's own defaults.
_NEEDED = {
    "abort_on_error": "0",
    "allocator_may_return_null": "1",
    "color": "never",
    "detect_leaks": "0",
    "detect_stack_use_after_return": "1",
    "exitcode": "1",
    "fast_unwind_on_fatal": "0",
    "halt_on_error": "1",
    "handle_abort": "1",
    "handle_segv": "1",
    "handle_sigbus": "1",
    "handle_sigfpe": "1",
    "handle_sigill": "1",
    "handle_sigtrap": "1",
    "log_path": "stderr",
    "poison_heap": "1",
    "poison_partial": "1",
    "print_summary": "1",
    "replace_intrin": "1",
    "replace_str": "1",
    "report_globals": "1",
    "sleep_before_dying": "0",
    "stack_trace_format": "DEFAULT",
    "start_deactivated": "0",
}
# The view is preloaded, and so comes before a sanitizer that is a shared library.
_DEFAULTS = {"detect_odr_violation": "0", "verify_asan_link_order": "0"}
# The user's to set. Dozens of others can hide a crash, so these are listed instead of those.
_FREE = (
    # Checks known for false alarms.
    *("alloc_dealloc_mismatch", "detect_container_overflow", "detect_odr_violation"),
    "new_delete_type_mismatch",
    # Checks beyond the usual.
    *("check_initialization_order", "strict_init_order", "strict_string_checks"),
    *("malloc_fill_byte", "max_malloc_fill_size", "free_fill_byte", "max_free_fill_size"),
    "redzone",
    # No bearing on what is found.
    *("malloc_context_size", "symbolize", "verify_asan_link_order"),
)

_SIGNAL_OPTIONS = {
    "ABRT": "handle_abort",
    "BUS": "handle_sigbus",
    "FPE": "handle_sigfpe",
    "ILL": "handle_sigill",
    "SEGV": "handle_segv",
    "TRAP": "handle_sigtrap",
    "stack-overflow": "handle_segv",
    HANG: "handle_abort",
}


def past_own_handler(mode: RunMode, kind: str) -> RunMode:
    """For the user's own build, in which the program's handler would hide a crash of this kind.

    Its other handlers stay, since it may need them to get that far.
    """
    return mode.with_asan_options(**{_SIGNAL_OPTIONS[kind]: "2"} if kind in _SIGNAL_OPTIONS else {})


def sanitizer_variables(invocation: Invocation, mode: RunMode) -> dict[str, str]:
    limit = {"max_allocation_size_mb": str(invocation.memory_limit_mb)}
    options = {**_DEFAULTS, **invocation.sanitizer_options, **_NEEDED, **limit, **mode.asan_options}
    halts = not invocation.tolerated_checks and not mode.reports_all_checks
    return {
        "MSAN_OPTIONS" if mode.build is UNINITIALISED else "ASAN_OPTIONS": ":".join(
            f'{key}="{value}"' if re.search(r"[\s:,]", value) else f"{key}={value}"
            for key, value in options.items()
            if value
        ),
        "UBSAN_OPTIONS": _UBSAN_OPTIONS.format(
            halts=halts, silent=not invocation.wants_unsigned_overflow
        ),
        **mode.variables,
    }


def is_users_to_set(asan_option: str) -> bool:
    return asan_option in _FREE


def users_sanitizer_options(listener: Listener) -> dict[str, str]:
    pairs = re.findall(r"""(\w+)=("[^"]*"|'[^']*'|[^\s:,]*)""", os.environ.get("ASAN_OPTIONS", ""))
    spelling = {"true": "1", "yes": "1", "false": "0", "no": "0"}
    given = {key: spelling.get(value, value.strip("\"'")) for key, value in pairs}
    refused = [k for k, value in given.items() if k not in _FREE and _NEEDED.get(k) != value]
    if refused:
        listener.warn(
            f"ignoring {', '.join(refused)} in ASAN_OPTIONS: crashes could be missed or misread."
        )
    return {key: value for key, value in given.items() if key not in refused}
