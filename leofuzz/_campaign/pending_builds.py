"""A job starts with the fuzzing executable alone. Its campaign waits here for the others.

It waits at fixed points, so when a build ends has no bearing on the queue: for the comparing and
tracing executables after the seeds have run, and for the confirming one before a fresh run.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from leofuzz._build.executables import COMPARING, CONFIRMING, TRACING, Variant
from leofuzz._campaign.config import CampaignConfig
from leofuzz._output import folder
from leofuzz._search.worker_config import WorkerConfig


class PendingBuilds:
    def __init__(self, config: CampaignConfig) -> None:
        self.builds, self._worker = config.builds, config.worker
        options = config.worker.options
        self._for_search = [COMPARING] if options.compare or options.ray else []
        self._for_search += [TRACING] if options.concolic and config.strategy.solver else []
        self.has_lost_solver = False  # its build has failed
        self._owes_program = False  # to OUT

    def start(self) -> None:
        self.builds.start(*self._for_search, CONFIRMING)

    def wait_for_search(self, must_stop: Callable[[], bool] = lambda: False) -> bool:
        """False if the campaign had to stop first."""
        self.start()
        if not all(self.builds.wait_until_done(each, must_stop) for each in self._for_search):
            return False
        if COMPARING in self._for_search:
            self.builds.wait(COMPARING)  # raises its error, if it has one
        if TRACING in self._for_search and not self.has_lost_solver:
            self.has_lost_solver = self.builds.wait_for_trace() is None
        return True

    def worker_config(self, worker: WorkerConfig) -> WorkerConfig:
        """For other workers, with all that they need."""
        self.wait_for_search()
        planned = self._worker.executables
        trace = planned.trace if self.builds.has_built(TRACING) else None
        return replace(worker, executables=replace(planned, trace=trace))

    def executable(self, variant: Variant) -> Path:
        """For a fresh run."""
        path = self.builds.wait(variant)
        self.keep_program_if_built()
        return path

    def keep_program(self, *, at_once: bool) -> None:
        """Copies the confirming executable into OUT, now or when it is there."""
        self._owes_program = True
        if at_once:
            self.executable(CONFIRMING)

    def keep_program_if_built(self) -> None:
        if self._owes_program and self.builds.has_built(CONFIRMING):
            folder.keep_program(self._worker.options.out, self._worker.executables.confirm)
            self._owes_program = False
