"""Writes a job's summary and SARIF, and keeps them from overwriting anything else."""

from collections.abc import Sequence
from pathlib import Path

from leofuzz._errors import InputError
from leofuzz._explain.records import Explanation
from leofuzz._files import write_file
from leofuzz._jobs.record import has_job
from leofuzz._jobs.results import Result
from leofuzz._report import sarif, summary
from leofuzz._targets.warning import Alarm


def check_names(out: Path) -> None:
    if not has_job(out):
        for path in (out / summary.NAME, out / sarif.NAME):
            if path.exists():
                raise InputError(
                    f"{path} is not from such a job, which would overwrite it. Change -o."
                )


def write_summary(result: Result, explanation: Explanation | None = None) -> None:
    write_file(result.out / summary.NAME, summary.summary_text(result, explanation).encode())


def write_verdicts(result: Result, alarms: Sequence[Alarm]) -> None:
    """`alarms` are those of `verify`, one for each verdict."""
    write_summary(result)
    if result.job == "verify":
        write_file(result.out / sarif.NAME, sarif.sarif_text(alarms, result))
