"""The output folder: where things are, and the record from which a campaign resumes."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from leofuzz._errors import InputError
from leofuzz._files import remove_drafts, replacing, write_file
from leofuzz._output.argument_sets import ArgumentSet
from leofuzz._output.joint_folder import PROGRAMS_FOLDER, read_joint
from leofuzz._output.status import Status
from leofuzz._program.invocation import Invocation
from leofuzz._records import read_record, to_json
from leofuzz._schedule.cee import CeeState
from leofuzz._schedule.saved_state import QueuePositions
from leofuzz._static.plan import PLAN_NAME
from leofuzz._triage import findings

FORMAT = 1
RECORD_NAME = "campaign.json"
PROGRAM_NAME = "program"  # the confirming executable, for reproduce.sh and `replay`
PLAN_COPY_NAME = "sequences.json"  # for `report`
PURSUIT_NAME = "pursuit.zip"  # pursuit's seeds, for a resume
JOB_BUILD_FOLDER = "build"  # a job's BUILD
REACHED_FOLDER = "reached"
WORKER_FOLDER = "default"
MAIN_WORKER = 1  # its number


@dataclass(frozen=True)
class Reach:
    time_s: float
    input: str
    program: str  # a digest of the bitcode and the user's arguments
    arguments: tuple[str, ...] | None = None  # if they are searched ones


@dataclass(frozen=True)
class CampaignRecord:
    format: int
    invocation: Invocation
    symbolizer: str
    bitcode_digest: str
    status: Status
    reaches: dict[str, Reach]  # by target
    stage: CeeState | None
    visited: str  # in hex, a bit for each seed that has had its first turn
    rounds: QueuePositions | None
    plan_digest: str  # `visited` and `rounds` hold for this plan
    checked_secrets: tuple[str, ...] = ()  # the names of those for which a decoy will not do
    argument_sets: tuple[ArgumentSet, ...] = ()  # the user's own first, if there are others

    def __post_init__(self) -> None:
        bytes.fromhex(self.visited)  # so that damage shows when the record is read


def worker_name(number: int) -> str:
    return WORKER_FOLDER if number == MAIN_WORKER else f"{WORKER_FOLDER}-{number}"


def is_worker_folder(name: str) -> bool:
    return re.fullmatch(rf"{WORKER_FOLDER}(-\d+)?", name) is not None


def queue_of(out: Path) -> list[Path]:
    """The main worker's, oldest first."""
    return sorted((out / WORKER_FOLDER / "queue").glob("id:*"))


def running_in(out: Path) -> str:
    return f"a campaign is running in {out}. Stop it, or choose another folder with -o."


def read_campaign(out: Path) -> CampaignRecord:
    if not (out / RECORD_NAME).is_file() and read_joint(out):
        example = min((out / PROGRAMS_FOLDER).glob(f"*/{RECORD_NAME}"), default=None)
        step = f"Name one, such as {example.parent}" if example else "None has been fuzzed"
        raise InputError(f"{out} has a folder for each program. {step}.")
    if not (out / RECORD_NAME).is_file():
        raise InputError(
            f"{out} holds no campaign. Run `leofuzz fuzz` or a job, or name its output folder."
        )
    return read_record(out / RECORD_NAME, CampaignRecord, FORMAT)


def earlier_campaign(out: Path) -> CampaignRecord | None:
    """The campaign to resume. Refuses a folder in which a new one would overwrite something."""
    if (out / RECORD_NAME).exists():
        return read_campaign(out)
    if read_joint(out):
        raise InputError(f"{out} is from a job on several programs. Choose another -o.")
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Name a folder with -o.")
    for name in (PROGRAM_NAME, REACHED_FOLDER, WORKER_FOLDER, findings.FOLDER):
        if (out / name).exists():
            advice = ", or name afl-fuzz with -M or -S" * (name == WORKER_FOLDER)
            raise InputError(
                f"{out} holds `{name}` but no LeoFuzz campaign. Choose another -o{advice}."
            )
    return None


def write_campaign(out: Path, record: CampaignRecord) -> None:
    write_file(out / RECORD_NAME, to_json(record))


def remove_all_drafts(out: Path) -> None:
    for folder in (out, out / REACHED_FOLDER, *(out / findings.FOLDER).glob("[0-9]*")):
        remove_drafts(folder)


def keep_program(out: Path, executable: Path) -> None:
    with replacing(out / PROGRAM_NAME) as draft:
        shutil.copy(executable, draft)


def keep_plan(out: Path, build: Path) -> None:
    write_file(out / PLAN_COPY_NAME, (build / PLAN_NAME).read_bytes())
