"""The OUT of a job on several programs. Each has a job's folder of its own in OUT/programs."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from leofuzz._errors import InputError
from leofuzz._files import write_file
from leofuzz._locks import locked
from leofuzz._records import read_record, to_json

FORMAT = 1
PROGRAMS_FOLDER = "programs"
_RECORD_NAME = "programs.json"


@dataclass(frozen=True)
class JointRecord:
    job: str
    headline: str = "The job has not ended."
    programs: tuple[str, ...] = ()
    format: int = FORMAT


def read_joint(out: Path) -> JointRecord | None:
    path = out / _RECORD_NAME
    return read_record(path, JointRecord, FORMAT) if path.is_file() else None


def write_joint(out: Path, record: JointRecord) -> None:
    write_file(out / _RECORD_NAME, to_json(record))


@contextmanager
def taking(out: Path, job: str) -> Iterator[None]:
    """Locks OUT, which must be new, empty or such a job's."""
    if out.exists() and not read_joint(out) and (not out.is_dir() or any(out.iterdir())):
        raise InputError(
            f"{out} is not empty, and not from a job on several programs. Choose another -o."
        )
    out.mkdir(parents=True, exist_ok=True)
    with locked(out, refusal=f"a job is running in {out}. Stop it, or choose another -o."):
        write_joint(out, JointRecord(job))
        yield
