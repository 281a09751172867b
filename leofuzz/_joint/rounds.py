"""Gives the programs their turns, until the budget is spent or the job has its answer."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from leofuzz._campaign.config import check_options
from leofuzz._engine.interrupts import catching_interrupts
from leofuzz._errors import LeoFuzzError
from leofuzz._jobs.patch.job import Patch
from leofuzz._jobs.record import Job
from leofuzz._joint.lanes import Lanes
from leofuzz._joint.programs import Program
from leofuzz._joint.shares import Share, equal_time_s, first_shares, later_parts, later_shares
from leofuzz._joint.subjects import answers_by_subject, gains, is_settled
from leofuzz._joint.turn import Standing, Turn
from leofuzz._listener import Listener
from leofuzz._options import Options, Until
from leofuzz._output.status import BLAMED

_ENDLESS_TURN_S = 600  # the time that is shared, over and over, if the job has no limit
_CLOSING = Share(2, 5000)  # a guess at enough to load the queue again


@dataclass
class Rounds:
    job: Job
    programs: Sequence[Program]
    asked: Callable[[Program], Patch | tuple[Path, ...]]
    options: Options
    listener: Listener
    standings: dict[str, Standing] = field(default_factory=dict)  # by program, in their order
    errors: dict[str, LeoFuzzError] = field(default_factory=dict)
    signal_number: int | None = None
    _hurried: set[str] = field(default_factory=set)  # their last turn left out the slow checks

    def run(self) -> None:
        check_options(self.options)
        with catching_interrupts() as interrupts:
            lanes = Lanes(
                self.listener, lambda: bool(interrupts.signal_number) or self._has_answer()
            )
            self._share_budget(lanes)
            self._close(lanes)
        self.signal_number = interrupts.signal_number
        names = (each.name for each in self.programs if each.name in self.standings)
        self.standings = {name: self.standings[name] for name in names}
        if not self.standings and self.signal_number:
            raise KeyboardInterrupt
        if not self.standings:
            name, error = max(self.errors.items(), key=lambda pair: pair[1].exit_status)
            raise type(error)(f"{name}: {error}")

    @property
    def _is_endless(self) -> bool:
        return self.options.time_s is None and self.options.execs is None

    @property
    def _whole(self) -> Share:
        time_s = _ENDLESS_TURN_S if self._is_endless else self.options.time_s
        return Share(time_s, self.options.execs, self.options.jobs)

    def _share_budget(self, lanes: Lanes) -> None:
        whole, is_endless = self._whole, self._is_endless
        shares = first_shares(whole, [each.name for each in self.programs])
        left = self._play(lanes, whole, shares, is_last=False)
        parts = later_parts(left, len(shares))
        while (parts or is_endless) and not lanes.must_stop():
            left, part = (whole, 1.0) if is_endless else (left, parts.pop(0))
            if left.is_spent or not (shares := later_shares(left, part, self._gains())):
                return
            left = self._play(lanes, left, shares, is_last=part == 1)

    def _close(self, lanes: Lanes) -> None:
        """A short turn for each that has run changed code, and still lacks the slow checks."""
        names = [
            name
            for name, standing in self.standings.items()
            if name in self._hurried and any(target.input for target in standing.status.targets)
        ]
        if names and not lanes.must_stop():
            left = replace(_CLOSING, workers=self.options.jobs)
            self._play(lanes, left, dict.fromkeys(sorted(names), _CLOSING), is_last=True)

    def _gains(self) -> dict[str, float]:
        found = gains(self.standings, reaching_is_enough=self.options.until is Until.REACHED)
        if self.options.until is Until.NEVER:
            found = {n: g or float(not self.standings[n].record.unfuzzed) for n, g in found.items()}
        return {name: gain for name, gain in found.items() if name not in self.errors}

    def _has_answer(self) -> bool:
        if self.options.until is not Until.TRIGGERED or not self.standings:
            return False
        if self.job is Job.PATCH:
            return any(each.status.stop_reason == BLAMED for each in self.standings.values())
        return all(map(is_settled, answers_by_subject(self.standings.values())))

    def _play(
        self, lanes: Lanes, left: Share, shares: Mapping[str, Share], *, is_last: bool
    ) -> Share:
        """Returns what is left after the round.

        Only the last looks for uninitialised reads and regression tests, so that each program gets
        to its crashes sooner. One with a single program has all the time, and so is the last.
        """
        hurries = self.job is Job.PATCH and len(shares) > 1 and not is_last
        (self._hurried.update if hurries else self._hurried.difference_update)(shares)
        count, programs = min(left.workers, len(shares)), {p.name: p for p in self.programs}
        turns = (self._turn(programs[name], share) for name, share in shares.items())
        times_s, execs = [0.0], 0
        for name, ending in lanes.run(turns, count):
            if isinstance(ending, Standing):
                self.standings[name] = ending
                times_s.append(ending.used_s)
                execs += ending.used_execs
            else:
                self.errors[name] = ending
        return left.less(max(*times_s, sum(times_s) / count), execs)

    def _turn(self, program: Program, share: Share) -> Turn:
        options = replace(
            program.options, time_s=share.time_s, execs=share.execs, jobs=share.workers
        )
        asked = self.asked(program)
        if isinstance(asked, Patch) and program.name in self._hurried:
            options = replace(options, uninitialised=False)
            asked = replace(asked, seeks_regression_tests=False)
        loading_s = equal_time_s(self._whole, len(self.programs))
        return Turn(self.job, replace(program, options=options), asked, loading_s)
