"""The targets file: one `path/file.c:LINE` or function name a line."""

import re
from dataclasses import dataclass
from pathlib import Path

from leofuzz._errors import InputError
from leofuzz._user_text import read_user_text

MOST_TARGETS = 100_000

_COMMENT = re.compile(r"(^|\s)(#|//(\s|$)).*|^//.*")
_LINE = re.compile(r"(?P<path>.*?\S)\s*:\s*(?P<line>[0-9]{1,9})(:[0-9]+)?([:,;]|:\s.*)?")
_FUNCTION_IN_FILE = re.compile(r"(?P<path>[^(<]+\.\w+):(?!:)\s*(?P<function>.+)")


@dataclass(frozen=True)
class TargetSpec:
    """A line of a file, or a function, perhaps of a file."""

    text: str  # as the user gave it
    path: str | None = None
    line: int | None = None
    function: str | None = None


def parse_target(text: str) -> TargetSpec:
    bare = text[1:-1] if len(text) > 2 and text[0] == text[-1] and text[0] in "\"'`" else text
    if match := _LINE.fullmatch(bare):
        return TargetSpec(text, path=match["path"], line=int(match["line"]))
    if match := _FUNCTION_IN_FILE.fullmatch(bare):
        return TargetSpec(text, path=match["path"], function=match["function"])
    return TargetSpec(text, function=bare)


def parse_targets(content: str) -> list[TargetSpec]:
    """In the order given, without repeats."""
    # Files joined with `cat` have byte-order marks inside, and DOS ends one with Ctrl-Z.
    lines = re.sub("[\ufeff\u200b\x1a]", "", content).split("\n")
    texts = (_COMMENT.sub("", line.strip()).strip() for line in lines)
    return [parse_target(text) for text in dict.fromkeys(texts) if text]


def read_targets(path: Path) -> list[TargetSpec]:
    content = read_user_text(path, "the targets file")
    if "\0" in content:
        raise InputError(f"{path} is not text. --targets takes one `file.c:LINE` a line.")
    specs = parse_targets(content)
    if not specs:
        raise InputError(f"{path} names no target. Write one `file.c:LINE` or function a line.")
    if len(specs) > MOST_TARGETS:
        raise InputError(
            f"{path} has {len(specs):,} targets, and the limit is {MOST_TARGETS:,}. Split it."
        )
    return specs
