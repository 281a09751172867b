"""What is asked of a program, and why some requests cannot be met."""

from dataclasses import dataclass

from leofuzz._errors import InputError
from leofuzz._fedata.bugs import KINDS

MOST_PATHS = 2000
MOST_TARGETS = 200
LONGEST_MAGIC_BYTES = 32
CHECKSUM_BITS = (2, 32)  # with one bit, no value might refuse every harmless input


@dataclass(frozen=True)
class Features:
    paths: int = 20
    magic: int = 0
    magic_bytes: int = 4
    checksums: int = 0
    checksum_bits: int = CHECKSUM_BITS[1]
    bugs: int = 1
    decoys: int = 0
    dataflow: int | None = None  # the conditions on the longest bug path
    cwes: tuple[int, ...] = tuple(KINDS)  # which the targets take in turn
    seed: int = 0

    @property
    def targets(self) -> int:
        return self.bugs + self.decoys

    @property
    def guards(self) -> int:
        return self.magic + self.checksums

    def check(self) -> None:
        if self.targets > MOST_TARGETS:
            raise InputError(
                f"the limit is {MOST_TARGETS} bugs and decoys together. Ask for fewer."
            )
        if unknown := [cwe for cwe in self.cwes if cwe not in KINDS]:
            raise InputError(f"there is no CWE-{unknown[0]}. Choose from {sorted(KINDS)}.")
        # A target's last condition may be one of the guards, unless the target is a decoy.
        fewest = self.targets + self.decoys + max(self.bugs, self.guards)
        if self.paths < fewest:
            raise InputError(
                f"{self.paths} paths are too few: n paths have n - 1 conditions, and these are "
                f"needed: {self.targets - 1} to tell the targets apart, {self.decoys} before "
                f"decoys, and {max(self.bugs, self.guards)} before bugs, magic values and "
                f"checksums included. Give --paths {fewest} or more."
            )
