"""Keeps the locale that Python has chosen for itself from the program."""

import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path

_NAME = "LC_CTYPE"


@cache
def _as_started() -> dict[str, str]:
    entries = os.fsdecode(Path("/proc/self/environ").read_bytes()).split("\0")
    pairs = (entry.partition("=") for entry in entries)
    return {name: value for name, _, value in pairs if name == _NAME}


def without_pythons_locale(environment: Mapping[str, str]) -> dict[str, str]:
    """In the C locale, as in most containers, Python sets LC_CTYPE for its children (PEP 538)."""
    if environment.get(_NAME) not in ("C.UTF-8", "C.utf8", "UTF-8"):
        return dict(environment)
    return {name: value for name, value in environment.items() if name != _NAME} | _as_started()
