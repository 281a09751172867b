"""Modules of IR as files, and LLVM's tools that work on many of them."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from leofuzz._wrapper import ir_section, response_files
from leofuzz._wrapper.tools import Tools


@dataclass(frozen=True)
class Symbols:
    defined: frozenset[str]
    strong: frozenset[str]  # those of the defined ones that tolerate no second definition
    wanted: frozenset[str]  # used, not weakly, and not defined


class Modules:
    def __init__(self, tools: Tools, folder: Path) -> None:
        self.tools = tools
        self._folder = folder
        self._numbers = count()
        self._paths: dict[bytes, Path] = {}
        self._symbols: dict[tuple[bytes, ...], Symbols] = {}

    def new_path(self) -> Path:
        return self._folder / str(next(self._numbers))

    def write(self, content: bytes) -> Path:
        path = self.new_path()
        path.write_bytes(content)
        return path

    def paths(self, records: Sequence[bytes]) -> list[Path]:
        for record in records:
            if record not in self._paths:
                self._paths[record] = self.write(ir_section.unpack(record))
        return [self._paths[record] for record in records]

    def _listed(self, words: Iterable[str | Path]) -> str:
        return f"@{self.write(os.fsencode(response_files.join(map(str, words))))}"

    def symbols(self, records: Sequence[bytes]) -> Symbols:
        if (key := tuple(records)) not in self._symbols:
            self._symbols[key] = self._list_symbols(records)
        return self._symbols[key]

    def _list_symbols(self, records: Sequence[bytes]) -> Symbols:
        listing = b""
        if records:
            listing = self.tools.run("llvm-nm", ["-g", "-P", self._listed(self.paths(records))])
        rows = [line.rsplit(" ", 3) for line in os.fsdecode(listing).splitlines()]
        kinds = [(row[0], row[1]) for row in rows if len(row) == 4 and len(row[1]) == 1]
        defined = frozenset(name for name, kind in kinds if kind not in "Uwv")
        strong = frozenset(name for name, kind in kinds if kind not in "UwvWV")
        return Symbols(defined, strong, frozenset(n for n, kind in kinds if kind == "U") - defined)

    def link(self, paths: Sequence[Path], output: Path, *, last_wins: bool = False) -> Path:
        """Constructors will run in the order of `paths`."""
        later = [f"--override={path}" if last_wins else path for path in paths[1:]]
        listed = self._listed([paths[0], *later])
        self.tools.run("llvm-link", ["--suppress-warnings", listed, "-o", output])
        return output

    def internalise(self, path: Path, public: Iterable[str]) -> Path:
        """Makes every other symbol `static`, so that it is renamed where it would collide."""
        names, output = self.write(os.fsencode("\n".join(sorted(public)))), self.new_path()
        flags = ["-passes=internalize", f"-internalize-public-api-file={names}"]
        self.tools.run("opt", [*flags, path, "-o", output])
        return output
