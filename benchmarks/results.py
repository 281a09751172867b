"""A trial's raw result, free of this machine's paths."""

from dataclasses import dataclass
from typing import Any

from benchmarks.errors import BenchmarkError
from benchmarks.machine import Machine
from benchmarks.result_file import ResultFile


@dataclass(frozen=True)
class Replay:
    """What a confirmed finding's `reproduce.sh` did on the judge."""

    location: str
    crashed_at: str | None

    @property
    def matches(self) -> bool:
        return self.crashed_at == self.location


@dataclass(frozen=True)
class LeoFuzzDetails:
    python_s: float
    executor: str
    unconfirmed: int
    replays: tuple[Replay, ...]
    solver: dict[str, float]  # As in the status.


@dataclass(frozen=True)
class Result:
    program: str
    fuzzer: str
    trial: int
    seconds: int
    wall_s: float
    execs: int
    crashes: int
    crashes_replayed: int
    first_crash_s: dict[str, float]  # By the site's name; holds unlisted sites too.
    machine: Machine
    leofuzz: LeoFuzzDetails | None
    first_reach_s: dict[str, float] | None = None  # None: not measured.
    analysis_s: float | None = None
    sites: tuple[str, ...] = ()  # The listed ones, of a generated program.
    version: str = ""  # The digest of LeoFuzz's code, where results are tied to it.

    @property
    def execs_per_s(self) -> float:
        return self.execs / self.wall_s

    def found_s(self, site: str) -> float | None:
        """When the site first crashed, if that was within the trial's time."""
        return self._in_time(self.first_crash_s.get(site))

    def reached_s(self, site: str) -> float | None:
        return self._in_time((self.first_reach_s or {}).get(site))

    def _in_time(self, time_s: float | None) -> float | None:
        return time_s if time_s is not None and time_s <= self.seconds else None


def load_results(file: ResultFile) -> list[Result]:
    return [_result(file, name, fields) for name, fields in file.read().items()]


def _result(file: ResultFile, name: str, fields: Any) -> Result:
    try:
        fields["machine"] = Machine(**fields["machine"])
        if details := fields["leofuzz"]:
            details["replays"] = tuple(Replay(**replay) for replay in details["replays"])
            fields["leofuzz"] = LeoFuzzDetails(**details)
        return Result(**{**fields, "sites": tuple(fields["sites"])})
    except (KeyError, TypeError) as error:
        raise BenchmarkError(
            f"{name} in {file.path} is not a trial's result ({error!r}). "
            "Name a suite of timed trials, or delete that line and repeat `run`."
        ) from error
