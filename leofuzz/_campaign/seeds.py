"""The inputs that a campaign starts from."""

from dataclasses import dataclass
from pathlib import Path

from leofuzz._errors import InputError
from leofuzz._listener import Listener
from leofuzz._program.invocation import TestCase


@dataclass(frozen=True)
class SeedFile:
    name: str
    data: bytes
    may_fail: bool = False  # it is a known crash

    @property
    def case(self) -> TestCase:
        return TestCase(self.data)


# The later ones are for a program that dies on the first.
BUILT_IN = (
    SeedFile("built-in", b"LeoFuzz 1234567890 abcdefghijklmnopqrstuvwxyz ABCDEFGHIJKLMNOPQ\n"),
    SeedFile("built-in-zeros", bytes(16)),
    SeedFile("built-in-empty", b""),
)


def _files(source: Path) -> list[Path]:
    if source.is_file():
        return [source]
    if not source.is_dir():
        raise InputError(f"the seed folder {source} does not exist. Check -i, or leave it out.")
    return [
        path
        for path in sorted(source.rglob("*"))
        if path.is_file() and not any(p.startswith(".") for p in path.relative_to(source).parts)
    ]


def read_seeds(source: Path, longest_bytes: int, listener: Listener) -> list[SeedFile]:
    """Shortest first, so that of two with one path the cheaper is kept."""
    seeds = []
    for path in _files(source):
        try:
            with path.open("rb") as file:
                data = file.read(longest_bytes + 1)
        except OSError as error:
            listener.warn(f"cannot read the seed {path}: {error.strerror}.")
            continue
        if len(data) > longest_bytes:
            listener.warn(f"using the first {longest_bytes} bytes of {path}; -G allows more.")
        seeds.append(SeedFile(path.name, data[:longest_bytes]))
    if not seeds:
        listener.warn(f"{source} holds no seeds.")
    return sorted(seeds, key=lambda seed: len(seed.data))
