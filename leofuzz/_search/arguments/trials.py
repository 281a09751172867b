"""Runs the program with other arguments, on engines of its own. A campaign sees none of it."""

import os
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from leofuzz._engine.engine import Engine
from leofuzz._engine.events import FUEL_PER_S, ExitKind, RunResult
from leofuzz._engine.settings import FUZZED_FOLDER, EngineSettings
from leofuzz._program.arguments import Arguments
from leofuzz._program.launcher import Launcher
from leofuzz._program.scratch import emptied
from leofuzz._search.arguments.comparisons import Comparisons

FORK_FUEL = 1_000_000  # a guess
# What a trial costs beside its run. Measured roughly, as 0.1 ms, 0.3 ms, 0.1 microseconds, 20 ms.
_TRIAL_FUEL, _LOG_FUEL, _ENTRY_FUEL, _START_FUEL = 200_000, 600_000, 200, 40_000_000
# Guesses. An option may make the program wait, or repeat its work without end.
_SHORT_LIMIT_MS, _LEAST_FUEL, _SLOWDOWN = 100, 50_000_000, 20


@dataclass(frozen=True)
class Trial:
    arguments: Arguments
    data: bytes
    probes: bytes
    exit_kind: ExitKind
    read_input: bool


class Trials:
    def __init__(
        self, settings: EngineSettings, comparing: Callable[[], Path], *, are_confined: bool = True
    ) -> None:
        """`comparing` may have to wait for that executable. Unconfined runs get only the user's own
        arguments."""
        self._settings, self._comparing, self._are_confined = settings, comparing, are_confined
        self._engines: dict[tuple[bool, bool], tuple[Engine, Launcher]] = {}
        self._limit_ms = min(_SHORT_LIMIT_MS, settings.invocation.time_limit_ms)
        self._fuel = _LEAST_FUEL
        self.forks = False  # as the campaign finds
        self.spent_fuel = 0
        self._waits = Counter[frozenset[str]]()  # by the words that were added

    def close(self) -> None:
        """The next trial opens them again."""
        while self._engines:
            self._engines.popitem()[1][0].close()

    def calibrate(self, arguments: Arguments, data: bytes) -> Comparisons:
        """Sets the limits so that this run is well within them."""
        result, _ = self._run(arguments, data, logs=True)
        users_ms = self._settings.invocation.time_limit_ms
        is_slow = result.exit_kind is ExitKind.TOO_LONG or result.cost > _LEAST_FUEL // 2
        if is_slow and self._limit_ms < users_ms:
            self.close()
            self._waits.clear()
            self._limit_ms, self._fuel = users_ms, FUEL_PER_S * users_ms // 1000
            return self.log(arguments, data)
        self._fuel = max(self._fuel, _SLOWDOWN * result.cost)
        return self._log_of(arguments)

    def run(self, arguments: Arguments, data: bytes) -> Trial:
        if self._is_known_to_wait(arguments):
            nowhere = bytes(self._engine(arguments, logs=False)[0].probe_count)
            return Trial(arguments, data, nowhere, ExitKind.NOT_RUN, read_input=False)
        result, read_input = self._run(arguments, data, logs=False)
        return Trial(arguments, data, result.probes, result.exit_kind, read_input)

    def log(self, arguments: Arguments, data: bytes) -> Comparisons:
        if self._is_known_to_wait(arguments):
            return Comparisons(b"")
        self._run(arguments, data, logs=True)
        return self._log_of(arguments)

    def _added(self, arguments: Arguments) -> frozenset[str]:
        return frozenset(arguments).difference(self._settings.invocation.arguments)

    def _is_known_to_wait(self, arguments: Arguments) -> bool:
        words = self._added(arguments)
        return any(count > 1 and each and each <= words for each, count in self._waits.items())

    def may_retry(self, arguments: Arguments) -> bool:
        """One time-out may be the machine's doing."""
        return self._waits[self._added(arguments)] == 1

    def _log_of(self, arguments: Arguments) -> Comparisons:
        log = Comparisons(self._engine(arguments, logs=True)[0].comparisons())
        self.spent_fuel += _LOG_FUEL + _ENTRY_FUEL * len(log)
        return log

    def _run(self, arguments: Arguments, data: bytes, *, logs: bool) -> tuple[RunResult, bool]:
        engine, launcher = self._engine(arguments, logs=logs)
        asked = replace(launcher, invocation=launcher.invocation.with_arguments(arguments))
        engine.set_arguments(asked.argv[1:])
        with suppress(OSError):  # the last run may have removed it
            os.utime(launcher.input_path, (0, 1))
        result = engine.run_once(data, self._fuel)
        has_waited = result.exit_kind is ExitKind.TOO_LONG and result.cost < self._fuel
        self._waits.update([self._added(arguments)] * has_waited)
        self.spent_fuel += _TRIAL_FUEL + FORK_FUEL * self.forks
        self.spent_fuel += FUEL_PER_S * self._limit_ms // 1000 if has_waited else result.cost
        return result, _was_read(launcher.input_path)

    def _engine(self, arguments: Arguments, *, logs: bool) -> tuple[Engine, Launcher]:
        own = self._settings.invocation
        invocation = own.searched(arguments) if self._are_confined else own
        if (key := (logs, invocation.reads_stdin)) not in self._engines:
            executables = self._settings.executables
            path = self._comparing() if logs else executables.fuzz
            self._settings.space.mkdir(exist_ok=True)
            settings = replace(
                self._settings,
                executables=replace(executables, fuzz=path),
                invocation=replace(invocation, time_limit_ms=self._limit_ms),
                space=emptied(self._settings.space / f"{key[0]:d}{key[1]:d}"),
            )
            launcher = Launcher(path, invocation, settings.space / FUZZED_FOLDER)
            self._engines[key] = Engine(settings), launcher
            self.spent_fuel += _START_FUEL
        return self._engines[key]


def _was_read(path: Path) -> bool:
    """In doubt it was."""
    with suppress(OSError):
        return path.stat().st_atime > 0 or bool(os.statvfs(path).f_flag & os.ST_NOATIME)
    return True
