"""Runs inputs in the observing executable, and reads what it has recorded of them."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from leofuzz._explain.layout import HEADER, OBSERVATION, PAGE_BYTES, SEEN_BOTH, SEEN_TRUE
from leofuzz._explain.sites import Numbers, Site, Sites
from leofuzz._program.fresh import FreshRun, FreshRunner
from leofuzz._program.invocation import Invocation, TestCase
from leofuzz._program.run_mode import RunMode

_VARIABLE = "LEOFUZZ_OBSERVATIONS"
# Frames that move to the sanitizer's own stack double a run's time.
_QUICK = {"detect_stack_use_after_return": "0", "malloc_context_size": "0"}
UNKNOWN_ROOM = (1 << 64) - 1


@dataclass(frozen=True)
class Run:
    name: str  # of its input
    case: TestCase
    ending: FreshRun
    marks: bytes  # a bit for each


@dataclass(frozen=True)
class Observation:
    """Of a site, over all runs. afl_core/observer/observation.h has the fields."""

    run: Run  # that came nearest
    passes: int
    distance: int
    values: tuple[int, ...]
    labels: tuple[int, ...]
    lowest: int
    highest: int
    outcomes: int
    moved_by: int
    texts: tuple[bytes, ...]

    @property
    def has_both_outcomes(self) -> bool:
        return self.outcomes == SEEN_BOTH

    @property
    def was_true(self) -> bool:
        return bool(self.outcomes & SEEN_TRUE)


@dataclass(frozen=True)
class Blame:
    store: Site
    is_index: bool
    array: int


def _pages(size: int) -> int:
    return (size // PAGE_BYTES + 1) * PAGE_BYTES


class Observer:
    """The file's parts are read and not mapped, since the program could cut it short."""

    def __init__(self, executable: Path, sites: Sites, invocation: Invocation, path: Path) -> None:
        """`path` is the file's, in a scratch folder."""
        self.sites = sites
        self.runs: list[Run] = []
        self._path = path
        (work := path.with_name("run")).mkdir(exist_ok=True)
        self._runner = FreshRunner(lambda _: executable, invocation, work)
        self._marks_at = _pages(HEADER.itemsize)
        self._watches_at = self._marks_at + _pages(len(sites.marks))
        self._observations_at = self._watches_at + _pages(len(sites))
        self._path.write_bytes(b"")
        os.truncate(self._path, self._observations_at + _pages(len(sites) * OBSERVATION.itemsize))
        self.passed = np.zeros(len(sites.marks), bool)  # by any run

    def watch(self, sites: Iterable[Site]) -> None:
        watches = np.zeros(len(self.sites), np.uint8)
        watches[[site.number for site in sites]] = 1
        self._write(self._watches_at, watches.tobytes())

    def run(self, name: str, case: TestCase, *, blames: bool = False) -> Run:
        header = np.zeros(1, HEADER)
        header["run"], header["blames"] = len(self.runs), blames
        self._write(0, header.tobytes().ljust(self._watches_at, b"\0"))
        mode = RunMode(variables={_VARIABLE: str(self._path)})
        # It stays confined if its arguments are searched ones, but may write this file.
        invocation = replace(self._runner.invocation.for_case(case), writable=(str(self._path),))
        ending = replace(self._runner, invocation=invocation).run(
            replace(case, is_searched=False), mode if blames else mode.with_asan_options(**_QUICK)
        )
        passed = np.frombuffer(self._read(self._marks_at, len(self.passed)), np.uint8) != 0
        self.passed |= passed
        self.runs.append(Run(name, case, replace(ending, output=""), np.packbits(passed).tobytes()))
        return self.runs[-1]

    def alone(self, site: Site, case: TestCase) -> Observation | None:
        """Of one run. It forgets the runs before, so no other site's observation holds then."""
        self.runs.clear()
        self._write(self._place_of(site), bytes(OBSERVATION.itemsize))
        self.run("", case)
        return self.observation(site)

    def blame(self) -> Blame | None:
        """For the last run's last bad access."""
        found = self._record(0, HEADER)["blame"]
        store = self.sites.get(int(found["store"]))
        return Blame(store, bool(found["is_index"]), int(found["array"])) if store else None

    def observation(self, site: Site) -> Observation | None:
        """None if no run has passed it."""
        row = self._record(self._place_of(site), OBSERVATION)
        if not row["passes"] or row["run"] >= len(self.runs):
            return None
        plain = ("passes", "distance", "lowest", "highest", "outcomes", "moved_by")
        return Observation(
            run=self.runs[row["run"]],
            values=tuple(row["values"].tolist()),
            labels=tuple(row["labels"].tolist()),
            texts=tuple(text.tobytes() for text in row["texts"]),
            **{field: int(row[field]) for field in plain},
        )

    def has_run(self, site: Site) -> bool:
        return bool(self.passed[site.mark])

    def runs_passing(self, marks: Numbers) -> set[int]:
        """Any of them."""
        places = [(mark >> 3, 0x80 >> (mark & 7)) for mark in marks[self.passed[marks]].tolist()]
        runs = enumerate(self.runs)
        return {number for number, run in runs if any(run.marks[at] & bit for at, bit in places)}

    @cached_property
    def entered(self) -> frozenset[int]:
        """Blocks. For after the last run."""
        return frozenset(self.sites.marks["block"][self.passed].tolist())

    def _place_of(self, site: Site) -> int:
        return self._observations_at + site.number * OBSERVATION.itemsize

    def _record(self, offset: int, layout: np.dtype[Any]) -> Any:
        return np.frombuffer(self._read(offset, layout.itemsize), layout)[0]

    def _read(self, offset: int, size: int) -> bytes:
        with self._path.open("rb", buffering=0) as file:
            return os.pread(file.fileno(), size, offset).ljust(size, b"\0")

    def _write(self, offset: int, content: bytes) -> None:
        with self._path.open("r+b", buffering=0) as file:
            os.pwrite(file.fileno(), content, offset)
