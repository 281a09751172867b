"""The C engine, through cffi. afl_core/engine/api.h says what each call does."""

import itertools
import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

import cffi

from leofuzz._engine.events import (
    Counters,
    Event,
    EventKind,
    ExitKind,
    GeneratedNews,
    ImportKind,
    PursuedInput,
    RunResult,
    SeedFacts,
    Unpacking,
)
from leofuzz._engine.settings import EngineSettings, NativeSettings
from leofuzz._errors import ToolError
from leofuzz._resources import native_folder

COMPARISON_BYTES = 80  # of a `struct lf_comparison`
_PATH_BYTES = 256
_UNLIMITED = 2**64 - 1
_PUBLIC_ORIGINS = {"deterministic": "sweep"}  # as JSON and file names have it
_FALLBACK_REASONS = {
    "LF_FALLBACK_THREADS": "the program starts threads",
    "LF_FALLBACK_FORK": "the program starts other processes",
    "LF_FALLBACK_LIBRARY": "the program loads libraries as it runs",
    "LF_FALLBACK_PROCESS": "the program changes its process in ways that cannot be undone",
    "LF_FALLBACK_MISMATCH": "in-process runs took other paths than forked ones",
    "LF_FALLBACK_FALSE_CRASHES": "in-process runs crashed where forked ones did not",
}


@cache
def load_library() -> tuple[Any, Any]:
    """Takes a tenth of a second, so a job does it while it waits for the compiler."""
    ffi = cffi.FFI()
    ffi.cdef(re.sub(r"(?m)^#.*", "", (native_folder() / "api.h").read_text()))
    return ffi, ffi.dlopen(str(native_folder() / "libleofuzz_engine.so"))


def _engines_origins(ffi: Any) -> list[str]:
    *constants, _caller = (
        name for _, name in sorted(ffi.typeof("enum lf_origin").elements.items())
    )
    names = (constant.removeprefix("LF_FROM_").lower() for constant in constants)
    return [_PUBLIC_ORIGINS.get(name, name) for name in names]


def _word_list(words: Sequence[str]) -> tuple[bytes, int]:
    text = "".join(f"{word} " for word in words).encode()
    return text, len(text)


