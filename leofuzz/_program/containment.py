"""What the program under test may change. This guards against accidents, and is no sandbox."""

import ctypes
import errno
import os
import re
from pathlib import Path

from leofuzz._errors import InputError
from leofuzz._program.invocation import Invocation
from leofuzz._program.supervisor import Restrictions

VARIABLE = "LEOFUZZ_LANDLOCK"
_CREATE_RULESET, _ASK_VERSION = 444, 1
_SECCOMP, _SET_FILTER, _ALLOW_SPECULATION = 317, 1, 4
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")
_FIRST_WITH_TRUNCATE = 3
_RULES = {
    1: "writing outside the scratch folder",
    _FIRST_WITH_TRUNCATE: "truncating files there",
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
        return f"no Landlock, because of {cause}: files are kept safe, but TCP and signals are free"
    refused = ", ".join(rule for first, rule in _RULES.items() if version >= first)
    allowed = ", ".join(rule for first, rule in _RULES.items() if version < first)
    rest = f"; because of {cause}, not {allowed}" if allowed else ""
    return f"Landlock {version} refuses {refused}{rest}"


def restrictions_of(invocation: Invocation, scratch: Path, file_bytes: int = 0) -> Restrictions:
    writable = (str(scratch.absolute()), *_DEVICES, *invocation.writable)
    return Restrictions(file_bytes, landlock_version(), invocation.allows_tcp, writable)


def can_confine() -> bool:
    """Whether the kernel takes seccomp filters. One that does finds fault with a null pointer."""
    libc = ctypes.CDLL(None, use_errno=True)
    libc.syscall(_SECCOMP, _SET_FILTER, _ALLOW_SPECULATION, None)
    return ctypes.get_errno() == errno.EFAULT


def needs_filter() -> bool:
    """Whether Landlock would let a write that misses the view damage a file."""
    return landlock_version() < _FIRST_WITH_TRUNCATE
