"""Builds a plan's executables in the background, and waits for each only where it is needed."""

import os
import time
from collections.abc import Callable
from concurrent import futures
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from leofuzz._build.executables import (
    COMPARING,
    CONFIRMING,
    TRACING,
    Builder,
    Executables,
    Variant,
    fuzzing_variant,
)
from leofuzz._cores import usable_cores
from leofuzz._errors import LeoFuzzError
from leofuzz._listener import Listener, Silence
from leofuzz._static.baselines import DistanceMap
from leofuzz._static.plan import Plan
from leofuzz._toolchain.llvm import Toolchain
from leofuzz._toolchain.processes import ToolProcesses

_GLANCE_S = 0.1


class BackgroundBuilds:
    """Closing it ends those that are not done."""

    def __init__(
        self,
        folder: Path,
        plan: Plan,
        toolchain: Toolchain,
        listener: Listener,
        distance_map: DistanceMap | None = None,
    ) -> None:
        self._listener, self._processes = listener, ToolProcesses()
        own = replace(toolchain, processes=self._processes)
        self._builder = Builder(folder, plan, own, Silence())
        cores = os.sched_getaffinity(0)  # before a campaign keeps to one
        self._pool = ThreadPoolExecutor(usable_cores(), "build", os.sched_setaffinity, (0, cores))
        self._started: dict[str, Future[Path]] = {}
        self.fuzzing = fuzzing_variant(plan, distance_map)
        variants = (self.fuzzing, COMPARING, CONFIRMING, TRACING)
        self.executables = Executables(*map(self._builder.path, variants))  # where they will be
        self.waits: list[tuple[float, float]] = []  # from and to, on time.monotonic's clock
        self.after_wait: Callable[[], None] = lambda: None

    def start(self, *variants: Variant) -> None:
        for variant in variants:
            if variant.job not in self._started:
                self._started[variant.job] = self._pool.submit(self._builder.ensure, variant)

    def prepare_for_other_targets(self) -> None:
        if self.fuzzing.in_units:
            self._pool.submit(self._builder.store_untouched_units)

    def has_built(self, variant: Variant) -> bool:
        work = self._started.get(variant.job)
        return work is not None and work.done() and not work.exception()

    def wait_until_done(
        self, variant: Variant, must_stop: Callable[[], bool] = lambda: False
    ) -> bool:
        """Whether it has ended, well or not."""
        self.start(variant)
        if not (work := self._started[variant.job]).done():
            started_s = time.monotonic()
            with self._listener.busy(variant.task):
                while not work.done() and not must_stop():
                    futures.wait([work], _GLANCE_S)
            self.waits.append((started_s, time.monotonic()))
            self.after_wait()
        return work.done()

    def wait(self, variant: Variant) -> Path:
        self.wait_until_done(variant)
        return self._started[variant.job].result()

    def wait_for_trace(self) -> Path | None:
        try:
            return self.wait(TRACING)
        except LeoFuzzError as error:
            self._listener.warn(f"going on without the solver, whose build failed: {error}")
            return None

    def wait_for_all(self) -> None:
        self.start(self.fuzzing, CONFIRMING, COMPARING, TRACING)  # the slowest first
        for variant in (self.fuzzing, CONFIRMING, COMPARING):
            self.wait(variant)
        self.wait_for_trace()

    def close(self) -> None:
        self._processes.cancel()
        self._pool.shutdown(cancel_futures=True)
