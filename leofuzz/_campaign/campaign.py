"""The main loop: give seeds their turns, and act on what the engine finds."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from leofuzz._campaign.casework import Casework
from leofuzz._campaign.engine import Engine, Event, EventKind, Verdict
from leofuzz._campaign.health import dies_on_every_seed
from leofuzz._campaign.interrupts import Interrupts
from leofuzz._campaign.ledger import Ledger
from leofuzz._campaign.options import Executor, FuzzOptions
from leofuzz._campaign.scheduler import Scheduler, Turn
from leofuzz._campaign.scoreboard import Scoreboard
from leofuzz._campaign.seeds import SeedFile
from leofuzz._campaign.solving import Solving
from leofuzz._campaign.worker_folder import WorkerFolder
from leofuzz._files import write_file
from leofuzz._listener import Listener

# Guesses. A long turn is taken in slices of about 30 ms, so that finds are acted on soon.
_COMPARE_RUNS = 1024
_SLICE_FUEL = 100_000_000
_FEWEST_SLICE_RUNS = 8

_SEED_TROUBLE = {
    Verdict.CRASHED: "crashes the program",
    Verdict.TOO_LONG: "runs into the time limit (-t)",
    Verdict.TOO_LARGE: "runs into the memory limit (-m)",
}


@dataclass
class Campaign:
    options: FuzzOptions
    engine: Engine
    scheduler: Scheduler
    scoreboard: Scoreboard
    casework: Casework
    worker: WorkerFolder
    solving: Solving | None
    ledger: Ledger
    interrupts: Interrupts
    listener: Listener
    _warnings_told: set[str] = field(default_factory=set)

    def run(self, seeds: Sequence[SeedFile]) -> str:
        """Returns the reason for stopping."""
        self._read_back()
        self._import(seeds)
        while not (reason := self._stop_reason()):
            self._switch_stage()
            self.engine.choose_favoured()
            self._take(self.scheduler.next_turn(self.ledger.execs))
        self._act_on_events()  # of a turn that ended before its first slice
        self.casework.finish(partial(self.ledger.publish, at_once=True))
        return self._stop_reason() or reason

    def _stop_reason(self) -> str | None:
        if self.scoreboard.is_done(self.options.until):
            return f"all targets {self.options.until}"
        if self.interrupts.signal_number:
            return "interrupted"
        if not self.engine.stopped:
            return "cycle explosion" if self.scheduler.has_exploded else None
        is_spent = self.options.execs is not None and self.engine.execs >= self.options.execs
        return "execution limit" if is_spent else "time limit"

    def _read_back(self) -> None:
        """Measures a resumed campaign's inputs afresh, since the build may have changed."""
        for path in list(self.worker.queue.paths):
            self.engine.import_input(path.read_bytes(), always_keep=True)
            self._act_on_events(seed_name=path.name if ",orig:" in path.name else None)
        self.casework.read_back()
        for data in self.ledger.unreached_inputs():
            self.engine.import_input(data)
            self._act_on_events()
        if not self.engine.stopped:
            self.ledger.finish_reading_back()

    def _import(self, seeds: Sequence[SeedFile]) -> None:
        troubles = []
        for seed in seeds:
            if trouble := _SEED_TROUBLE.get(self.engine.import_input(seed.data)):
                troubles.append(f"{seed.name} {trouble}")
                self.listener.warn(f"the seed {troubles[-1]}; going on without it.")
            self._act_on_events(seed_name=seed.name)
        if not self.worker.queue.paths and not self._stop_reason():
            raise dies_on_every_seed(troubles)
        self.engine.check_executor()
        self._act_on_events()

    def _switch_stage(self) -> None:
        scheduler = self.scheduler
        if (reason := scheduler.switch_stage(self.ledger.execs)) and scheduler.state:
            sizes = len(scheduler.directed_queue), len(scheduler.coverage_queue)
            self.worker.log_stage(self.ledger.elapsed_s(), scheduler.state, reason, *sizes)

    def _take(self, turn: Turn) -> None:
        self.ledger.note_turn(turn)
        if turn.is_first:
            if turn.share == 1 and (trimmed := self.engine.trim(turn.seed)) is not None:
                write_file(self.worker.queue.paths[turn.seed], trimmed)
            if self.options.compare:
                guards = self.scoreboard.guards(self.scheduler.frontier(turn.seed))
                edits = self.engine.find_edits(turn.seed, int(turn.share * _COMPARE_RUNS), guards)
                self._in_slices(turn.seed, edits, self.engine.try_edits)
            if self.options.deterministic:
                self._sweep(turn.seed)
        if self.solving:
            self.solving.offer(turn.seed)
        self._in_slices(turn.seed, turn.runs, partial(self.engine.havoc, turn.seed))

    def _slice_runs(self, seed: int) -> int:
        return max(_FEWEST_SLICE_RUNS, _SLICE_FUEL // self.engine.facts(seed).cost)

    def _sweep(self, seed: int) -> None:
        self.engine.start_sweep(seed)
        has_more = True
        while has_more and not self._stop_reason():
            has_more = self.engine.sweep(self._slice_runs(seed))
            self._end_slice()

    def _in_slices(self, seed: int, runs: int, work: Callable[[int], None]) -> None:
        slice_runs = self._slice_runs(seed)
        for done in range(0, runs, slice_runs):
            if self._stop_reason():
                return
            work(min(slice_runs, runs - done))
            self._end_slice()

    def _end_slice(self) -> None:
        self._act_on_events()
        if self.casework.catch_up():
            self.ledger.publish(at_once=True)
        if self.solving and not self._stop_reason():
            self.solving.take_slice(self._act_on_events)

    def _act_on_events(self, seed_name: str | None = None) -> None:
        has_news = False
        for event in self.engine.events():
            time_s, execs = self.ledger.elapsed_s(event.time_s), self.ledger.total(event.execs)
            if event.probes:
                has_news |= self.scoreboard.note_run(event.probes, event.data, time_s)
            if event.kind is EventKind.SEED:
                if event.seed == len(self.worker.queue.paths):
                    self.worker.queue.add(event, time_s, execs, seed_name)
                self.scheduler.add(event.seed, event.probes, execs, is_users=seed_name is not None)
                self.ledger.note_seed(event.seed)
                self._credit(event)
            elif event.kind is EventKind.HANG and not self.worker.hangs.holds(event.data):
                self.worker.hangs.add(event, time_s, execs, seed_name)
            if self.casework.take(event, time_s):
                has_news = True
                if event.kind is EventKind.CRASH:
                    self.worker.crashes.add(event, time_s, execs)
                self._credit(event)
        for warning in self._warnings():
            if warning not in self._warnings_told:
                self._warnings_told.add(warning)
                self.listener.warn(warning)
        self.ledger.publish(at_once=has_news)

    def _credit(self, event: Event) -> None:
        if self.solving:
            self.solving.note_find(event)

    def _warnings(self) -> Iterator[str]:
        if self.solving:
            yield from self.solving.warnings()
        if objection := self.engine.objection:
            if self.options.executor is Executor.AUTO:
                yield f"falling back on the slower fork server: {objection}."
            else:
                yield f"{objection}; `--executor fork` would suit it better."
        if self.engine.has_failing_mutator:
            yield (
                "the harness's own mutator crashes or hangs; where it makes nothing, LeoFuzz's "
                "mutators stand in. To see why, run the harness under libFuzzer."
            )
