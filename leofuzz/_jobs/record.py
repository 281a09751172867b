"""OUT/job.json: what a job was asked. Its verdicts follow from that and the status."""

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from leofuzz._digests import file_digest
from leofuzz._files import write_file
from leofuzz._jobs.patch.facts import PatchFacts
from leofuzz._jobs.repro.reported import Cause, Reported
from leofuzz._output.folder import PLAN_COPY_NAME
from leofuzz._output.status import Status
from leofuzz._records import read_record, to_json
from leofuzz._targets.warning import Alarm

FORMAT = 1
_NAME = "job.json"


class Job(StrEnum):
    REPRO = "repro"
    PATCH = "patch"
    VERIFY = "verify"


@dataclass(frozen=True)
class Subject:
    """A report, a changed line or a warning."""

    label: str  # also its target's text
    is_target: bool = True
    fault: str = ""  # in words
    excuse: str = ""  # why no run can show it
    remarks: tuple[str, ...] = ()
    alarm: Alarm | None = None
    is_sequel: bool = False  # of an earlier fault in the same run, at which our build stops
    reported: Reported | None = None
    cause: Cause | None = None
    place: str = ""  # of a changed line, as path:line


@dataclass(frozen=True)
class JobRecord:
    job: Job
    program: str
    subjects: tuple[Subject, ...]
    patch: PatchFacts = field(default_factory=PatchFacts)
    format: int = FORMAT
    plan_digest: str = ""
    unfuzzed: Status | None = None  # if there was nothing to fuzz

    @property
    def alarms(self) -> list[Alarm]:
        return [subject.alarm for subject in self.subjects if subject.alarm]


def plan_digest(out: Path) -> str:
    return file_digest(out / PLAN_COPY_NAME) if (out / PLAN_COPY_NAME).is_file() else ""


def write_job(out: Path, record: JobRecord) -> None:
    write_file(out / _NAME, to_json(record))


def has_job(out: Path) -> bool:
    """Refuses another program's file of that name."""
    read_job(out)
    return (out / _NAME).is_file()


def read_job(out: Path) -> JobRecord | None:
    """None also if the campaign has gone on with other targets."""
    record = read_record(out / _NAME, JobRecord, FORMAT) if (out / _NAME).is_file() else None
    return record if record and record.plan_digest == plan_digest(out) else None
