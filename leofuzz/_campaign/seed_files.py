"""Lists the seeds in a file, a folder or a zip archive, without reading them."""

import re
import stat
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from leofuzz._errors import InputError
from leofuzz._listener import Listener
from leofuzz._options import LONGEST_INPUT_LIMIT

_OSS_FUZZ_ENDING = "_seed_corpus.zip"
_CORPUS_NAME = re.compile(r"(?i)corpus|corpora|seeds")
_ENCRYPTED = 1  # of a member's flags
_STREAMED = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # the others are unpacked whole


@dataclass(frozen=True)
class ListedSeed:
    name: str
    place: str  # for messages
    size_bytes: int
    open: Callable[[], IO[bytes]]
    is_generated: bool = False


def _listed(path: Path) -> ListedSeed:
    return ListedSeed(path.name, str(path), path.stat().st_size, lambda: path.open("rb"))


def _is_hidden(parts: tuple[str, ...]) -> bool:
    return any(part == "__MACOSX" or (part.startswith(".") and part != "..") for part in parts)


def _is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def _paths(source: Path) -> list[Path]:
    if source.is_file():
        return [source]
    if not source.is_dir():
        raise InputError(f"the seed folder {source} does not exist. Check -i, or leave it out.")
    paths = sorted(filter(Path.is_file, source.rglob("*")))
    return [path for path in paths if not _is_hidden(path.relative_to(source).parts)]


def _refusal(path: Path, cause: str, step: str) -> InputError:
    return InputError(
        f"cannot take seeds from {path}: {cause}. {step}. If it is itself an input for the "
        "program, give -e zip."
    )


def _is_seed(member: zipfile.ZipInfo) -> bool:
    is_file = not member.filename.endswith("/") and not stat.S_ISLNK(member.external_attr >> 16)
    return is_file and not _is_hidden(PurePosixPath(member.filename).parts)


def _members(path: Path) -> Iterator[ListedSeed]:
    try:
        archive = zipfile.ZipFile(path)  # open for as long as a member is listed
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise _refusal(path, f"it is damaged, or no zip ({error})", "Fetch it again") from None
    unpack = "Unpack it, and give -i the folder"
    for member in sorted(filter(_is_seed, archive.infolist()), key=lambda each: each.filename):
        inner = member.filename
        if member.flag_bits & _ENCRYPTED:
            raise _refusal(path, f"{inner} is encrypted", unpack)
        if member.compress_type not in _STREAMED and member.file_size > LONGEST_INPUT_LIMIT:
            limit = f"{LONGEST_INPUT_LIMIT >> 20} MiB"
            raise _refusal(path, f"{inner} is over {limit}, and not packed with deflate", unpack)
        name = PurePosixPath(inner).name
        yield ListedSeed(
            name, f"{inner} in {path}", member.file_size, partial(archive.open, member)
        )


def _unpacked(path: Path, listener: Listener, *, takes_zips: bool) -> list[ListedSeed]:
    members = list(_members(path))
    if not takes_zips and (inner := next((m for m in members if _is_zip(m.name)), None)):
        listener.note(
            f"A zip inside a zip, such as {inner.place}, is one seed. If it holds seeds, unpack "
            "both, and give -i the folder."
        )
    return members


def list_files(source: Path) -> list[ListedSeed]:
    """Each file as it is."""
    return list(map(_listed, _paths(source)))


def list_seeds(
    source: Path, listener: Listener, *, takes_zips: bool = False
) -> tuple[list[ListedSeed], list[ListedSeed]]:
    """The seeds, and an archive of them that may be meant as a seed itself.

    A program's input may be a zip. So in a folder only OSS-Fuzz's name makes one an archive.
    """
    if source.is_file() and _is_zip(source.name):
        is_corpus = _CORPUS_NAME.search(source.stem) is not None
        if is_corpus and (not takes_zips or zipfile.is_zipfile(source)):
            return _unpacked(source, listener, takes_zips=takes_zips), []
        if not takes_zips:
            return _unpacked(source, listener, takes_zips=False), [_listed(source)]
        return [_listed(source)], []
    seeds = []
    for path in _paths(source):
        is_archive = path.name.endswith(_OSS_FUZZ_ENDING)
        seeds += _unpacked(path, listener, takes_zips=takes_zips) if is_archive else [_listed(path)]
    return seeds, []
