"""How the program is called: its arguments, its input, its limits and its environment."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from leofuzz._listener import Listener

INPUT_MARK = "@@"
# For the checks that the project compiled in: a failed one is a crash, with a kind and a stack.
_UBSAN_OPTIONS = "halt_on_error={halts:d}:print_stacktrace=1:report_error_type=1"
HALTED = 86  # the exit status of a run that a sanitizer has ended, under Watch.CHECK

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
_LEAST_RESIDENT_MB = 128  # the sanitizer itself needs a part of this
_DEFAULTS = {"detect_odr_violation": "0"}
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


class Oracle(StrEnum):
    """What a fresh run looks out for."""

    CRASH = "crash"
    MEMORY = "memory"
    HANG = "hang"
    LEAK = "leak"
    EXIT = "exit"  # of a harness
    CHECK = "check"  # all of UBSan's that fail, the tolerated ones too


@dataclass(frozen=True)
class Invocation:
    name: str  # argv[0]
    arguments: tuple[str, ...]  # with INPUT_MARK for the input file
    input_name: str
    memory_limit_mb: int
    time_limit_ms: int
    sanitizer_options: dict[str, str]  # the user's own, as far as they are kept
    writable: tuple[str, ...] = ()  # absolute paths, beyond those in the arguments
    allows_tcp: bool = False
    tolerated_checks: tuple[str, ...] = ()  # as the plan has them

    @property
    def reads_stdin(self) -> bool:
        return not any(INPUT_MARK in argument for argument in self.arguments)

    def argv(self, scratch: Path) -> list[str]:
        path = str(scratch / self.input_name)
        return [self.name, *(argument.replace(INPUT_MARK, path) for argument in self.arguments)]

    @property
    def hang_s(self) -> float:
        """Never so soon that a fresh process may still be starting."""
        return max(self.time_limit_ms / 1000, 0.5)

    def watching(self, watch: Oracle) -> dict[str, str]:
        """Options that make the sanitizer report it."""
        if watch is Oracle.MEMORY:
            most_mb = max(2 * self.memory_limit_mb, _LEAST_RESIDENT_MB)
            limits = {"soft_rss_limit_mb": str(most_mb), "quarantine_size_mb": "1"}
            return {"allocator_may_return_null": "0", **limits}
        if watch is Oracle.CHECK:
            return {"exitcode": str(HALTED)}
        return {"detect_leaks": "1"} if watch is Oracle.LEAK else {}

    def variables(self, watch: Oracle = Oracle.CRASH) -> dict[str, str]:
        """Of the environment, beside ASAN_OPTIONS."""
        halts = not self.tolerated_checks and watch is not Oracle.CHECK
        exiting = {"LEOFUZZ_REPORT_EXIT": "1"} if watch is Oracle.EXIT else {}
        return {"UBSAN_OPTIONS": _UBSAN_OPTIONS.format(halts=halts), **exiting}

    def asan_options(self, **overrides: str) -> str:
        limit = {"max_allocation_size_mb": str(self.memory_limit_mb)}
        options = {**_DEFAULTS, **self.sanitizer_options, **_NEEDED, **limit, **overrides}
        return ":".join(
            f'{key}="{value}"' if re.search(r"[\s:,]", value) else f"{key}={value}"
            for key, value in options.items()
            if value
        )

    def environment(self, **asan_overrides: str) -> dict[str, str]:
        # The sanitizer reads the other two as well, after its own.
        return {
            **{key: value for key, value in os.environ.items() if key != "LSAN_OPTIONS"},
            "ASAN_OPTIONS": self.asan_options(**asan_overrides),
            **self.variables(),
        }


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


def is_file(text: str | Path) -> bool:
    """Takes any text, also one too long for a path."""
    return os.path.lexists(text) and Path(text).is_file()


def _is_program(argument: str, name: str) -> bool:
    path = Path(argument)
    if is_file(argument):
        if not os.access(path, os.X_OK | os.R_OK):
            return path.name in (f"{name}.bc", f"{name}.ll")
        with path.open("rb") as file:
            return path.name == name or file.read(4) == b"\x7fELF"
    return path.name == name and not os.path.lexists(argument)


def _anchored(argument: str) -> str:
    value = re.sub(r"^-[\w-]+=", "", argument)
    # A bare word is taken for a file only if it looks like one: `test` may be a subcommand.
    looks_like_path = "/" in value or "." in value or is_file(value)
    if looks_like_path and value != "." and not value.startswith("/") and os.path.lexists(value):
        return f"{argument.removesuffix(value)}{Path.cwd()}/{value.removeprefix('./')}"
    return argument


def program_arguments(given: Sequence[str], name: str, listener: Listener) -> tuple[str, ...]:
    """Drops the program's own path, and anchors existing files: runs start in a scratch folder."""
    if given and _is_program(given[0], name):
        listener.note(f"Taking {given[0]} for the program's name; the build's executable is run.")
        given = given[1:]
    anchored = tuple(map(_anchored, given))
    for before, after in zip(given, anchored, strict=True):
        if before != after:
            listener.note(f"The program runs in a scratch folder, so {before} is passed as {after}")
    return anchored
