"""The C engine, through cffi. afl_core/engine/api.h says what each call does."""

import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cache
from pathlib import Path
from typing import Any

import cffi

from leofuzz._campaign.options import Executor
from leofuzz._errors import ToolError
from leofuzz._resources import native_folder
from leofuzz._triage.containment import bounds_of
from leofuzz._triage.invocation import Invocation
from leofuzz._triage.warden import warden_command

LOOPING = 2  # LF_PROBE_LOOPING
_UNLIMITED = 2**64 - 1
_PATH_BYTES = 256
IMPORT = "import"  # the origin of what comes through a door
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


class EventKind(Enum):
    SEED = "LF_EVENT_SEED"
    CRASH = "LF_EVENT_CRASH"
    HANG = "LF_EVENT_HANG"
    EXCESS = "LF_EVENT_EXCESS"
    EXIT = "LF_EVENT_EXIT"
    PROGRESS = "LF_EVENT_PROGRESS"


class Verdict(Enum):
    NOT_RUN = "LF_NOT_RUN"
    RAN_WELL = "LF_RAN_WELL"
    CRASHED = "LF_RAN_INTO_CRASH"
    TOO_LONG = "LF_RAN_TOO_LONG"
    TOO_LARGE = "LF_RAN_TOO_LARGE"


class Door(Enum):
    SEED = "LF_DOOR_SEED"
    READ_BACK = "LF_DOOR_READ_BACK"
    SHARED = "LF_DOOR_SHARED"


_OBJECTIONS = {
    "LF_FALLBACK_THREADS": "the program starts threads",
    "LF_FALLBACK_FORK": "the program starts other processes",
    "LF_FALLBACK_LIBRARY": "the program loads libraries as it runs",
    "LF_FALLBACK_PROCESS": "the program changes its process in ways that cannot be undone",
    "LF_FALLBACK_MISMATCH": "in-process runs took other paths than forked ones",
    "LF_FALLBACK_FALSE_CRASHES": "in-process runs crashed where forked ones did not",
}


@dataclass(frozen=True)
class Event:
    kind: EventKind
    origin: str  # import, havoc, compare, sweep, trim, solver or pursuit
    parent: int | None
    seed: int
    signature: int
    execs: int
    time_s: float  # on time.monotonic's clock
    data: bytes
    probes: bytes | None


@dataclass(frozen=True)
class Look:
    verdict: Verdict
    signature: int
    excess: int
    cost: int
    probes: bytes


@dataclass(frozen=True)
class SeedFacts:
    cost: int
    edge_count: int
    depth: int


@dataclass(frozen=True)
class Counters:
    execs: int
    crashes: int
    cut_short: int
    hangs: int
    out_of_memory: int
    edge_count: int
    edges_found: int
    edges_unstable: int
    favoured_count: int
    in_process: bool


@dataclass(frozen=True)
class EngineSettings:
    fuzz_executable: Path
    compare_executable: Path
    invocation: Invocation
    space: Path  # a scratch folder
    executor: Executor = Executor.AUTO
    random_seed: int = 0
    shorten_time_limit: bool = False
    counts_paths: bool = False
    longest_input_bytes: int = 1 << 20
    exec_budget: int | None = None
    deadline_s: float | None = None  # on time.monotonic's clock
    stop_fd: int = -1


def fuzzing_environment(invocation: Invocation) -> dict[str, str]:
    # Lazy binding would be undone, and redone, with every run.
    return invocation.environment(**_FUZZING_SANITIZER_OPTIONS) | {"LD_BIND_NOW": "1"}


@cache
def _library() -> tuple[Any, Any]:
    ffi = cffi.FFI()
    ffi.cdef(re.sub(r"(?m)^#.*", "", (native_folder() / "api.h").read_text()))
    return ffi, ffi.dlopen(str(native_folder() / "libleofuzz_engine.so"))


