"""The secrets in the environment, such as a CI job's tokens, and what stands in for them."""

import os
import re
from collections.abc import Collection, Mapping
from functools import cache
from itertools import cycle

from leofuzz._errors import InputError

_SHORTEST_SECRET = 6  # a shorter value is a setting, as in KEY_SIZE=2048
_SECRET_NAME = re.compile(
    r"(?i)TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|PRIVATE|LICEN[CS]E|WEBHOOK|KEY(?![a-z])"
    r"|(?<![a-z])(AUTH|COOKIE|DSN|JWT|PASS|PAT|PIN|PW|PWD|SALT|SESSION|SIGNATURE)(?![a-z])"
)
# A URL with a password, or a long word of letters and digits.
_SECRET_VALUE = re.compile(
    r"://[^/\s]*:[^/\s]*@|(?<![\w+-])(?=(?:[a-zA-Z_+-]*\d){3})(?=[\d_+-]*[a-zA-Z])[\w+-]{12}"
)
_SETTING = re.compile(r"LD_|LC_|LEOFUZZ_|\w+SAN_OPTIONS$")  # of the loader, the C library and ours
_KIND = re.compile(r"[a-z]{2,10}://|[a-z]{2,4}[_-]|")  # as in ghp_ and sk-
_SEPARATORS = "-_.:/@= \n"
_MARK = re.compile(r"\$\{leofuzz:([A-Za-z_][A-Za-z0-9_]*)\}")


def _is_path(text: str) -> bool:
    folder = os.path.dirname(text)  # noqa: PTH120
    return os.path.lexists(text) or (folder != "/" and os.path.lexists(folder))


@cache
def _is_secret(name: str, value: str) -> bool:
    if len(value) < _SHORTEST_SECRET or _SETTING.match(name):
        return False
    looks_secret = _SECRET_NAME.search(name) or _SECRET_VALUE.search(value)
    return bool(looks_secret) and not _is_path(value.partition(":")[0])


def secrets() -> dict[str, str]:
    """By name, the longest value first."""
    found = ((name, value) for name, value in os.environ.items() if _is_secret(name, value))
    return dict(sorted(found, key=lambda pair: -len(pair[1])))


def _decoy(value: str) -> str:
    """It has the value's length and form, for a program that checks those."""
    start = kind.end() if (kind := _KIND.match(value)) else 0
    filler = cycle("1357" if value.isdigit() else "D3C0DE" if value.isupper() else "d3c0de")
    return value[:start] + "".join(c if c in _SEPARATORS else next(filler) for c in value[start:])


def decoys(needed: Collection[str] = ()) -> dict[str, str]:
    """For the search, which would learn a value that the program compares with its input."""
    return {name: _decoy(value) for name, value in secrets().items() if name not in needed}


def starred(text: str, values: Collection[str] | None = None) -> str:
    """`values` are the secrets', for a caller with many texts: finding them takes long."""
    for value in secrets().values() if values is None else values:
        text = text.replace(value, "***")
    return text


def with_marks(argument: str) -> str:
    """For storing: each secret is replaced with a mark that names its variable."""
    if _is_path(argument) or _is_path(argument.partition("=")[2]):
        return argument
    marks = {value: f"${{leofuzz:{name}}}" for name, value in secrets().items()}
    values = [v for v, mark in marks.items() if _MARK.match(mark)]
    pattern = "|".join([_MARK.pattern, *map(re.escape, values)])
    return re.sub(pattern, lambda found: marks.get(found[0], found[0]), argument)


def split_at_marks(argument: str) -> list[str]:
    """Text and variables' names by turns."""
    return _MARK.split(argument)


def without_marks(argument: str, environment: Mapping[str, str]) -> str:
    for name in _MARK.findall(argument):
        if name not in environment:
            raise InputError(
                f"the program's arguments hold {name}, whose value is not stored. Set it."
            )
    return _MARK.sub(lambda mark: environment[mark[1]], argument)
