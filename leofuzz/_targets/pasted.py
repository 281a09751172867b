"""Tools' output as it comes from terminals, logs, web pages and issue trackers."""

import html
import re
from pathlib import Path

from leofuzz._errors import InputError
from leofuzz._user_text import read_user_text

_ESCAPE = r"(?:\x1b|\\033|\\x1b|\\u001b|\\e|\^\[|\u241b|\ufffd)"
_COLOUR = re.compile(rf"{_ESCAPE}(?:\[[0-9;?]{{0,40}}[mK]|\]8;[^\x1b\a\n]{{0,2000}}(?:\x1b\\|\a))")
_ENTITY = re.compile(r"&(?:lt|gt|amp|quot|nbsp|#\d{1,4}|#x[0-9a-fA-F]{1,4});")
_MARKUP = re.compile(r"</?(?:pre|code|span|details|summary|p|div|b)(?: [^<>\n]{0,200})?>")
_BREAK = re.compile(r"<br ?/?>|(?:\\r)?\\n(?= *(?:#\d|==\d|\\n|SUMMARY|READ|WRITE|freed|previ))")
_LONGEST_LINE = 4000


def read_tool_output(path: Path, what: str, most_mib: int) -> str:
    text = read_user_text(path, what, most_mib).replace("\ufeff", "")
    if not text.strip():
        raise InputError(f"{what} {path} is empty. Check the command that wrote it.")
    return text


def without_colours(text: str) -> str:
    return _COLOUR.sub("", text)


def plain_lines(text: str) -> list[str]:
    """A very long line loses its middle, where templates and arguments are."""
    text = _MARKUP.sub("", _BREAK.sub("\n", without_colours(text)))
    text = _ENTITY.sub(lambda match: html.unescape(match[0]), text)
    text = re.sub("[\xa0\t]", " ", text.replace("\u200b", "").replace("\\#", "#"))
    half = _LONGEST_LINE // 2
    return [
        line if len(line) <= _LONGEST_LINE else line[:half] + line[-half:]
        for line in map(str.rstrip, text.split("\n"))
    ]
