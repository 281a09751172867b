"""The inputs that a campaign starts from. They are listed once, and read one at a time."""

import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from leofuzz._campaign.seed_files import ListedSeed, list_files, list_seeds
from leofuzz._errors import InputError
from leofuzz._generator.generator import first_outputs
from leofuzz._listener import Listener
from leofuzz._options import Options
from leofuzz._program.invocation import TestCase

# The later ones are for a program that dies on the first.
_BUILT_IN = {
    "built-in": b"LeoFuzz 1234567890 abcdefghijklmnopqrstuvwxyz ABCDEFGHIJKLMNOPQ\n",
    "built-in-zeros": bytes(16),
    "built-in-empty": b"",
}
_EXTENSION = re.compile(r"(?ai)\.([a-z]{1,8}\.(?:gz|bz2|xz|zst)|(?=\d*[a-z])[\w+]{1,16})\Z")


def _in_memory(inputs: dict[str, bytes]) -> list[ListedSeed]:
    return [ListedSeed(n, n, len(data), partial(io.BytesIO, data)) for n, data in inputs.items()]


@dataclass(frozen=True)
class SeedFile:
    name: str
    data: bytes
    is_generated: bool = False

    @property
    def case(self) -> TestCase:
        return TestCase(self.data)


@dataclass(frozen=True)
class Seeds:
    """Iterating reads them, and leaves out those that cannot be read."""

    listed: Sequence[ListedSeed]
    longest_bytes: int
    listener: Listener
    _unreadable: set[str] = field(default_factory=set)

    def __len__(self) -> int:
        return len(self.listed)

    def __iter__(self) -> Iterator[SeedFile]:
        for seed in (each for each in self.listed if each.place not in self._unreadable):
            try:
                with seed.open() as file:
                    data = file.read(self.longest_bytes)
            except Exception as error:  # each of a zip's methods has errors of its own
                self._unreadable.add(seed.place)
                cause = getattr(error, "strerror", None) or error
                self.listener.warn(f"cannot read the seed {seed.place}: {cause}.")
            else:
                yield SeedFile(seed.name, data, seed.is_generated)

    def or_built_in(self) -> "Seeds":
        return self or replace(self, listed=_in_memory(_BUILT_IN))


@dataclass(frozen=True)
class GivenSeeds:
    seeds: Seeds  # of -i
    crashes: Seeds  # known ones, which run first
    extension: str | None  # that most of them have
    loading_s: float = 0  # they and the queue may take this long, even if -V is less


def _common_extension(seeds: Sequence[ListedSeed]) -> str | None:
    found = [match[1] for seed in seeds if (match := _EXTENSION.search(seed.name))]
    counts = Counter(map(str.lower, found))
    common = Counter(each for each in found if 2 * counts[each.lower()] > len(seeds))
    return max(common, key=common.__getitem__, default=None)


def seeds_of(listed: Sequence[ListedSeed], options: Options, listener: Listener) -> Seeds:
    """Shortest first, so that of two with one path the cheaper is kept."""
    longest = options.longest_input_bytes
    if long := [seed.place for seed in listed if seed.size_bytes > longest]:
        others = f" and of {len(long) - 1:,} more" if long[1:] else ""
        listener.warn(f"using the first {longest} bytes of {long[0]}{others}; -G allows more.")
    return Seeds(sorted(listed, key=lambda seed: min(seed.size_bytes, longest)), longest, listener)


def _generated_seeds(options: Options) -> list[ListedSeed]:
    """With the built-in ones, since all its outputs may crash the program."""
    if not options.generator:
        return []
    outputs = first_outputs(options.generator, options.longest_input_bytes)
    named = {f"generated-{number}": data for number, data in enumerate(outputs, start=1)}
    generated = [replace(each, is_generated=True) for each in _in_memory(named)]
    return generated + _in_memory({} if options.seeds else _BUILT_IN)


def given_seeds(
    options: Options, listener: Listener, crashes: Sequence[Path] = (), more: Sequence[Path] = ()
) -> GivenSeeds:
    """`more` has further seeds, as -i takes them."""
    for path in crashes:
        if not path.exists():
            raise InputError(f"the known crash {path} does not exist. Check --crash.")
    known = [each for path in crashes for each in list_files(path)]
    takes_zips = (options.extension or "").lower() == "zip"
    listed, archives = (
        list_seeds(options.seeds, listener, takes_zips=takes_zips) if options.seeds else ([], [])
    )
    whole = [each for each in archives if each.size_bytes <= options.longest_input_bytes]
    others = [s for path in more for s in list_seeds(path, listener, takes_zips=takes_zips)[0]]
    seeds = seeds_of(listed + whole + others + _generated_seeds(options), options, listener)
    if options.seeds and not listed + whole:
        listener.warn(f"{options.seeds} holds no seeds.")
    elif seeds and next(iter(seeds), None) is None:
        raise InputError(f"no seed in {options.seeds} can be read. Mend that, or leave out -i.")
    return GivenSeeds(seeds, seeds_of(known, options, listener), _common_extension(listed or known))
