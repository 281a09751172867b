"""`leofuzz replay`: runs a campaign's inputs again, each in a fresh process."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from leofuzz._campaign.folder import PROGRAM_NAME, read_campaign
from leofuzz._campaign.status import Status
from leofuzz._errors import InputError
from leofuzz._triage.crash import Crash, read_crash
from leofuzz._triage.fresh import FreshRun, FreshRunner
from leofuzz._triage.invocation import is_file
from leofuzz._triage.scratch import scratch_space
from leofuzz._triage.symbolizer import Symbolizer


@dataclass(frozen=True)
class Replay:
    input: Path
    run: FreshRun
    crash: Crash | None


def _chosen(out: Path, status: Status, choice: str) -> Path:
    for target in status.targets:
        if target.target == choice:
            if target.input is None:
                raise InputError(f"{choice} is {target.state}, so it has no input to replay yet.")
            inputs = {finding.id: finding.input for finding in status.findings}
            linked = [inputs[link.finding] for link in target.findings if link.finding in inputs]
            return out / next(iter(linked), target.input)  # a crash says more than a visit
    for path in (Path(choice), out / choice, Path(choice, "input"), out / choice / "input"):
        if is_file(path):
            return path
    for finding in status.findings:
        if choice.lstrip("0") == str(finding.id):
            return out / finding.input
    raise InputError(
        f"{choice} is no target, finding number or file. `leofuzz status {out}` lists the targets."
    )


def replay(out: Path, choice: str | None) -> Iterator[Replay]:
    """One target's or file's input; without a choice, every finding's."""
    record = read_campaign(out)
    status = record.status
    paths = [_chosen(out, status, choice)] if choice else [out / f.input for f in status.findings]
    with scratch_space() as space, closing(Symbolizer(Path(record.symbolizer))) as symbolizer:
        runner = FreshRunner((out / PROGRAM_NAME).absolute(), record.invocation, space)
        for path in paths:
            run = runner.run(path.read_bytes())
            yield Replay(path, run, read_crash(run, symbolizer.frames))
