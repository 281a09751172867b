"""What the C engine is started with."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from leofuzz._build.executables import Executables
from leofuzz._options import DEFAULT_TIME_LIMIT_MS, Options
from leofuzz._program.invocation import Invocation
from leofuzz._program.launcher import Launcher
from leofuzz._program.run_mode import RunMode

FUZZED_FOLDER = "run"  # in an engine's space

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


# Lazy binding would be undone, and redone, with every run.
FUZZING = RunMode(asan_options=_FUZZING_SANITIZER_OPTIONS, variables={"LD_BIND_NOW": "1"})


@dataclass(frozen=True)
class EngineSettings:
    options: Options
    executables: Executables
    invocation: Invocation
    space: Path  # a scratch folder
    random_seed: int
    counts_paths: bool
    stop_fd: int
    text_parts: Sequence[str] = ()  # of `enum lf_text_part`
    binary_parts: Sequence[str] = ()  # of `enum lf_binary_part`
    pursuit: Mapping[str, bool] = field(default_factory=dict)  # a `struct lf_pursuit_settings`
    variables: Mapping[str, str] = field(default_factory=dict)  # in place of the environment's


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

    def _bits(self, prefix: str, names: Sequence[str]) -> int:
        return sum(getattr(self._c, f"{prefix}_{name.upper()}") for name in names)

    def _c_program(
        self, executable: Path, invocation: Invocation, folder: Path, variables: Mapping[str, str]
    ) -> dict[str, Any]:
        folder.mkdir(exist_ok=True)
        mode = replace(FUZZING, variables={**variables, **FUZZING.variables})
        launcher = Launcher(executable, invocation, folder, mode)
        command = launcher.command()
        return {
            "path": self._text(command[0]),
            "argv": self._texts(command),
            "envp": self._texts([f"{key}={value}" for key, value in launcher.environment.items()]),
            "working_folder": self._text(launcher.working_folder),
            "scratch_folder": self._text(folder),
            "log_path": self._text(self.log),
        }

    def _c_settings(self, settings: EngineSettings) -> Any:
        options, invocation, space = settings.options, settings.invocation, settings.space
        has_default_time_limit = (
            options.time_limit_ms is None and invocation.time_limit_ms == DEFAULT_TIME_LIMIT_MS
        )
        fields = {
            "fuzzed": self._c_program(
                settings.executables.fuzz, invocation, space / FUZZED_FOLDER, settings.variables
            ),
            "comparing": self._c_program(
                settings.executables.compare, invocation, space / "log", settings.variables
            ),
            "input_name": self._text(invocation.input_name),
            "input_is_stdin": invocation.reads_stdin,
            "executor": getattr(self._c, f"LF_EXECUTOR_{options.executor.name}"),
            "random_seed": settings.random_seed % 2**64,
            "memory_limit_bytes": invocation.memory_limit_mb << 20,
            "time_limit_ms": invocation.time_limit_ms,
            "shorten_time_limit": has_default_time_limit,
            "counts_paths": settings.counts_paths,
            "longest_input_bytes": options.longest_input_bytes,
            "text_parts": self._bits("LF_TEXT", settings.text_parts),
            "binary_parts": self._bits("LF_BINARY", settings.binary_parts),
            "pursuit": dict(settings.pursuit),
            "stop_fd": settings.stop_fd,
        }
        return self._ffi.new("struct lf_settings *", fields)