class Engine:
    def __init__(self, settings: EngineSettings) -> None:
        self._ffi, self._c = load_library()
        self._settings = NativeSettings(self._ffi, self._c, settings)
        self._log = self._settings.log
        self._path = self._ffi.new("char[]", _PATH_BYTES)
        self._origins = _engines_origins(self._ffi)  # by number; `try_input` adds to them
        self.core_cpu_s = 0.0
        self._favoured = frozenset[int]()
        self._handle = self._c.lf_engine_new(self._settings.struct)
        self._stats = self._c.lf_engine_stats(self._handle)
        try:
            self._check()
        except ToolError:
            self.close()
            raise

    def close(self) -> None:
        self._c.lf_engine_free(self._handle)

    def set_budget(self, execs: int | None, deadline_s: float | None) -> None:
        """Replaces the limits, and lets an engine that they have stopped go on.

        `execs` is the engine's total, the deadline is on time.monotonic's clock, and None is no
        limit. A new engine has none.
        """
        limits = execs, None if deadline_s is None else deadline_s * 1e9
        self._c.lf_engine_set_budget(
            self._handle, *(_UNLIMITED if n is None else int(min(n, _UNLIMITED)) for n in limits)
        )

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
    def probe_count(self) -> int:
        return int(self._stats.probe_count)

    @property
    def is_in_process(self) -> bool:
        return bool(self._stats.in_process)

    @property
    def stopped(self) -> bool:
        return bool(self._stats.stopped)

    @property
    def fallback_reason(self) -> str | None:
        """Why in-process runs do not suit this program."""
        return _FALLBACK_REASONS.get(self._name("lf_fallback", self._stats.fallback_reason))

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

    def add_words(self, words: Sequence[str]) -> None:
        self._c.lf_engine_add_words(self._handle, *_word_list(words))

    def set_target_words(self, words: Sequence[str]) -> None:
        self._c.lf_engine_set_target_words(self._handle, *_word_list(words))

    def add_sample(self, text: bytes) -> None:
        self._c.lf_engine_add_sample(self._handle, text, len(text))

    def mark_target(self, probe: int) -> None:
        self._c.lf_engine_mark_target(self._handle, probe)

    def import_input(
        self, data: bytes, kind: ImportKind = ImportKind.SEED, parent: int | None = None
    ) -> ExitKind:
        source = getattr(self._c, kind.value), -1 if parent is None else parent
        exit_kind = self._call(self._c.lf_engine_import, data, len(data), *source)
        return ExitKind(self._name("lf_exit_kind", exit_kind))

    def start_like(self, model: "Engine") -> None:
        self._c.lf_engine_start_like(self._handle, model._handle)

    def run_once(self, data: bytes, fuel: int) -> RunResult:
        run = self._call(self._c.lf_engine_run_once, data, len(data), fuel)
        count = self._stats.probe_count
        probes = bytes(self._ffi.buffer(run.probes, count)) if run.probes else bytes(count)
        exit_kind = ExitKind(self._name("lf_exit_kind", run.exit_kind))
        fault = run.signature, run.excess
        return RunResult(exit_kind, *fault, run.cost, probes, run.detail, run.ends_process)

    def set_arguments(self, arguments: Sequence[str]) -> None:
        words = b"".join(os.fsencode(each) + b"\0" for each in arguments)
        if not self._c.lf_engine_set_arguments(self._handle, words, len(words)):
            raise ToolError("the arguments are too long.")

    def comparisons(self) -> bytes:
        count = self._ffi.new("uint32_t *")
        entries = self._c.lf_engine_comparisons(self._handle, count)
        return bytes(self._ffi.buffer(entries, count[0] * COMPARISON_BYTES))

    def try_input(self, seed: int, data: bytes, origin: str) -> None:
        """Runs a mutant of `seed` that a stage in Python has made. `origin` names that stage."""
        if origin not in self._origins:
            self._origins.append(origin)
        self._call(self._c.lf_engine_try_input, seed, data, len(data), self._origins.index(origin))

    def check_executor(self) -> None:
        self._call(self._c.lf_engine_check_executor)

    def trim(self, seed: int) -> bool:
        """True if the seed got shorter."""
        return bool(self._call(self._c.lf_engine_trim, seed))

    def unpack(self, seed: int, start: int, end: int, stored: bytes) -> Unpacking:
        result = self._call(self._c.lf_engine_unpack, seed, start, end, stored, len(stored))
        return Unpacking(self._name("lf_unpacking", result))

    def padded(self, seed: int) -> bytes:
        return self.content(seed).ljust(self._call(self._c.lf_engine_padded_length, seed), b"\0")

    def content(self, seed: int) -> bytes:
        entry = self._c.lf_engine_seed(self._handle, seed)
        return bytes(self._ffi.buffer(entry.data, entry.length))

    def havoc(self, seed: int, runs: int) -> None:
        self._call(self._c.lf_engine_havoc, seed, runs)

    def mutate_near_miss(self, seed: int, data: bytes, cost: int, runs: int) -> None:
        self._call(self._c.lf_engine_mutate_near_miss, seed, data, len(data), cost, runs)

    def is_accepted_text(self, seed: int) -> bool:
        return bool(self._c.lf_engine_is_accepted_text(self._handle, seed))

    def mutate_text(self, seed: int, runs: int) -> bool:
        return bool(self._call(self._c.lf_engine_mutate_text, seed, runs))

    def start_deterministic(self, seed: int) -> None:
        self._call(self._c.lf_engine_start_deterministic, seed)

    def deterministic(self, runs: int) -> bool:
        return bool(self._call(self._c.lf_engine_deterministic, runs))

    def find_edits(self, seed: int, runs: int, guard_blocks: Sequence[int]) -> int:
        guards = sorted(guard_blocks)
        return int(self._call(self._c.lf_engine_find_edits, seed, runs, guards, len(guards)))

    def find_input_edits(self, seed: int, data: bytes, runs: int, guards: Sequence[int]) -> int:
        find = self._c.lf_engine_find_input_edits
        return int(self._call(find, seed, data, len(data), runs, sorted(guards), len(guards)))

    def try_edits(self, runs: int) -> None:
        self._call(self._c.lf_engine_try_edits, runs)

    def offer_pursuit_seed(self, probe: int, data: bytes, seed: int) -> None:
        self._call(self._c.lf_engine_offer_pursuit_seed, probe, data, len(data), seed)

    def pursue(self, probe: int, fuel: int) -> bool:
        return bool(self._call(self._c.lf_engine_pursue, probe, fuel))

    def pursue_edits(self, probe: int, runs: int) -> None:
        self._call(self._c.lf_engine_pursue_edits, probe, runs)

    def drop_pursuit(self, probe: int) -> None:
        self._c.lf_engine_drop_pursuit(self._handle, probe)

    def pursued_inputs(self, probe: int) -> Iterator[PursuedInput]:
        for index in itertools.count():
            if not (each := self._c.lf_engine_pursued_input(self._handle, probe, index)).data:
                return
            data = bytes(self._ffi.buffer(each.data, each.length))
            yield PursuedInput(data, each.seed, each.holds_record)

    def try_generated(self, data: bytes, probe: int | None) -> GeneratedNews:
        at = -1 if probe is None else probe
        news = self._call(self._c.lf_engine_try_generated, data, len(data), at)
        record = news.record if news.record >= 0 else None
        return GeneratedNews(news.has_new_edge, news.is_new_at_step, record)

    def forget_generated(self, probe: int) -> None:
        self._c.lf_engine_forget_generated(self._handle, probe)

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

    def unmute_crash(self, signature: int) -> None:
        self._c.lf_engine_unmute_crash(self._handle, signature)

    def note_near_miss(self, signature: int) -> None:
        self._c.lf_engine_note_near_miss(self._handle, signature)

    def events(self) -> Iterator[Event]:
        while event := self._c.lf_engine_take_event(self._handle):
            probes = (
                self._ffi.buffer(event.probes, self._stats.probe_count) if event.probes else None
            )
            yield Event(
                kind=EventKind(self._name("lf_event_kind", event.kind)),
                origin=self._origins[event.origin],
                parent=event.parent if event.parent >= 0 else None,
                seed=event.seed,
                signature=event.signature,
                execs=event.execs,
                time_s=event.time_ns / 1e9,
                data=bytes(self._ffi.buffer(event.data, event.length)),
                probes=None if probes is None else bytes(probes),
            )
