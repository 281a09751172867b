"""Finds how the program must be called so that it reads its input, or says why it does not."""

from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from leofuzz._build.executables import COMPARING
from leofuzz._campaign.argument_search import ArgumentSearch
from leofuzz._campaign.config import CampaignConfig, has_no_arguments, with_arguments
from leofuzz._campaign.health import HealthCheck, NeverReads, NoSurvivor, is_plainly_healthy
from leofuzz._campaign.pending_builds import PendingBuilds
from leofuzz._listener import Listener
from leofuzz._program.fresh import FreshRunner
from leofuzz._program.invocation import INPUT_MARK
from leofuzz._triage.attribution import Attributor
from leofuzz._triage.gate import Gate
from leofuzz._triage.reproducer import Reproducer
from leofuzz._triage.symbolizer import Symbolizer

TAKES_A_FILE = f"The program reads a file and not standard input, so its ARGS are {INPUT_MARK}"


@dataclass(frozen=True)
class Call:
    """The program with the user's arguments."""

    config: CampaignConfig
    health: HealthCheck
    arguments: ArgumentSearch


@dataclass(frozen=True)
class Opening:
    pending: PendingBuilds
    space: Path
    symbolizer: Symbolizer
    gate: Gate | None
    listener: Listener
    stack: ExitStack

    def checked(self, config: CampaignConfig) -> Call:
        call, worker, seeds = self._call(config), config.worker, config.seeds.or_built_in()
        if not config.needs_check:
            return call
        if config.is_job and is_plainly_healthy(worker, self.space / "check", seeds):
            return call
        is_open = has_no_arguments(worker.options, worker.plan)
        try:
            call.health.check(seeds)
        except (NeverReads, NoSurvivor) as refusal:
            with_file = self._call(with_arguments(config, (INPUT_MARK,))) if is_open else None
            if with_file and call.health.wants_file(seeds):
                self.listener.note(TAKES_A_FILE)
                with_file.health.check(seeds)
                return with_file
            if self._is_for_the_gate(refusal, config):
                return call
            # Arguments that the user has chosen, and that fail, are for the user to mend.
            is_bare = worker.invocation.arguments in ((), (INPUT_MARK,))
            if is_bare and (isinstance(refusal, NeverReads) or not call.health.reads(seeds)):
                for each in filter(None, (with_file, call)):
                    if each.arguments.find_opening():
                        self.listener.note("The program needs arguments before it reads its input.")
                        return each
            raise
        return call

    def _is_for_the_gate(self, refusal: Exception, config: CampaignConfig) -> bool:
        """A patch may be why the program dies on every seed."""
        cases = (seed.case for seed in config.seeds.or_built_in())
        is_dead = isinstance(refusal, NoSurvivor)
        return bool(is_dead and self.gate and self.gate.old_program_survives(cases))

    def _call(self, config: CampaignConfig) -> Call:
        worker = config.worker
        runner = FreshRunner(self.pending.executable, worker.invocation, self.space / "fresh")
        reproducer = Reproducer(runner, self.symbolizer.frames, Attributor(worker.plan))
        comparing = partial(self.pending.executable, COMPARING)
        arguments = ArgumentSearch(config, comparing, self.space / "trials", self.listener)
        self.stack.enter_context(closing(arguments))
        return Call(config, HealthCheck(reproducer, config.toolchain), arguments)
