"""Dictionaries in AFL's syntax: a file of `name="value"` lines, or a folder with a token a file."""

import os
import re
from pathlib import Path

from leofuzz._errors import InputError
from leofuzz._listener import Listener
from leofuzz._user_text import read_user_text

LONGEST_TOKEN_BYTES = 1024

# The value runs to the first quote after which only a comment can follow.
_ENTRY = re.compile(r'[^"#]*"(?P<value>(?:\\.|[^\\])*?)"\s*(#.*)?')
_ESCAPE = re.compile(rb"\\(x[0-9a-fA-F]{2}|.)", re.DOTALL)
_NAMED_ESCAPES = {b"\\": b"\\", b'"': b'"', b"n": b"\n", b"r": b"\r", b"t": b"\t"}


def _unescape(match: re.Match[bytes]) -> bytes:
    code = match[1]
    if len(code) == 3:
        return bytes([int(code[1:], 16)])
    if code not in _NAMED_ESCAPES:
        raise ValueError(f"unknown escape {os.fsdecode(match[0])}; write \\\\ for a backslash")
    return _NAMED_ESCAPES[code]


def parse_dictionary(content: str, name: str) -> list[bytes]:
    tokens = []
    for number, line in enumerate(content.split("\n"), start=1):
        entry = line.strip().lstrip("\ufeff")
        if not entry or entry.startswith("#"):
            continue
        try:
            if not (match := _ENTRY.fullmatch(entry)):
                raise ValueError('expected name="value" or "value"')
            tokens.append(_ESCAPE.sub(_unescape, match["value"].encode(errors="surrogateescape")))
        except ValueError as error:
            raise InputError(f"{name}:{number}: {error}. Mend or remove that line.") from None
    return tokens


def _read_token(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(LONGEST_TOKEN_BYTES + 1)


def read_dictionary(path: Path, listener: Listener) -> list[bytes]:
    if path.is_dir():
        files = (f for f in sorted(path.iterdir()) if f.is_file() and not f.name.startswith("."))
        tokens = list(map(_read_token, files))
    else:
        tokens = parse_dictionary(read_user_text(path, "the dictionary"), str(path))
    if too_long := sum(len(token) > LONGEST_TOKEN_BYTES for token in tokens):
        listener.warn(f"{path}: left out {too_long} token(s) over {LONGEST_TOKEN_BYTES} bytes.")
    usable = [token for token in dict.fromkeys(tokens) if 0 < len(token) <= LONGEST_TOKEN_BYTES]
    if not usable:
        listener.warn(f"the dictionary {path} has no tokens.")
    return usable
