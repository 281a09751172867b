"""Finds the code that a target names, or the reason why there is none."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

from leofuzz._static import names
from leofuzz._static.program import Program
from leofuzz._static.sources import Sources
from leofuzz._targets.spec import TargetSpec

_LIBRARY_SCOPES = ("std::", "__gnu_cxx::")


class Copy(NamedTuple):
    """One place where a line was compiled to."""

    block: int
    file: int
    line: int


@dataclass(frozen=True)
class Resolution:
    copies: frozenset[Copy]  # reaching any of them reaches the target
    file: int
    line: int
    crash_lines: frozenset[int]  # of `file`: a crash on any of them triggers the target

    @cached_property
    def blocks(self) -> set[int]:
        return {copy.block for copy in self.copies}


class Unresolved(Exception):
    """Its message is the reason."""


def path_parts(path: str) -> list[str]:
    text = os.fsencode(path).decode(errors="replace")  # as the pass exports paths
    return posixpath.normpath(text.replace("\\", "/")).split("/")


def likeness(left: list[str], right: list[str]) -> int:
    """The length of the shared suffix. The very same path beats a longer one that ends in it."""
    if left == right:
        return len(left) + 1
    pairs = zip(reversed(left), reversed(right), strict=False)
    return next((n for n, (a, b) in enumerate(pairs) if a != b), min(len(left), len(right)))


class Resolver:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.sources = Sources(program.files)
        self._files_by_name: dict[str, list[int]] = defaultdict(list)
        for file, path in enumerate(program.files):
            self._files_by_name[path_parts(path)[-1]].append(file)
        self._blocks_by_line: dict[int, dict[int, list[int]]] = defaultdict(dict)
        # Where each source function has code: the first and the last block, which bound a search.
        self._spans: dict[int, list[int]] = {}
        for node, block in enumerate(program.blocks):
            for file, line, subprogram in block.lines:
                self._blocks_by_line[file].setdefault(line, []).append(node)
                self._spans.setdefault(subprogram, [node, node])[1] = node
        self._subprograms_by_name: dict[str, list[int]] = defaultdict(list)
        self._subprograms_by_symbol: dict[str, list[int]] = defaultdict(list)
        for index in self._spans:
            source = program.subprograms[index]
            self._subprograms_by_name[names.key(source.name)].append(index)
            self._subprograms_by_symbol[names.symbol(source.mangled)].append(index)
        self._whole = cache(self.function)
        self.file = cache(self._find_file)

    def resolve(self, spec: TargetSpec) -> Resolution:
        file = None if spec.path is None else self.file(spec.path)
        if file is not None and spec.line is not None:
            return self.line(file, spec.line)
        return self._function(spec.function or "", file)

    def files_named(self, path: str) -> list[int]:
        """Those of its name, in any folder."""
        return self._files_by_name.get(path_parts(path)[-1], [])

    def files_like(self, path: str) -> list[int]:
        """Those of its name that share the longest suffix with it."""
        wanted = path_parts(path)
        scores = {
            file: likeness(wanted, path_parts(self.program.files[file]))
            for file in self.files_named(path)
        }
        return [file for file, score in scores.items() if score == max(scores.values())]

    def _find_file(self, path: str) -> int:
        if not (best := self.files_like(path)):
            raise Unresolved(
                f"no code in the bitcode comes from a file named {path_parts(path)[-1]}; "
                "check the name, and that the file was compiled with -g and linked in"
            )
        if len(best) > 1:
            paths = " and ".join(sorted(self.program.files[file] for file in best))
            raise Unresolved(f"{path} matches {paths} equally; give more of the path")
        return best[0]

    def code_lines(self, file: int) -> list[int]:
        return sorted(self._blocks_by_line[file])

    def subprograms_at(self, file: int, line: int) -> set[int]:
        """Those that have code in the line's statement."""
        blocks = self._blocks_by_line[file]
        return {
            subprogram
            for number in self.sources.statement(file, line)
            for block in blocks.get(number, ())
            for *place, subprogram in self.program.blocks[block].lines
            if place == [file, number]
        }

    def namesakes(self, text: str) -> list[int]:
        """The subprograms of that name, in any scope."""
        return self._subprograms_by_name.get(names.key(text), [])

    def home(self, subprogram: int) -> int:
        return self._copies(subprogram)[0].file

    def line(self, file: int, line: int) -> Resolution:
        blocks = self._blocks_by_line[file]
        statement = [n for n in self.sources.statement(file, line) if n in blocks]
        if not statement:
            raise Unresolved(self._no_code(line, sorted(blocks)))
        probed = [line] if line in blocks else statement
        copies = frozenset(Copy(block, file, n) for n in probed for block in blocks[n])
        return Resolution(copies, file, probed[0], frozenset(statement))

    def _no_code(self, line: int, lines: list[int]) -> str:
        nearest = [n for n in lines if n < line][-1:] + [n for n in lines if n > line][:1]
        reason = f"line {line} has no code"
        if self.program.is_optimised:
            reason += ", or the optimiser removed it (compile with -O0)"
        return f"{reason}; nearest with code: {' and '.join(map(str, nearest)) or 'none'}"

    def _copies(self, subprogram: int) -> list[Copy]:
        first, last = self._spans[subprogram]
        return [
            Copy(node, file, line)
            for node in range(first, last + 1)
            for file, line, owner in self.program.blocks[node].lines
            if owner == subprogram
        ]

    def named(self, text: str) -> list[int]:
        program = self.program
        if text.startswith("_Z") and (found := self._subprograms_by_symbol[names.symbol(text)]):
            return found
        return names.best_matches(text, {i: program.subprograms[i] for i in self.namesakes(text)})

    def _function(self, name: str, file: int | None) -> Resolution:
        groups: dict[tuple[int, str], list[int]] = defaultdict(list)
        for index in self.named(name):
            home = self.home(index)
            if file in (None, home):
                groups[home, names.qualified(self.program.subprograms[index])].append(index)
        if not groups:
            raise Unresolved(
                f"the bitcode has no function named {name} with debug information; "
                "a line is written file.c:LINE"
            )
        own = [(home, full) for home, full in groups if not full.startswith(_LIBRARY_SCOPES)]
        if len(meant := own or list(groups)) > 1:
            choices = sorted(f"{self.program.files[home]}:{full}" for home, full in meant)
            raise Unresolved(f"{name} matches {' and '.join(choices[:8])}; give one of those")
        return self.function(groups[meant[0]])

    def function_around(self, place: Resolution) -> Resolution:
        return self._whole(tuple(sorted(self.subprograms_at(place.file, place.line))))

    def function(self, subprograms: Sequence[int]) -> Resolution:
        """They are the instances or overloads of one name in one file."""
        home, code = self.home(subprograms[0]), list(map(self._copies, subprograms))
        lines = frozenset(copy.line for copies in code for copy in copies if copy.file == home)
        starts = frozenset(start for copies in code for start in self._starts(copies))
        return Resolution(starts, home, min(lines), lines)

    def _starts(self, copies: list[Copy]) -> list[Copy]:
        """A function's first line in each of its blocks; just the entry block, where it has one."""
        program = self.program
        first = {copy.block: copy for copy in reversed(copies)}
        owner = {block: program.functions[program.blocks[block].function].entry for block in first}
        return [
            copy
            for block, copy in first.items()
            if owner[block] == block or owner[block] not in first
        ]
