"""Dictionaries in AFL's syntax: a file of `name="value"` lines, or a folder with a token a file."""

import math
import re
from pathlib import Path

from leofuzz._listener import Listener
from leofuzz._user_text import read_user_text

LONGEST_TOKEN_BYTES = 1024

# A value ends at the first quote after which only a comment follows. Failing that, it runs to the
# quote that ends the line, as in AFL++.
_COMMENTED = re.compile(r'[^"#]*"(?P<value>(?:\\.|[^\\])*?)"\s*#(?P<comment>.*)')
_PLAIN = re.compile(r'[^"#]*"(?P<value>.*)"')
_LEVEL = re.compile(r"\w*@(\d{1,9})")
_ESCAPE = re.compile(rb"\\(x[0-9a-fA-F]{2}|.|$)", re.DOTALL)
_NAMED_ESCAPES = {b"n": b"\n", b"r": b"\r", b"t": b"\t"}
_MOST_LINES_NAMED = 5


def _unescape(match: re.Match[bytes]) -> bytes:
    """AFL++ drops a backslash that starts no escape."""
    code = match[1]
    return bytes([int(code[1:], 16)]) if len(code) == 3 else _NAMED_ESCAPES.get(code, code)


def _value(entry: str) -> str | None:
    commented, plain = _COMMENTED.fullmatch(entry), _PLAIN.fullmatch(entry)
    if commented and not (plain and commented["comment"].count('"') % 2):
        return commented["value"]
    return plain["value"] if plain else None


def parse_dictionary(content: str, level: float = math.inf) -> tuple[list[bytes], list[int]]:
    """The tokens up to that level, and the numbers of the lines that are no entries."""
    tokens, bad_lines = [], []
    for number, line in enumerate(content.split("\n"), start=1):
        entry = line.strip().lstrip("\ufeff")
        if not entry or entry.startswith("#"):
            continue
        if (value := _value(entry)) is None:
            bad_lines.append(number)
        elif not (own := _LEVEL.match(entry)) or int(own[1]) <= level:
            tokens.append(_ESCAPE.sub(_unescape, value.encode(errors="surrogateescape")))
    return tokens, bad_lines


def _read_token(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(LONGEST_TOKEN_BYTES + 1)


def _read_file(path: Path, listener: Listener) -> list[bytes]:
    level = math.inf
    if not path.exists() and (match := re.fullmatch(r"(.+)@(\d{1,9})", path.name)):
        path, level = path.with_name(match[1]), int(match[2])
    tokens, bad_lines = parse_dictionary(read_user_text(path, "the dictionary"), level)
    if bad_lines:
        named = ", ".join(map(str, bad_lines[:_MOST_LINES_NAMED]))
        rest = f" and {more} more" if (more := len(bad_lines[_MOST_LINES_NAMED:])) else ""
        listener.warn(f'{path}: left out line {named}{rest}. Write name="value" or "value".')
    return tokens


def read_dictionary(path: Path, listener: Listener) -> list[bytes]:
    """`FILE@N` leaves out the entries `name@LEVEL` of a higher level."""
    if path.is_dir():
        files = (f for f in sorted(path.iterdir()) if f.is_file() and not f.name.startswith("."))
        tokens = list(map(_read_token, files))
    else:
        tokens = _read_file(path, listener)
    if too_long := sum(len(token) > LONGEST_TOKEN_BYTES for token in tokens):
        listener.warn(f"{path}: left out {too_long} token(s) over {LONGEST_TOKEN_BYTES} bytes.")
    usable = [token for token in dict.fromkeys(tokens) if 0 < len(token) <= LONGEST_TOKEN_BYTES]
    if not usable:
        listener.warn(f"the dictionary {path} has no tokens.")
    return usable
