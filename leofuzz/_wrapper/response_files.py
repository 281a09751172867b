"""`@FILE` arguments, read as clang and the linkers read them."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path


def split(text: str) -> list[str]:
    """Unlike in a shell, a backslash escapes within either kind of quotes, and nothing fails."""
    words, word, quote = [], "", ""
    characters = iter(text)
    for character in characters:
        if character == "\\":
            word += next(characters, "\\")
        elif character == quote:
            quote = ""
        elif not quote and character in "'\"":
            quote = character
        elif not quote and character in " \t\r\n":
            words.append(word)
            word = ""
        else:
            word += character
    return list(filter(None, [*words, word]))


def join(words: Iterable[str]) -> str:
    escaped = (word.replace("\\", "\\\\").replace('"', '\\"') for word in words)
    return "".join(f'"{word}"\n' for word in escaped)


def _read(name: str) -> str | None:
    try:
        # Reading a pipe would leave nothing for clang.
        data = Path(name).read_bytes() if Path(name).is_file() else None
    except OSError:
        return None
    return None if data is None else os.fsdecode(data.removeprefix(b"\xef\xbb\xbf"))


def expand(words: Iterable[str], within: tuple[str, ...] = ()) -> Iterator[str]:
    """A file that cannot be read, or that names itself, is left for clang to complain of."""
    for word in words:
        text = _read(word[1:]) if word.startswith("@") and word not in within else None
        if text is None:
            yield word
        else:
            yield from expand(split(text), (*within, word))
