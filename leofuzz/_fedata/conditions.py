"""Input conditions. Each reads bytes of its own, from an input padded with zeros."""

from dataclasses import dataclass, replace
from enum import StrEnum
from random import Random

CHECKSUM_BYTES = 8
# 33 is 1 modulo 8, so at 3 bits this is the paper's checksum: the bytes' sum modulo 8.
CHECKSUM_FACTOR = 33


class Kind(StrEnum):
    ABOVE = "above"
    BELOW = "below"
    MAGIC = "magic"
    CHECKSUM = "checksum"


def checksum(data: bytes, bits: int) -> int:
    total = 0
    for byte in data:
        total = (total * CHECKSUM_FACTOR + byte) % 2**bits
    return total


@dataclass(frozen=True)
class Condition:
    kind: Kind
    offset: int
    solution: str  # in hex: bytes that meet it, which for a magic value are the only ones
    value: int | None = None  # the bound, or the checksum
    bits: int | None = None  # of a checksum

    def __post_init__(self) -> None:
        """So that damage shows when a manifest is read."""
        is_whole = (self.value is None) == (self.kind is Kind.MAGIC) and (
            self.kind is not Kind.CHECKSUM or 1 <= (self.bits or 0) <= 32
        )
        if not (is_whole and bytes.fromhex(self.solution) and 0 <= self.offset < 1 << 20):
            raise ValueError(f"the condition at offset {self.offset} lacks a part")

    @property
    def end(self) -> int:
        return self.offset + len(bytes.fromhex(self.solution))

    def is_met(self, data: bytes) -> bool:
        own, value = data.ljust(self.end, b"\0")[self.offset : self.end], self.value or 0
        match self.kind:
            case Kind.ABOVE:
                return own[0] > value
            case Kind.BELOW:
                return own[0] < value
            case Kind.MAGIC:
                return own == bytes.fromhex(self.solution)
            case Kind.CHECKSUM:
                return checksum(own, self.bits or 0) == value

    def opposite(self) -> "Condition":
        """Of a comparison."""
        value = self.value or 0
        if self.kind is Kind.ABOVE:
            return replace(self, kind=Kind.BELOW, value=value + 1, solution=f"{value:02x}")
        return replace(self, kind=Kind.ABOVE, value=value - 1, solution=f"{value:02x}")


def comparison(offset: int, chance: Random) -> Condition:
    bound = chance.randint(1, 254)
    if chance.random() < 0.5:
        return Condition(Kind.ABOVE, offset, f"{chance.randint(bound + 1, 255):02x}", bound)
    return Condition(Kind.BELOW, offset, f"{chance.randrange(bound):02x}", bound)


def magic_value(offset: int, chance: Random, length: int) -> Condition:
    """It holds no zero, which padding would supply."""
    return Condition(Kind.MAGIC, offset, bytes(chance.choices(range(1, 256), k=length)).hex())


def checksum_guard(offset: int, chance: Random, bits: int) -> Condition:
    solution = chance.randbytes(CHECKSUM_BYTES)
    return Condition(Kind.CHECKSUM, offset, solution.hex(), checksum(solution, bits), bits)
