"""The command lines that a campaign takes turns with, as campaign.json has them."""

from dataclasses import dataclass
from pathlib import Path

from leofuzz._schedule.cee import CeeState
from leofuzz._schedule.saved_state import QueuePositions

FOLDER = "searched-args"
OWN = 0  # the number of the user's


@dataclass(frozen=True)
class ArgumentSet:
    number: int
    arguments: tuple[str, ...]
    is_hint: bool = False  # from a report
    is_unusable: bool = False  # no input is read and survived with it
    fuel: int = 0  # that its turns have had
    passed: str = ""  # in hex, a bit for each probe; empty if that is not known for this plan
    # As in CampaignRecord, which has them for the user's own.
    stage: CeeState | None = None
    visited: str = ""
    rounds: QueuePositions | None = None

    def __post_init__(self) -> None:
        bytes.fromhex(self.passed + self.visited)  # so that damage shows when the record is read

    @property
    def tag(self) -> str:
        """In the names of the crashes and hangs that its turns save."""
        return "" if self.number == OWN else f"args:{self.number:04}"

    def folder(self, out: Path) -> Path:
        """It has a queue of its own, since trimming keeps only what matters to one command line."""
        return out if self.number == OWN else out / FOLDER / f"{self.number:04}"
