"""The observing executable's tables: its marks, and the sites at which it records."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from leofuzz._explain.layout import MARK, ORIGIN_MASK, ORIGIN_SHIFT, SITE, Kind, Trait
from leofuzz._wrapper.elf import Elf

Numbers = NDArray[np.intp]
MEASURED = (Kind.DIVISION, Kind.INDEX, Kind.LENGTH, Kind.STRING, Kind.PRINTED, Kind.POINTER)


@dataclass(frozen=True)
class Site:
    number: int
    kind: Kind
    block: int
    mark: int
    file: int
    line: int  # 0: it has none
    constant: int
    size: int
    relation: int
    traits: int
    variables: tuple[int, ...]
    names: tuple[str, ...]
    callee: str

    def has(self, trait: Trait) -> bool:
        return bool(self.traits & trait)


class _Index:
    """The positions of each value in a column."""

    def __init__(self, column: NDArray[np.integer]) -> None:
        self._order = np.argsort(column, kind="stable")
        self._sorted = column[self._order].astype(np.int64)

    def of(self, values: Iterable[int]) -> Numbers:
        spans = (np.searchsorted(self._sorted, [value, value + 1]) for value in values)
        return np.concatenate([self._order[:0], *(self._order[a:b] for a, b in spans)])


def _line_key(file: int, line: int) -> int:
    return file << 32 | line


class Sites:
    def __init__(self, executable: Path) -> None:
        elf = Elf(executable.read_bytes())
        self.marks = np.frombuffer(elf.section("leofuzz_mark_table"), MARK)
        self._table = table = np.frombuffer(elf.section("leofuzz_site_table"), SITE)
        self._names = elf.section("leofuzz_name_table")
        self._marks_by_line, self._by_line = (
            _Index(each["file"].astype(np.int64) << 32 | each["line"])
            for each in (self.marks, table)
        )
        self._blocks = self.marks["block"].astype(np.int64)  # ascending
        self._by_block = _Index(self._blocks[table["mark"]])

    def __len__(self) -> int:
        return len(self._table)

    def __getitem__(self, number: int) -> Site:
        row = self._table[number]
        plain = ("mark", "file", "line", "constant", "size", "relation", "traits")
        return Site(
            number=int(number),
            kind=Kind(row["kind"]),
            block=int(self.marks["block"][row["mark"]]),
            variables=tuple(row["variables"].tolist()),
            names=tuple(map(self._name, row["names"])),
            callee=self._name(row["callee"]),
            **{field: int(row[field]) for field in plain},
        )

    def get(self, number: int) -> Site | None:
        """For a number that the program has written."""
        return self[number] if 0 < number < len(self) else None

    def origin(self, label: int) -> Site | None:
        return self.get(label >> ORIGIN_SHIFT & ORIGIN_MASK)

    def marks_on(self, file: int, lines: Iterable[int]) -> Numbers:
        return self._marks_by_line.of(_line_key(file, line) for line in lines)

    def marks_in(self, block: int) -> Numbers:
        return np.arange(*np.searchsorted(self._blocks, [block, block + 1]))

    def measured_on(self, file: int, lines: Iterable[int]) -> list[Site]:
        return self._of_kinds(self._by_line.of(_line_key(file, line) for line in lines), *MEASURED)

    def decider(self, block: int) -> Site | None:
        """The comparison or switch that a block ends in."""
        found = self._of_kinds(self._by_block.of([block]), Kind.COMPARISON, Kind.SWITCH)
        return next((s for s in found if s.kind is Kind.SWITCH or s.has(Trait.DECIDES)), None)

    def cases(self, switch: Site) -> list[Site]:
        return [self[switch.number + 1 + each] for each in range(switch.size)]

    def stores_to(self, variables: Iterable[int]) -> list[Site]:
        return self._of_kinds(self._by_variable.of(filter(None, variables)), Kind.STORE)

    def takers_of(self, entry: int) -> list[Site]:
        """Where code takes the address of the function with this entry block."""
        return self._of_kinds(self._by_constant.of([entry]), Kind.FUNCTION)

    @cached_property
    def _by_variable(self) -> _Index:
        return _Index(self._table["variables"][:, 0])

    @cached_property
    def _by_constant(self) -> _Index:
        return _Index(self._table["constant"])

    def _of_kinds(self, numbers: Numbers, *kinds: Kind) -> list[Site]:
        return [self[each] for each in numbers[np.isin(self._table["kind"][numbers], kinds)]]

    def _name(self, offset: int) -> str:
        return self._names[offset : self._names.index(0, offset)].decode(errors="replace")
