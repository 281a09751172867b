"""Builds a plan's executables in the background, and waits for each only where it is needed."""

import os
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from leofuzz._errors import LeoFuzzError
from leofuzz._listener import Listener, Silence
from leofuzz._static.baselines import DistanceMap
from leofuzz._static.executables import (
    COMPARING,
    CONFIRMING,
    TRACING,
    Builder,
    Executables,
    Variant,
    fuzzing_variant,
)
from leofuzz._static.plan import Plan
from leofuzz._toolchain.llvm import Toolchain
from leofuzz._toolchain.processes import ToolProcesses


class Builds:
    """Closing it ends those that are not done."""

    def __init__(
        self,
        folder: Path,
        plan: Plan,
        toolchain: Toolchain,
        listener: Listener,
        distance_map: DistanceMap | None = None,
    ) -> None:
        self._listener = listener
        self._cores = os.sched_getaffinity(0)
        self._processes = ToolProcesses()
        self._builder = Builder(
            folder, plan, replace(toolchain, processes=self._processes), Silence()
        )
        self._pool = ThreadPoolExecutor(
            len(self._cores), initializer=os.sched_setaffinity, initargs=(0, self._cores)
        )
        self._started: dict[str, Future[Path]] = {}
        self.fuzzing = fuzzing_variant(plan, distance_map)
        variants = (self.fuzzing, COMPARING, CONFIRMING, TRACING)
        self.executables = Executables(*map(self._builder.path, variants))  # where they will be

    def start(self, *variants: Variant) -> None:
        for variant in variants:
            if variant.job not in self._started:
                self._started[variant.job] = self._pool.submit(self._builder.ensure, variant)

    def wait(self, variant: Variant) -> Path:
        self.start(variant)
        with self._listener.busy(variant.task):
            return self._started[variant.job].result()

    def wait_for_all(self) -> Executables:
        self.start(self.fuzzing, CONFIRMING, COMPARING, TRACING)  # the slowest first
        for variant in (self.fuzzing, CONFIRMING, COMPARING):
            self.wait(variant)
        try:
            self.wait(TRACING)
        except LeoFuzzError as error:
            self._listener.warn(f"going on without the solver, whose build failed: {error}")
            return replace(self.executables, trace=None)
        return self.executables

    def close(self) -> None:
        self._processes.cancel()
        self._pool.shutdown(cancel_futures=True)
