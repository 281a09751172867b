"""The user's link flags, made to work from any folder and at run time."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from leofuzz._errors import InputError
from leofuzz._files import digest_of


def _joined(flags: Sequence[str]) -> Iterator[str]:
    words = iter(flags)
    for word in words:
        yield word + next(words, "") if word in ("-L", "-l") else word


def anchor(flags: Sequence[str]) -> tuple[str, ...]:
    anchored: list[str] = []
    for flag in _joined(flags):
        if flag in ("-static", "-static-pie", "-shared", "-c", "-o"):
            raise InputError(f"{flag} cannot be among the link flags. Leave it out.")
        if flag.startswith("-L"):
            folder = Path(flag[2:]).absolute()
            anchored += [f"-L{folder}", "-Xlinker", f"-rpath={folder}"]
        elif not flag.startswith("-") and Path(flag).is_file():
            path = Path(flag).absolute()
            anchored.append(str(path))
            if ".so" in path.suffixes:
                anchored += ["-Xlinker", f"-rpath={path.parent}"]
        else:
            anchored.append(flag)
    return tuple(anchored)


def link_digest(flags: Sequence[str]) -> str:
    """Changes with the flags, and with the user's own archives and objects that they name."""
    folders = [Path(flag[2:]) for flag in flags if flag.startswith("-L")]
    paths = [Path(flag) for flag in flags if flag.startswith("/")]
    paths += [f / f"lib{flag[2:]}.a" for flag in flags if flag.startswith("-l") for f in folders]
    return digest_of(flags, [path.stat().st_mtime_ns for path in paths if path.is_file()])
