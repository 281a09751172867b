"""One program's turn: its job, for a part of the budget, in a process of its own.

The parent sends a Turn. The child sends any number of Said, and then a Standing or an error.
"""

import os
import signal
import sys
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from leofuzz._errors import LeoFuzzError
from leofuzz._jobs.patch.job import Patch
from leofuzz._jobs.record import Job, JobRecord
from leofuzz._jobs.results import Result
from leofuzz._jobs.running import JobRunner, result_of
from leofuzz._joint.programs import Program
from leofuzz._output import folder
from leofuzz._output.status import Status
from leofuzz._output.worker_folder import last_find
from leofuzz._report.outputs import write_verdicts
from qsym_bridge.channel import Channel

_PROGRESS_INTERVAL_S = 30


@dataclass(frozen=True)
class Turn:
    job: Job
    program: Program  # with the turn's budget in its options
    asked: Patch | tuple[Path, ...]  # or else the files of reports or warnings
    loading_s: float  # the seeds may overrun a shorter turn, since one of them may show the fault


@dataclass(frozen=True)
class Said:
    text: str
    is_warning: bool = False


@dataclass(frozen=True)
class Standing:
    """Where a program's job is after a turn."""

    name: str
    record: JobRecord
    result: Result
    status: Status
    used_s: float
    used_execs: int
    is_still_finding: bool  # its queue has grown in the second half of the turn


class _Relay:
    def __init__(self, channel: Channel, started_s: float) -> None:
        self._channel, self._due_s = channel, started_s + _PROGRESS_INTERVAL_S

    def note(self, message: str) -> None:
        self._channel.send(Said(message))

    def warn(self, message: str) -> None:
        self._channel.send(Said(message, is_warning=True))

    def busy(self, task: str) -> AbstractContextManager[None]:
        return nullcontext()

    def show(self, status: Status) -> None:
        if status.elapsed_s >= self._due_s:
            self._due_s = status.elapsed_s + _PROGRESS_INTERVAL_S
            self.note(f"[{status.elapsed_s:.1f} s] {status.execs:,} executions")


def _play(turn: Turn, channel: Channel) -> Standing:
    program, out = turn.program, turn.program.options.out
    before = earlier.status if (earlier := folder.earlier_campaign(out)) else Status()
    relay = _Relay(channel, before.elapsed_s)
    runner = JobRunner(program.options, relay, relay.show, program.more_seeds, turn.loading_s)
    if isinstance(turn.asked, Patch):
        record = runner.patch(program.bitcode, turn.asked)
    else:
        job = runner.repro if turn.job is Job.REPRO else runner.verify
        record = job(program.bitcode, turn.asked)
    status = record.unfuzzed or folder.read_campaign(out).status
    result = result_of(record, out, status)
    write_verdicts(result, record.alarms)
    used_s, used_execs = status.elapsed_s - before.elapsed_s, status.execs - before.execs
    is_still_finding = last_find(out / folder.WORKER_FOLDER)[1] > before.execs + used_execs / 2
    used = (max(used_s, 0), max(used_execs, 0))
    return Standing(program.name, record, result, status, *used, is_still_finding)


def serve(channel: Channel) -> None:
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    turn = channel.receive()
    assert isinstance(turn, Turn)
    os.chdir(turn.program.working_folder)
    os.environ.update(turn.program.variables)
    try:
        channel.send(_play(turn, channel))
    except LeoFuzzError as error:
        channel.send(error)
