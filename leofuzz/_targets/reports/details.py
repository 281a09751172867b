"""What a report says between its stacks: the access, the object that it hit, and sizes."""

import re
from dataclasses import dataclass

_ACCESS = re.compile(
    r"\b(?:(READ|WRITE) (?:of size|memory access)|Invalid (read|write) of size)(?: (\d{1,20}))?"
)
_VARIABLE = re.compile(
    r"'(\w+)'(?: \(line \d+\))? <== Memory access at offset \d+ (?:partially )?overflows"
    r"|located 0 bytes (?:after|to the right of) global variable '([\w:]+)'"
)
_BLOCK = re.compile(
    r"is (?:located )?([\d,]{1,26}) bytes (after|to the right of|before|to the left of|inside)"
    r"(?: of)? (?:(\d{1,20})-byte region|a block of size (\d[\d,]{0,25}))"
)
_LEAKED = re.compile(
    r"irect leak of (\d{1,20}) byte\(s\) in ([1-9]\d{0,19}) object"
    r"|\b(\d[\d,]{0,25}) bytes in ([1-9][\d,]{0,25}) blocks are \w+ lost"
)
_REFUSED = re.compile(
    r"(?:requested allocation size|trying to allocate) (0x[0-9a-f]{1,16})"
    r"|out-of-memory \(malloc\(([1-9]\d{0,19})\)\)"
)
_BESIDE_BYTES = 8  # further from a block, an access may be meant for another; a guess


def _number(text: str) -> int:
    return int(text.replace(",", "") or 0)


@dataclass
class Details:
    access: str = ""
    access_bytes: int = 0
    variable: str = ""
    block_bytes: int = 0
    refused_bytes: int = 0
    is_beside_block: bool = False

    def read_access(self, line: str) -> None:
        if match := _ACCESS.search(line):
            self.access, self.access_bytes = (match[1] or match[2]).upper(), int(match[3] or 0)

    def read(self, line: str) -> None:
        if match := _VARIABLE.search(line):
            self.variable = (match[1] or match[2]).rpartition(":")[2]
        elif match := _BLOCK.search(line):
            is_before = match[2] in ("before", "to the left of")
            is_near = not is_before and _number(match[1]) <= _BESIDE_BYTES
            self.is_beside_block = is_near or match[2] == "inside"
            self.block_bytes = _number(match[3] or match[4])
        elif match := _LEAKED.search(line):
            self.block_bytes = _number(match[1] or match[3]) // _number(match[2] or match[4])
        elif match := _REFUSED.search(line):
            self.refused_bytes = int(match[1] or match[2], 0)