class Engine:
    def __init__(self, settings: EngineSettings) -> None:
        self._ffi, self._c = _library()
        self._kept: list[Any] = []  # C memory that the engine points at
        self._log = settings.space / "start.log"
        self._path = self._ffi.new("char[]", _PATH_BYTES)
        self.core_cpu_s = 0.0
        self._favoured = frozenset[int]()
        self._handle = self._c.lf_engine_new(self._c_settings(settings))
        self._stats = self._c.lf_engine_stats(self._handle)
        try:
            self._check()
        except ToolError:
            self.close()
            raise

    def close(self) -> None:
        self._c.lf_engine_free(self._handle)

    def _text(self, text: str | Path) -> Any:
        self._kept.append(self._ffi.new("char[]", os.fsencode(text)))
        return self._kept[-1]

    def _texts(self, texts: Sequence[str]) -> Any:
        self._kept.append(self._ffi.new("char *[]", [*map(self._text, texts), self._ffi.NULL]))
        return self._kept[-1]

    def _c_program(self, executable: Path, invocation: Invocation, scratch: Path) -> dict[str, Any]:
        scratch.mkdir(exist_ok=True)
        environment = fuzzing_environment(invocation) | {"TMPDIR": str(scratch)}
        command = warden_command(
            bounds_of(invocation, scratch), executable, invocation.argv(scratch)
        )
        return {
            "path": self._text(command[0]),
            "argv": self._texts(command),
            "envp": self._texts([f"{key}={value}" for key, value in environment.items()]),
            "scratch_folder": self._text(scratch),
            "log_path": self._text(self._log),
        }

    def _c_settings(self, settings: EngineSettings) -> Any:
        invocation, space, deadline_s = settings.invocation, settings.space, settings.deadline_s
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
            "exec_budget": min(settings.exec_budget or _UNLIMITED, _UNLIMITED),
            "deadline_ns": int(min(deadline_s * 1e9, _UNLIMITED)) if deadline_s else _UNLIMITED,
            "stop_fd": settings.stop_fd,
        }
        return self._ffi.new("struct lf_settings *", fields)

    def _check(self) -> None:
        if error := self._c.lf_engine_error(self._handle):
            said = self._log.read_text(errors="replace")[-2000:] if self._log.exists() else ""
            raise ToolError(
                f"{self._ffi.string(error).decode()}.\n{said}"
                "Run `leofuzz doctor`, then `leofuzz static` again."
            )

    def _call(self, function: Callable[..., Any], *arguments: object) -> Any:
        started_s = time.thread_time()
        result = function(self._handle, *arguments)
        self.core_cpu_s += time.thread_time() - started_s
        if self._stats.stopped:
            self._check()
        return result

    def _name(self, enum: str, value: int) -> str:
        return str(self._ffi.typeof(f"enum {enum}").elements[value])

    @property
    def execs(self) -> int:
        return int(self._stats.execs)

    @property
    def fuel(self) -> int:
        return int(self._stats.fuel)

    @property
    def seed_count(self) -> int:
        return int(self._stats.seed_count)

    @property
    def stopped(self) -> bool:
        return bool(self._stats.stopped)

    @property
    def objection(self) -> str | None:
        """Why in-process runs do not suit this program."""
        return _OBJECTIONS.get(self._name("lf_fallback", self._stats.objection))

    @property
    def has_failing_mutator(self) -> bool:
        return bool(self._stats.mutator_failures)

    @property
    def refused_path(self) -> str:
        """The first that the program was not allowed to write."""
        self._c.lf_engine_refused_path(self._handle, self._path, len(self._path))
        return os.fsdecode(self._ffi.string(self._path))

    def counters(self) -> Counters:
        return Counters(**{name: getattr(self._stats, name) for name in Counters.__annotations__})

    def add_token(self, token: bytes, *, from_user: bool) -> None:
        self._c.lf_engine_add_token(self._handle, token, len(token), from_user)

    def import_input(
        self, data: bytes, door: Door = Door.SEED, parent: int | None = None
    ) -> Verdict:
        way = getattr(self._c, door.value), -1 if parent is None else parent
        verdict = self._call(self._c.lf_engine_import, data, len(data), *way)
        return Verdict(self._name("lf_verdict", verdict))

    def look(self, data: bytes, fuel: int) -> Look:
        look = self._call(self._c.lf_engine_look, data, len(data), fuel)
        count = self._stats.probe_count
        probes = bytes(self._ffi.buffer(look.probes, count)) if look.probes else bytes(count)
        verdict = Verdict(self._name("lf_verdict", look.verdict))
        return Look(verdict, look.signature, look.excess, look.cost, probes)

    def try_answer(self, seed: int, data: bytes) -> None:
        self._call(self._c.lf_engine_try_answer, seed, data, len(data))

    def check_executor(self) -> None:
        self._call(self._c.lf_engine_check_executor)

    def trim(self, seed: int) -> bytes | None:
        """The seed's new content, if it got shorter."""
        return self.content(seed) if self._call(self._c.lf_engine_trim, seed) else None

    def padded(self, seed: int) -> bytes:
        return self.content(seed).ljust(self._call(self._c.lf_engine_padded_length, seed), b"\0")

    def content(self, seed: int) -> bytes:
        entry = self._c.lf_engine_seed(self._handle, seed)
        return bytes(self._ffi.buffer(entry.data, entry.length))

    def havoc(self, seed: int, runs: int) -> None:
        self._call(self._c.lf_engine_havoc, seed, runs)

    def start_sweep(self, seed: int) -> None:
        self._call(self._c.lf_engine_start_sweep, seed)

    def sweep(self, runs: int) -> bool:
        return bool(self._call(self._c.lf_engine_sweep, runs))

    def find_edits(self, seed: int, runs: int, guard_blocks: Sequence[int]) -> int:
        guards = sorted(guard_blocks)
        return int(self._call(self._c.lf_engine_find_edits, seed, runs, guards, len(guards)))

    def try_edits(self, runs: int) -> None:
        self._call(self._c.lf_engine_try_edits, runs)

    def offer_lead(self, probe: int, data: bytes, seed: int) -> None:
        self._call(self._c.lf_engine_offer_lead, probe, data, len(data), seed)

    def pursue(self, probe: int, fuel: int) -> bool:
        return bool(self._call(self._c.lf_engine_pursue, probe, fuel))

    def drop_pursuit(self, probe: int) -> None:
        self._c.lf_engine_drop_pursuit(self._handle, probe)

    def choose_favoured(self) -> None:
        if self._call(self._c.lf_engine_choose_favoured):
            ids, count = self._c.lf_engine_favoured(self._handle), self._stats.favoured_count
            self._favoured = frozenset(self._ffi.unpack(ids, count) if count else ())

    def is_favoured(self, seed: int) -> bool:
        return seed in self._favoured

    def favoured(self) -> list[int]:
        return sorted(self._favoured)

    def facts(self, seed: int) -> SeedFacts:
        entry = self._c.lf_engine_seed(self._handle, seed)
        return SeedFacts(entry.cost, entry.edge_count, entry.depth)

    def path_runs(self, seed: int) -> int:
        return int(self._c.lf_engine_path_runs(self._handle, seed))

    def mute_crash(self, signature: int) -> None:
        self._c.lf_engine_mute_crash(self._handle, signature)

    def hear_crash(self, signature: int) -> None:
        self._c.lf_engine_hear_crash(self._handle, signature)

    def events(self) -> Iterator[Event]:
        while event := self._c.lf_engine_take_event(self._handle):
            probes = (
                self._ffi.buffer(event.probes, self._stats.probe_count) if event.probes else None
            )
            yield Event(
                kind=EventKind(self._name("lf_event_kind", event.kind)),
                origin=self._name("lf_origin", event.origin).removeprefix("LF_FROM_").lower(),
                parent=event.parent if event.parent >= 0 else None,
                seed=event.seed,
                signature=event.signature,
                execs=event.execs,
                time_s=event.time_ns / 1e9,
                data=bytes(self._ffi.buffer(event.data, event.length)),
                probes=None if probes is None else bytes(probes),
            )
