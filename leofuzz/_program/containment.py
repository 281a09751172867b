"""What the program under test may change. This guards against accidents, and is no sandbox."""

import ctypes
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from leofuzz._errors import InputError
from leofuzz._program.invocation import INPUT_MARK, Invocation
from leofuzz._program.supervisor import Restrictions

VARIABLE = "LEOFUZZ_LANDLOCK"
_CREATE_RULESET, _ASK_VERSION = 444, 1
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")
_ABSOLUTE_PATH = re.compile(r"(?s)(-[A-Za-z]|-{0,2}[\w.-]+=)?(/.*)")
_RULES = {
    1: "writing outside the scratch folder",
    3: "truncating files there",
    4: "TCP",
    6: "signals to other processes",
}


def landlock_version() -> int:
    """The kernel's, or less if the user says so. 0 if there is none."""
    offered: int = max(ctypes.CDLL(None).syscall(_CREATE_RULESET, None, 0, _ASK_VERSION), 0)
    most = os.environ.get(VARIABLE, "").strip().lower()
    if most == "off":
        return 0
    if most and not re.fullmatch(r"[0-9]{1,4}", most):
        raise InputError(f"{VARIABLE} is {most!r}. Set it to a Landlock version, or 0 for none.")
    return min(offered, int(most)) if most else offered


def describe() -> str:
    version = landlock_version()
    cause = VARIABLE if os.environ.get(VARIABLE) else "this kernel"
    if not version:
        return f"none, because of {cause}: the program can write and connect wherever you can"
    refused = ", ".join(rule for first, rule in _RULES.items() if version >= first)
    allowed = ", ".join(rule for first, rule in _RULES.items() if version < first)
    rest = f"; because of {cause}, not {allowed}" if allowed else ""
    return f"Landlock {version} refuses {refused}{rest}"


def split_path(argument: str) -> tuple[str, str] | None:
    """What comes before an absolute path, and the path, as in `-o/a`, `--out=/a` or `/a`."""
    match = None if INPUT_MARK in argument else _ABSOLUTE_PATH.fullmatch(argument)
    return (match[1] or "", match[2]) if match else None


def _named_paths(invocation: Invocation) -> list[str]:
    return [parts[1] for parts in map(split_path, invocation.arguments) if parts]


def restrictions_of(invocation: Invocation, scratch: Path, file_bytes: int = 0) -> Restrictions:
    # A lone slash is more often a separator or a pattern than a place to write.
    named = (path for path in _named_paths(invocation) if path.strip("/"))
    writable = (str(scratch.absolute()), *_DEVICES, *named, *invocation.writable)
    return Restrictions(file_bytes, landlock_version(), invocation.allows_tcp, writable)


@contextmanager
def standing_in(invocation: Invocation) -> Iterator[list[Path]]:
    """Makes an empty file for each missing path in the arguments, and removes those still empty.

    Landlock's rules are for files that exist, and one for the folder would open all that is in it.
    """
    made = []
    for path in map(Path, _named_paths(invocation) if landlock_version() else ()):
        is_allowed = any(map(path.is_relative_to, invocation.writable))
        if not is_allowed and path.parent != Path("/"):
            with suppress(OSError):
                path.touch(exist_ok=False)
                made.append(path)
    try:
        yield made
    finally:
        for path in made:
            with suppress(OSError):
                if path.stat().st_size == 0:
                    path.unlink()
