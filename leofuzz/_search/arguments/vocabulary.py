"""Learns which words a program accepts at each place of its command line."""

import mmap
import re
import string
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from leofuzz._program.arguments import Arguments
from leofuzz._program.invocation import INPUT_MARK
from leofuzz._search.arguments.comparisons import Arity, Comparisons
from leofuzz._search.arguments.names import OPTION
from leofuzz._static.plan import Plan

# It has no slash and starts with no dot, so it leads to no other folder.
_WORD = re.compile(r"(?a)[-+]{0,2}\w[\w.,:+=-]*|-[?#+%]")
_IN_USAGE = re.compile(rb"--(?<=[\s\[|,]--)[a-z][a-z0-9-]{1,30}")
_MOST_REPLACED, _MOST_TABLES, _LARGEST_TABLE = 12, 2, 400  # guesses


@dataclass(frozen=True)
class Slot:
    """A place for new words: between two of the arguments, or instead of one."""

    before: Arguments
    after: Arguments
    replaces: bool = False

    def filled(self, *words: str) -> Arguments:
        return (*self.before, *words, *self.after)


def slots_of(base: Arguments) -> list[Slot]:
    """The likeliest first."""
    inputs = [at for at, word in enumerate(base) if INPUT_MARK in word]
    others = [at for at in range(len(base)) if at not in inputs]
    places = dict.fromkeys([0, *([1] if 0 in others else []), *inputs[-1:], len(base)])
    return [
        *(Slot(base[:at], base[at:]) for at in places),
        *(Slot(base[:at], base[at + 1 :], replaces=True) for at in others[:_MOST_REPLACED]),
    ]


@dataclass
class Option:
    """Or a subcommand, or a value for one of the user's options."""

    word: str
    is_guess: bool  # the program has not been seen to look for it
    arity: Arity | None = None
    slots: list[Slot] = field(default_factory=list)


@dataclass
class Vocabulary:
    """What the program's constants say."""

    plan: Plan
    executable: Callable[[], Path]
    _is_constant: dict[str, bool] = field(default_factory=dict)

    def _in_image(self, question: Callable[[mmap.mmap], list[bytes]]) -> list[bytes]:
        with (
            self.executable().open("rb") as file,
            mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as image,
        ):
            return question(image)

    @cached_property
    def _words(self) -> set[str]:
        return {word for group in self.plan.words for word in group}

    @cached_property
    def in_texts(self) -> list[str]:
        """Options that the program compares with anything, or that its help has."""
        usage = {word.decode() for word in self._in_image(_IN_USAGE.findall)}
        return sorted({*filter(OPTION.fullmatch, self._words), *usage})

    def allows(self, word: str) -> bool:
        """Only its own constants: a mark may also meet a secret, or a file's content."""
        if word not in self._is_constant:
            name = word.strip("-=").encode("latin-1")
            self._is_constant[word] = bool(_WORD.fullmatch(word)) and (
                len(name) <= 1
                or not self._words.isdisjoint((word, word.strip("-=")))
                or bool(self._in_image(lambda image: [name] * (image.find(name) >= 0)))
            )
        return self._is_constant[word]

    def tables_with(self, words: Collection[str], key: Callable[[str], str] = str) -> list[str]:
        """The rest of a table, of which a log has only the start, or only the initials."""
        wanted = set(words)
        if len(wanted) < 2:
            return []
        small = (group for group in self.plan.words if len(wanted) <= len(group) <= _LARGEST_TABLE)
        tables = [group for group in small if wanted.issubset(map(key, group))]
        tables.sort(key=lambda group: len(set(map(key, group))))
        return [word for table in tables[:_MOST_TABLES] for word in table]

    def accepted(self, log: Comparisons, usual: Comparisons, dashes: int) -> Iterator[Option]:
        """In place of a mark with so many dashes."""
        for pairs in log.words_for_mark(dashes).values():
            yield from (Option(skipped + word, False) for skipped, word in pairs)
            table = self.tables_with([word for _, word in pairs if word in self._words])
            yield from (Option(pairs[0][0] + word, True) for word in table)
        for letters in log.letters_for_mark(usual).values():
            if dashes < 2:
                yield from (Option("-" * dashes + letter, not dashes) for letter in letters)
            table = self.tables_with(letters, key=lambda word: word[0])
            yield from (Option("-" * dashes + word, True) for word in table)

    def guesses(self, known: Iterable[str]) -> Iterator[Option]:
        """For a parser that makes no comparisons, or is in a library."""
        yield from (Option(word, True) for word in self.in_texts)
        if not any(len(word) == 2 and word[0] == "-" for word in known):
            yield from (Option(f"-{letter}", True) for letter in string.ascii_letters)
