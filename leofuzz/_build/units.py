"""The units that llvm_pass/units.h splits a program into, and the maps that they share.

A unit counts its edges in an array of its own, and has a symbol for each probe that it uses. Some
lines of assembly put those into the two maps that the runtime knows.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from leofuzz._toolchain.llvm import Toolchain

_PAGE_BYTES = 4096
_COUNTERS = re.compile(r"^(leofuzz_edges\.\w+) C \w+ (\w+)$", re.MULTILINE)


@dataclass(frozen=True)
class Units:
    bitcodes: tuple[Path, ...]
    probes: Mapping[str, int]  # by symbol


def read_units(folder: Path) -> Units | None:
    """None if the pass has left the program whole."""
    if not (listing := folder / "units.txt").exists():
        return None
    rows = [line.split() for line in listing.read_text().splitlines()]
    return Units(
        tuple(folder / f"{row[1]}.bc" for row in rows if row[0] == "unit"),
        {row[1]: int(row[2]) for row in rows if row[0] == "probe"},
    )


def _map(name: str, count: int, slots: Mapping[str, int]) -> str:
    """As `defineMap` in llvm_pass/ir.h has it."""
    lines = [
        ".section .rodata",
        ".balign 4",
        f".globl {name}_count",
        f"{name}_count: .long {count}",
    ]
    lines += [".bss", f".balign {_PAGE_BYTES}", f".globl {name}", f"{name}: .zero {count + 1}"]
    lines += [f".balign {_PAGE_BYTES}"]
    lines += [f".globl {symbol}; {symbol} = {name} + {slot}" for symbol, slot in slots.items()]
    return "\n".join(lines) + "\n"


def maps_assembly(
    units: Units, objects: Sequence[Path], probe_count: int, toolchain: Toolchain
) -> str:
    symbols = toolchain.require("llvm-nm", ["--portability", "--extern-only", *objects])
    first_edges, edge_count = {}, 0
    for symbol, size in _COUNTERS.findall(symbols):
        first_edges[symbol] = edge_count
        edge_count += int(size, 16)
    return (
        _map("leofuzz_edges", edge_count, first_edges)
        + _map("leofuzz_probes", probe_count, units.probes)
        + '.section .note.GNU-stack,"",@progbits\n'
    )
