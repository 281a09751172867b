"""A check that a job adds to a line, as the plan stores it. llvm_pass/added_checks.h reads them."""

from dataclasses import dataclass
from enum import StrEnum


class CheckKind(StrEnum):
    OVERFLOW = "overflow"  # of signed sums, differences and products
    SHIFT = "shift"  # by too many places
    BASE = "base"  # of the left shift in that column: a signed number loses a bit
    USE = "use"  # of an uninitialised local, argument or result, even if it decides nothing
    LOCALS = "locals"  # of its function: a path that leaves one unset has an edge of its own


@dataclass(frozen=True, order=True)
class AddedCheck:
    kind: CheckKind
    file: int
    line: int
    column: int = 0  # 0: any

    @property
    def order(self) -> str:
        return f"check {self.kind} {self.file} {self.line} {self.column}"
