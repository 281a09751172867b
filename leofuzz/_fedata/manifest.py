"""DIR/manifest.json: a generated program's ground truth."""

from dataclasses import dataclass
from pathlib import Path

from leofuzz._errors import InputError
from leofuzz._fedata.conditions import Condition
from leofuzz._records import read_user_record

FORMAT = 1
MANIFEST_NAME = "manifest.json"


@dataclass(frozen=True)
class Target:
    target: str
    cwe: int
    witness: str  # an input that gets there, relative to DIR
    conditions: tuple[Condition, ...]


@dataclass(frozen=True)
class Manifest:
    format: int
    paths: int
    input_bytes: int  # the program reads no more
    seed: int
    skeleton: str  # its credit
    bugs: tuple[Target, ...]
    decoys: tuple[Target, ...]

    def bug_of(self, data: bytes) -> Target | None:
        """At most one, since any two bugs' paths part at some condition."""
        met = (bug for bug in self.bugs if all(each.is_met(data) for each in bug.conditions))
        return next(met, None)


def read_manifest(folder: Path) -> Manifest:
    path = folder if folder.name == MANIFEST_NAME else folder / MANIFEST_NAME
    if not path.is_file():
        raise InputError(
            f"{folder} holds no {MANIFEST_NAME}. Name the folder that `leofuzz fedata generate` "
            "wrote, and then the inputs."
        )
    return read_user_record(path, "the manifest", Manifest, FORMAT, "Generate the program again.")
