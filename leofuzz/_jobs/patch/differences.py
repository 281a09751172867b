"""What differs between the old program and the new: functions, constants, tables and types."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product

from leofuzz._build.build import LoadedProgram
from leofuzz._jobs.patch.alignment import Alignment, Change, Line, Side, lines_of
from leofuzz._listener import Listener
from leofuzz._static.outline import Definition, plain_name, read_outline
from leofuzz._static.plan import OBJECT_FOLDER
from leofuzz._static.resolve import Unresolved
from leofuzz._static.sources import is_system_header
from leofuzz._toolchain import cache as tools
from leofuzz._triage.symbolizer import Frame

_LISTS_OF_CALLS = ("llvm.global_ctors", "llvm.global_dtors")
# Guesses, for finding a renamed function by the instructions that it shares with an old one.
_LEAST_LIKENESS, _FEWEST_TO_TELL, _MOST_PAIRS = 0.8, 20, 2500


@dataclass(frozen=True)
class ChangedFunction:
    lines: dict[Line, Change]
    essential: set[Line]  # those that differ in more than the compiler's glue
    data: dict[Line, str]  # lines that use a variable which has changed, and its name


class _Version:
    def __init__(self, opened: LoadedProgram, listener: Listener) -> None:
        program, plugin = opened.resolver.program, tools.pass_plugin(opened.toolchain, listener)
        self.definitions = read_outline(opened.whole.path, opened.toolchain, plugin)
        self.linked = [f for f in opened.plan.link_flags if f.startswith((OBJECT_FOLDER, "-l"))]
        self.paths = [posixpath.normpath(path) for path in program.files]
        self._is_own = [not is_system_header(path) for path in program.files]
        self._files = {path: file for file, path in enumerate(self.paths)}
        self._resolver = opened.resolver
        self._by_symbol = {each.symbol: each for each in self.definitions}
        self.lines = cache(lambda function: lines_of(function.body, self._is_own.__getitem__))
        self.by_name: dict[str, list[Definition]] = defaultdict(list)
        for each in self.definitions:
            self.by_name[plain_name(each.symbol)].append(each)

    def line_of(self, frame: Frame) -> Line:
        return Line(self._files.get(frame.file, -1), frame.line)

    def functions_at(self, line: Line) -> list[Definition]:
        try:
            blocks = self._resolver.line(*line).blocks if line.file >= 0 else set()
        except Unresolved:
            return []
        program = self._resolver.program
        symbols = {program.functions[program.blocks[block].function].symbol for block in blocks}
        return [self._by_symbol[symbol] for symbol in sorted(symbols)]


def _only_in(version: _Version, other: _Version) -> dict[tuple[bool, int], list[str]]:
    """Names, by what they stand for."""
    names: dict[tuple[bool, int], list[str]] = defaultdict(list)
    for name, (first, *_) in version.by_name.items():
        if name not in other.by_name:
            names[first.is_function, first.shape_digest].append(name)
    return names


def _likeness(old: Definition, new: Definition) -> float:
    was, now = (Counter(each.shape for each in f.body if not each.is_glue) for f in (old, new))
    return (was & now).total() / max(was.total(), now.total(), _FEWEST_TO_TELL)


def _renames(old: _Version, new: _Version) -> dict[str, str]:
    """Those that are the same, and then functions that are edited too."""
    gone, come = _only_in(old, new), _only_in(new, old)
    renames = {a: b for key in gone for a, b in zip(gone[key], come.get(key, ()), strict=False)}
    taken = set(renames.values())
    was = [name for key in gone if key[0] for name in gone[key] if name not in renames]
    now = [name for key in come if key[0] for name in come[key] if name not in taken]
    pairs = product(was, now) if len(was) * len(now) <= _MOST_PAIRS else ()
    scores = ((_likeness(old.by_name[a][0], new.by_name[b][0]), a, b) for a, b in pairs)
    for likeness, a, b in sorted(scores, reverse=True):
        if likeness >= _LEAST_LIKENESS and a not in renames and b not in taken:
            renames[a] = b
            taken.add(b)
    return renames


class Differences:
    def __init__(self, old: LoadedProgram, new: LoadedProgram, listener: Listener) -> None:
        self._old, self._new = _Version(old, listener), _Version(new, listener)
        self._sources = new.resolver.sources
        self._renames = _renames(self._old, self._new)
        self._namesakes = {self._old_name(name): same for name, same in self._old.by_name.items()}
        self._earlier = {each: self._counterpart(each) for each in self._new.definitions}
        self._aligned = cache(self._align)
        self._data = self._changed_data()
        functions = (each for each in self._new.definitions if each.is_function)
        self.functions = [each for each in map(self._changed_function, functions) if each]

    @property
    def has_unplaced(self) -> bool:
        """Whether something differs that no line stands for."""
        return self._old.linked != self._new.linked or not self._data.isdisjoint(_LISTS_OF_CALLS)

    def _old_name(self, symbol: str) -> str:
        return self._renames.get(name := plain_name(symbol), name)

    def _is_same(self, old: Definition, new: Definition) -> bool:
        was, now = map(self._old_name, old.symbols), map(plain_name, new.symbols)
        return old.digest == new.digest and list(was) == list(now)

    def _counterpart(self, new: Definition) -> Definition | None:
        namesakes = self._namesakes.get(plain_name(new.symbol), [])
        return max(
            (each for each in namesakes if each.is_function == new.is_function),
            key=lambda old: (
                old.file_name == new.file_name,
                self._is_same(old, new),
                old.shape_digest == new.shape_digest,
            ),
            default=None,
        )

    def _changed_data(self) -> set[str]:
        """With the variables that point at them."""
        variables = [each for each in self._new.definitions if not each.is_function]
        news = {
            each.symbol
            for each in variables
            if not ((old := self._earlier[each]) and self._is_same(old, each))
        }
        changed: set[str] = set()
        while news:
            changed |= news
            news = {v.symbol for v in variables if not news.isdisjoint(v.symbols)} - changed
        return changed

    def _spells(self, line: Line, number: int) -> bool:
        statement = self._sources.statement(*line)
        text = " ".join(self._sources.quote(line.file, each) for each in statement)
        return re.search(rf"\b(?:{number}|0x0*{number:x})[ul]*\b", text, re.IGNORECASE) is not None

    def _align(self, old: Definition, new: Definition, with_glue: bool = True) -> Alignment:
        was = Side(old.body, self._old.lines(old), self._old_name)
        now = Side(new.body, self._new.lines(new), plain_name)
        return Alignment(was, now, self._spells, with_glue=with_glue)

    def _changed_function(self, new: Definition) -> ChangedFunction | None:
        lines: dict[Line, Change] = {}
        essential: set[Line] = set()
        if (old := self._earlier[new]) is None:
            lines = dict.fromkeys(filter(None, self._new.lines(new)), Change.CODE)
            essential = set(lines)
        elif not self._is_same(old, new) and (lines := self._aligned(old, new).changes):
            essential = set(self._aligned(old, new, False).changes)
        data = {} if self._data.isdisjoint(new.symbols) else dict(self._uses_of_data(new))
        return ChangedFunction(lines, essential, data) if lines or data else None

    def _uses_of_data(self, function: Definition) -> Iterator[tuple[Line, str]]:
        for each, line in zip(function.body, self._new.lines(function), strict=True):
            yield from ((line, plain_name(s)) for s in each.symbols if line and s in self._data)

    def _alignments_at(self, new: Frame) -> list[Alignment]:
        pairs = ((self._earlier[f], f) for f in self._new.functions_at(self._new.line_of(new)))
        return [self._aligned(old, function) for old, function in pairs if old]

    def _alignments_from(self, old: Frame) -> list[Alignment]:
        functions = self._old.functions_at(self._old.line_of(old))
        return [self._aligned(was, now) for now, was in self._earlier.items() if was in functions]

    def origins(self, new: Frame) -> list[Frame]:
        """The old program's lines whose place this one has taken."""
        line = self._new.line_of(new)
        found = {a for each in self._alignments_at(new) for a, b in each.links if b == line}
        return [Frame("", self._old.paths[each.file], each.number, 0) for each in sorted(found)]

    def successors(self, old: Frame) -> Sequence[Line]:
        line = self._old.line_of(old)
        return sorted(
            {b for each in self._alignments_from(old) for a, b in each.links if a == line}
        )

    def corresponds(self, old: Frame, new: Frame) -> bool:
        """They are one line, or the code of the one may have been moved to the other."""
        if (old.file, old.line) in ((each.file, each.line) for each in self.origins(new)):
            return True
        was, now = self._old.line_of(old), self._new.line_of(new)
        is_gone = all(was in each.removed for each in self._alignments_from(old))
        is_new = all(each.changes.get(now) is Change.CODE for each in self._alignments_at(new))
        return is_gone and is_new
