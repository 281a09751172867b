"""What the C engine is started with."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from leofuzz._options import ExecutorKind
from leofuzz._program.containment import restrictions_of
from leofuzz._program.invocation import Invocation
from leofuzz._program.supervisor import supervisor_command

# The runtime has its own handlers, and needs neither stacks nor symbols.
_FUZZING_SANITIZER_OPTIONS = {
    **{
        f"handle_{name}": "0" for name in ("abort", "segv", "sigbus", "sigfpe", "sigill", "sigtrap")
    },
    "symbolize": "0",
    "malloc_context_size": "0",
    "use_sigaltstack": "0",
    "verify_asan_link_order": "0",
}


@dataclass(frozen=True)
class EngineSettings:
    fuzz_executable: Path
    compare_executable: Path
    invocation: Invocation
    space: Path  # a scratch folder
    executor: ExecutorKind = ExecutorKind.AUTO
    random_seed: int = 0
    shorten_time_limit: bool = False
    counts_paths: bool = False
    longest_input_bytes: int = 1 << 20
    stop_fd: int = -1


def fuzzing_environment(invocation: Invocation) -> dict[str, str]:
    # Lazy binding would be undone, and redone, with every run.
    return invocation.environment(**_FUZZING_SANITIZER_OPTIONS) | {"LD_BIND_NOW": "1"}


class NativeSettings:
    """A `struct lf_settings`, with the memory that it points at."""

    def __init__(self, ffi: Any, library: Any, settings: EngineSettings) -> None:
        self._ffi, self._c = ffi, library
        self._kept: list[Any] = []
        self.log = settings.space / "start.log"
        self.struct = self._c_settings(settings)

    def _text(self, text: str | Path) -> Any:
        self._kept.append(self._ffi.new("char[]", os.fsencode(text)))
        return self._kept[-1]

    def _texts(self, texts: Sequence[str]) -> Any:
        self._kept.append(self._ffi.new("char *[]", [*map(self._text, texts), self._ffi.NULL]))
        return self._kept[-1]

    def _c_program(self, executable: Path, invocation: Invocation, scratch: Path) -> dict[str, Any]:
        scratch.mkdir(exist_ok=True)
        environment = fuzzing_environment(invocation) | {"TMPDIR": str(scratch)}
        command = supervisor_command(
            restrictions_of(invocation, scratch), executable, invocation.argv(scratch)
        )
        return {
            "path": self._text(command[0]),
            "argv": self._texts(command),
            "envp": self._texts([f"{key}={value}" for key, value in environment.items()]),
            "scratch_folder": self._text(scratch),
            "log_path": self._text(self.log),
        }

    def _c_settings(self, settings: EngineSettings) -> Any:
        invocation, space = settings.invocation, settings.space
        fields = {
            "fuzzed": self._c_program(settings.fuzz_executable, invocation, space / "run"),
            "comparing": self._c_program(settings.compare_executable, invocation, space / "log"),
            "input_name": self._text(invocation.input_name),
            "input_is_stdin": invocation.reads_stdin,
            "executor": getattr(self._c, f"LF_EXECUTOR_{settings.executor.name}"),
            "random_seed": settings.random_seed % 2**64,
            "memory_limit_bytes": invocation.memory_limit_mb << 20,
            "time_limit_ms": invocation.time_limit_ms,
            "shorten_time_limit": settings.shorten_time_limit,
            "counts_paths": settings.counts_paths,
            "longest_input_bytes": settings.longest_input_bytes,
            "stop_fd": settings.stop_fd,
        }
        return self._ffi.new("struct lf_settings *", fields)
